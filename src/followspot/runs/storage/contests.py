"""Which results rest on which other objects, and so which an edit puts out of date.

A `Contender` follows each tracklet as it is tracked, and notes the frames on which it lost pixels
to another object or took that one's. `find_repairs` reads those notes under the present plan.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from followspot.geometry import Box
from followspot.masks import Mask
from followspot.results import ObjectResult
from followspot.runs.planning.plan import Plan
from followspot.runs.planning.timeline import Repair, Tracklet, frames_by_tracklet, original
from followspot.runs.storage.store import Contest, Store

_MOSTLY = 0.5  # the share of an object that a mask must cover to be on it
_SHRUNK = 0.7  # under this share of its usual area, an object in contact has lost pixels
_DAMAGED = 0.1  # a stored mask that loses more than this share is tracked again, and not just cut
_SAME_PLACE = 0.5  # the IoU of two boxes that hold the same thing
_CONTACT_PIXELS = 2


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
        self, frame: int, key: str, result: ObjectResult, masks: Mapping[str, Mask]
    ) -> list[Contest]:
        """Note this frame's result, among the `masks` of all that are visible on it."""
        mask = result.mask
        others = {other: each for other, each in masks.items() if other != key}
        touching = {
            other: each
            for other, each in others.items()
            if mask and mask.box.gap(each.box) <= _CONTACT_PIXELS
        }
        self.lost_to = sorted(self._winners(result, others, touching))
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
        self, result: ObjectResult, others: Mapping[str, Mask], touching: Mapping[str, Mask]
    ) -> Iterator[str]:
        """Those that may have its pixels: where it was, where it looked, or beside its remains."""
        mask, last = result.mask, self.last
        looked_at = [each.box for each in (last, result.window) if each]
        for key, other in others.items():
            if mask is None:
                is_known = key in self.lost_to or original(key) == result.rival
                lost = is_known or any(box.intersection(other.box) for box in looked_at)
            elif key in touching and mask.area < _SHRUNK * self.usual_area:
                lost = not mask.overlap(other)
            else:
                was_left = last and last.overlap(other) > _MOSTLY * last.area
                lost = bool(was_left and not mask.overlap(other))
            if lost:
                yield key


def find_repairs(plan: Plan, store: Store) -> tuple[Repair, ...]:
    """Where each tracklet is out of date from: the first frame on which it left pixels to an
    object that no longer has them, or on which a later prompt's track took its own."""
    if not (contenders := store.contenders()):
        return ()
    shown = frames_by_tracklet(plan.layout)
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

    def first_repair(tracklet: Tracklet, parts: Sequence[range], since: int) -> Repair | None:
        """Frames that it only passes through count too, so that an end moves no repair."""
        step = tracklet.step
        last = max(edge * step for part in parts for edge in (part[0], part[-1]))
        for contest in sorted(suspects[tracklet.key], key=lambda contest: contest.frame * step):
            frame = contest.frame
            if not since * step <= frame * step <= last:
                continue
            repair = Repair(tracklet.key, frame, None)
            is_free = contest.won or _is_free(contest.box, frame, tracklet, plan, store)
            if is_free or (is_free is None and repair.key in tracked):
                return repair._replace(seed=store.last_sound_frame(tracklet.key, frame, step))
        return None

    repairs = []
    for tracklet, parts in shown.items():
        since = tracklet.prompt.frame + tracklet.step
        while repair := first_repair(tracklet, parts, since):
            repairs.append(repair)
            tracklet, since = tracklet.repaired(repair), repair.frame
    return tuple(repairs)


def _holds(parts: Iterable[range], frame: int) -> bool:
    return any(frame in part for part in parts)


def _is_free(box: Box, frame: int, loser: Tracklet, plan: Plan, store: Store) -> bool | None:
    """Whether no other object is now in that box. None if some are still to be tracked there."""
    others = {each.tracklet for each in plan.timeline.at(frame)} - {original(loser.key)}
    entries = [entry for key, entry in store.entries(frame).items() if original(key) in others]
    if any(box.iou(entry.box) > _SAME_PLACE for entry in entries):
        return False
    return True if others <= {original(entry.tracklet) for entry in entries} else None
