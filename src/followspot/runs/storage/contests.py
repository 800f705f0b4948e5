"""Which results rest on which other objects, and so which an edit puts out of date.

A `Contender` follows each tracklet as it is tracked, and notes the frames on which it lost pixels
to another object or took that one's. `find_repairs` reads those notes under the present plan.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from followspot.geometry import Box
from followspot.masks import Mask
from followspot.results import ObjectResult
from followspot.runs.planning.timeline import (
    Layout,
    Repair,
    Timeline,
    Tracklet,
    frames_by_tracklet,
    original,
)
from followspot.runs.storage.store import Contest, Store

_MOSTLY = 0.5  # the share of an object that a mask must cover to be on it
_SHRUNK = 0.7  # under this share of its usual area, an object in contact has lost pixels
_DAMAGED = 0.1  # a stored mask that loses more than this share is tracked again, and not just cut
_SAME_PLACE = 0.5  # the IoU of two boxes that hold the same thing
_CONTACT_PIXELS = 2
_PAGE_FRAMES = 256


class FrameMasks:
    """One frame's visible masks by tracklet, of which those near a place are quickly found."""

    def __init__(self, results: Mapping[str, ObjectResult]) -> None:
        self.masks = {key: result.mask for key, result in results.items() if result.mask}
        self._keys = list(self.masks)
        self._boxes_n4 = np.reshape([mask.box for mask in self.masks.values()], (-1, 4))

    def near(self, boxes: Iterable[Box]) -> dict[str, Mask]:
        """Those in contact with any of the boxes."""
        x, y, w, h = self._boxes_n4.T
        near_n = np.zeros(len(x), bool)
        for box in boxes:
            gaps = x - box.right, box.x - x - w, y - box.bottom, box.y - y - h
            near_n |= np.max(gaps, axis=0) <= _CONTACT_PIXELS
        return {self._keys[i]: self.masks[self._keys[i]] for i in np.flatnonzero(near_n)}


@dataclass
class Contender:
    """What one tracklet has to do with the others. Each is named by its key."""

    last: Mask | None = None  # its latest visible mask
    usual_area: int = 0  # when it last touched nothing
    displaced: list[str] = field(default_factory=list)  # stored tracks that are on its object
    lost_to: list[str] = field(default_factory=list)

    def displace(self, stored: Mapping[str, Mask]) -> None:
        """Take the next frame's `stored` masks on its object to be wrong, until they part."""
        if mask := self.last:
            most = _MOSTLY * max(mask.area, self.usual_area)
            on_it = (key for key, other in stored.items() if mask.overlap(other) > most)
            self.displaced = sorted({*self.displaced, *on_it})

    def observe(
        self, frame: int, key: str, result: ObjectResult, visible: FrameMasks
    ) -> list[Contest]:
        """Note this frame's result, among all that are visible on it."""
        mask, others = result.mask, visible.masks
        touching = visible.near([mask.box] if mask else [])
        touching.pop(key, None)
        self.lost_to = sorted(self._winners(result, visible, touching) - {key})
        contests = [Contest(frame, key, other, False, others[other].box) for other in self.lost_to]
        if mask:
            overlaps = {other: mask.overlap(each) for other, each in touching.items()}
            contests += [
                Contest(frame, key, other, True, others[other].box)
                for other, overlap in overlaps.items()
                if overlap > _DAMAGED * others[other].area
            ]
            # Only a prompt's own mask can lie on a track that it had not displaced.
            under = (other for other, area in overlaps.items() if area > _MOSTLY * mask.area)
            together = (key for key in self.displaced if key not in others or overlaps.get(key))
            self.displaced = sorted({*together, *under})
            self.usual_area = max(self.usual_area, mask.area) if touching else mask.area
            self.last = mask
        return contests

    def to_json(self) -> str:
        return json.dumps(vars(self) | {"last": self.last and self.last.to_rle()})

    @classmethod
    def from_json(cls, text: str) -> "Contender":
        values = json.loads(text)
        return cls(**values | {"last": values["last"] and Mask.from_rle(values["last"])})

    def _winners(
        self, result: ObjectResult, visible: FrameMasks, touching: Mapping[str, Mask]
    ) -> set[str]:
        """Those that may have its pixels: where it was, where it looked, or beside its remains."""
        mask, last = result.mask, self.last
        if mask is None:
            known = (k for k in visible.masks if k in self.lost_to or original(k) == result.rival)
            return {*known, *visible.near(each.box for each in (last, result.window) if each)}
        winners = set(touching) if mask.area < _SHRUNK * self.usual_area else set()
        if last:
            there = visible.near([last.box]).items()
            winners |= {key for key, other in there if last.overlap(other) > _MOSTLY * last.area}
        return {key for key in winners if not mask.overlap(visible.masks[key])}


