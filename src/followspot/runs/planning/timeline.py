"""Tracklets, and which of them each object shows on each frame.

Results are stored by *tracklet*: what tracking gives from one prompt in one direction. Its key is
a digest of the prompts that it rests on, so an edit never changes stored results. It only changes
which tracklets are shown where, and whatever is shown but not stored is still to be tracked.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from followspot.prompts import Prompt
from followspot.runs.planning.edits import Mark, digest

_START = attrgetter("start")
_PAGE_FRAMES = 256


class Repair(NamedTuple):
    """A tracklet is out of date from `frame` on, as an object that it contended with changed.

    With `back` it is a backfill: the tracklet's prompt is also tracked back, as far as `frame`.
    """

    tracklet: str
    frame: int
    seed: int | None  # its last sound frame before that, whose mask the new tracklet starts from
    back: bool = False

    @property
    def key(self) -> str:
        """The new tracklet's."""
        return f"{original(self.tracklet)}+{digest([self.tracklet, self.frame])}"


def original(key: str) -> str:
    """The key that a tracklet had before any repair."""
    return key.partition("+")[0]


@dataclass(frozen=True, eq=False)
class Tracklet:
    key: str
    mark: Mark
    step: int  # 1 forwards, -1 backwards
    remembered: tuple[Mark, ...]  # the object's earlier prompts that it is given, oldest first
    seed: tuple[str, int] | None = None  # the stored tracklet and frame that a repair starts from
    is_backfill: bool = False

    @property
    def prompt(self) -> Prompt:
        return self.mark.prompt

    @property
    def start(self) -> int:
        return self.seed[1] if self.seed else self.prompt.frame

    @property
    def is_repair(self) -> bool:
        return self.key != original(self.key)

    def repaired(self, repair: Repair) -> "Tracklet":
        seed = self.seed if repair.seed is None else (self.key, repair.seed)
        return replace(self, key=repair.key, seed=seed)


class Stretch(NamedTuple):
    """Frames `start:stop` of one object, which show this tracklet."""

    start: int
    stop: int
    tracklet: Tracklet


Layout = Mapping[str, Sequence[Stretch]]  # by object, both in order


def with_repairs(layout: Layout, repairs: Sequence[Repair]) -> Layout:
    """Each repaired tracklet gives way to its successor, from the repair's frame on."""
    if not repairs:
        return layout
    by_key = {repair.tracklet: repair for repair in repairs if not repair.back}
    backfills = {repair.tracklet: repair.frame for repair in repairs if repair.back}
    successors: dict[str, Tracklet] = {}

    def split(start: int, stop: int, tracklet: Tracklet) -> list[Stretch]:
        if start >= stop or (repair := by_key.get(tracklet.key)) is None:
            return [Stretch(start, stop, tracklet)] if start < stop else []
        successor = successors.setdefault(repair.key, tracklet.repaired(repair))
        edge = min(max(repair.frame + (tracklet.step < 0), start), stop)
        if tracklet.step > 0:
            return [Stretch(start, edge, tracklet)] * (start < edge) + split(edge, stop, successor)
        return split(start, edge, successor) + [Stretch(edge, stop, tracklet)] * (edge < stop)

    return {
        name: [part for stretch in _backfilled(stretches, backfills) for part in split(*stretch)]
        for name, stretches in layout.items()
    }


def _backfilled(stretches: Sequence[Stretch], backfills: Mapping[str, int]) -> Sequence[Stretch]:
    """`backfills` has the first frame of each, by the tracklet of its prompt."""
    filled = list(stretches[:1])
    for before, after in pairwise(stretches):
        own, first = after.tracklet, backfills.get(after.tracklet.key)
        if first is not None and before.start < first < before.stop == own.prompt.frame:
            back = replace(own, key=digest([own.key, "back"]), step=-1, is_backfill=True)
            filled[-1:] = [before._replace(stop=first), Stretch(first, before.stop, back)]
        filled.append(after)
    return filled


def frames_by_tracklet(layout: Layout) -> dict[Tracklet, list[range]]:
    """Where each is shown, under whichever name."""
    shown = defaultdict(list)
    for stretches in layout.values():
        for start, stop, tracklet in stretches:
            shown[tracklet].append(range(start, stop))
    return shown


class Piece(NamedTuple):
    """A stretch as it is saved, with its tracklet's key."""

    start: int
    stop: int
    tracklet: str


class Shown(NamedTuple):
    name: str
    id: int
    tracklet: str
    class_name: str | None = None


@dataclass(frozen=True)
class Timeline:
    pieces: Mapping[str, Sequence[Piece]]  # by object, both in order
    classes: Mapping[str, str] = field(default_factory=dict, compare=False)  # by object

    @classmethod
    def of(cls, layout: Layout, classes: Mapping[str, str] | None = None) -> "Timeline":
        return cls(
            {
                name: [Piece(start, stop, tracklet.key) for start, stop, tracklet in stretches]
                for name, stretches in layout.items()
            },
            classes or {},
        )

    def tracklets(self) -> set[str]:
        return {piece.tracklet for pieces in self.pieces.values() for piece in pieces}

    def at(self, frame: int) -> Iterator[Shown]:
        for number, name, pieces in self._near(frame):
            after = bisect_right(pieces, frame, key=_START)
            if after and frame < pieces[after - 1].stop:
                yield Shown(name, number, pieces[after - 1].tracklet, self.classes.get(name))

    def _near(self, frame: int) -> list[tuple[int, str, Sequence[Piece]]]:
        """The objects on this frame's page, so that a frame's cost follows those in view."""
        start = frame - frame % _PAGE_FRAMES
        page = vars(self).get("_page")
        if page is None or page[0] != start:
            near = [
                (number, name, pieces)
                for number, (name, pieces) in enumerate(self.pieces.items(), 1)
                if pieces and pieces[0].start < start + _PAGE_FRAMES and start < pieces[-1].stop
            ]
            page = vars(self)["_page"] = start, near
        return page[1]
