"""Bring pictures of more than 8 bits down to 8, the same way in every frame."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from followspot.geometry import Pixels

_SAMPLED_FRAMES = 5
_HEADROOM = 0.1  # of the sampled span, for frames that were not sampled


class Levels(NamedTuple):
    """The values that become 0 and 255."""

    black: float
    white: float

    @classmethod
    def measure(cls, samples: Iterable[np.ndarray]) -> "Levels":
        """The type's range where the samples use a quarter of it, and otherwise their own.

        A 12-bit camera in a 16-bit file, or a dim exposure, would be nearly black unstretched.
        """
        low, high, nominal = np.inf, -np.inf, 1.0
        for sample in samples:
            nominal = np.iinfo(sample.dtype).max if sample.dtype.kind in "iu" else 1.0
            # The median drops hot and dead pixels, and keeps any object that can be tracked.
            steady = cv2.medianBlur(_finite(sample), 3)
            low, high = min(low, float(steady.min())), max(high, float(steady.max()))
        span = high - low
        if not span or (low >= 0 and high <= nominal and span >= nominal / 4):
            return cls(0.0, max(float(nominal), high))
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


def sampled_frames(count: int) -> list[int]:
    """The frames to measure. The first alone would not do: it may be dark."""
    return sorted({round(place) for place in np.linspace(0, count - 1, _SAMPLED_FRAMES)})


def _finite(deep: np.ndarray) -> np.ndarray:
    values = deep.astype(np.float32)
    return np.nan_to_num(values, False, posinf=0, neginf=0) if deep.dtype.kind == "f" else values
