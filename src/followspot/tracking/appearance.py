"""What an object has looked like.

In a small window the network's presence score is generous to any blob near the centre, so two
cheap opinions are added to it: the encoder's mean feature under the mask, and the mask's colours.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from followspot.geometry import Floats
from followspot.methods.base import State
from followspot.methods.prototypes import mean_feature
from followspot.tracking.frames import Encoding

NOVEL = 0.95  # a view less like the gallery than this is added to it
LAB_BINS, LAB_RANGES = [8, 16, 16], [0, 256, 64, 192, 64, 192]


@dataclass(frozen=True)
class Signature(State):
    features: Floats  # unit length
    # Square roots of histograms, so that a product is Bhattacharyya's coefficient.
    colours: Floats
    layout: Floats  # the colours of the upper half, then of the lower
    contrast: float  # see `contrast_of`

    @classmethod
    def of(cls, logits: Floats, encoding: Encoding) -> "Signature":
        inside = (logits >= min(float(logits.max()), 0)).astype(np.uint8)
        lab = to_lab(cv2.resize(encoding.pixels, logits.shape))
        _, top, _, height = cv2.boundingRect(inside)
        parts = np.s_[top : top + (height + 1) // 2], np.s_[top + height // 2 : top + height]
        halves = [histogram(lab[rows], inside[rows]) for rows in parts]
        features = mean_feature(encoding.features, inside)
        layout = np.concatenate([_rooted(half) for half in halves]) / math.sqrt(2)
        return cls(
            features,
            _rooted(halves[0] + halves[1]),
            layout,
            contrast_of(features, inside, encoding),
        )


class Likeness(NamedTuple):
    """Each at most 1."""

    features: float
    colours: float
    layout: float

    @classmethod
    def of(cls, seen: Signature, known: Sequence[Signature]) -> "Likeness":
        """With whichever known view is the nearest in each respect."""
        return cls(
            *(
                max(float(getattr(seen, name) @ getattr(each, name)) for each in known)
                for name in cls._fields
            )
        )


class Gallery(State):
    """The first view, distinct later ones, and the newest."""

    def __init__(self, first: Signature, size: int) -> None:
        self.views, self.newest, self.size = [first], first, size

    def likeness(self, seen: Signature) -> Likeness:
        return Likeness.of(seen, [*self.views, self.newest])

    def part_likeness(self, seen: Signature) -> float:
        """Of colours, where the views may show only its upper or its lower half."""
        halves = math.sqrt(2) * seen.layout.reshape(2, -1)
        return max(float((halves @ each.colours).max()) for each in (*self.views, self.newest))

    def learn(self, seen: Signature) -> None:
        self.newest = seen
        if min(Likeness.of(seen, self.views)[:2]) < NOVEL:
            self.views.append(seen)
            del self.views[1 : 1 - self.size]


def to_lab(rgb: np.ndarray) -> np.ndarray:
    lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2LAB)
    lab[..., 1:] = lab[..., 1:].clip(64, 191)
    return lab


def histogram(lab: np.ndarray, inside: np.ndarray | None = None) -> Floats:
    """Counts over `LAB_BINS`. A colour near a bin's edge counts on both sides."""
    counts = cv2.calcHist([lab], [0, 1, 2], inside, LAB_BINS, LAB_RANGES)
    light, green_red, blue_yellow = map(_spread, LAB_BINS)
    return green_red @ (light @ counts.reshape(len(light), -1)).reshape(LAB_BINS) @ blue_yellow


def _rooted(counts: Floats) -> Floats:
    return np.sqrt(counts / counts.sum()).ravel()


def contrast_of(own: Floats, inside: np.ndarray, encoding: Encoding) -> float:
    """How unlike a mask's mean feature is that around it: a logarithm, about -3 on bare ground."""
    reach = max(round(math.sqrt(cv2.countNonZero(inside)) / 6), 2)
    around = cv2.dilate(inside, np.ones((2 * reach + 1,) * 2, np.uint8)) - inside
    return math.log(1.02 - own @ mean_feature(encoding.features, around))


@cache
def _spread(bins: int) -> Floats:
    return np.maximum(2 - np.abs(np.arange(bins) - np.arange(bins)[:, None]), 0).astype(np.float32)
