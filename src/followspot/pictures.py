"""What the tracker needs of a frame: its size, and the RGB pixels of any part."""

from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from followspot.errors import FollowspotError
from followspot.geometry import Pixels

MAX_PICTURE_SIDE = 16_384
_PICTURE_NAMES = ("size", "crop", "thumbnail")  # far quicker to ask for than the protocol


class Picture(Protocol):
    """A frame that may convert its colours only where it is looked at."""

    @property
    def size(self) -> tuple[int, int]:
        """Width and height of the upright picture."""

    def crop(self, x: int, y: int, w: int, h: int) -> Pixels:
        """RGB (h, w, 3) of a part that lies inside the picture."""

    def thumbnail(self) -> Pixels:
        """A grey (24, 32) likeness, for comparing the frames of one source."""


@dataclass(frozen=True)
class ArrayPicture:
    rgb: Pixels

    @property
    def size(self) -> tuple[int, int]:
        return self.rgb.shape[1], self.rgb.shape[0]

    def crop(self, x: int, y: int, w: int, h: int) -> Pixels:
        return self.rgb[y : y + h, x : x + w]

    def thumbnail(self) -> Pixels:
        return thumbnail_of(self.rgb)


def thumbnail_of(picture: np.ndarray) -> Pixels:
    """From 72 x 96 of the pixels of an RGB or grey picture, whatever its size."""
    sparse = cv2.resize(picture, (96, 72), interpolation=cv2.INTER_NEAREST)
    small = cv2.resize(sparse, (32, 24), interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY) if small.ndim == 3 else small)


def as_picture(frame: Pixels | Picture) -> Picture:
    if isinstance(frame, np.ndarray):
        if frame.dtype != np.uint8 or frame.ndim != 3 or frame.shape[2] != 3 or not frame.size:
            raise FollowspotError(
                f"a frame is a uint8 RGB array (height, width, 3), not {frame.dtype} {frame.shape}"
            )
        frame = ArrayPicture(frame)
    elif not all(hasattr(frame, name) for name in _PICTURE_NAMES) or hasattr(frame, "getpixel"):
        # Pillow's images have `size` and `crop` too, with another meaning.
        raise FollowspotError(f"a frame is a NumPy RGB array, not {type(frame).__name__}")
    check_picture_size(*frame.size)
    return frame


def check_picture_size(width: int, height: int) -> None:
    if max(width, height) > MAX_PICTURE_SIDE:
        raise FollowspotError(
            f"the picture is {width} x {height}; the limit is {MAX_PICTURE_SIDE} pixels a side"
        )
