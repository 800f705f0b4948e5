"""Which detection is which object. The tracker's assignment makes each decision."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from followspot.detections import Detection
from followspot.geometry import Box
from followspot.masks import Mask, rest_of
from followspot.tracking.assignment import assign
from followspot.tracking.hypotheses import Bid, Hypothesis

LEAST_IOU = 0.25  # of a detection's box with a tracked one, which lacks any hidden parts
MOSTLY = 0.6  # of a detection: with more of it on known objects, it is a part or a repeat
TOUCHED = 0.1  # of a box: with less of it on their pixels, it only lies between their limbs
SPEED = 2.0  # of its sizes that an object may cover in a second, beyond its own size
GROWTH = 2.0  # the factor by which its size may differ between two sightings

Key = TypeVar("Key")


def match_masks(detections: Sequence[Detection], masks: Mapping[str, Mask]) -> dict[int, str]:
    """The tracked object that each detection is on. No two are on the same one."""
    fits = [
        {key: iou for key, mask in masks.items() if (iou := each.box.iou(mask.box)) > LEAST_IOU}
        for each in detections
    ]
    return _match(fits, masks)


def match_places(fits: Sequence[Mapping[Key, float]]) -> dict[int, Key]:
    """The earlier place that each box comes from, by its `nearness` to each. No two share one."""
    keys = dict.fromkeys(key for each in fits for key in each)
    # Boxes of two places may overlap, so each stands in the assignment as a pixel of its own.
    pixel = np.ones((1, 1), bool)
    return _match(fits, {key: Mask(pixel, x, 0, (len(keys), 1)) for x, key in enumerate(keys)})


def nearness(before: Box, after: Box, seconds: float, by_length: bool = False) -> float:
    """From 1 down to 0, at and beyond where one object could not have gone in that time.

    `by_length` measures it by its longer side, for a fish's tight box holds little area.
    """
    smaller, larger = sorted(math.sqrt(box.area) for box in (before, after))
    if larger > GROWTH * smaller:
        return 0.0
    size = max(*before[2:], *after[2:]) if by_length else larger
    return max(1 - math.dist(before.centre, after.centre) / (size * (1 + SPEED * seconds)), 0)


def is_covered(detection: Detection, known: Iterable[Mask], frame_size: tuple[int, int]) -> bool:
    """Whether it lies on these objects. A box is judged by their boxes, as it holds ground too."""
    own = shape_of(detection, frame_size)
    near = [mask for mask in known if mask.box.intersection(own.box)]
    on_pixels = sum(own.overlap(mask) for mask in near) / own.area
    if detection.mask:
        return on_pixels > MOSTLY
    rest = rest_of(own, (_filled(mask.box, frame_size) for mask in near))
    return on_pixels > TOUCHED and (rest is None or rest.area < (1 - MOSTLY) * own.area)


def unknown(
    detections: Iterable[Detection], known: Sequence[Mask], frame_size: tuple[int, int]
) -> list[Detection]:
    """Those that are on none of the known objects, the surest first."""
    ranked = sorted(detections, key=lambda each: -each.score)
    matched = match_masks(ranked, {str(number): mask for number, mask in enumerate(known)})
    rest = (each for number, each in enumerate(ranked) if number not in matched)
    return [each for each in rest if not is_covered(each, known, frame_size)]


def shape_of(detection: Detection, frame_size: tuple[int, int]) -> Mask:
    return detection.mask or _filled(detection.box, frame_size)


def free_masks(new: Sequence[Mask], tracked: Iterable[Mask], overlap: float) -> list[Mask | None]:
    """Each new mask without others' pixels; None if it is a tracked object, or an earlier new one.

    Two masks are one object if they share more than `overlap` of the smaller.
    """
    known = [
        Bid(f"known {k}", [Hypothesis(mask, 1.0, prompted=True)], mask.area)
        for k, mask in enumerate(tracked)
    ]
    bids = [
        Bid(f"new {k}", [Hypothesis(mask, 1 + 1 / (k + 1), exclusive=True)], mask.area)
        for k, mask in enumerate(new)
    ]
    awards = assign([*known, *bids], (), overlap) if bids else {}
    return [awards[bid].mask for bid in bids]


def _match(fits: Sequence[Mapping[Key, float]], masks: Mapping[Key, Mask]) -> dict[int, Key]:
    """Each detection bids for the masks that fit it, which must not overlap one another."""
    keys: dict[Hypothesis, Key] = {}
    bids = []
    for number, own in enumerate(fits):
        offers = {Hypothesis(masks[key], fit, exclusive=True): key for key, fit in own.items()}
        keys |= offers
        bids.append(Bid(str(number), list(offers), 1.0))
    awards = assign(bids, (), max_overlap=0.5)
    return {n: keys[won] for n, bid in enumerate(bids) if (won := awards[bid].hypothesis)}


def _filled(box: Box, frame_size: tuple[int, int]) -> Mask:
    x, y = math.floor(box.x), math.floor(box.y)
    shape = math.ceil(box.bottom) - y, math.ceil(box.right) - x
    return Mask(np.ones(shape, bool), x, y, frame_size)
