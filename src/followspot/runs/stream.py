"""Tracking a source with no run folder."""

import tempfile
from collections.abc import Generator, Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from followspot.directions import Direction
from followspot.errors import FollowspotError
from followspot.media.live import DEFAULT_TIMEOUT
from followspot.media.planes import Planes
from followspot.prompts import Prompt
from followspot.results import FrameResult
from followspot.runs.discovery import Discovered, Discovery, first_scan
from followspot.runs.engine import Engine, check_method
from followspot.runs.planning.plan import Plan
from followspot.runs.propagation import Propagation, TrackedFrame
from followspot.runs.request import FORWARDS_ONLY, Frames, Request, first_frame
from followspot.runs.schedule import going, schedule
from followspot.runs.storage import files
from followspot.runs.storage.entries import rival_name
from followspot.runs.storage.origin import Location
from followspot.runs.storage.store import Store, StoreWriter
from followspot.settings import Settings

if TYPE_CHECKING:
    from followspot.network.base import Network


def track(
    source: Location | Iterable[Any],
    box: Sequence[float] | None = None,
    *,
    prompts: Iterable[Prompt] | Plan = (),
    find: Any = None,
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

    `source` is what the command takes, or RGB frames: an array, or any iterable of them.
    `box` is X, Y, W, H on the first of `frames`, which are (start, stop); backwards it is on the
    last. With `direction="both"` the frames come forwards from the prompts, then backwards.
    `find` is a `Finding`, or the source of one. Every frame is then yielded, and a found object
    is on those from when it has persisted until it is known to have left.
    """
    frames = _checked_frames(frames)
    plan = prompts if isinstance(prompts, Plan) else Plan.of(prompts, direction)
    if box is not None:
        plan = plan.with_prompt(
            Prompt(frame=first_frame(source, frames, direction, planes), box=box), direction
        )
    if not plan.prompts and find is None:
        raise FollowspotError("there is nothing to track: give a box, prompts or what to find")
    if find is not None and direction == "backward":
        raise FollowspotError(FORWARDS_ONLY)
    request = Request(
        source,
        plan,
        settings or Settings(),
        frames,
        fps,
        explain,
        timeout,
        planes or Planes(),
        find,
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
    plan, passes = request.plan, schedule(request.plan.layout, request.span, {})
    with ExitStack() as cleanup:
        source = cleanup.enter_context(request.open_source())
        check_method(request.settings)
        discovery = None
        if finding := request.find:
            finding.detector.start(source, engine.network())
            start = Discovered(plan, first_scan(plan, request.span, finding))
            discovery = Discovery(
                start, finding, finding.count, request.span, source, engine, False
            )
            passes = [each.pending for each in going("both", passes, discovery.unscanned)]
        yield FrameResult(0, ())
        store = writer = None
        if len(passes) > 1:  # a later pass must know which pixels an earlier one took
            path = Path(cleanup.enter_context(tempfile.TemporaryDirectory()), files.STORE)
            store, writer = Store(path), cleanup.enter_context(closing(StoreWriter(path)))
        for number, pending in enumerate(passes):
            scans = discovery if number == 0 else None
            frames = Propagation(
                pending,
                plan.layout,
                source,
                engine,
                store,
                explain=request.explain,
                discovery=scans,
            )
            for tracked in cleanup.enter_context(closing(iter(frames))):
                assert isinstance(tracked, TrackedFrame)
                if writer and pending is not passes[-1]:
                    writer.add([tracked.stored(number)])
                plan = tracked.discovered.plan if tracked.discovered else plan
                shown = list(plan.timeline.at(tracked.frame.index))
                objects = tuple(
                    replace(
                        found,
                        object=name,
                        id=id,
                        class_name=kind,
                        rival=rival_name(found.rival, shown),
                    )
                    for name, id, key, kind in shown
                    if (found := tracked.results.get(key))
                )
                if objects or scans:
                    yield FrameResult(tracked.frame.index, objects, tracked.frame.time)
