"""From annotations to a plan: who each one is, and where an object starts and ends."""

import itertools
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from followspot.colours import default_colour
from followspot.directions import Direction
from followspot.errors import FollowspotError
from followspot.geometry import Box, close_pairs
from followspot.prompts import DEFAULT_OBJECT, Prompt
from followspot.runs.annotations.linking import link
from followspot.runs.annotations.records import Annotation, Annotations
from followspot.runs.planning.edits import FOREVER, Edit, End, Mark, PlannedObject
from followspot.runs.planning.plan import Plan

MOST_COVER = 0.6  # of a box that is a prompt
_GRID = (np.arange(16) + 0.5) / 16


@dataclass(frozen=True)
class AnnotatedObject:
    name: str
    class_name: str
    prompts: Sequence[Prompt]  # by frame
    absences: Sequence[range]
    earliest: int  # the first frame of which the file says whether it is there

    def edits(self, frames: range, direction: Direction) -> Iterator[Edit]:
        """A prompt also carries back to the frame where the object was last absent.

        `direction` says whether it is tracked before and after the frames that the file covers.
        """
        for absence in self.absences:
            if part := range(max(absence.start, frames.start), min(absence.stop, frames.stop)):
                yield End(self.name, part.start, part.stop if part.stop < frames.stop else None)
        stops = [absence.stop for absence in self.absences]
        prompts = [prompt for prompt in self.prompts if prompt.frame in frames]
        for before, prompt in itertools.pairwise([None, *prompts]):
            assert prompt is not None
            passed = bisect_right(stops, prompt.frame)
            since = max(stops[passed - 1] if passed else 0, frames.start)
            if before and before.frame >= since:
                goes_back = False
            else:
                is_covered = self.earliest < prompt.frame or direction != "forward"
                goes_back = is_covered and since < prompt.frame
            if direction == "backward" and passed == len(stops):  # no end would stop it
                yield Mark(prompt, "backward")
            else:
                yield Mark(prompt, "both" if goes_back else "forward")


def objects_of(found: Annotations) -> list[AnnotatedObject]:
    """In the order of their ids, each named by its id unless the file has its name."""
    if not found.items:
        raise FollowspotError("it has no box or mask for this video")
    if any(item.track is None and item.score is not None for item in found.items):
        raise FollowspotError("it has scores and no ids, so it is for --detections")
    tracks: dict[int, list[Annotation]] = defaultdict(list)
    for item in sorted(found.items, key=lambda item: item.frame):
        if item.track is not None:
            tracks[item.track].append(item)
    loose = link([item for item in found.items if item.track is None], found.frames)
    tracks |= enumerate(loose, max(tracks, default=0) + 1)
    # A file that marks each object once says where they start, and nothing of the other frames.
    labelled = sorted(found.frames) if any(len(own) > 1 for own in tracks.values()) else []
    tracks = _with_cover(tracks)
    return [
        _object(track, tracks[track], labelled, found.ends.get(track)) for track in sorted(tracks)
    ]


def with_objects(
    plan: Plan, objects: Sequence[AnnotatedObject], frames: range, direction: Direction
) -> Plan:
    """Add those that are annotated within `frames`."""
    present = [each for each in objects if any(prompt.frame in frames for prompt in each.prompts)]
    if objects and not present:
        first = min(each.prompts[0].frame for each in objects)
        raise FollowspotError(f"nothing is annotated in these frames; the first is frame {first}")
    cast = (
        PlannedObject(each.name, default_colour(place), class_name=each.class_name)
        for place, each in enumerate(present, len(plan.objects))
    )
    edits = (edit for each in present for edit in each.edits(frames, direction))
    return plan.grown(cast, edits)


def _with_cover(tracks: dict[int, list[Annotation]]) -> dict[int, list[Annotation]]:
    """A box that others of its class mostly cover may be of a hidden object, so it is occluded.

    As a prompt it would give its object a slice of another, and the track would keep to that.
    """
    by_frame = defaultdict(list)
    for items in tracks.values():
        for item in items:
            by_frame[item.frame, item.label].append(item)
    covered = set()
    for items in by_frame.values():
        beside = defaultdict(list)
        for i, j in close_pairs([item.box for item in items], 0):
            beside[i].append(items[j].box)
            beside[j].append(items[i].box)
        covered |= {
            id(items[i])
            for i, boxes in beside.items()
            if not items[i].mask and _share_in(items[i].box, boxes) > MOST_COVER
        }
    return {
        track: [item._replace(occluded=True) if id(item) in covered else item for item in items]
        for track, items in tracks.items()
    }


def _share_in(box: Box, others: Sequence[Box]) -> float:
    """Of a grid of points over the box."""
    if not box.area:
        return 0.0
    x, y = (start + size * _GRID for start, size in zip(box[:2], box[2:], strict=True))
    inside = [np.outer((o.y < y) & (y < o.bottom), (o.x < x) & (x < o.right)) for o in others]
    return float(np.any(inside, axis=0).mean())


def _object(
    track: int, items: list[Annotation], labelled: list[int], ends: list[int] | None
) -> AnnotatedObject:
    frames = [item.frame for item in items]
    for frame, following in itertools.pairwise(frames):
        if frame == following:
            raise FollowspotError(f"the id {track} is twice on frame {frame}, counted from 0")
    name = next((item.name for item in items if item.name), str(track))
    ((label, _),) = Counter(item.label for item in items).most_common(1)
    clear = [item for item in items if not item.occluded] or items
    prompts = [_prompt(name, item) for item in clear]
    if ends is None:
        absences, earliest = _unlisted(frames, labelled), min(frames[:1] + labelled[:1])
    else:
        absences, earliest = _outside(frames, ends), frames[0]
        if clear[0].frame > earliest:  # so it is tracked back, as far as its first box
            absences.insert(0, range(earliest))
    return AnnotatedObject(name, label or DEFAULT_OBJECT, prompts, absences, earliest)


def _prompt(name: str, item: Annotation) -> Prompt:
    if item.mask:
        return Prompt(name, item.frame, mask=item.mask)
    if not item.box.area:
        return Prompt(name, item.frame, points=[item.box.centre])
    return Prompt(name, item.frame, item.box)


def _unlisted(own: list[int], labelled: list[int]) -> list[range]:
    """From the first to the last of each run of labelled frames that leave the object out."""
    absences = []
    for before, after in itertools.pairwise([-1, *own, FOREVER]):
        first, stop = bisect_right(labelled, before), bisect_left(labelled, after)
        if first < stop:
            absences.append(
                range(labelled[first], labelled[stop - 1] + 1 if after < FOREVER else after)
            )
    return absences


def _outside(own: list[int], ends: list[int]) -> list[range]:
    """From each end to the object's next frame."""
    bounds = [*own, FOREVER]
    first_ends = {bounds[bisect_left(own, end)]: end for end in reversed(ends)}
    return [range(end, stop) for stop, end in sorted(first_ends.items()) if end < stop]
