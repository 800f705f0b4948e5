"""The windows in which the focus view reads a prompt."""

from dataclasses import replace
from functools import reduce

from followspot.geometry import Box, Window
from followspot.masks import box_of
from followspot.prompts import Prompt
from followspot.tracking.batching import Step
from followspot.tracking.framing import SNUG, close_window, is_cut_off
from followspot.tracking.looks import Eye
from followspot.tracking.prompting import Marked, decode_prompt
from followspot.tracking.scene import Scene

CLICK_ZOOM = 4
BACKGROUND_SHARE = 0.3  # a click's mask that is larger than this is probably the background


def read_prompt(eye: Eye, scene: Scene, prompt: Prompt) -> Step[tuple[Marked, Window]]:
    """The prompt's mask, and the window in which to start tracking it."""
    if prompt.box is None and prompt.mask is None:
        prompt = replace(prompt, box=(yield from _clicked_box(eye, scene, prompt)))
    extents = [prompt.box, box_of(prompt.mask), _extent(prompt)]
    box = reduce(Box.hull, filter(None, extents))
    box = box.intersection(Box(0, 0, *scene.size)) or box
    window = tracking = close_window(box.centre, box, scene.size, eye.settings)
    sides = eye.settings.sides
    if prompt.box and tracking.side != sides.usual:
        # Later masks copy this one's habits, so a large object's is worth one finer look.
        snug = Box.around(*box.centre, SNUG * box.w, SNUG * box.h)
        window = Window.covering(snug, scene.size, sides.prompt)
    return (yield from decode_prompt(eye, scene, window, prompt)), tracking


def _clicked_box(eye: Eye, scene: Scene, prompt: Prompt) -> Step[Box]:
    """Clicks do not say how large the object is, and up close the network picks a part of it.
    So they are read in the whole frame, and nearer only if it shows no object there."""
    clicks, whole = _extent(prompt), Box(0, 0, *scene.size)
    assert clicks is not None
    span = max(max(scene.size) / CLICK_ZOOM, 2 * clicks.w, 2 * clicks.h)
    sides = eye.settings.sides
    masks = []
    for region, side in (
        (whole, sides.fine),
        (Box.around(*clicks.centre, span, span), sides.usual),
    ):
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
