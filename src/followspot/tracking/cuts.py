"""Scene cuts: a picture that is much less like the last one than that was like its own last."""

from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from followspot.geometry import Pixels
from followspot.methods.base import State

SURPRISE = 3.0  # a cut's change is this many times the recent one, on top of the threshold
LEAST_DIFFERENCE = 6.0  # grey levels; plain pictures correlate with nothing


class CutDetector(State):
    def __init__(self, thumbnail: Pixels, threshold: float) -> None:
        self.thumbnail, self.threshold = thumbnail, threshold
        self.usual_change = 0.1

    def is_cut(self, thumbnail: Pixels) -> bool:
        """Give it each frame in turn."""
        change, difference = _compare(self.thumbnail.tobytes(), thumbnail.tobytes())
        self.thumbnail, usual = thumbnail, self.usual_change
        self.usual_change = (usual + min(change, 2 * usual + 0.1)) / 2
        return change > self.threshold + SURPRISE * usual and difference > LEAST_DIFFERENCE


@lru_cache(1)  # every object asks of the same two frames
def _compare(before: bytes, after: bytes) -> tuple[float, float]:
    """The change of pattern and of grey level. A flash keeps the pattern, and a pan moves it."""
    old, new = (np.frombuffer(each, np.uint8).reshape(24, 32) for each in (before, after))
    middle = old[3:-3, 4:-4]
    match: Any = cv2.matchTemplate(new, middle, cv2.TM_CCOEFF_NORMED)
    _, correlation, _, (x, y) = cv2.minMaxLoc(match)
    found = new[y : y + middle.shape[0], x : x + middle.shape[1]]
    return 1 - correlation, cv2.norm(found, middle, cv2.NORM_L1) / middle.size
