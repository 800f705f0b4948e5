"""How the background around the object has moved since the last frame, or that it is gone."""

from typing import Any

import cv2
import numpy as np

from followspot.geometry import Box, Window
from followspot.methods.base import State
from followspot.tracking.scene import Encoding, Scene, shrunk

PATCH_SIDE = 28
REACH = 2.0  # the patch is looked for in a region this many times its size
# Plain walls correlate with nothing, so a cut must also change the colours by this many levels.
CUT_CORRELATION, CUT_DIFFERENCE = 0.45, 18.0
SURE_CORRELATION = 0.7


class Surroundings(State):
    """A thumbnail of the last window."""

    def __init__(self, encoding: Encoding) -> None:
        self.window, self.patch = encoding.window, shrunk(encoding.pixels, PATCH_SIDE, PATCH_SIDE)

    def shift(self, scene: Scene) -> tuple[float, float] | None:
        """The camera's motion in pixels, (0, 0) where that is unclear, or None after a cut."""
        before = self.window
        region = Box.around(*before.box.centre, REACH * before.w, REACH * before.h)
        around = Window.covering(region, scene.size, 0)
        sx, sy = before.w / PATCH_SIDE, before.h / PATCH_SIDE
        if around.w < before.w or around.h < before.h:  # the picture has become smaller
            return None
        picture = shrunk(scene.picture.crop(*around[:4]), around.w / sx, around.h / sy)
        match: Any = cv2.matchTemplate(picture, self.patch, cv2.TM_CCOEFF_NORMED)
        _, correlation, _, (x, y) = cv2.minMaxLoc(match)
        found = picture[y : y + PATCH_SIDE, x : x + PATCH_SIDE]
        difference = np.sqrt(np.mean(np.square(found - self.patch.astype(np.float32))))
        if correlation < CUT_CORRELATION and difference > CUT_DIFFERENCE:
            return None
        if correlation < SURE_CORRELATION:
            return 0.0, 0.0
        return around.x + x * sx - before.x, around.y + y * sy - before.y