def find_repairs(layout: Layout, store: Store) -> tuple[Repair, ...]:
    """Where each tracklet is out of date from: the first frame on which it left pixels to an
    object that no longer has them, or on which a later prompt's track took its own."""
    if not (contenders := store.contenders()):
        return ()
    shown, timeline = frames_by_tracklet(layout), Timeline.of(layout)
    frames_of = defaultdict(list[range], {t.key: parts for t, parts in shown.items()})
    tracked = store.progress()
    suspects: dict[str, list[Contest]] = defaultdict(list)
    for key, other, won, frames in contenders:
        if won and frames_of[key]:  # a repair takes nothing, so that repairs come to an end
            contests = store.contests(key, other, won)
            suspects[other] += (c for c in contests if _holds(frames_of[key], c.frame))
        elif not won and frames_of[original(key)]:
            winner = frames_of[original(other)]
            if not any(frames.start in part and frames[-1] in part for part in winner):
                contests = store.contests(key, other, won)
                suspects[key] += (c for c in contests if not _holds(winner, c.frame))

    @lru_cache(maxsize=1)
    def page(number: int) -> dict[int, list[tuple[str, Box | None]]]:
        return store.boxes(number * _PAGE_FRAMES, (number + 1) * _PAGE_FRAMES)

    def first_repair(tracklet: Tracklet, parts: Sequence[range], since: int) -> Repair | None:
        """Frames that it only passes through count too, so that an end moves no repair."""
        step = tracklet.step
        last = max(edge * step for part in parts for edge in (part[0], part[-1]))
        for contest in sorted(suspects[tracklet.key], key=lambda contest: contest.frame * step):
            frame = contest.frame
            is_prompt = contest.won and frame == tracklet.prompt.frame  # it would only win it back
            if is_prompt or not since * step <= frame * step <= last:
                continue
            repair = Repair(tracklet.key, frame, None)
            others = {each.tracklet for each in timeline.at(frame)} - {original(tracklet.key)}
            stored = page(frame // _PAGE_FRAMES)[frame]
            is_free = contest.won or _is_free(contest.box, stored, others)
            if is_free or (is_free is None and repair.key in tracked):
                return repair._replace(seed=store.last_sound_frame(tracklet.key, frame, step))
        return None

    repairs = []
    for tracklet, parts in shown.items():
        since = tracklet.prompt.frame
        while repair := first_repair(tracklet, parts, since):
            repairs.append(repair)
            tracklet, since = tracklet.repaired(repair), repair.frame
    return tuple(repairs)


def _holds(parts: Iterable[range], frame: int) -> bool:
    return any(frame in part for part in parts)


def _is_free(
    box: Box, stored: Iterable[tuple[str, Box | None]], others: Collection[str]
) -> bool | None:
    """Whether none of the `others` is in that box. None if some are still to be tracked there."""
    boxes = [(original(key), each) for key, each in stored if original(key) in others]
    if any(box.iou(each) > _SAME_PLACE for _, each in boxes):
        return False
    return True if len(dict(boxes)) == len(others) else None
