"""A marked object cut out of its frame, and views of it from which look-alikes are recalled."""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from followspot.geometry import Box, Pixels, Window
from followspot.masks import Mask
from followspot.pictures import Picture
from followspot.prompts import DEFAULT_OBJECT
from followspot.tracking.frames import shrunk

MAX_EXAMPLES = 8  # each costs a dozen looks to prepare, and more add little
SIDE = 224  # of every window that finding looks through
LEAST_SIZE = 12.0  # pixels; a smaller object is framed as if it were this large
SURROUNDINGS = 7.0  # the side of what is cut out, in sizes
KEPT_SIZE = 80.0  # pixels; a larger object is shrunk to this, which is all that a window shows


@dataclass(frozen=True, eq=False)
class Example:
    pixels: Pixels  # the object and its surroundings
    mask: Mask  # over `pixels`
    scale: float  # of `pixels` to the source's
    label: str = DEFAULT_OBJECT  # the class of what looks like it

    @classmethod
    def cut(cls, picture: Picture, mask: Mask, label: str = DEFAULT_OBJECT) -> "Example":
        size = size_of(mask)
        span = max(SURROUNDINGS * size, *mask.box[2:])
        part = Window.covering(Box.around(*mask.box.centre, span, span), picture.size, 0)
        scale = min(KEPT_SIZE / size, 1.0)
        pixels = shrunk(picture.crop(*part[:4]), part.w * scale, part.h * scale)
        share = shrunk(mask.within(part.box) * np.uint8(255), part.w * scale, part.h * scale)
        return cls(pixels, _mask_of(share), scale, label)

    @property
    def size(self) -> float:
        """In source pixels, as is `area`."""
        return size_of(self.mask) / self.scale

    @property
    def area(self) -> float:
        return self.mask.area / self.scale**2

    def view(self, span: float, degrees: float, mirrored: bool) -> tuple[Pixels, Mask]:
        """A window of `span` source pixels around it, turned, and its mask there."""
        zoom = SIDE / (span * self.scale)
        early = min(zoom, 1.0)  # a warp does not average, so shrinking comes first
        x, y = (early * value - 0.5 for value in self.mask.box.centre)
        matrix = cv2.getRotationMatrix2D((x, y), degrees, zoom / early)
        matrix[:, 2] += (SIDE - 1) / 2 - np.array([x, y])
        if mirrored:
            matrix[0] = (0, 0, SIDE - 1) - matrix[0]
        width, height = (early * side for side in self.mask.frame_size)

        def warped(image: Pixels, how: int, border: int) -> Any:
            small = shrunk(image, width, height)
            return cv2.warpAffine(small, matrix, (SIDE, SIDE), flags=how, borderMode=border)

        share = warped(self.mask.to_array() * np.uint8(255), cv2.INTER_LINEAR, cv2.BORDER_CONSTANT)
        return warped(self.pixels, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE), _mask_of(share)


def length_of(mask: Mask) -> float:
    """Its longest extent, whichever way it lies."""
    return 2 * cv2.minEnclosingCircle(cv2.findNonZero(mask.crop.view(np.uint8)))[1] + 1


def size_of(mask: Mask) -> float:
    """One length for a mask, between its length and its thickness, that turning does not change."""
    return max(math.sqrt(length_of(mask) * math.sqrt(mask.area)), LEAST_SIZE)


def _mask_of(share: Pixels) -> Mask:
    """Where half of a pixel is covered, or most is, since a thin object must not vanish."""
    mask = Mask.from_array(share >= min(128, share.max()))
    assert mask is not None
    return mask
