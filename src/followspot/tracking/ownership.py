"""The one rule for a pixel that several masks hold."""

import math
from collections.abc import Mapping, Sequence
from functools import reduce

import cv2
import numpy as np

from followspot.geometry import Box, Floats, close_pairs
from followspot.masks import Mask, depth_of, drop_specks, rest_of
from followspot.tracking.hypotheses import Bid, Hypothesis
from followspot.tracking.shapes import fit_shapes, proportions_of

# The network's say on a pixel, in logits.
CARRIED_LOGIT, SUREST_LOGIT, PROMPTED_LOGIT = 3.0, 6.0, 1e3
NETWORK_WEIGHT = 0.3  # against that of the objects' shapes
FITTED_PIXELS = 1200
LEAST_SHARE = 0.2  # of a mask; less than this is leftovers


def divide(chosen: Mapping[Bid, Hypothesis], fixed: Sequence[Mask]) -> dict[Bid, Mask | None]:
    """Each object's own pixels: those to which no rival has a stronger claim.

    Fixed masks are stronger than any claim but a prompt. None where only leftovers remain.
    """
    taken = {bid: [] if each.prompted else list(fixed) for bid, each in chosen.items()}
    for group in _touching(chosen):
        union = reduce(Mask.union, (chosen[bid].mask for bid in group))
        claims = _claims({bid: chosen[bid] for bid in group}, union)
        for bid, claim in zip(group, claims, strict=True):
            rivals = [bid.competes_with(other) for other in group]
            lost = np.zeros_like(union.crop)
            lost[union.crop] = claims[rivals].max(axis=0) > claim
            if mask := Mask.from_array(lost, union.x, union.y, union.frame_size):
                taken[bid].append(mask)
    return {bid: _remainder(each, taken[bid]) for bid, each in chosen.items()}


def _touching(chosen: Mapping[Bid, Hypothesis]) -> list[list[Bid]]:
    """Groups of rivals whose masks are joined by shared pixels."""
    groups = {bid: [bid] for bid in chosen}
    items, boxes = list(chosen.items()), [each.mask.box for each in chosen.values()]
    for i, j in close_pairs(boxes, 0):
        (bid, mine), (other, theirs) = items[i], items[j]
        is_apart = groups[bid] is not groups[other]
        if is_apart and bid.competes_with(other) and mine.mask.overlap(theirs.mask):
            joined = groups[bid] + groups[other]
            groups |= dict.fromkeys(joined, joined)
    return [group for bid, group in groups.items() if len(group) > 1 and bid is group[0]]


def _claims(group: Mapping[Bid, Hypothesis], union: Mask) -> Floats:
    """(objects, pixels of the union): how strongly each claims each."""
    rows, columns = union.crop.nonzero()
    points = np.stack([columns + union.x, rows + union.y], axis=1) + 0.5
    priors = np.stack([_say(each, union.box)[union.crop] for each in group.values()])
    some = np.linspace(0, len(points) - 1, min(len(points), FITTED_PIXELS)).round().astype(int)
    expected = [bid.expected or each.mask for bid, each in group.items()]
    proportions = [
        proportions_of(mask) if bid.proportions is None else bid.proportions
        for bid, mask in zip(group, expected, strict=True)
    ]
    areas = np.array([bid.usual_area for bid in group])
    shapes = fit_shapes(points[some], priors[:, some], expected, areas, np.array(proportions))
    order = 1e-6 * np.arange(len(group))[:, None]  # a tie goes to the older object
    shared = np.isfinite(priors).sum(axis=0) > 1
    priors[:, shared] += np.maximum(shapes.claims(points[shared]), -PROMPTED_LOGIT / 2) - order
    return priors


def _say(hypothesis: Hypothesis, region: Box) -> Floats:
    """What speaks for each pixel of a region around the mask, apart from the object's shape."""
    mask, seen = hypothesis.mask, hypothesis.segmentation
    say = np.full((int(region.h), int(region.w)), -np.inf)
    inside = mask.within(region)
    if hypothesis.prompted:  # of two prompts the smaller wins, as a part is marked on a whole
        say[inside] = PROMPTED_LOGIT * (1 + math.prod(mask.frame_size) - mask.area)
    elif seen:
        logits = seen.chosen.source_logits[mask.within(seen.window.box)]
        say[inside] = NETWORK_WEIGHT * np.minimum(logits, SUREST_LOGIT)
    else:
        say[inside] = NETWORK_WEIGHT * CARRIED_LOGIT
    return say


def _remainder(hypothesis: Hypothesis, taken: Sequence[Mask]) -> Mask | None:
    whole = hypothesis.mask
    rest = rest_of(whole, taken)
    if rest is None or hypothesis.prompted or rest.area > 0.9 * whole.area:
        return rest
    # Two masks of one object differ along its outline, which would leave a ring around it.
    radius = max(round(0.3 * depth_of(whole.crop).max()), 1)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)
    solid = cv2.morphologyEx(rest.crop.view(np.uint8), cv2.MORPH_OPEN, disc, borderValue=(0,))
    rest = Mask.from_array(solid, rest.x, rest.y, rest.frame_size)
    return drop_specks(rest) if rest and rest.area > LEAST_SHARE * whole.area else None
