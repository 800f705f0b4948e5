"""What is out of date: the legs that a plan shows further than they have been tracked."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from followspot.directions import Direction
from followspot.errors import FollowspotError
from followspot.media.sources import Source
from followspot.runs.planning.edits import FOREVER, Swap
from followspot.runs.planning.plan import Plan
from followspot.runs.planning.timeline import Leg
from followspot.runs.storage.store import Progress


class Task(NamedTuple):
    """Track `leg` from frame `first` to frame `last`, both included."""

    name: str
    leg: Leg
    first: int
    last: int
    first_shown: int  # going both ways, the prompted frame is tracked twice and shown once

    @property
    def resumes(self) -> bool:
        return self.first != self.leg.prompt.frame

    @property
    def direction(self) -> Direction:
        return "forward" if self.leg.step > 0 else "backward"

    def frames(self, count: int = FOREVER) -> range:
        """Those that it adds, ascending, in a source of `count` frames."""
        if self.leg.step > 0:
            return range(max(self.first, self.first_shown), min(self.last + 1, count))
        return range(self.last, min(self.first, self.first_shown) + 1)


def schedule(plan: Plan, frames: range, progress: Mapping[str, Progress]) -> list[list[Task]]:
    """The tasks, grouped into sweeps over the source, in the order that they are to run."""
    shown: dict[Leg, list[range]] = defaultdict(list)
    names: dict[Leg, str] = {}
    for name, lane in plan.lanes.items():
        for start, stop, leg in lane.stretches():
            if part := range(max(start, frames.start), min(stop, frames.stop)):
                shown[leg].append(part)
                names.setdefault(leg, name)
    sweeps: dict[tuple[bool, bool], list[Task]] = defaultdict(list)
    for leg, parts in shown.items():
        first_shown, last = (min(p[0] for p in parts), max(p[-1] for p in parts))[:: leg.step]
        done = progress.get(leg.key)
        if done and (last - done.reached) * leg.step <= 0:
            continue
        first = done.reached + leg.step if done and done.place is not None else leg.prompt.frame
        # A leg that another replaces for a while would fight it for the object, so it goes first.
        always_shown = sum(map(len, parts)) >= abs(last - leg.prompt.frame)
        sweeps[leg.step < 0, always_shown].append(Task(names[leg], leg, first, last, first_shown))
    return [sweeps[kind] for kind in sorted(sweeps)]


def check_frames(plan: Plan, frames: range) -> None:
    """Refuse a plan that reaches outside a run's frames."""
    for prompt in plan.prompts:
        check_within(frames, prompt.frame, f"the prompt of {prompt.object!r} on frame")
    for swap in (edit for edit in plan.edits if isinstance(edit, Swap)):
        nearest = min(max(swap.start, frames.start), (swap.stop or FOREVER) - 1)
        check_within(frames, nearest, "the swap on frame")


def check_within(frames: range, frame: int, what: str) -> None:
    if frame not in frames:
        stop = "" if frames.stop == FOREVER else frames.stop
        raise FollowspotError(f"{what} {frame} is outside the run's frames {frames.start}:{stop}")


def check_source(plan: Plan, source: Source) -> None:
    """Refuse a plan that does not fit the source's picture, or its being live."""
    for prompt in plan.prompts:
        prompt.check_inside(source.size)
    legs = (leg for lane in plan.lanes.values() for _, _, leg in lane.stretches())
    if source.live and any(leg.step < 0 for leg in legs):
        raise FollowspotError("a live source can only be tracked forwards")
