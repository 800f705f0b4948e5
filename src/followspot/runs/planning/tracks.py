"""An object's track in video time: its prompts, its ends, and the tracklet on each frame.

Every frame between two prompts is tracked from one of them, unless an end lies before it. An end
removes the frames up to the next prompt, whichever way they were tracked.
"""

from bisect import bisect_left, bisect_right, insort
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby, pairwise
from operator import attrgetter
from typing import NamedTuple, TypeVar

from followspot.errors import FollowspotError
from followspot.runs.planning.edits import FOREVER, Edit, End, Mark, PlannedObject, Swap, digest
from followspot.runs.planning.timeline import Stretch, Tracklet

_FRAME = attrgetter("frame")


class Keyframe(NamedTuple):
    frame: int
    edit: int  # its position in the edit list
    forward: Tracklet
    backward: Tracklet

    def tracklet(self, step: int) -> Tracklet:
        return self.forward if step > 0 else self.backward


class Gap(NamedTuple):
    """Frames that an end removed."""

    edit: int


class Ending(NamedTuple):
    frame: int
    edit: int | None  # None where a swap with an absent object ends the track


class _SwapEdge(NamedTuple):
    frame: int  # the first after the edge


_Event = TypeVar("_Event", Keyframe, _SwapEdge)
_Content = Tracklet | Gap | None


class Track:
    """What is on each frame is a step function: `_contents[i]` holds from `_starts[i]` on."""

    def __init__(self) -> None:
        self.keyframes: list[Keyframe] = []
        self._swap_edges: list[_SwapEdge] = []
        self._starts: list[int] = [0]
        self._contents: list[_Content] = [None]
        self._new: set[Tracklet] = set()  # put on frames since `take_new`

    def copy(self) -> "Track":
        new = Track()
        new.keyframes, new._swap_edges = [*self.keyframes], [*self._swap_edges]
        new._starts, new._contents = [*self._starts], [*self._contents]
        return new

    def take_new(self) -> set[Tracklet]:
        new, self._new = self._new, set()
        return new

    def tracklet_at(self, frame: int) -> Tracklet | None:
        content = self._at(frame)
        return content if isinstance(content, Tracklet) else None

    def keyframe_at(self, frame: int) -> Keyframe | None:
        return next(iter(self.keyframes[_within(self.keyframes, frame, frame + 1)]), None)

    def neighbour(self, frame: int, step: int) -> Keyframe | None:
        """The nearest prompt beyond `frame`, in that direction."""
        return _next(self.keyframes, frame, step)

    def ending_at(self, frame: int) -> Ending | None:
        if self.tracklet_at(frame):
            return None
        return next((ending for ending in self.endings() if ending.frame == frame), None)

    def endings(self) -> Iterator[Ending]:
        before: _Content = None
        for start, _, content in self._steps():
            if isinstance(content, Gap):
                yield Ending(start, content.edit)
            elif content is None and isinstance(before, Tracklet) and self.neighbour(start, 1):
                yield Ending(start, None)
            before = content

    @cached_property
    def stretches(self) -> list[Stretch]:
        return [Stretch(a, b, each) for a, b, each in self._steps() if isinstance(each, Tracklet)]

    def reach(self, frame: int, step: int) -> range:
        """What a prompt here may take: itself, and on to the next prompt, gap or swap's edge."""
        frames = self._open_frames(frame, step)
        if step > 0:
            edge = _next(self._swap_edges, frame, 1)
            return range(frame, min(frames.stop, edge.frame if edge else FOREVER))
        edge = _next(self._swap_edges, frame + 1, -1)
        return range(max(frames.start, edge.frame if edge else 0), frame + 1)

    def add(self, mark: Mark, edit: int, keys: Counter[str], laid: set[Tracklet]) -> None:
        """`laid` are the tracklets that any of the plan's tracks has shown."""
        frame = mark.prompt.frame
        if self.keyframe_at(frame):
            raise FollowspotError(f"{mark.prompt.object!r} has two prompts on frame {frame}")
        before, after = self.neighbour(frame, -1), self.neighbour(frame, 1)
        forward = _tracklet(mark, 1, before and before.forward, keys)
        backward = _tracklet(mark, -1, after and after.backward, keys)
        keyframe = Keyframe(frame, edit, forward, backward)
        insort(self.keyframes, keyframe, key=_FRAME)
        if isinstance(self._at(frame), Gap):  # the object is back from here on
            stop = next(stop for _, stop, _ in self._steps() if stop > frame)
            self._put(range(frame, stop), None)
        for step in mark.steps:
            self._put(self.reach(frame, step), keyframe.tracklet(step))
            self._fill(self._open_frames(frame, step), keyframe.tracklet(step))
        if before:
            # A tracklet that was shown once may since have been swapped to another object.
            filler = backward if before.forward in laid else before.forward
            self._fill(range(before.frame, frame), filler)
        if after:
            self._fill(range(frame, after.frame), forward)

    def retrack(self, frame: int, step: int) -> None:
        if keyframe := self.keyframe_at(frame):
            frames = self.reach(frame, step)
            self._put(frames[1:] if step > 0 else frames[:-1], keyframe.tracklet(step))

    def end(self, end: End, edit: int) -> None:
        if not self.keyframe_at(end.frame):
            after = self.neighbour(end.frame, 1)
            stop = min(end.stop or FOREVER, after.frame if after else FOREVER)
            self._put(range(end.frame, stop), Gap(edit))

    def exchange(self, other: "Track", start: int, stop: int) -> None:
        mine, theirs = self._split(start, stop), other._split(start, stop)
        self._starts[mine], other._starts[theirs] = other._starts[theirs], self._starts[mine]
        contents = other._contents[theirs], self._contents[mine]
        self._contents[mine], other._contents[theirs] = contents
        _exchange(self.keyframes, other.keyframes, start, stop)
        _exchange(self._swap_edges, other._swap_edges, start + 1, stop)
        for track in (self, other):
            track._swap_edges = sorted({*track._swap_edges, _SwapEdge(start), _SwapEdge(stop)})

    def _at(self, frame: int) -> _Content:
        return self._contents[bisect_right(self._starts, frame) - 1]

    def _steps(self) -> Iterator[tuple[int, int, _Content]]:
        """Each run of frames with one content."""
        steps = zip(pairwise([*self._starts, FOREVER]), self._contents, strict=True)
        for content, group in groupby(steps, key=lambda step: step[1]):
            edges = [edge for span, _ in group for edge in span]
            if edges[0] < edges[-1]:
                yield edges[0], edges[-1], content

    def _open_frames(self, frame: int, step: int) -> range:
        """From `frame` to the next prompt or gap in that direction."""
        neighbour, edges = self.neighbour(frame, step), [*self._starts, FOREVER]
        here = bisect_right(edges, frame) - 1
        if step > 0:
            stop = neighbour.frame if neighbour else FOREVER
            ahead = range(here, bisect_left(edges, stop))
            gaps = (edges[i] for i in ahead if isinstance(self._contents[i], Gap))
            return range(frame, max(next(gaps, stop), frame))
        start = neighbour.frame + 1 if neighbour else 0
        behind = range(here, bisect_right(edges, start) - 2, -1)
        gaps = (edges[i + 1] for i in behind if isinstance(self._contents[i], Gap))
        return range(min(next(gaps, start), frame + 1), frame + 1)

    def _put(self, frames: range, content: _Content) -> None:
        if frames:
            span = self._split(frames.start, frames.stop)
            self._starts[span], self._contents[span] = [frames.start], [content]
            if isinstance(content, Tracklet):
                self._new.add(content)

    def _fill(self, frames: range, tracklet: Tracklet) -> None:
        """Put it on those of the frames that have nothing."""
        span = self._split(frames.start, frames.stop)
        for i in range(span.start, span.stop):
            if self._contents[i] is None:
                self._contents[i] = tracklet
                self._new.add(tracklet)

    def _split(self, start: int, stop: int) -> slice:
        """Make steps at both edges, and give the steps between them."""
        for edge in (start, stop):
            after = bisect_right(self._starts, edge)
            if self._starts[after - 1] != edge:
                self._starts.insert(after, edge)
                self._contents.insert(after, self._contents[after - 1])
        return slice(bisect_left(self._starts, start), bisect_left(self._starts, stop))


