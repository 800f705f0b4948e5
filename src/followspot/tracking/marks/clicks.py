"""Which object one click means: the whole thing that a person would name, at any size."""

import math
from collections.abc import Sequence

import numpy as np

from followspot.geometry import Bitmap, Box, Window
from followspot.masks import depth_of, lobes_of
from followspot.prompts import Point, Prompt
from followspot.settings import Sides
from followspot.tracking.batching import Step
from followspot.tracking.frames import EncodedFrame
from followspot.tracking.marks.readings import Reading, decode_readings
from followspot.tracking.segmenter import Segmenter
from followspot.tracking.windows import cell_of, is_cut_off

ZOOM = 3.0  # from each window of the pyramid to the next
NEAREST_SPAN = 36.0  # pixels
REGROWTHS = 2
POOREST_SEED = 0.15  # the quality under which a mask is ground or a crowd, and is not regrown
NECK = 0.35  # of its thickness: a mask this narrow between large parts is two things that touch
SINGLE, WHOLE = 0, 1  # the decoder's masks; the other two are parts


def overview(frame_size: tuple[int, int], sides: Sides) -> Window:
    return Window(0, 0, *frame_size, sides.prompt)


def pyramid(click: Point, frame_size: tuple[int, int], sides: Sides) -> list[Window]:
    """The whole picture, then ever closer squares around the click."""
    windows, span = [overview(frame_size, sides)], max(frame_size) / ZOOM
    while span * math.sqrt(ZOOM) > NEAREST_SPAN:
        square = Box.around(*click, *[max(span, NEAREST_SPAN)] * 2)
        windows.append(Window.covering(square, frame_size, sides.usual))
        span /= ZOOM
    return windows


def read_click(
    segmenter: Segmenter, frame: EncodedFrame, windows: Sequence[Window], click: Point
) -> Step[list[Reading]]:
    """The readings that lie at the click, and wholly inside their windows."""
    asked = [(window, Prompt(points=[click])) for window in windows]
    readings = regrown = yield from decode_readings(segmenter, frame, asked)
    seeds = {r.encoding.window: r.candidate.quality for r in readings if r.token == WHOLE}
    # From one point the decoder often leaves out limbs, which points spread over its mask win.
    for _ in range(REGROWTHS):
        asked = [
            (each.encoding.window, Prompt(points=spread(each.grid, each.encoding.window, click)))
            for each in regrown
            if each.token == WHOLE and _fits(each, click) and each.cues["quality"] > POOREST_SEED
        ]
        regrown = yield from decode_readings(segmenter, frame, asked)
    readings = [*readings, *(each for each in regrown if each.token in (SINGLE, WHOLE))]
    readings = [each for each in readings if _fits(each, click)]
    for reading in readings:
        window, box, depth = reading.encoding.window, reading.box, depth_of(reading.grid)
        # The decoder is always pleased with a mask that it was given points of.
        first = seeds[window] if len(reading.prompt.points) > 1 else reading.candidate.quality
        reading.cues |= {
            "first_quality": first,
            "whole": float(reading.token == WHOLE),
            "whole_in_overview": first * (reading.token == WHOLE and window == windows[0]),
            "off_centre": math.hypot(*np.subtract(click, box.centre) / (box.w, box.h)),
            "interior": depth[cell_of(click, window, len(depth))] / depth.max(),
            "other_bodies": 1 - lobes_of(reading.grid, 1, NECK)[0].sum() / reading.grid.sum(),
        }
    return readings


def _fits(reading: Reading, click: Point) -> bool:
    window, grid = reading.encoding.window, reading.grid
    y, x = cell_of(click, window, len(grid))
    is_near = grid[max(y - 2, 0) : y + 3, max(x - 2, 0) : x + 3].any()
    return bool(is_near) and not is_cut_off(reading.box, window, reading.candidate.frame_size)


def spread(grid: Bitmap, window: Window, click: Point) -> list[Point]:
    """The click, and two points of a mask on the window that are far from it and each other."""
    depth = depth_of(grid)
    inner = (np.argwhere(depth >= 0.4 * depth.max())[:, ::-1] + 0.5) / len(depth)
    inner = inner * (window.w, window.h) + (window.x, window.y)
    points = [click]
    for _ in range(2):
        x, y = inner[np.min([np.hypot(*(inner - p).T) for p in points], axis=0).argmax()]
        points.append((x, y))
    return points
