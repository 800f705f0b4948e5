"""How like an example a mask is, in numbers that two fitted models weigh."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from followspot.finding.alike.examples import Example, length_of
from followspot.geometry import Floats
from followspot.masks import Mask
from followspot.methods.base import Candidate
from followspot.methods.prototypes import unit
from followspot.tracking.appearance import Signature
from followspot.tracking.frames import Encoding
from followspot.tracking.windows import is_cut_off


class Appearance(NamedTuple):
    features: Floats  # (256,), the mean under the mask
    colours: Floats
    parts: Floats  # (n, 256): how each of its cells differs from the ground

    @classmethod
    def of(cls, candidate: Candidate, encoding: Encoding) -> "Appearance":
        signature, cells = Signature.of(candidate.logits, encoding), unit(encoding.features)
        inside = (candidate.logits >= min(candidate.logits.max(), 0)).astype(np.float32)
        share = cv2.resize(inside, cells.shape[:2], interpolation=cv2.INTER_AREA)
        ground = cells[share < 0.5]
        parts = cells[share >= share.max() / 2] - ground.sum(axis=0) / max(len(ground), 1)
        return cls(signature.features, signature.colours, unit(parts))


def likeness_cues(seen: Appearance, views: Sequence[Appearance]) -> dict[str, float]:
    """The first of the example's `views` is upright, as people and cars stay."""
    return {
        "features": max(float(seen.features @ view.features) for view in views),
        "upright": float(seen.features @ views[0].features),
        "parts": max(float((seen.parts @ view.parts.T).max(axis=1).mean()) for view in views),
        "colours": max(float(seen.colours @ view.colours) for view in views),
    }


def shape_cues(mask: Mask, example: Example) -> dict[str, float]:
    return {
        "size": math.log(mask.area / example.area) ** 2,
        "shape": abs(math.log(_elongation(mask) / _elongation(example.mask))),
        "hollow": max(_solidity(example.mask) - _solidity(mask), 0),  # as two that touch are
    }


def network_cues(candidate: Candidate, recalled: Candidate) -> dict[str, float]:
    """`recalled` is what the network takes for the example there, with no prompt."""
    mask, logits = candidate.mask, candidate.logits
    assert mask is not None
    return {
        "presence": recalled.presence,
        "recalled": max(recalled.presence, 0) * (mask.iou(recalled.mask) if recalled.mask else 0),
        "stability": np.count_nonzero(logits > 1) / np.count_nonzero(logits > -1),
        "cut_off": float(is_cut_off(mask.box, candidate.window, mask.frame_size)),
    }


def _elongation(mask: Mask) -> float:
    return length_of(mask) / math.sqrt(mask.area)


def _solidity(mask: Mask) -> float:
    """The share of its convex hull that it fills. The hull runs through pixels' centres."""
    hull = cv2.convexHull(cv2.findNonZero(mask.crop.view(np.uint8)))
    return mask.area / (cv2.contourArea(hull) + cv2.arcLength(hull, closed=True) / 2 + 1)
