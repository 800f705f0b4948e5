"""One frame, and the encodings of its windows."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import cv2
import numpy as np
from PIL import Image

from followspot.geometry import Floats, Pixels, Window
from followspot.masks import Mask
from followspot.network.base import STRIDE, Call, Output
from followspot.pictures import Picture
from followspot.settings import FASTEST_FPS, FULL_SIDE, SLOWEST_FPS
from followspot.tracking.batching import Step, side_by_side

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


class EncodedFrame:
    """Objects that look through the same window share one encoding."""

    def __init__(
        self, picture: Picture, index: int, elapsed: float = 1.0, fps: float = 30.0
    ) -> None:
        self.picture, self.size, self.index, self.elapsed = picture, picture.size, index, elapsed
        self.seconds = elapsed / min(max(fps, SLOWEST_FPS), FASTEST_FPS)
        self._calls: dict[tuple[Window, tuple[int, ...]], Call] = {}
        self._encodings: dict[tuple[Window, tuple[int, ...]], Encoding] = {}
        self._erased: list[Mask] = []  # kept, so that no other mask takes their ids

    @cached_property
    def thumbnail(self) -> Pixels:
        return self.picture.thumbnail()

    def encode(self, window: Window, erased: Sequence[Mask] = ()) -> Step[Encoding]:
        """`erased` objects are painted over first, so that the network cannot choose them."""
        erased = [mask for mask in erased if mask.box.intersection(window.box)]
        self._erased += erased
        key = window, tuple(map(id, erased))
        if key not in self._calls:
            pixels = window_pixels(self.picture, window)
            inputs = {"pixels": _painted_over(pixels, window, erased) if erased else pixels}
            self._calls[key] = Call("encode", window.side // STRIDE, inputs)
        if key not in self._encodings:
            call = self._calls[key]
            (levels,) = yield [call]
            self._encodings[key] = Encoding(window, call.inputs["pixels"], *levels)
        return self._encodings[key]


def coverage(mask: Mask, window: Window, side: int) -> Floats:
    """The share of each of side x side cells over the window that the mask covers."""
    bitmap = mask.within(window.box).astype(np.float32)
    smooth = cv2.INTER_AREA if min(window.w, window.h) > side else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(bitmap, (side, side), interpolation=smooth), np.float32)


def _painted_over(pixels: Pixels, window: Window, masks: Sequence[Mask]) -> Pixels:
    """With the colours around the masks drawn smoothly across them."""
    cells, size = window.side // 4, pixels.shape[:2]
    covered = np.max([coverage(mask, window, cells) for mask in masks], axis=0) > 0.25
    holes = cv2.dilate(covered.view(np.uint8), cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    paint = cv2.resize(cv2.inpaint(shrunk(pixels, cells, cells), holes, 3, cv2.INPAINT_TELEA), size)
    share = cv2.resize(holes.astype(np.float32), size)
    painted: Any = cv2.blendLinear(paint, pixels, share, 1 - share)
    return painted


def window_pixels(picture: Picture, window: Window) -> Pixels:
    crop, size = picture.crop(*window[:4]), (window.side, window.side)
    if window.side == FULL_SIDE:
        return _bicubic(crop, FULL_SIDE)
    shrinking = window.w > window.side and window.h > window.side
    pixels: Any = cv2.resize(
        crop, size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC
    )
    return pixels


def _bicubic(rgb: Pixels, side: int) -> Pixels:
    """Pillow's filter, as in the papers' code. A thread takes each channel, to the same bits."""

    def resized(channel: np.ndarray) -> np.ndarray:
        return np.asarray(Image.fromarray(channel).resize((side, side), Image.Resampling.BICUBIC))

    pixels: Any = cv2.merge(side_by_side(resized, cv2.split(rgb)))
    return pixels


def halved(picture: np.ndarray) -> Any:
    """Without an odd last row or column. OpenCV does this ten times as fast as other scales."""
    rows, columns = picture.shape[0] // 2, picture.shape[1] // 2
    even = picture[: 2 * rows, : 2 * columns]
    return cv2.resize(even, (columns, rows), interpolation=cv2.INTER_AREA)


def shrunk(rgb: Pixels, width: float, height: float) -> Pixels:
    size = (max(round(width), 1), max(round(height), 1))
    # Averaging every pixel of a large frame costs more than the network does.
    step = max(min(rgb.shape[1] // size[0], rgb.shape[0] // size[1]) // 3, 1)
    large: Any = rgb[::step, ::step]
    rows, columns = large.shape[0] // 2, large.shape[1] // 2
    if large.size > _LARGE_BYTES and columns >= 2 * size[0] and rows >= 2 * size[1]:
        large = halved(large)
    small: Any = cv2.resize(large, size, interpolation=cv2.INTER_AREA)
    return small
