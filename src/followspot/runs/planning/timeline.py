"""Which results each object shows on each frame.

Results are stored by *leg*: what tracking gives from one prompt in one direction. A leg is named
by a digest of the prompts that it rests on, so an edit never changes stored results. It only
changes which legs are shown where, and whatever is shown but not stored is out of date.
"""

from bisect import bisect_left, bisect_right, insort
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple, TypeVar

from followspot.errors import FollowspotError
from followspot.prompts import Prompt
from followspot.runs.planning.edits import FOREVER, Edit, End, Mark, PlannedObject, Swap, digest

_FRAME, _START = attrgetter("frame"), attrgetter("start")


@dataclass(frozen=True, eq=False)
class Leg:
    key: str
    prompt: Prompt
    step: int  # 1 forwards, -1 backwards
    previous: "Leg | None" = field(repr=False)  # the leg that this one corrects

    def earlier_prompts(self) -> list[Prompt]:
        """The prompts that the object remembers when this leg starts, oldest first."""
        prompts, leg = [], self.previous
        while leg:
            prompts.append(leg.prompt)
            leg = leg.previous
        return prompts[::-1]


class Piece(NamedTuple):
    """Frames `start:stop` of one object, which show the leg with this key."""

    start: int
    stop: int
    leg: str


class Shown(NamedTuple):
    name: str
    id: int
    leg: str


@dataclass(frozen=True)
class Timeline:
    pieces: Mapping[str, Sequence[Piece]]  # by object, both in order

    def legs(self) -> set[str]:
        return {piece.leg for pieces in self.pieces.values() for piece in pieces}

    def at(self, frame: int) -> Iterator[Shown]:
        for number, (name, pieces) in enumerate(self.pieces.items(), 1):
            after = bisect_right(pieces, frame, key=_START)
            if after and frame < pieces[after - 1].stop:
                yield Shown(name, number, pieces[after - 1].leg)


class Keyframe(NamedTuple):
    frame: int
    edit: int  # its position in the edit list
    forward: Leg
    backward: Leg


class Ending(NamedTuple):
    frame: int
    edit: int


_Event = TypeVar("_Event", Keyframe, Ending)


class Lane:
    """One object's prompts and ends by frame, and its legs as a step function of the frame."""

    def __init__(self) -> None:
        self.keyframes: list[Keyframe] = []
        self.endings: list[Ending] = []
        self._starts: list[int] = [0]
        self._legs: list[Leg | None] = [None]

    def leg_at(self, frame: int) -> Leg | None:
        return self._legs[bisect_right(self._starts, frame) - 1]

    def keyframe_at(self, frame: int) -> Keyframe | None:
        return next(iter(self.keyframes[_within(self.keyframes, frame, frame + 1)]), None)

    def ending_at(self, frame: int) -> Ending | None:
        return next(iter(self.endings[_within(self.endings, frame, frame + 1)]), None)

    def stretches(self) -> Iterator[tuple[int, int, Leg]]:
        stops = [*self._starts[1:], FOREVER]
        for start, stop, leg in zip(self._starts, stops, self._legs, strict=True):
            if leg and start < stop:
                yield start, stop, leg

    def add(self, mark: Mark, edit: int, keys: Counter[str]) -> None:
        frame = mark.prompt.frame
        if self.keyframe_at(frame):
            raise FollowspotError(f"{mark.prompt.object!r} has two prompts on frame {frame}")
        before, after = _next(self.keyframes, frame, -1), _next(self.keyframes, frame, 1)
        forward = _leg(mark, 1, before.forward if before else None, keys)
        backward = _leg(mark, -1, after.backward if after else None, keys)
        if mark.direction != "forward":
            self._carry(frame, -1, backward)
        if mark.direction != "backward":
            self._carry(frame, 1, forward)
        insort(self.keyframes, Keyframe(frame, edit, forward, backward), key=_FRAME)

    def end(self, frame: int, edit: int) -> None:
        if leg := self.leg_at(frame):
            self._carry(frame, leg.step, None)
        insort(self.endings, Ending(frame, edit), key=_FRAME)

    def exchange(self, other: "Lane", start: int, stop: int) -> None:
        mine, theirs = self._split(start, stop), other._split(start, stop)
        self._starts[mine], other._starts[theirs] = other._starts[theirs], self._starts[mine]
        self._legs[mine], other._legs[theirs] = other._legs[theirs], self._legs[mine]
        _exchange(self.keyframes, other.keyframes, start, stop)
        _exchange(self.endings, other.endings, start, stop)

    def _carry(self, frame: int, step: int, leg: Leg | None) -> None:
        """Show `leg` from `frame` as far as the next prompt or end in that direction."""
        events = _next(self.keyframes, frame, step), _next(self.endings, frame, step)
        limits = [event.frame for event in events if event]
        if step > 0:
            start, stop = frame, min(limits, default=FOREVER)
        else:
            start, stop = max(limits, default=-1) + 1, frame + 1
        span = self._split(start, stop)
        self._starts[span], self._legs[span] = [start], [leg]

    def _split(self, start: int, stop: int) -> slice:
        """Make steps at both edges, and give the steps between them."""
        for edge in (start, stop):
            after = bisect_right(self._starts, edge)
            if self._starts[after - 1] != edge:
                self._starts.insert(after, edge)
                self._legs.insert(after, self._legs[after - 1])
        return slice(bisect_left(self._starts, start), bisect_left(self._starts, stop))


def lay_out(objects: Sequence[PlannedObject], edits: Sequence[Edit]) -> dict[str, Lane]:
    """Apply the edits in order. Gives the objects that are not deleted."""
    lanes = {planned.name: Lane() for planned in objects}
    keys: Counter[str] = Counter()
    for position, edit in enumerate(edits):
        if isinstance(edit, Swap):
            lanes[edit.first].exchange(lanes[edit.second], edit.start, edit.stop or FOREVER)
        elif isinstance(edit, End):
            lanes[edit.object].end(edit.frame, position)
        else:
            lanes[edit.prompt.object].add(edit, position, keys)
    return {planned.name: lanes[planned.name] for planned in objects if not planned.deleted}


def _leg(mark: Mark, step: int, previous: Leg | None, keys: Counter[str]) -> Leg:
    key = digest([mark.key, step, previous and previous.key])
    keys[key] += 1  # two objects may have been given the very same prompt
    return Leg(key if keys[key] == 1 else f"{key}-{keys[key]}", mark.prompt, step, previous)


def _within(events: list[_Event], start: int, stop: int) -> slice:
    return slice(bisect_left(events, start, key=_FRAME), bisect_left(events, stop, key=_FRAME))


def _next(events: list[_Event], frame: int, step: int) -> _Event | None:
    """The nearest one beyond `frame`, in that direction."""
    here = _within(events, frame, frame + 1)
    position = here.stop if step > 0 else here.start - 1
    return events[position] if 0 <= position < len(events) else None


def _exchange(first: list[_Event], second: list[_Event], start: int, stop: int) -> None:
    of_first, of_second = _within(first, start, stop), _within(second, start, stop)
    first[of_first], second[of_second] = second[of_second], first[of_first]
