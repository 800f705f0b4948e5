"""Draw straight onto a frame's YUV planes, so that the cost follows what is drawn."""

import math
from collections.abc import Sequence
from typing import Literal

import cv2
import numpy as np
from PIL import ImageColor

from followspot.geometry import Box, Pixels
from followspot.media.frames import Frame

Effect = Literal["blur", "pixelate", "solid"]


class Canvas:
    def __init__(self, frame: Frame) -> None:
        self.planes = frame.yuv()
        self.bt709 = frame.bt709
        self.size = frame.size
        height, width = self.planes[0].shape
        self._bounds = Box(0, 0, width, height)

    def paint(self, alpha: Pixels, x: int, y: int, colour: str) -> None:
        """Lay a colour over the part at (x, y), by an (h, w) opacity from 0 to 255."""
        for (part, weights), level in zip(
            self._parts(alpha, x, y), self._yuv(colour), strict=False
        ):
            part[:] = cv2.blendLinear(np.full_like(part, level), part, weights, 1 - weights)

    def cover(self, box: Box, effect: Effect, cells: int) -> None:
        """Keep only `cells` values along the box's longer side, or with "solid" none."""
        coarse = [max(round(cells * side / max(box.w, box.h)), 1) for side in (box.w, box.h)]
        # Chroma has one sample for 2 x 2 pixels, so the box grows to even edges.
        left, top = int(box.x // 2), int(box.y // 2)
        right, bottom = math.ceil(box.right / 2), math.ceil(box.bottom / 2)
        for plane, black, step in zip(self.planes, self._yuv("black"), (2, 1, 1), strict=True):
            part = plane[top * step : bottom * step, left * step : right * step]
            if effect == "solid":
                part[:] = black
                continue
            small = cv2.resize(part, coarse, interpolation=cv2.INTER_AREA)
            joining = cv2.INTER_CUBIC if effect == "blur" else cv2.INTER_NEAREST
            part[:] = cv2.resize(small, part.shape[::-1], interpolation=joining)

    def polyline(self, points: Sequence[tuple[float, float]], colour: str, thickness: int) -> None:
        for plane, level, step in zip(self.planes, self._yuv(colour), (1, 2, 2), strict=True):
            sixteenths = ((np.array(points) / step - 0.5) * 16).round().astype(np.int32)
            width = max(thickness // step, 1)
            cv2.polylines(plane, [sixteenths], False, (level,), width, cv2.LINE_AA, shift=4)

    def _parts(self, alpha: Pixels, x: int, y: int) -> list[tuple[Pixels, np.ndarray]]:
        """Each plane's part under `alpha`, with the weights for it."""
        seen = Box(x, y, *alpha.shape[::-1]).intersection(self._bounds)
        if seen is None:
            return []
        left, top, right, bottom = int(seen.x), int(seen.y), int(seen.right), int(seen.bottom)
        alpha = alpha[top - y : bottom - y, left - x : right - x]
        # Chroma has one sample for 2 x 2 pixels, so the part grows to even edges.
        even = cv2.copyMakeBorder(
            alpha, top % 2, bottom % 2, left % 2, right % 2, cv2.BORDER_CONSTANT
        )
        full = np.multiply(even, 1 / 255, dtype=np.float32)
        half = cv2.resize(full, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        row, column = top // 2, left // 2
        luma = self.planes[0][2 * row :, 2 * column :][: full.shape[0], : full.shape[1]]
        chroma = (
            plane[row:, column:][: half.shape[0], : half.shape[1]] for plane in self.planes[1:]
        )
        return [(luma, full), *((part, half) for part in chroma)]

    def _yuv(self, colour: str) -> tuple[int, int, int]:
        red, green, blue = (value / 255 for value in ImageColor.getrgb(colour)[:3])
        kr, kb = (0.2126, 0.0722) if self.bt709 else (0.299, 0.114)
        luma = kr * red + (1 - kr - kb) * green + kb * blue
        u, v = (blue - luma) / (1 - kb), (red - luma) / (1 - kr)
        return round(16 + 219 * luma), round(128 + 112 * u), round(128 + 112 * v)
