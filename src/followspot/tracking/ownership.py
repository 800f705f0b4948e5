"""The one rule for a pixel that several masks hold."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import cv2
import numpy as np

from followspot.geometry import Box, Floats
from followspot.masks import Mask, depth_of, drop_specks
from followspot.tracking.hypotheses import Bid, Hypothesis

# What counts against an object's claim to a pixel, in logits.
DISTANCE_COST = 12.0  # for each of its sizes that the pixel lies from its expected mask
EXCESS_COST = 4.0  # for each factor e by which its mask is larger than usual
CARRIED_LOGIT, SUREST_LOGIT, PROMPTED_LOGIT = 3.0, 6.0, 1e3
LEAST_SHARE = 0.2  # of a mask; less than this is leftovers


def divide(chosen: Mapping[Bid, Hypothesis], fixed: Sequence[Mask]) -> dict[Bid, Mask | None]:
    """Each object's own pixels: those to which no rival has a stronger claim.

    Fixed masks are stronger than any claim but a prompt. None where only leftovers remain.
    """
    taken = {bid: [] if each.prompted else list(fixed) for bid, each in chosen.items()}
    for (bid, mine), (other, theirs) in combinations(chosen.items(), 2):
        region = mine.mask.box.intersection(theirs.mask.box)
        if not (region and bid.competes_with(other)):
            continue
        both = mine.mask.within(region) & theirs.mask.within(region)
        if not both.any():
            continue
        wins = _claim(bid, mine, region) >= _claim(other, theirs, region)
        for loser, pixels in ((other, both & wins), (bid, both & ~wins)):
            if lost := Mask.from_array(pixels, int(region.x), int(region.y), mine.mask.frame_size):
                taken[loser].append(lost)
    return {bid: _remainder(each, taken[bid]) for bid, each in chosen.items()}


def _claim(bid: Bid, hypothesis: Hypothesis, region: Box) -> Floats:
    """How strongly the object claims each pixel of the region."""
    mask, seen = hypothesis.mask, hypothesis.segmentation
    claim = np.full((int(region.h), int(region.w)), CARRIED_LOGIT)
    if hypothesis.prompted:  # of two prompts the smaller wins, as a part is marked on a whole
        return claim + PROMPTED_LOGIT - math.log(mask.area)
    if seen:
        window = seen.window
        top, left = int(region.y - window.y), int(region.x - window.x)
        claim = seen.chosen.source_logits[top : top + len(claim), left : left + claim.shape[1]]
        claim = np.minimum(claim, SUREST_LOGIT)
    size = math.sqrt(bid.usual_area)
    if bid.expected and bid.expected.box.gap(region) < size:
        around = bid.expected.box.hull(region)
        away = cv2.distanceTransform((~bid.expected.within(around)).view(np.uint8), cv2.DIST_L2, 3)
        top, left = int(region.y - around.y), int(region.x - around.x)
        distance: Any = away[top : top + len(claim), left : left + claim.shape[1]] / size
    else:
        distance = 1.0
    excess = max(math.log(mask.area / bid.usual_area), 0)
    return claim - DISTANCE_COST * np.minimum(distance, 1) - EXCESS_COST * excess


def _remainder(hypothesis: Hypothesis, taken: Sequence[Mask]) -> Mask | None:
    whole = hypothesis.mask
    rest: Mask | None = whole
    for other in taken:
        rest = rest and rest.without(other)
    if rest is None or hypothesis.prompted or rest.area > 0.9 * whole.area:
        return rest
    # Two masks of one object differ along its outline, which would leave a ring around it.
    radius = max(round(0.3 * depth_of(whole.crop).max()), 1)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)
    solid = cv2.morphologyEx(rest.crop.view(np.uint8), cv2.MORPH_OPEN, disc, borderValue=(0,))
    rest = Mask.from_array(solid, rest.x, rest.y, rest.frame_size)
    return drop_specks(rest) if rest and rest.area > LEAST_SHARE * whole.area else None
