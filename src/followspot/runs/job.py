"""A run folder, open for editing and tracking."""

import inspect
import threading
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from followspot.directions import Direction, check_direction
from followspot.errors import FORESEEN, FollowspotError
from followspot.geometry import Box
from followspot.media.prefetch import in_bursts, prefetch
from followspot.media.sources import Frame, Source
from followspot.prompts import Prompt
from followspot.results import FrameResult, ObjectResult
from followspot.runs.discovery import Search
from followspot.runs.engine import Engine, check_method
from followspot.runs.overlays import GrowingOverlay, draw_overlay
from followspot.runs.planning.edits import FOREVER
from followspot.runs.planning.plan import Plan
from followspot.runs.planning.timeline import Layout, with_repairs
from followspot.runs.propagation import Propagation
from followspot.runs.request import Request, check_same_source
from followspot.runs.schedule import (
    Pass,
    PendingTracklet,
    check_frames,
    check_source,
    going,
    schedule,
)
from followspot.runs.storage import files
from followspot.runs.storage.folder import Run, check_run
from followspot.runs.storage.opening import (
    check_replaceable,
    claim_folder,
    forget_other_arena,
    lock_folder,
)
from followspot.runs.storage.origin import Location, Origin
from followspot.runs.storage.record import Record
from followspot.runs.storage.review import PinnedSpan, Span
from followspot.runs.writer import RunWriter

if TYPE_CHECKING:
    from followspot.network.base import Network
    from followspot.tracking.tracker import Tracker

_TRACKED_AHEAD = 2  # frames or bursts that the tracker may be ahead of the writer
# The network empties the processor's caches, so saving costs less a frame in bursts this long.
_BURST_SECONDS = 0.3

OnStored = Callable[[int, int], None]


class Pending(NamedTuple):
    """Frames `start:stop` of one object that are still to be tracked."""

    object: str
    start: int
    stop: int
    direction: Direction


