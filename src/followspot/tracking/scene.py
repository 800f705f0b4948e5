"""One frame, and the encodings of its windows."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from PIL import Image

from followspot.geometry import Floats, Pixels, Window
from followspot.network.base import STRIDE, Call, Output
from followspot.pictures import Picture
from followspot.settings import FULL_SIDE
from followspot.tracking.batching import Step

_LARGE_BYTES = 3 << 20


class Encoding(NamedTuple):
    window: Window
    pixels: Pixels  # (side, side, 3)
    coarse: Output  # (g, g, 256)
    middle: Output  # the two fine levels, which only the decoder reads
    fine: Output

    @property
    def features(self) -> Floats:
        """The coarse level, on the host."""
        return np.asarray(self.coarse)

    @property
    def cells(self) -> int:
        return len(self.coarse)


class Scene:
    """Objects that look through the same window share one encoding."""

    def __init__(self, picture: Picture, index: int, elapsed: float = 1.0) -> None:
        self.picture, self.size, self.index, self.elapsed = picture, picture.size, index, elapsed
        self._calls: dict[Window, Call] = {}
        self._encodings: dict[Window, Encoding] = {}

    def encode(self, window: Window) -> Step[Encoding]:
        if window not in self._calls:
            inputs = {"pixels": window_pixels(self.picture, window)}
            self._calls[window] = Call("encode", window.side // STRIDE, inputs)
        if window not in self._encodings:
            call = self._calls[window]
            (levels,) = yield [call]
            self._encodings[window] = Encoding(window, call.inputs["pixels"], *levels)
        return self._encodings[window]


def window_pixels(picture: Picture, window: Window) -> Pixels:
    crop, size = picture.crop(*window[:4]), (window.side, window.side)
    if window.side == FULL_SIDE:  # the papers' own filter
        return np.array(Image.fromarray(crop).resize(size, Image.Resampling.BICUBIC))
    shrinking = window.w > window.side and window.h > window.side
    pixels: Any = cv2.resize(
        crop, size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC
    )
    return pixels


def shrunk(rgb: Pixels, width: float, height: float) -> Pixels:
    size = (max(round(width), 1), max(round(height), 1))
    # Averaging every pixel of a large frame costs more than the network does.
    step = max(min(rgb.shape[1] // size[0], rgb.shape[0] // size[1]) // 3, 1)
    large: Any = rgb[::step, ::step]
    rows, columns = large.shape[0] // 2, large.shape[1] // 2
    if large.size > _LARGE_BYTES and columns >= 2 * size[0] and rows >= 2 * size[1]:
        even = large[: 2 * rows, : 2 * columns]  # OpenCV halves exactly at several times the speed
        large = cv2.resize(even, (columns, rows), interpolation=cv2.INTER_AREA)
    small: Any = cv2.resize(large, size, interpolation=cv2.INTER_AREA)
    return small
