"""The size and shape of the window around an object."""

import math
from dataclasses import replace
from functools import reduce

from followspot.geometry import Box, Window
from followspot.masks import box_of
from followspot.prompts import Prompt
from followspot.settings import Settings
from followspot.tracking.batching import Step
from followspot.tracking.looks import Eye
from followspot.tracking.prompting import Marked, decode_prompt
from followspot.tracking.scene import Scene

MIN_SIZE = 16.0  # pixels; a smaller object is framed as if it were this large
LARGE_SIZE = 90.0  # pixels; past this, context is given up for detail
LEAST_CONTEXT = 1.7
LEAST_MAGNIFICATION = 0.7  # below this, the fine side is used
STRETCH = 0.6  # 0 is a square window, and 1 is one of the object's own aspect
CLICK_ZOOM = 4
BACKGROUND_SHARE = 0.3  # a click's mask that is larger than this is probably the background


def size_of(box: Box) -> float:
    """One length for a box, which a long thin object does not make too small."""
    return max(math.sqrt(box.area), max(box.w, box.h) / 1.7, MIN_SIZE)


def close_window(
    centre: tuple[float, float], shape: Box, frame_size: tuple[int, int], settings: Settings
) -> Window:
    """The window for an object about as large as `shape`."""
    size = size_of(shape)
    context = max(settings.context * min(LARGE_SIZE / size, 1) ** 0.5, LEAST_CONTEXT)
    stretch = min(max(shape.w / shape.h, 1 / 3), 3) ** (STRETCH / 2)
    w, h = (
        max(context * size * stretch, 1.3 * shape.w),
        max(context * size / stretch, 1.3 * shape.h),
    )
    small, fine = settings.sides[0], settings.sides[-1]
    window = Window.covering(Box.around(*centre, w, h), frame_size, small)
    coarse = small < LEAST_MAGNIFICATION * math.sqrt(window.w * window.h)
    return window._replace(side=fine) if coarse else window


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


def mark_closely(eye: Eye, scene: Scene, prompt: Prompt) -> Step[Marked]:
    """Decode a prompt in the window that suits its object."""
    if prompt.box is None and prompt.mask is None:
        prompt = replace(prompt, box=(yield from _clicked_box(eye, scene, prompt)))
    extents = [prompt.box, box_of(prompt.mask), _extent(prompt)]
    box = reduce(Box.hull, filter(None, extents))
    box = box.intersection(Box(0, 0, *scene.size)) or box
    window = close_window(box.centre, box, scene.size, eye.settings)
    return (yield from decode_prompt(eye, scene, window, prompt))


def _clicked_box(eye: Eye, scene: Scene, prompt: Prompt) -> Step[Box]:
    """Clicks do not say how large the object is, and up close the network picks a part of it.
    So they are read in the whole frame, and nearer only if it shows no object there."""
    clicks, whole = _extent(prompt), Box(0, 0, *scene.size)
    assert clicks is not None
    span = max(max(scene.size) / CLICK_ZOOM, 2 * clicks.w, 2 * clicks.h)
    sides = eye.settings.sides
    masks = []
    for region, side in ((whole, sides[-1]), (Box.around(*clicks.centre, span, span), sides[0])):
        window = Window.covering(region, scene.size, side)
        masks.append(mask := (yield from decode_prompt(eye, scene, window, prompt)).mask)
        if (
            mask
            and mask.area < BACKGROUND_SHARE * whole.area
            and not is_cut_off(mask.box, window, scene.size)
        ):
            return mask.box.hull(clicks)
    return masks[0].box.hull(clicks) if masks[0] else clicks


def _extent(prompt: Prompt) -> Box | None:
    """Of the positive points."""
    spots = [Box.around(x, y, 1, 1) for x, y in prompt.points]
    return reduce(Box.hull, spots) if spots else None
