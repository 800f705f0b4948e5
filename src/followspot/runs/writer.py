"""The one writer of a run folder."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from followspot.errors import FollowspotError
from followspot.media.sources import Source
from followspot.runs.planning.plan import Plan
from followspot.runs.schedule import Task
from followspot.runs.storage import files
from followspot.runs.storage.folder import Run, ShownFrame
from followspot.runs.storage.record import Record
from followspot.runs.storage.review import Reviewer
from followspot.runs.storage.store import StoreWriter
from followspot.runs.storage.tables import append_to_tables, write_tables
from followspot.runs.sweep import Step


class RunWriter:
    """Keeps the record, the store and the tables of a locked folder in step."""

    def __init__(self, folder: Path, record: Record) -> None:
        self.run = Run(folder, record)
        self.store = StoreWriter(folder / files.STORE)
        self.published = record.complete  # the tables and the review match the results, in order
        self._appending = False  # the tables match the results, perhaps out of order
        self._lock = threading.RLock()

    def update(self, **changes: Any) -> None:
        with self._lock:
            record = replace(self.run.record, **changes)
            record.save(self.run.path)
            self.run = Run(self.run.path, record)

    def save_plan(self, plan: Plan) -> None:
        with self._lock:
            self.outdate()
            self.update(plan=plan, timeline=plan.timeline, complete=False)
            self._appending = False

    def outdate(self) -> None:
        """The results are about to change. Nothing named overlay.mp4 may show the old ones."""
        overlay = self.run.path / files.OVERLAY
        if overlay.exists():
            overlay.replace(self.run.path / files.OUTDATED_OVERLAY)
        self.published = False

    def check_weights(self, weights: dict[str, str]) -> None:
        before = self.run.record.weights or weights
        if before["revision"] != weights["revision"]:
            raise FollowspotError(
                f"the run in {self.run.path} began with other weights: "
                f"{before['name']} at {before['revision']}"
            )

    def begin_sweep(self, tasks: Sequence[Task], weights: dict[str, str]) -> int:
        """Make way for these tasks' results. Gives the sweep's number."""
        self.check_weights(weights)
        self.outdate()
        self.update(weights=weights, complete=False)
        fresh = [task.leg.key for task in tasks if not task.resumes]
        number = self.store.begin_sweep(tasks[0].leg.step, fresh)
        if self.store.discard_provisional() and self._appending:
            self.publish(self.run, complete=False)  # or the tables would get those rows twice
        return number

    def note(self, source: Source) -> None:
        """Keep what has become known about the source while it was read."""
        record = self.run.record
        notes = list(dict.fromkeys(record.notes + source.notes))
        if (notes, source.dropped) != (record.notes, record.dropped):
            self.update(notes=notes, dropped=source.dropped)

    def add(self, step: Step, sweep: int) -> ShownFrame:
        stored, results = step.stored(sweep), step.results
        self.store.add(stored, {leg: r.workings for leg, r in results.items() if r.workings})
        with self._lock:
            everything = stored._replace(entries=step.fixed | stored.entries)
            shown = ShownFrame.of(everything, self.run.record.timeline)
            if self._appending:
                new = [(place, entry) for place, entry in shown.entries if place.leg in results]
                append_to_tables(self.run.path, shown._replace(entries=new))
            self.published = False
        return shown

    def publish(self, run: Run, complete: bool) -> None:
        """Write the tables again from the store, in order, and review them on the way."""
        reviewer = Reviewer(float(run.fps))

        def reviewed() -> Iterator[ShownFrame]:
            for shown in run.shown_frames():
                reviewer.add(shown.frame, shown.thumbnail, shown.rows())
                yield shown

        write_tables(run.path, reviewed())
        with self._lock:
            if self.run.plan is run.plan:  # or an edit from another thread has overtaken this
                self.update(review=reviewer.spans(), complete=complete)
                self.published = self._appending = True