class Job:
    """Get one from `create`, `resume` or `open`, and close it: it holds the folder's lock.

    One thread at a time tracks and publishes. Any thread may read, edit, preview and pause.
    """

    def __init__(
        self,
        writer: RunWriter,
        cleanup: ExitStack,
        source: Source | None,
        network: "Network | None",
        method: str | None = None,
    ) -> None:
        cleanup.callback(writer.store.close)
        self._writer, self._cleanup = writer, cleanup.pop_all()
        self._source, self._network, self._method = source, network, method
        self._engine: Engine | None = None
        self._search = Search()
        self._reader: tuple[Tracker, Frame] | None = None
        self._opening = threading.Lock()
        self._tracking: Generator[FrameResult, None, None] | None = None
        self._paused = False

    @classmethod
    def create(
        cls,
        folder: str | Path,
        request: Request,
        *,
        overwrite: bool = False,
        network: "Network | None" = None,
    ) -> "Job":
        """Start a run folder. Earlier results go only once the new run is sure to start."""
        folder = Path(folder)
        with ExitStack() as cleanup:
            source = cleanup.enter_context(request.open_source())
            record = request.to_record(source, folder)
            claim_folder(folder, cleanup)
            check_replaceable(folder, record.source, overwrite)
            check_method(request.settings)
            if request.plan.prompts or request.find:
                network = Engine(request.settings, network).network()
                if request.find:
                    request.find.detector.start(source, network)
            forget_other_arena(folder, record.source)
            files.remove_run(folder)
            writer = RunWriter(folder, record)
            writer.update()  # first, so that a kill leaves no tables without their record
            writer.publish(writer.run, complete=False)
            job = cls(writer, cleanup, source, network, request.settings.method)
        job._search = Search(request.find, is_started=True)
        return job

    @classmethod
    def resume(
        cls, folder: str | Path, request: Request, *, network: "Network | None" = None
    ) -> "Job":
        """Open the run that this same request began, or else create it."""
        folder = Path(folder)
        if not (folder / files.RECORD).exists():
            return cls.create(folder, request, network=network)
        request.check_resumes(folder)
        job = cls.open(folder, request.source, network=network, method=request.settings.method)
        job._search = Search(request.find)
        return job

    @classmethod
    def open(
        cls,
        folder: str | Path,
        source: Location | None = None,
        *,
        network: "Network | None" = None,
        method: str | None = None,
    ) -> "Job":
        """Open an earlier run. `source` says where its source is now, if that has moved.

        A run that used a method of your own is tracked further only if `method` names it again.
        """
        folder = Path(folder)
        began = check_run(folder).settings["method"]  # first, to leave no lock in another folder
        if method not in (None, began):
            raise FollowspotError(f"the run in {folder} began with method={began}, not {method}")
        with ExitStack() as cleanup:
            lock_folder(folder, cleanup)
            record = Record.load(folder)
            origin, opened = record.source, None
            if source is not None:
                opened = cleanup.enter_context(origin.open_at(source))
                origin = Origin.of(opened, source, origin.fps_given, folder)
                check_same_source(origin, record.source, folder)
            job = cls(RunWriter(folder, record), cleanup, opened, network, method)
        if origin.path != record.source.path:
            job._writer.update(source=origin)
        return job

    @property
    def run(self) -> Run:
        """The results so far, under the present plan."""
        return self._writer.run

    @property
    def plan(self) -> Plan:
        return self.run.plan

    @property
    def source(self) -> Source:
        with self._opening:
            if self._source is None:
                self._source = self._cleanup.enter_context(self.run.open_source())
            return self._source

    def edit(self, plan: Plan, *, prepare: bool = False) -> None:
        """Make `plan` the run's plan, and save it. Tracking that is under way follows it.

        With `prepare`, a plan that needs tracking is saved only once the network has loaded.
        """
        if plan == self.plan:
            return
        check_frames(plan, self.run.record.frames)
        if self._is_spent() and plan.timeline.tracklets() - self.plan.timeline.tracklets():
            raise FollowspotError(f"{self.run.name} was live: its frames cannot be tracked again")
        repairs = self._writer.repairs_under(plan)
        if self._passes(with_repairs(plan.layout, repairs)):
            check_source(plan, self.source)
            if not self.source.live:
                check_frames(plan, range(self.run.record.start, self.source.exact_count()))
            if prepare:
                self._writer.check_weights(self.engine.network().describe())
        self._writer.save_plan(plan, repairs)

    @property
    def ticks(self) -> tuple[PinnedSpan, ...]:
        """What has been ticked off in the review. Set it to an earlier value to undo ticks."""
        return self.run.record.checked

    @ticks.setter
    def ticks(self, ticks: tuple[PinnedSpan, ...]) -> None:
        if ticks != self.ticks:
            self._writer.save_ticks(ticks)

    def tick(self, span: Span, checked: bool = True) -> None:
        """Tick off a span of the review, or open it again. New results on its frames reopen it."""
        pinned = PinnedSpan.of(span, self.run.record.timeline)
        self.ticks = (
            *(tick for tick in self.ticks if not tick.covers(pinned)),
            *[pinned] * checked,
        )

    def clicked(
        self,
        name: str,
        frame: int,
        points: Sequence[Sequence[float]] = (),
        negative_points: Iterable[Sequence[float]] = (),
    ) -> Prompt:
        """A prompt from clicks. It refines the object's present mask, unless they lie elsewhere."""
        mask = next((found.mask for found in self.run.result(frame) if found.object == name), None)
        if mask and points:
            box = mask.box
            near = Box.around(*box.centre, 1.5 * box.w, 1.5 * box.h)
            if not any(near.gap(Box(x, y, 0, 0)) == 0 for x, y in points):
                mask = None
        return Prompt(name, frame, points=points, negative_points=negative_points, mask=mask)

    def preview(self, prompt: Prompt) -> ObjectResult:
        """The mask that a prompt gives on its frame. Nothing is changed."""
        prompt.check_inside(self.source.size)
        tracker, frame = self._reader_of(prompt.frame)
        return tracker.preview(frame, prompt)

    def readings(self, prompt: Prompt) -> list[ObjectResult]:
        """Every mask that its marks may mean, smallest first. `preview` gives one of them."""
        prompt.check_inside(self.source.size)
        tracker, frame = self._reader_of(prompt.frame)
        return tracker.readings(frame, prompt)

    def expect_click(self, index: int) -> None:
        """Work ahead, so that a click's preview on this frame comes sooner."""
        tracker, frame = self._reader_of(index)
        tracker.expect_click(frame)

    @property
    def engine(self) -> Engine:
        """`engine.network()` loads the network, which else happens when it is first needed."""
        with self._opening:
            if self._engine is None:
                settings = self.run.settings
                named = replace(settings, method=self._method or settings.method)
                self._engine = Engine(named, self._network)
            return self._engine

    def pending(self) -> list[Pending]:
        """What `track` would do, from the last checkpoint on."""
        return [
            Pending(each.name, span.start, span.stop, each.direction)
            for pending in self._outstanding()
            for each in pending
            if (span := each.frames(self._frame_count()))
        ]

    @property
    def unscanned(self) -> range:
        """The frames on which `track` would still look for objects."""
        return range(0) if self._is_spent() else self.run.record.unscanned

    def frames_left(self, direction: Direction = "both") -> int | None:
        """How many results `track` would yield; None where the source's length is not known.

        What is still to be found adds to it, as that is tracked back.
        """
        passes = going(direction, self._outstanding(), self.unscanned)
        total = sum(each.length(self._frame_count()) for each in passes)
        return total if total < FOREVER // 2 else None

    def track(
        self,
        direction: Direction = "both",
        *,
        overlay: bool = False,
        bursts: bool = False,
        on_stored: OnStored | None = None,
    ) -> Generator[FrameResult, None, None]:
        """Track what is out of date, yielding each frame once it is saved, and then publish.

        `direction` leaves the other direction's work for later. With `overlay`, a run that is
        one pass forwards draws its overlay on the way, which spares `draw_overlay` the work.
        With `bursts`, a recording's frames come several at a time, which is a little quicker.
        `on_stored` hears of every frame that is stored, shown or not, and of its pass's number.
        """
        check_direction(direction)
        self._check_idle()
        self._stop_tracking()
        self._paused = False
        self._tracking = self._track(direction, overlay, bursts, on_stored or (lambda *_: None))
        return self._tracking

    def pause(self) -> None:
        """Make `track` end within a second of video, with nothing lost. Call it again to go on."""
        self._paused = True

    def publish(self) -> None:
        """Bring tracks.csv, masks.jsonl and the review up to date with the plan and results."""
        self._outstanding()
        run = self.run
        complete = not (self._passes(run.record.layout) or self.unscanned)
        if not self._writer.published or complete != run.complete:
            self._writer.publish(run, complete)

    @property
    def blocked(self) -> str | None:
        """Why the last `publish` could not write the tables. The next one tries again."""
        return self._writer.blocked

    def draw_overlay(self, progress: Callable[[], object] | None = None) -> Path:
        """The path of overlay.mp4, which is drawn unless it is up to date."""
        path = self.run.path / files.OVERLAY
        return path if path.exists() else draw_overlay(self.run, self.source, progress)

    def close(self) -> None:
        """Publish, drop the results that only an undo could need, and release the folder."""
        self._check_idle()
        with self._cleanup:
            self._stop_tracking()
            self.publish()
            shown = self.plan.timeline.tracklets() | self.run.record.timeline.tracklets()
            self._writer.store.keep_only(shown, states=not self.run.complete)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        # After a failure, such as a full disk, a second one would only hide the cause.
        with suppress(*FORESEEN if error else ()):
            self.close()

    def _reader_of(self, index: int) -> tuple["Tracker", Frame]:
        """The same two for every mark on one frame, so that it is encoded once."""
        reader = self._reader
        if reader is None or reader[1].index != index:
            frame = self.source.frame(index)
            reader = self._reader = self.engine.tracker(fps=float(self.source.fps)), frame
        return reader

    def _check_idle(self) -> None:
        if self._tracking and inspect.getgeneratorstate(self._tracking) == inspect.GEN_RUNNING:
            raise FollowspotError("this job is tracking in another thread: pause it, and wait")

    def _stop_tracking(self) -> None:
        if self._tracking:
            self._tracking.close()

    def _frame_count(self) -> int:
        return self.run.record.stop or self.source.count or FOREVER

    def _is_spent(self) -> bool:
        """Whether the source is live, and has had its one pass."""
        return self.run.record.source.live and self.run.record.weights is not None

    def _passes(self, layout: Layout) -> list[list[PendingTracklet]]:
        if self._is_spent():
            return []
        return schedule(layout, self.run.record.frames, self.run.store.progress())

    def _outstanding(self) -> list[list[PendingTracklet]]:
        """What is left. New results are judged for repairs only once all that was due is tracked,
        so that the passes are the same however often they are interrupted."""
        if passes := self._passes(self.run.record.layout):
            return passes
        if not self.run.complete:
            self._writer.renew_repairs()
        return self._passes(self.run.record.layout)

    def _track(
        self, direction: Direction, overlay: bool, bursts: bool, on_stored: OnStored
    ) -> Generator[FrameResult, None, None]:
        while not self._paused:
            self._outstanding()
            record = self.run.record  # one snapshot, as another thread may edit
            passes = self._passes(record.layout)
            if (first := next(going(direction, passes, self.unscanned), None)) is None:
                break
            if first.scanned:  # what it finds in a recording is tracked back later
                one_pass = record.source.live
            else:
                is_forward = first.pending[0].tracklet.step > 0
                one_pass = record.weights is None and len(passes) == 1 and is_forward
            yield from self._propagate(record, first, overlay and one_pass, bursts, on_stored)
        self.publish()

    def _propagate(
        self,
        record: Record,
        work: Pass,
        draws: bool,
        bursts: bool,
        on_stored: OnStored,
    ) -> Generator[FrameResult, None, None]:
        source, writer, store = self.source, self._writer, self.run.store
        pending, discovery = work.pending, self._search.discovery(record, work, source, self.engine)
        number = writer.begin_propagation(record.plan, pending, self.engine.network().describe())
        propagation = Propagation(
            pending,
            record.layout,
            source,
            self.engine,
            store,
            explain=record.explain,
            durable=True,
            discovery=discovery,
            repairs=record.repairs,
        )
        with ExitStack() as cleanup:
            cleanup.callback(writer.note, source)
            overlay = GrowingOverlay(self.run, source) if draws else None
            if overlay:
                cleanup.callback(overlay.close)
            listening, timeline = True, record.timeline
            seconds = _BURST_SECONDS if bursts and not source.live else 0
            ahead = prefetch(in_bursts(iter(propagation), seconds), _TRACKED_AHEAD)
            for tracked, shown in writer.add(cleanup.enter_context(closing(ahead)), number):
                on_stored(shown.frame, number)
                result = shown.result()
                if overlay:
                    overlay.add(tracked.frame, result)
                try:
                    is_new = any(p.tracklet in tracked.results for p, _ in shown.entries)
                    if listening and (is_new or (discovery and shown.frame in discovery.unscanned)):
                        yield result
                except GeneratorExit:  # the caller has left its loop: pause, to lose nothing
                    listening, self._paused = False, True
                if (now := self.run.record.timeline) is not timeline and now == timeline:
                    timeline = now
                if self._paused or (writer.is_overtaken if discovery else now is not timeline):
                    propagation.stop()
            if propagation.source_stop is not None:
                writer.update(stop=propagation.source_stop)
            if overlay:
                overlay.finish(self.run)
