"""A run folder, open for editing and tracking."""

import inspect
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from followspot.directions import Direction, check_direction
from followspot.errors import FORESEEN, FollowspotError
from followspot.geometry import Box
from followspot.media.prefetch import in_bursts, prefetch
from followspot.media.sources import Source
from followspot.prompts import Prompt
from followspot.results import FrameResult, ObjectResult
from followspot.runs.engine import Engine
from followspot.runs.overlays import GrowingOverlay, draw_overlay
from followspot.runs.planning.edits import FOREVER
from followspot.runs.planning.plan import Plan
from followspot.runs.request import Request, check_same_source
from followspot.runs.schedule import Task, check_frames, check_source, schedule
from followspot.runs.storage import files
from followspot.runs.storage.folder import Run
from followspot.runs.storage.opening import check_replaceable, claim_folder, lock_folder
from followspot.runs.storage.origin import Location, Origin
from followspot.runs.storage.record import Record
from followspot.runs.sweep import Checkpoint, Sweep
from followspot.runs.writer import RunWriter

if TYPE_CHECKING:
    from followspot.network.base import Network

_TRACKED_AHEAD = 2  # frames or bursts that the tracker may be ahead of the writer
# The network empties the processor's caches, so saving costs less a frame in bursts this long.
_BURST_SECONDS = 0.3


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
    ) -> None:
        cleanup.callback(writer.store.close)
        self._writer, self._cleanup = writer, cleanup.pop_all()
        self._source, self._network = source, network
        self._engine: Engine | None = None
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
            if request.plan.prompts:
                network = Engine(request.settings, network).network()
            files.remove_run(folder)
            writer = RunWriter(folder, record)
            writer.update()  # first, so that a kill leaves no tables without their record
            writer.publish(writer.run, complete=False)
            return cls(writer, cleanup, source, network)

    @classmethod
    def resume(
        cls, folder: str | Path, request: Request, *, network: "Network | None" = None
    ) -> "Job":
        """Open the run that this same request began, or else create it."""
        folder = Path(folder)
        if not (folder / files.RECORD).exists():
            return cls.create(folder, request, network=network)
        request.check_resumes(folder)
        return cls.open(folder, request.source, network=network)

    @classmethod
    def open(
        cls, folder: str | Path, source: Location | None = None, *, network: "Network | None" = None
    ) -> "Job":
        """Open an earlier run. `source` says where its source is now, if that has moved."""
        folder = Path(folder)
        Run.open(folder)  # so that no lock is left in a folder that is not a run's
        with ExitStack() as cleanup:
            lock_folder(folder, cleanup)
            record = Record.load(folder)
            origin, opened = record.source, None
            if source is not None:
                opened = cleanup.enter_context(origin.open_at(source))
                origin = Origin.of(opened, source, origin.fps_given, folder)
                check_same_source(origin, record.source, folder)
            job = cls(RunWriter(folder, record), cleanup, opened, network)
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
        if self._is_spent() and plan.timeline.legs() - self.plan.timeline.legs():
            raise FollowspotError(f"{self.run.name} was live: its frames cannot be tracked again")
        if self._sweeps(plan):
            check_source(plan, self.source)
            if not self.source.live:
                check_frames(plan, range(self.run.record.start, self.source.exact_count()))
            if prepare:
                self._writer.check_weights(self.engine.network().describe())
        self._writer.save_plan(plan)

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
        frame = self.source.frame(prompt.frame)
        return self.engine.tracker().preview(frame, prompt)

    @property
    def engine(self) -> Engine:
        """`engine.network()` loads the network, which else happens when it is first needed."""
        with self._opening:
            self._engine = self._engine or Engine(self.run.settings, self._network)
            return self._engine

    def pending(self) -> list[Pending]:
        """What `track` would do, from the last checkpoint on."""
        return [
            Pending(task.name, span.start, span.stop, task.direction)
            for tasks in self._sweeps(self.plan)
            for task in tasks
            if (span := task.frames(self._frame_count()))
        ]

    def frames_left(self, direction: Direction = "both") -> int | None:
        """How many results `track` would yield; None where the source's length is not known."""
        total = 0
        for tasks in _going(direction, self._sweeps(self.plan)):
            covered, count = 0, self._frame_count()
            for span in sorted((task.frames(count) for task in tasks), key=lambda s: s.start):
                total += max(span.stop - max(span.start, covered), 0)
                covered = max(covered, span.stop)
        return total if total < FOREVER // 2 else None

    def track(
        self, direction: Direction = "both", *, overlay: bool = False, bursts: bool = False
    ) -> Generator[FrameResult, None, None]:
        """Track what is out of date, yielding each frame once it is saved, and then publish.

        `direction` leaves the other direction's work for later. With `overlay`, a run that is
        one pass forwards draws its overlay on the way, which spares `draw_overlay` the work.
        With `bursts`, a recording's frames come several at a time, which is a little quicker.
        """
        check_direction(direction)
        self._check_idle()
        self._stop_tracking()
        self._paused = False
        self._tracking = self._track(direction, overlay, bursts)
        return self._tracking

    def pause(self) -> None:
        """Make `track` end within a frame or two, with nothing lost. Call it again to go on."""
        self._paused = True

    def publish(self) -> None:
        """Bring tracks.csv, masks.jsonl and the review up to date with the plan and results."""
        run = self.run
        complete = not self._sweeps(run.plan)
        if not self._writer.published or complete != run.complete:
            self._writer.publish(run, complete)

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
            legs = self.run.record.timeline.legs()
            self._writer.store.keep_only(legs, states=not self.run.complete)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        # After a failure, such as a full disk, a second one would only hide the cause.
        with suppress(*FORESEEN if error else ()):
            self.close()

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

    def _sweeps(self, plan: Plan) -> list[list[Task]]:
        if self._is_spent():
            return []
        return schedule(plan, self.run.record.frames, self.run.store.progress())

    def _track(
        self, direction: Direction, overlay: bool, bursts: bool
    ) -> Generator[FrameResult, None, None]:
        while not self._paused:
            plan = self.plan
            sweeps = self._sweeps(plan)
            tasks = next(_going(direction, sweeps), None)
            if tasks is None:
                break
            is_first = self.run.record.weights is None
            one_pass = is_first and len(sweeps) == 1 and tasks[0].direction == "forward"
            yield from self._sweep(plan, tasks, overlay and one_pass, bursts)
        self.publish()

    def _sweep(
        self, plan: Plan, tasks: list[Task], draws: bool, bursts: bool
    ) -> Generator[FrameResult, None, None]:
        source, writer, record = self.source, self._writer, self.run.record
        number = writer.begin_sweep(tasks, self.engine.network().describe())
        sweep = Sweep(tasks, plan.timeline, source, self.engine, self.run.store, record.explain)
        with ExitStack() as cleanup:
            cleanup.callback(writer.note, source)
            overlay = GrowingOverlay(self.run, source) if draws else None
            if overlay:
                cleanup.callback(overlay.close)
            listening = True
            gathered = in_bursts(iter(sweep), _BURST_SECONDS if bursts and not source.live else 0)
            ahead = cleanup.enter_context(closing(prefetch(gathered, _TRACKED_AHEAD)))
            for item in chain.from_iterable(ahead):
                if isinstance(item, Checkpoint):
                    writer.store.checkpoint(*item)
                    continue
                shown = writer.add(item, number)
                result = shown.result()
                if overlay:
                    overlay.add(item.frame, result)
                try:
                    if listening and any(place.leg in item.results for place, _ in shown.entries):
                        yield result
                except GeneratorExit:  # the caller has left its loop: pause, to lose nothing
                    listening, self._paused = False, True
                if self._paused or (self.plan is not plan and self.plan.timeline != plan.timeline):
                    sweep.stop()
            if sweep.source_stop is not None:
                writer.update(stop=sweep.source_stop)
            if overlay:
                overlay.finish(self.run)


def _going(direction: Direction, sweeps: list[list[Task]]) -> Iterator[list[Task]]:
    return (tasks for tasks in sweeps if direction in ("both", tasks[0].direction))
