"""The size and shape of the window around an object."""

import math

import numpy as np

from followspot.geometry import Box, Window
from followspot.settings import Settings

MIN_SIZE = 24.0  # pixels; a smaller object is framed as if it were this large
SIDE_SLACK = 1.25  # by which an object must shrink past the limit to go back to the usual side


def size_of(box: Box) -> float:
    """One length for a box, which a long thin object does not make too small."""
    return max(math.sqrt(box.area), max(box.w, box.h) / 1.7, MIN_SIZE)


def close_window(
    centre: tuple[float, float],
    shape: Box,
    frame_size: tuple[int, int],
    settings: Settings,
    side: int | None = None,
) -> Window:
    """The window for an object about as large as `shape`: at `side`, or the one that suits it."""
    size = size_of(shape)
    # A large object moves little for its size, so its context is given up for detail.
    context = settings.context * min(settings.large_size / size, 1) ** 0.5
    context = max(context, settings.least_context)
    stretch = min(max(shape.w / shape.h, 1 / 3), 3) ** (settings.stretch / 2)

    def window(context: float, side: int) -> Window:
        w = max(context * size * stretch, settings.snug * shape.w)
        h = max(context * size / stretch, settings.snug * shape.h)
        return Window.covering(Box.around(*centre, w, h), frame_size, side)

    usual = window(context, settings.sides.usual)
    is_sharp = usual.side >= settings.least_magnification * math.sqrt(usual.w * usual.h)
    if is_sharp if side is None else side == usual.side:
        return usual
    return window(context * settings.fine_context, settings.sides.fine)


def outgrows(side: int, box: Box, frame_size: tuple[int, int], settings: Settings) -> bool:
    """Whether another side suits the object, and would if it were a little larger."""
    shapes = (Box(0, 0, scale * box.w, scale * box.h) for scale in (1, SIDE_SLACK))
    return all(close_window(box.centre, each, frame_size, settings).side != side for each in shapes)


def is_cut_off(box: Box, window: Window, frame_size: tuple[int, int]) -> bool:
    """Whether the box reaches an edge of the window that is not also the frame's."""
    width, height = frame_size
    dx, dy = window.w / 40, window.h / 40
    edge = window.box
    return (
        (edge.x > 0 and box.x <= edge.x + dx)
        or (edge.y > 0 and box.y <= edge.y + dy)
        or (edge.right < width and box.right >= edge.right - dx)
        or (edge.bottom < height and box.bottom >= edge.bottom - dy)
    )


def cell_of(point: tuple[float, float], window: Window, cells: int) -> tuple[int, int]:
    """The row and column of a source point on a grid over the window, or of the nearest cell."""
    x, y = (window.to_unit(np.array(point)) * cells).astype(int).clip(0, cells - 1)
    return y, x
