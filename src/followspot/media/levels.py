"""Bring pictures of more than 8 bits down to 8, the same way in every frame."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from followspot.geometry import Pixels

_HEADROOM = 0.1  # of the span, for the peaks that the median flattens


class Extent(NamedTuple):
    """One picture's lowest and highest values, and the highest that its type is meant for."""

    low: float
    high: float
    nominal: float

    @classmethod
    def of(cls, deep: np.ndarray) -> "Extent":
        nominal = np.iinfo(deep.dtype).max if deep.dtype.kind in "iu" else 1.0
        # The median drops hot and dead pixels, and keeps any object that can be tracked.
        steady = cv2.medianBlur(deep if deep.dtype == np.uint16 else _finite(deep), 3)
        return cls(float(steady.min()), float(steady.max()), float(nominal))


class Levels(NamedTuple):
    """The values that become 0 and 255."""

    black: float
    white: float

    @classmethod
    def covering(cls, extents: Iterable[Extent]) -> "Levels":
        """The type's range where the frames use a quarter of it, and otherwise their own.

        A 12-bit camera in a 16-bit file, or a dim exposure, would be nearly black unstretched.
        Give every frame: whatever shows only between samples would be clipped.
        """
        low, high, nominal = np.inf, -np.inf, 1.0
        for extent in extents:
            low, high, nominal = min(low, extent.low), max(high, extent.high), extent.nominal
        span = high - low
        if span <= 0 or (low >= 0 and high <= nominal and span >= nominal / 4):
            return cls(0.0, max(nominal, high))
        black = low - span * _HEADROOM
        return cls(max(black, 0.0) if low >= 0 else black, high + span * _HEADROOM)

    def to_rgb(self, deep: np.ndarray) -> Pixels:
        """A grey (h, w) or RGB (h, w, 3) array as 8-bit RGB."""
        values = _finite(deep)
        values -= self.black
        scaled = cv2.convertScaleAbs(
            values.clip(0, out=values), alpha=255 / (self.white - self.black)
        )
        rgb = cv2.cvtColor(scaled, cv2.COLOR_GRAY2RGB) if deep.ndim == 2 else scaled
        return rgb.view(np.uint8)


def _finite(deep: np.ndarray) -> np.ndarray:
    values = deep.astype(np.float32, order="C")
    return np.nan_to_num(values, False, posinf=0, neginf=0) if deep.dtype.kind == "f" else values