class Laid(NamedTuple):
    """What some edits have made. It is never changed, so a longer plan shares its tracks."""

    tracks: Mapping[str, Track]  # of deleted objects too
    shown: frozenset[Tracklet]  # at any time
    keys: Counter[str]  # how often each tracklet's key has been given out
    edits: int  # how many


def lay_out(objects: Sequence[PlannedObject], edits: Sequence[Edit], earlier: Laid | None) -> Laid:
    """Apply the edits in order, but for the first ones, which `earlier` has applied."""
    earlier = earlier or Laid({}, frozenset(), Counter(), 0)
    laid, keys, new = set(earlier.shown), earlier.keys.copy(), edits[earlier.edits :]
    tracks = {each.name: earlier.tracks.get(each.name) or Track() for each in objects}
    for name in {name for edit in new for name in edit.names}:
        tracks[name] = tracks[name].copy()
    for position, edit in enumerate(new, earlier.edits):
        track = tracks[edit.names[0]]
        if isinstance(edit, Mark):
            track.add(edit, position, keys, laid)
        elif isinstance(edit, End):
            track.end(edit, position)
        elif isinstance(edit, Swap):
            track.exchange(tracks[edit.second], edit.start, edit.stop or FOREVER)
        else:
            track.retrack(edit.frame, edit.step)
        laid |= track.take_new()
    return Laid(tracks, frozenset(laid), keys, len(edits))


def _tracklet(mark: Mark, step: int, previous: Tracklet | None, keys: Counter[str]) -> Tracklet:
    """It remembers the first prompt and the one before its own: any correction costs the same."""
    remembered = (*previous.remembered[:1], previous.mark) if previous else ()
    key = digest([mark.key, step, [each.key for each in remembered]])
    keys[key] += 1  # two objects may have been given the very same prompt
    return Tracklet(key if keys[key] == 1 else f"{key}-{keys[key]}", mark, step, remembered)


def _within(events: list[_Event], start: int, stop: int) -> slice:
    return slice(bisect_left(events, start, key=_FRAME), bisect_left(events, stop, key=_FRAME))


def _next(events: list[_Event], frame: int, step: int) -> _Event | None:
    here = _within(events, frame, frame + 1)
    position = here.stop if step > 0 else here.start - 1
    return events[position] if 0 <= position < len(events) else None


def _exchange(first: list[_Event], second: list[_Event], start: int, stop: int) -> None:
    of_first, of_second = _within(first, start, stop), _within(second, start, stop)
    first[of_first], second[of_second] = second[of_second], first[of_first]
