"""What is left to track: the tracklets that a run shows further than they have been tracked."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from followspot.directions import Direction
from followspot.errors import FollowspotError
from followspot.media.sources import Source
from followspot.runs.planning.edits import FOREVER
from followspot.runs.planning.plan import Plan
from followspot.runs.planning.timeline import Layout, Tracklet, frames_by_tracklet
from followspot.runs.storage.store import Progress


class PendingTracklet(NamedTuple):
    """It is to be tracked from frame `first` to frame `last`, both included."""

    name: str
    tracklet: Tracklet
    first: int
    last: int
    first_shown: int  # the frames before it only lead there

    @property
    def key(self) -> str:
        return self.tracklet.key

    @property
    def resumes(self) -> bool:
        return self.first != self.tracklet.start

    @property
    def direction(self) -> Direction:
        """Whose work it is. A backfill mends a forward track."""
        return "forward" if self.tracklet.step > 0 or self.tracklet.is_backfill else "backward"

    def frames(self, stop: int = FOREVER) -> range:
        """Those that it adds, ascending, in a source that ends before frame `stop`."""
        if self.tracklet.step > 0:
            return range(max(self.first, self.first_shown), min(self.last + 1, stop))
        return range(self.last, min(self.first, self.first_shown) + 1)


class Pass(NamedTuple):
    """One pass over the source."""

    pending: list[PendingTracklet]
    scanned: range = range(0)  # the frames on which it looks for objects

    def length(self, stop: int) -> int:
        """How many frames it adds to, in a source that ends before frame `stop`."""
        spans = [each.frames(stop) for each in self.pending]
        spans.append(range(self.scanned.start, min(self.scanned.stop, stop)))
        total = covered = 0
        for span in sorted(filter(None, spans), key=lambda span: span.start):
            total += max(span.stop - max(span.start, covered), 0)
            covered = max(covered, span.stop)
        return total


def schedule(
    layout: Layout, frames: range, progress: Mapping[str, Progress]
) -> list[list[PendingTracklet]]:
    """What is left, grouped into passes over the source, in the order that they are to run."""
    shown: dict[Tracklet, list[range]] = defaultdict(list)
    names: dict[Tracklet, str] = {}
    for name, stretches in layout.items():
        for start, stop, tracklet in stretches:
            if part := range(max(start, frames.start), min(stop, frames.stop)):
                shown[tracklet].append(part)
                names.setdefault(tracklet, name)
    whole = []
    for tracklet, parts in shown.items():
        ends = min(part[0] for part in parts), max(part[-1] for part in parts)
        first_shown, last = ends[:: tracklet.step]
        whole.append(PendingTracklet(names[tracklet], tracklet, tracklet.start, last, first_shown))
    depths = _depths(whole)
    passes: dict[tuple[bool, bool, bool, int], list[PendingTracklet]] = defaultdict(list)
    for pending in whole:
        tracklet, done = pending.tracklet, progress.get(pending.key)
        if done and not _meet(done.holes, shown[tracklet]):
            if (pending.last - done.reached) * tracklet.step <= 0:
                continue
            if done.place is not None:
                pending = pending._replace(first=done.reached + tracklet.step)
        kind = tracklet.is_repair, tracklet.is_backfill, tracklet.step < 0, depths[pending.key]
        passes[kind].append(pending)
    return [passes[kind] for kind in sorted(passes)]


def going(
    direction: Direction, passes: Sequence[list[PendingTracklet]], unscanned: range
) -> Iterator[Pass]:
    """The passes in that direction. A scan for objects comes first, with the first if it can."""
    if unscanned and direction != "backward":
        first = passes[0][0].tracklet if passes else None
        joins = first is not None and first.step > 0 and not first.is_repair
        yield Pass(passes[0] if joins else [], unscanned)
        passes = passes[joins:]
    yield from (Pass(each) for each in passes if direction in ("both", each[0].direction))


def _depths(whole: Sequence[PendingTracklet]) -> dict[str, int]:
    """Two tracklets of one object that cross the same frames get different passes, where they
    cannot fight for it. Progress plays no part, so a resumed run makes the same passes."""
    depths = {}
    reached: dict[tuple[str, int, bool], list[int]] = defaultdict(list)  # the last frame, by depth
    for pending in sorted(whole, key=lambda each: each.first * each.tracklet.step):
        step = pending.tracklet.step
        lasts = reached[pending.name, step, pending.tracklet.is_repair]
        free = (depth for depth, last in enumerate(lasts) if (pending.first - last) * step > 0)
        depths[pending.key] = depth = next(free, len(lasts))
        lasts[depth : depth + 1] = [pending.last]
    return depths


def _meet(first: Sequence[range], second: Sequence[range]) -> bool:
    return any(a.start < b.stop and b.start < a.stop for a in first for b in second)


def check_frames(plan: Plan, frames: range) -> None:
    """Refuse a plan that reaches outside a run's frames."""
    for prompt in plan.prompts:
        check_within(frames, prompt.frame, f"the prompt of {prompt.object!r} on frame")
    for swap in plan.swaps:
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
    if source.live and any(tracklet.step < 0 for tracklet in frames_by_tracklet(plan.layout)):
        raise FollowspotError("a live source can only be tracked forwards")
