"""Whether the background around the object has survived from one frame to the next."""

from typing import Any

import cv2
import numpy as np

from followspot.geometry import Box, Window
from followspot.methods.base import State
from followspot.tracking.scene import Encoding, Scene, shrunk

PATCH_SIDE = 28
REACH = 2.0  # the camera may pan, so the patch is looked for in a region this many times its size
# Plain walls correlate with nothing, so a cut must also change the colours by this many levels.
CUT_CORRELATION, CUT_DIFFERENCE = 0.45, 18.0


class Surroundings(State):
    """A thumbnail of the last window."""

    def __init__(self, encoding: Encoding) -> None:
        self.window, self.patch = encoding.window, shrunk(encoding.pixels, PATCH_SIDE, PATCH_SIDE)

    def are_gone(self, scene: Scene) -> bool:
        before = self.window
        region = Box.around(*before.box.centre, REACH * before.w, REACH * before.h)
        around = Window.covering(region, scene.size, 0)
        if around.w < before.w or around.h < before.h:  # the picture has become smaller
            return True
        size = PATCH_SIDE * around.w / before.w, PATCH_SIDE * around.h / before.h
        picture = shrunk(scene.picture.crop(*around[:4]), *size)
        match: Any = cv2.matchTemplate(picture, self.patch, cv2.TM_CCOEFF_NORMED)
        _, correlation, _, (x, y) = cv2.minMaxLoc(match)
        found = picture[y : y + PATCH_SIDE, x : x + PATCH_SIDE]
        difference = np.sqrt(np.mean(np.square(found - self.patch.astype(np.float32))))
        return bool(correlation < CUT_CORRELATION and difference > CUT_DIFFERENCE)
