"""Tracking a source with no run folder."""

import tempfile
from collections.abc import Generator, Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from followspot.directions import Direction
from followspot.errors import FollowspotError
from followspot.media.live import DEFAULT_TIMEOUT
from followspot.media.planes import Planes
from followspot.prompts import Prompt
from followspot.results import FrameResult
from followspot.runs.engine import Engine
from followspot.runs.planning.plan import Plan
from followspot.runs.request import Frames, Request, first_frame
from followspot.runs.schedule import schedule
from followspot.runs.storage import files
from followspot.runs.storage.origin import Location
from followspot.runs.storage.store import Store, StoreWriter
from followspot.runs.sweep import Step, Sweep
from followspot.settings import Settings

if TYPE_CHECKING:
    from followspot.network.base import Network


def track(
    source: Location,
    box: Sequence[float] | None = None,
    *,
    prompts: Iterable[Prompt] | Plan = (),
    settings: Settings | None = None,
    frames: Frames | range | None = None,
    direction: Direction = "forward",
    fps: float | None = None,
    explain: bool = False,
    timeout: float = DEFAULT_TIMEOUT,
    planes: Planes | None = None,
    network: "Network | None" = None,
) -> Generator[FrameResult, None, None]:
    """Yield each frame's results as they are found. Bad input is refused by the call itself.

    `box` is X, Y, W, H on the first of `frames`, which are (start, stop); backwards it is on the
    last. With `direction="both"` the frames come forwards from the prompts, then backwards.
    """
    frames = _checked_frames(frames)
    plan = prompts if isinstance(prompts, Plan) else Plan.of(prompts, direction)
    if box is not None:
        plan = plan.with_prompt(
            Prompt(frame=first_frame(source, frames, direction, planes), box=box), direction
        )
    if not plan.prompts:
        raise FollowspotError("there is nothing to track: give a box or prompts")
    request = Request(
        source, plan, settings or Settings(), frames, fps, explain, timeout, planes or Planes()
    )
    results = _results(request, Engine(request.settings, network))
    next(results)  # opens and checks the source now, inside the block that will close it
    return results


def _checked_frames(frames: object) -> Frames:
    if frames is None:
        return 0, None
    if isinstance(frames, range) and frames.step == 1:
        return frames.start, frames.stop
    if isinstance(frames, tuple | list) and len(frames) == 2:
        return frames[0], frames[1]
    raise FollowspotError(f"frames are (start, stop), or a range with no step, not {frames!r}")


def _results(request: Request, engine: Engine) -> Generator[FrameResult, None, None]:
    timeline, sweeps = request.plan.timeline, schedule(request.plan, request.span, {})
    with ExitStack() as cleanup:
        source = cleanup.enter_context(request.open_source())
        yield FrameResult(0, ())
        store = writer = None
        if len(sweeps) > 1:  # a later sweep must know which pixels an earlier one took
            path = Path(cleanup.enter_context(tempfile.TemporaryDirectory()), files.STORE)
            store, writer = Store(path), cleanup.enter_context(closing(StoreWriter(path)))
        for number, tasks in enumerate(sweeps):
            sweep = Sweep(tasks, timeline, source, engine, store, request.explain, revises=False)
            for step in cleanup.enter_context(closing(iter(sweep))):
                if not isinstance(step, Step):
                    continue
                if writer and tasks is not sweeps[-1]:
                    writer.add(step.stored(number), {})
                objects = tuple(
                    replace(step.results[shown.leg], object=shown.name, id=shown.id)
                    for shown in timeline.at(step.frame.index)
                    if shown.leg in step.results
                )
                if objects:
                    yield FrameResult(step.frame.index, objects, step.frame.time)
