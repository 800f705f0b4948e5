"""When a detection starts an object, when it confirms one, and when a found object has left.

The finder tracks nothing. It is told each frame's results, by tracklet, and answers with arrivals
and exits, which `runs/discovery.py` makes into ordinary prompts and ends.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from followspot.detections import Detection
from followspot.finding import matching
from followspot.finding.scan import Candidate, Scan, Watch
from followspot.geometry import Box
from followspot.masks import Mask
from followspot.media.frames import Frame
from followspot.results import ObjectResult

# In seconds.
PERSIST = 0.3  # for which each look must show a new object, before it counts
RECHECK = 1 / 6  # between looks, while something new has still to persist
SOON = 0.5  # between looks while an object is lost; and the longest that a candidate may travel
RETRY = 1.0  # before a refused candidate's box is read again
LOST = 2.0  # hidden, before an object has left
LOST_AT_EDGE = 0.2  # the same, if it went over the picture's edge
UNCONFIRMED = 2.0, 10.0  # shown with no detection, before it ends: its age, within these bounds
ADRIFT = 1.0  # the same among a known count, before it may be moved to a free detection

LEAST_LOST_FRAMES = 3  # however low the frame rate is
SLIVER = 0.7  # of its extent: an object at the edge with less in view is on its way out
EDGE_PIXELS = 3

Results = Mapping[str, ObjectResult]  # of all objects on a frame, by tracklet


class Arrival(NamedTuple):
    mask: Mask
    label: str
    lost: str | None  # the tracklet whose object it is; None for a new one


class Exit(NamedTuple):
    tracklet: str
    frame: int  # the first without the object, in the tracklet's direction
    heir: str | None = None  # the tracklet of a person's mark, which has landed on this object


@dataclass
class Finder:
    scan: Scan
    fps: float
    frame_size: tuple[int, int]
    every: float  # seconds between looks
    count: int | None  # of objects in a closed arena
    max_overlap: float  # as in the settings
    span: float = math.inf  # frames from the first look to the last that there can be
    rest: float = 1.0  # as the detector's
    sure_score: float = -math.inf  # likewise

    def is_due(self, index: int, results: Results) -> bool:
        """Whether the detector should look at this frame."""
        is_waiting = any(
            self._may_start(each) and not self._has_persisted(each, self.scan.looked or 0)
            for each in self.scan.candidates
        )
        watches = [watch for key in results if (watch := self.scan.watches.get(key))]
        sure = sum(each.seen == index and each.confirmed == self.scan.looked for each in watches)
        seconds = self.every * self.rest if sure >= (self.count or math.inf) else self.every
        is_ending = any(self._may_end(each) and each.seen < index for each in watches)
        if is_waiting or is_ending:
            seconds = min(RECHECK if is_waiting else SOON, self.every)
        wait = min(self._frames(seconds), max(self.span // 2, 1))
        return self.scan.looked is None or index - self.scan.looked >= wait

    def watch(self, key: str, index: int, step: int, arrival: Arrival) -> None:
        """Note the tracklet that an arrival has started."""
        earlier = self.scan.watches.pop(arrival.lost, None) if arrival.lost else None
        new = _new_watch(index, arrival.mask.box)
        self.scan.watches[key] = replace(
            new,
            step=step,
            is_found=earlier.is_found if earlier else True,
            label=earlier.label if earlier else arrival.label,
            start=earlier.start if earlier else index,
        )

    def observe(self, index: int, results: Results, is_last: bool = False) -> Iterator[Exit]:
        """Take in a frame of any pass. `is_last` says that a hidden object cannot come back."""
        watches = self.scan.watches
        for key, result in results.items():
            watch = watches.get(key)
            if watch is None or (index - watch.frame) * watch.step <= 0:
                continue
            if result.state == "tracked" and result.box:
                watches[key] = self._sighted(watch, index, result.box)
            elif self._may_end(watch) and (is_last or self._has_left(watch, index, result)):
                yield Exit(key, watches.pop(key).seen + watch.step)
            else:
                watches[key] = replace(watch, frame=index)

    def meet(self, index: int, results: Results) -> Iterator[Exit]:
        """Start to watch what a person has marked, which may be an object that was found."""
        watches = self.scan.watches
        for key, result in results.items():
            if key in watches or not result.box:
                continue
            for other in results:
                watch = watches.get(other)
                is_on_it = watch and self._may_end(watch) and result.box.iou(watch.box) > 0.5
                if is_on_it and not results[other].visible:
                    del watches[other]
                    yield Exit(other, index, key)
                    break
            watches[key] = replace(_new_watch(index, result.box), label=result.class_name)

    def look(
        self,
        frame: Frame,
        detections: Sequence[Detection],
        results: Results,
        read: Callable[[Box], Mask | None],
        room: int,
    ) -> tuple[list[Arrival], list[Exit]]:
        """Take in the detector's answer. `read` gives a box's mask; `room` is for new objects."""
        index, detections = frame.index, sorted(detections, key=lambda each: -each.score)
        masks = {key: result.mask for key, result in results.items() if result.mask}
        matched = matching.match_masks(detections, masks)
        labels = {key: detections[number].label for number, key in matched.items()}
        exits = list(self._confirm(index, results, labels))
        free = self._free([d for n, d in enumerate(detections) if n not in matched], masks)
        self._follow_candidates(frame, free, is_spare=len(labels) >= (self.count or math.inf))
        self.scan.looked, self.scan.looked_at = index, frame.time
        return self._arrivals(index, free, results, read, room), exits

    def _confirm(self, index: int, results: Results, labels: Mapping[str, str]) -> Iterator[Exit]:
        watches = self.scan.watches
        for key in [key for key in results if key in watches]:
            watch = watches[key]
            if key in labels:
                label = watch.label or labels[key]
                watches[key] = replace(watch, label=label, confirmed=index, missed=None)
            elif results[key].visible:
                missed = index if watch.missed is None else watch.missed
                least, most = map(self._frames, UNCONFIRMED)
                patience = min(max(watch.confirmed - watch.start, least), most)
                watches[key] = replace(watch, missed=missed)
                if self._may_end(watch) and index - missed >= patience:
                    yield Exit(key, min(missed, watches.pop(key).seen + 1))

    def _free(self, detections: Sequence[Detection], masks: Mapping[str, Mask]) -> list[Detection]:
        """Those that repeat no object or surer detection of their class, in whole or part."""
        watches = self.scan.watches
        known = [(watches[key].label if key in watches else None, m) for key, m in masks.items()]
        free = []
        for each in detections:
            alike = (mask for label, mask in known if label in (None, each.label))
            if not matching.is_covered(each, alike, self.frame_size):
                free.append(each)
                known.append((each.label, matching.shape_of(each, self.frame_size)))
        return free

    def _follow_candidates(self, frame: Frame, free: Sequence[Detection], is_spare: bool) -> None:
        """Each free detection becomes a candidate, and is as old as the one that it continues."""
        earlier, seconds = self.scan.candidates, frame.time - self.scan.looked_at
        seconds *= min(self._frames(SOON) / max(frame.index - (self.scan.looked or 0), 1), 1)
        links = matching.match_places(
            [
                {
                    number: matching.nearness(old.box, each.box, seconds, bool(each.mask))
                    for number, old in enumerate(earlier)
                    if old.label == each.label
                }
                for each in free
            ]
        )
        self.scan.candidates = []
        for number, each in enumerate(free):
            new = Candidate(each.box, each.score, each.label, frame.index, each.box)
            old = earlier[links[number]] if number in links else new
            spare = is_spare or old.is_spare
            self.scan.candidates.append(
                replace(old, box=each.box, score=each.score, is_spare=spare)
            )

    def _arrivals(
        self,
        index: int,
        free: Sequence[Detection],
        results: Results,
        read: Callable[[Box], Mask | None],
        room: int,
    ) -> list[Arrival]:
        """The candidates that have persisted: each is a lost object if it can be, or else new."""
        candidates = dict(enumerate(self.scan.candidates))
        ripe = [number for number, each in candidates.items() if self._is_ripe(each, index)]
        lost = {k: w for k in results if (w := self.scan.watches.get(k)) and w.confirmed < index}
        lost = {key: watch for key, watch in lost.items() if self._is_lost(watch, index)}
        returns = matching.match_places(
            [
                {key: self._fit(watch, candidates[n], room) for key, watch in lost.items()}
                for n in ripe
            ]
        )
        owners: dict[int, str | None] = {ripe[place]: key for place, key in returns.items()}
        owners |= dict.fromkeys([number for number in ripe if number not in owners][:room])
        masks = {n: mask for n in sorted(owners) if (mask := free[n].mask or read(free[n].box))}
        tracked = (result.mask for result in results.values() if result.mask)
        kept = matching.free_masks(list(masks.values()), tracked, self.max_overlap)
        arrivals = {n: mask for n, mask in zip(masks, kept, strict=True) if mask}
        self.scan.candidates = [
            replace(each, refused=index) if number in owners else each
            for number, each in candidates.items()
            if number not in arrivals
        ]
        return [Arrival(mask, free[n].label, owners[n]) for n, mask in arrivals.items()]

    def _fit(self, watch: Watch, candidate: Candidate, room: int) -> float:
        """Above 0 if the candidate may be that lost object."""
        if watch.label not in (None, candidate.label):
            return 0.0
        place = Box.around(*watch.box.centre, *watch.extent)
        if self.count and not room:  # it can be nothing else, so distance only ranks
            return 1 / (1 + math.dist(place.centre, candidate.box.centre) / math.sqrt(place.area))
        seconds = max(candidate.since - watch.seen, 0) / self.fps
        if watch.confirmed >= candidate.since or seconds > LOST:
            return 0.0
        return matching.nearness(place, candidate.first_box, seconds)

    def _is_lost(self, watch: Watch, index: int) -> bool:
        is_adrift = watch.missed is not None and index - watch.missed >= self._frames(ADRIFT)
        return watch.seen < index or (is_adrift and self.count is not None)

    def _is_ripe(self, candidate: Candidate, index: int) -> bool:
        is_rested = candidate.refused is None or index - candidate.refused >= self._frames(RETRY)
        return self._has_persisted(candidate, index) and is_rested and self._may_start(candidate)

    def _may_start(self, candidate: Candidate) -> bool:
        return candidate.score >= self.sure_score and not candidate.is_spare

    def _has_persisted(self, candidate: Candidate, index: int) -> bool:
        return index - candidate.since >= min(self._frames(PERSIST), self.span // 2)

    def _may_end(self, watch: Watch) -> bool:
        return watch.is_found and self.count is None

    def _has_left(self, watch: Watch, index: int, result: ObjectResult) -> bool:
        """What turns up just after an object went over the edge is another one."""
        box, (width, height) = watch.box, self.frame_size
        gaps = min(box.x, width - box.right), min(box.y, height - box.bottom)
        went_out = any(
            gap <= EDGE_PIXELS and side < SLIVER * usual
            for gap, side, usual in zip(gaps, box[2:], watch.extent, strict=True)
        )
        patience = max(self._frames(LOST_AT_EDGE if went_out else LOST), LEAST_LOST_FRAMES)
        return abs(index - watch.seen) >= patience and (went_out or not result.visible)

    def _sighted(self, watch: Watch, index: int, box: Box) -> Watch:
        fading = math.exp(-abs(index - watch.seen) / self.fps / LOST)
        extent = max(box.w, fading * watch.extent[0]), max(box.h, fading * watch.extent[1])
        return replace(watch, frame=index, seen=index, box=box, extent=extent)

    def _frames(self, seconds: float) -> int:
        return max(round(seconds * self.fps), 1)


def _new_watch(index: int, box: Box) -> Watch:
    return Watch(1, False, None, index, index, index, box, (box.w, box.h), index)
