"""A mask's look in brief: the encoder's mean feature under it, and its colours."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from followspot.geometry import Floats
from followspot.methods.base import State
from followspot.methods.prototypes import unit
from followspot.tracking.scene import Encoding

_LAB_BINS, _LAB_RANGES = [8, 16, 16], [0, 256, 64, 192, 64, 192]


@dataclass(frozen=True)
class Signature(State):
    features: Floats  # unit length
    colours: Floats  # the square root of a histogram, so that a product is Bhattacharyya's

    @classmethod
    def of(cls, logits: Floats, encoding: Encoding) -> "Signature":
        inside = (logits >= min(float(logits.max()), 0)).astype(np.uint8)
        grid = encoding.cells, encoding.cells
        share = cv2.resize(inside.astype(np.float32), grid, interpolation=cv2.INTER_AREA)
        lab = cv2.cvtColor(cv2.resize(encoding.pixels, logits.shape), cv2.COLOR_RGB2LAB)
        lab[..., 1:] = lab[..., 1:].clip(64, 191)
        counts = cv2.calcHist([lab], [0, 1, 2], inside, _LAB_BINS, _LAB_RANGES)
        # So that a colour near a bin's edge counts on both sides.
        light, green_red, blue_yellow = map(_spread, _LAB_BINS)
        counts = green_red @ (light @ counts.reshape(len(light), -1)).reshape(_LAB_BINS)
        counts = counts @ blue_yellow
        features = unit(np.einsum("yx,yxc->c", share, encoding.features))
        return cls(features, np.sqrt(counts / counts.sum()).ravel())


@cache
def _spread(bins: int) -> Floats:
    return np.maximum(2 - np.abs(np.arange(bins) - np.arange(bins)[:, None]), 0).astype(np.float32)
