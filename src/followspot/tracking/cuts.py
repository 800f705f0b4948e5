"""Scene cuts: a picture that is much less like the last one than that was like its own last."""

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
        """Give it each frame in turn. A flash keeps the pattern, and a pan only moves it."""
        middle, self.thumbnail = self.thumbnail[3:-3, 4:-4], thumbnail
        match: Any = cv2.matchTemplate(thumbnail, middle, cv2.TM_CCOEFF_NORMED)
        _, correlation, _, (x, y) = cv2.minMaxLoc(match)
        change, usual = 1 - correlation, self.usual_change
        self.usual_change = (usual + min(change, 2 * usual + 0.1)) / 2
        if change <= self.threshold + SURPRISE * usual:
            return False
        found = thumbnail[y : y + middle.shape[0], x : x + middle.shape[1]]
        return bool(np.mean(cv2.absdiff(found, middle)) > LEAST_DIFFERENCE)
