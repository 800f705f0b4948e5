"""How a person marks an object."""

import math
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from followspot.errors import FollowspotError
from followspot.geometry import Box
from followspot.masks import Mask

Point = tuple[float, float]

DEFAULT_OBJECT = "object"
MAX_OBJECTS = 256
MAX_POINTS = 256
MAX_NAME_LENGTH = 200
_NOT_TEXT = ("Cc", "Cs", "Zl", "Zp")  # controls, surrogates, line and paragraph separators


@dataclass(frozen=True, init=False)
class Prompt:
    """A box, points or a mask that marks one object on one frame, in source pixels.

    A mask alone is taken as it is. With a box or points it is the guess that they refine.
    """

    object: str
    frame: int
    box: Box | None
    points: tuple[Point, ...]
    negative_points: tuple[Point, ...]
    mask: Mask | None

    def __init__(
        self,
        object: str = DEFAULT_OBJECT,
        frame: int = 0,
        box: Sequence[float] | None = None,
        points: Iterable[Sequence[float]] = (),
        negative_points: Iterable[Sequence[float]] = (),
        mask: Mask | np.ndarray | None = None,
    ) -> None:
        check_object_name(object)
        if not isinstance(frame, int | np.integer) or frame < 0:
            raise FollowspotError(f"a prompt's frame is a whole number from 0, not {frame!r}")
        vars(self).update(
            object=object,
            frame=int(frame),
            box=None if box is None else Box.checked(box),
            points=_checked_points(points),
            negative_points=_checked_points(negative_points),
            mask=checked_mask(mask),
        )
        if not (self.box or self.points or self.mask):
            raise FollowspotError(f"{object!r} needs a box, a positive point or a mask")

    def check_inside(self, frame_size: tuple[int, int]) -> None:
        """Refuse a prompt that does not fit a picture of (width, height)."""
        width, height = frame_size
        picture = f"the {width} x {height} picture"
        for kind, values in (("box", self.box), *(("point", point) for point in self.points)):
            in_fractions = (
                values and all(0 <= v <= 1 for v in values) and any(v % 1 for v in values)
            )
            if values and in_fractions and min(frame_size) > 8:
                raise FollowspotError(
                    f"the {kind} {','.join(f'{value:g}' for value in values)} looks like fractions "
                    f"of the picture: give it in pixels of {picture}"
                )
        if self.box and self.box.intersection(Box(0, 0, width, height)) is None:
            raise FollowspotError(f"the box {self.box} is outside {picture}")
        for x, y in self.points + self.negative_points:
            if not (0 <= x <= width and 0 <= y <= height):
                raise FollowspotError(f"the point {x:g},{y:g} is outside {picture}")
        if self.mask and self.mask.frame_size != (width, height):
            mask_width, mask_height = self.mask.frame_size
            raise FollowspotError(f"the {mask_width} x {mask_height} mask does not fit {picture}")


def check_object_name(name: str, what: str = "an object's name") -> None:
    is_text = isinstance(name, str) and name.strip()
    if not is_text or any(unicodedata.category(letter) in _NOT_TEXT for letter in name):
        raise FollowspotError(f"{what} is one line of text, not {name!r}")
    if len(name) > MAX_NAME_LENGTH:
        raise FollowspotError(f"{what} has at most {MAX_NAME_LENGTH} characters")


def check_object_count(count: int) -> None:
    if count > MAX_OBJECTS:
        raise FollowspotError(f"there are {count} objects at once; the limit is {MAX_OBJECTS}")


def _checked_points(points: Any) -> tuple[Point, ...]:
    try:
        checked = tuple((float(x), float(y)) for x, y in points)
        if not all(math.isfinite(x + y) for x, y in checked):
            raise ValueError
    except (TypeError, ValueError):
        raise FollowspotError(f"points are pairs of numbers X,Y, not {points!r}") from None
    if len(checked) > MAX_POINTS:
        raise FollowspotError(f"a prompt has {len(checked)} points; the limit is {MAX_POINTS}")
    return checked


def checked_mask(mask: Mask | np.ndarray | None) -> Mask | None:
    if mask is None or isinstance(mask, Mask):
        return mask
    if np.ndim(mask) != 2:
        raise FollowspotError(f"a mask is a (height, width) array, not {np.shape(mask)}")
    if (checked := Mask.from_array(mask)) is None:
        raise FollowspotError("the mask is empty")
    return checked
