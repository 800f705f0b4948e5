"""Boxes and windows: the one place that converts between source, window and grid coordinates.

Coordinates are continuous pixels of the upright picture with the origin at the top-left
corner, so pixel (0, 0) is the box (0, 0, 1, 1).
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from followspot.errors import FollowspotError

Floats = NDArray[np.floating[Any]]
Bitmap = NDArray[np.bool_]
Pixels = NDArray[np.uint8]


class Box(NamedTuple):
    """Left, top, width and height."""

    x: float
    y: float
    w: float
    h: float

    @classmethod
    def checked(cls, values: Iterable[Any]) -> "Box":
        """A box from a user's four numbers, which must enclose some area."""
        try:
            box = cls(*map(float, values))
            if isinstance(values, str) or not all(map(math.isfinite, box)):
                raise ValueError
        except (TypeError, ValueError):
            raise FollowspotError(f"a box is four numbers X,Y,W,H, not {values!r}") from None
        if box.w <= 0 or box.h <= 0:
            raise FollowspotError(f"the box {box} is empty: its width and height must be above 0")
        return box

    @classmethod
    def around(cls, cx: float, cy: float, w: float, h: float) -> "Box":
        return cls(cx - w / 2, cy - h / 2, w, h)

    @classmethod
    def of(cls, bitmap: Bitmap) -> "Box | None":
        """The extent of the true pixels, or None where there are none."""
        x, y, w, h = cv2.boundingRect(np.ascontiguousarray(bitmap).view(np.uint8))
        return cls(x, y, w, h) if w else None

    @property
    def right(self) -> float:
        return self.x + self.w

    @property
    def bottom(self) -> float:
        return self.y + self.h

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.w / 2, self.y + self.h / 2

    @property
    def area(self) -> float:
        return self.w * self.h

    def intersection(self, other: "Box") -> "Box | None":
        (x, y, w, h), (u, v, p, q) = self, other
        if u >= x + w or x >= u + p or v >= y + h or y >= v + q:  # as most pairs are, so first
            return None
        left, top = max(x, u), max(y, v)
        w, h = min(x + w, u + p) - left, min(y + h, v + q) - top
        return Box(left, top, w, h) if w > 0 and h > 0 else None

    def hull(self, other: "Box") -> "Box":
        """The smallest box that holds both."""
        x, y = min(self.x, other.x), min(self.y, other.y)
        return Box(x, y, max(self.right, other.right) - x, max(self.bottom, other.bottom) - y)

    def moved(self, dx: float, dy: float) -> "Box":
        return Box(self.x + dx, self.y + dy, self.w, self.h)

    def towards(self, other: "Box", share: float) -> "Box":
        """The box that is `share` of the way from this one to the other."""
        return Box(*(a + share * (b - a) for a, b in zip(self, other, strict=True)))

    def iou(self, other: "Box | None") -> float:
        if other is None or (shared := self.intersection(other)) is None:
            return 0.0
        return shared.area / (self.area + other.area - shared.area)

    def gap(self, other: "Box") -> float:
        """The distance between the nearest edges; 0 where the boxes touch or overlap."""
        dx = max(other.x - self.right, self.x - other.right, 0)
        dy = max(other.y - self.bottom, self.y - other.bottom, 0)
        return math.hypot(dx, dy)

    def is_at_edge(self, frame_size: tuple[int, int]) -> bool:
        """Whether it touches or passes the edge of a picture of (width, height)."""
        width, height = frame_size
        return min(self.x, self.y, width - self.right, height - self.bottom) < 1

    def __str__(self) -> str:
        return ",".join(f"{value:g}" for value in self)


class Window(NamedTuple):
    """Whole source pixels that the network sees, stretched to `side` x `side`."""

    x: int
    y: int
    w: int
    h: int
    side: int

    @classmethod
    def covering(cls, region: Box, frame_size: tuple[int, int], side: int) -> "Window":
        """`region`, slid into a frame of (width, height) and cut only where it is larger."""
        width, height = frame_size
        w, h = min(max(round(region.w), 1), width), min(max(round(region.h), 1), height)
        cx, cy = region.centre
        x = min(max(round(cx - w / 2), 0), width - w)
        y = min(max(round(cy - h / 2), 0), height - h)
        return cls(x, y, w, h, side)

    @property
    def box(self) -> Box:
        return Box(self.x, self.y, self.w, self.h)

    def to_unit(self, points_n2: Floats) -> Floats:
        """Source points as fractions of the window."""
        return (points_n2 - (self.x, self.y)) / (self.w, self.h)

    def corners_of(self, box: Box, cells: int) -> Floats:
        """A source box's top-left and bottom-right corners, on a `cells` x `cells` grid."""
        return self.to_unit(np.array([box[:2], (box.right, box.bottom)])) * cells

    def to_source(self, box: Box, cells: int) -> Box:
        """A box on a `cells` x `cells` grid over the window, in source pixels."""
        sx, sy = self.w / cells, self.h / cells
        return Box(self.x + box.x * sx, self.y + box.y * sy, box.w * sx, box.h * sy)


def close_pairs(boxes: Sequence[Box], reach: float | Sequence[float]) -> list[tuple[int, int]]:
    """Each i < j whose boxes are at most `reach` apart on both axes, for all pairs at once.

    With a reach for each box, a pair takes the larger.
    """
    if len(boxes) < 2:
        return []
    starts, sizes = np.split(np.array(boxes, float), 2, axis=1)
    beyond = (starts[:, None] - starts - sizes).max(axis=-1)
    is_close = np.maximum(beyond, beyond.T) <= np.asarray(reach)
    return [(i, j) for i, j in np.argwhere(is_close | is_close.T).tolist() if i < j]


def resize(grid: Floats, width: int, height: int) -> Floats:
    """Bilinear resampling with pixel centres aligned, as SAM 2 resizes its logits."""
    resized: Any = cv2.resize(grid, (width, height), interpolation=cv2.INTER_LINEAR)
    return resized
