"""The one writer of a run folder."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from followspot.errors import FollowspotError
from followspot.media.sources import Source
from followspot.network.weights import same_weights
from followspot.runs.discovery import Discovered
from followspot.runs.planning.plan import Plan
from followspot.runs.planning.timeline import Repair, Timeline, frames_by_tracklet, with_repairs
from followspot.runs.propagation import Checkpoint, TrackedFrame
from followspot.runs.schedule import PendingTracklet
from followspot.runs.storage import files
from followspot.runs.storage.backfills import find_backfills
from followspot.runs.storage.contests import find_repairs
from followspot.runs.storage.folder import Run, ShownFrame
from followspot.runs.storage.migration import upgrade
from followspot.runs.storage.record import Record
from followspot.runs.storage.review import PinnedSpan, Reviewer, riskiest, with_ticks
from followspot.runs.storage.store import StoreWriter
from followspot.runs.storage.tables import append_to_tables, write_tables


class RunWriter:
    """Keeps the record, the store and the tables of a locked folder in step."""

    def __init__(self, folder: Path, record: Record) -> None:
        self.run = Run(folder, record)
        self.published = record.complete  # the tables and the review match the results, in order
        self.blocked: str | None = None  # why the tables could not be written, the last time
        self._appending = False  # the tables match the results, perhaps out of order
        self._followed = record.plan  # the plan of the pass that is under way
        self._lock = threading.RLock()
        if record.old_timeline:
            upgrade(folder, record)
            self.update(old_timeline=None, complete=False)
            self.published = False
        self.store = StoreWriter(folder / files.STORE)

    def update(self, **changes: Any) -> None:
        with self._lock:
            record = replace(self.run.record, **changes)
            record.save(self.run.path)
            self.run = Run(self.run.path, record)

    def repairs_under(self, plan: Plan) -> tuple[Repair, ...]:
        """A live source's frames are gone, so its results stand."""
        run = self.run
        if run.record.source.live:
            return ()
        mends = run.settings.uses_hindsight
        backfills = find_backfills(plan.layout, run.store, float(run.fps)) if mends else ()
        return backfills + find_repairs(with_repairs(plan.layout, backfills), run.store)

    def renew_repairs(self) -> None:
        with self._lock:
            self.save_plan(self.run.plan, self.repairs_under(self.run.plan))

    def save_plan(self, plan: Plan, repairs: tuple[Repair, ...]) -> None:
        with self._lock:
            record = self.run.record
            if plan is not record.plan or repairs != record.repairs:
                self.outdate()
                timeline = Timeline.of(with_repairs(plan.layout, repairs), plan.classes)
                self.update(plan=plan, repairs=repairs, timeline=timeline, complete=False)
                self._appending = False

    def save_ticks(self, checked: tuple[PinnedSpan, ...]) -> None:
        with self._lock:
            record = self.run.record
            self.update(checked=checked, review=with_ticks(record.review, checked, record.timeline))

    def outdate(self) -> None:
        """The results are about to change. Nothing named overlay.mp4 may show the old ones."""
        overlay = self.run.path / files.OVERLAY
        if overlay.exists():
            overlay.replace(self.run.path / files.OUTDATED_OVERLAY)
        self.published = False

    def check_weights(self, weights: dict[str, str]) -> None:
        before = self.run.record.weights or weights
        if not same_weights(before, weights):
            raise FollowspotError(
                f"the run in {self.run.path} began with other weights: "
                f"{before['name']} at {before['revision']}"
            )

    @property
    def is_overtaken(self) -> bool:
        """Whether the plan has been edited since the pass began, other than by its own finder."""
        return self.run.plan is not self._followed

    def begin_propagation(
        self, plan: Plan, pending: Sequence[PendingTracklet], weights: dict[str, str]
    ) -> int:
        """Make way for these tracklets' results. Gives the pass's number."""
        self._followed = plan
        self.check_weights(weights)
        self.outdate()
        self.update(weights=weights, complete=False)
        fresh = [each.key for each in pending if not each.resumes]
        number = self.store.begin_propagation(pending[0].tracklet.step if pending else 1, fresh)
        if self.store.discard_provisional() and self._appending:
            self.publish(self.run, complete=False)  # or the tables would get those rows twice
        return number

    def note(self, source: Source) -> None:
        """Keep what has become known about the source while it was read."""
        record = self.run.record
        notes = list(dict.fromkeys(record.notes + source.notes))
        if (notes, source.dropped) != (record.notes, record.dropped):
            self.update(notes=notes, dropped=source.dropped)

    def add(
        self, bursts: Iterable[list[TrackedFrame | Checkpoint]], propagation: int
    ) -> Iterator[tuple[TrackedFrame, ShownFrame]]:
        """Each frame once it is stored, and as it is then shown. A burst is one transaction."""
        for burst in bursts:
            frames = [item for item in burst if isinstance(item, TrackedFrame)]
            # The plan comes first, so that no result is stored of an object that a kill loses.
            if discovered := [item.discovered for item in burst if item.discovered]:
                self._adopt(discovered[-1])
            shown = self._add(frames, propagation) if frames else []
            for item in burst:  # a checkpoint vouches for the frames before it, so it comes last
                if isinstance(item, Checkpoint):
                    self.store.checkpoint(item.progress, item.states)
            yield from zip(frames, shown, strict=True)

    def _adopt(self, discovered: Discovered) -> None:
        """Save the finder's work. After a person's edit, the next pass does it again instead."""
        with self._lock:
            (plan, scan), record = discovered, self.run.record
            if self.is_overtaken:
                return
            timeline = record.timeline
            if plan is not record.plan:
                timeline = Timeline.of(with_repairs(plan.layout, record.repairs), plan.classes)
                new = timeline.tracklets() - record.timeline.tracklets()
                shown = frames_by_tracklet(plan.layout)
                self.store.join_propagation([t.key for t in shown if t.key in new and t.step > 0])
            self.update(plan=plan, timeline=timeline, scan=scan)
            self._followed = plan

    def _add(self, frames: Sequence[TrackedFrame], propagation: int) -> list[ShownFrame]:
        stored = [tracked.stored(propagation) for tracked in frames]
        self.store.add(stored)
        shown_frames = []
        with self._lock:
            self.published = False
            for tracked, own in zip(frames, stored, strict=True):
                everything = own._replace(entries=tracked.fixed | own.entries)
                shown_frames.append(shown := ShownFrame.of(everything, self.run.record.timeline))
                if self._appending:
                    new = [pair for pair in shown.entries if pair[0].tracklet in own.entries]
                    with self._unless_blocked():
                        append_to_tables(self.run.path, shown._replace(entries=new))
        return shown_frames

    def publish(self, run: Run, complete: bool) -> None:
        """Write the tables again from the store, in order, and review them on the way."""
        reviewer, timeline = Reviewer(float(run.fps)), run.record.timeline

        def reviewed() -> Iterator[ShownFrame]:
            for shown in run.shown_frames():
                reviewer.add(shown.entries)
                yield shown

        self.blocked = None
        with self._unless_blocked():
            write_tables(run.path, reviewed())
        inherited = filter(None, (pinned.span(timeline) for pinned in run.record.inherited))
        spans = riskiest([*reviewer.spans(), *inherited])
        with self._lock:
            if self.run.record.timeline is timeline:  # or an edit has overtaken this
                review = with_ticks(spans, self.run.record.checked, timeline)
                self.published = self._appending = self.blocked is None
                self.update(review=review, complete=complete and self.published)

    @contextmanager
    def _unless_blocked(self) -> Iterator[None]:
        """Windows lets nobody write a file that Excel has open. The tables can wait."""
        try:
            yield
        except PermissionError as error:
            name = Path(error.filename2 or error.filename or files.TRACKS).name
            self.blocked = f"{name} is out of date, as another program has it open"
            self._appending = False
