"""Frames that a program already holds: an array, a list, or anything that yields them."""

from collections.abc import Generator, Iterable, Mapping
from fractions import Fraction
from typing import Any

import numpy as np
from PIL import Image

from followspot.errors import FollowspotError
from followspot.geometry import Pixels
from followspot.media.frames import DEFAULT_FPS, Frame, Source
from followspot.pictures import check_picture_size

NAME = "the frames given"
_END = object()


def can_index(frames: object) -> bool:
    """Whether frames can be read in any order, as from an array, a list or an HDF5 data set."""
    has_parts = hasattr(frames, "__len__") and hasattr(frames, "__getitem__")
    return has_parts and not isinstance(frames, Mapping)


class ArraySource(Source):
    """What can only be iterated over is read once, as it is needed, like a live source."""

    def __init__(self, frames: Any, fps: Fraction | None = None) -> None:
        super().__init__(NAME)
        self.fps, self.live = fps or DEFAULT_FPS, not can_index(frames)
        if self.live and not isinstance(frames, Iterable):
            raise FollowspotError(
                f"a source is a path, a camera's number or frames, not {type(frames).__name__}"
            )
        shape = getattr(frames, "shape", None)
        if shape is not None and (len(shape) < 3 or (len(shape) == 3 and shape[2] in (3, 4))):
            raise FollowspotError(f"frames are (count, height, width[, 3]), not {tuple(shape)}")
        self._frames = iter(frames) if self.live else frames
        self._index = 0  # of the frame in hand
        first = next(self._frames, _END) if self.live else frames[0] if len(frames) else _END
        if first is _END:
            raise FollowspotError("there are no frames to track")
        self._latest = _as_rgb(first, 0)
        self.size = self._latest.shape[1], self._latest.shape[0]
        check_picture_size(*self.size)

    @property
    def count(self) -> int | None:
        return None if self.live else len(self._frames)

    def times(self) -> list[float]:
        return [float(index / self.fps) for index in range(self.count or self._index + 1)]

    def fingerprint(self) -> str:
        raise FollowspotError("a run's folder needs a file to read again: use `track` for frames")

    def frames(
        self, start: int = 0, stop: int | None = None, reverse: bool = False
    ) -> Generator[Frame, None, None]:
        if not self.live:
            for index in range(len(self._frames))[start:stop][:: -1 if reverse else 1]:
                yield self._frame(index, _as_rgb(self._frames[index], index))
            return
        if reverse or start < self._index:
            raise FollowspotError("these frames can be read only once: give a list or an array")
        while stop is None or self._index < stop:
            if self._index >= start:
                yield self._frame(self._index, self._latest)
            if self._index + 1 == stop or (picture := next(self._frames, _END)) is _END:
                return
            self._index += 1
            self._latest = _as_rgb(picture, self._index)

    def _frame(self, index: int, rgb: Pixels) -> Frame:
        if (size := rgb.shape[1::-1]) != self.size:
            sizes = "{} x {}, and the first is {} x {}".format(*size, *self.size)
            raise FollowspotError(f"frame {index} is {sizes}")
        return Frame(index, float(index / self.fps), self.size, rgb)


def _as_rgb(picture: Any, index: int) -> Pixels:
    if isinstance(picture, Image.Image) and picture.mode[0] not in "IF":  # not the deep modes
        picture = picture.convert("RGB")
    if not hasattr(picture, "__array__") and not hasattr(picture, "__array_interface__"):
        raise FollowspotError(
            f"frame {index} is {type(picture).__name__}, not an array or an image"
        )
    given = np.asarray(picture)
    pixels = given[..., None] if given.ndim == 2 else given
    if given.dtype != np.uint8 or pixels.shape[2:] not in ((1,), (3,), (4,)) or not given.size:
        raise FollowspotError(
            f"frame {index} is {given.dtype} {given.shape}, not uint8 (height, width[, 3])"
        )
    return np.ascontiguousarray(pixels.repeat(3, 2) if pixels.shape[2] == 1 else pixels[..., :3])
