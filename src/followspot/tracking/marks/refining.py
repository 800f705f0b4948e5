"""Further clicks, each of which makes the least change: it adds or removes the part under it.

A mask is kept as layers: the first mask, and a part for each positive click. A negative click
cuts only the layer that it lies on. So the answer does not depend on how the two kinds were
interleaved, a positive click never takes a pixel away, and a negative one never adds one.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

import cv2
import numpy as np

from followspot.geometry import Bitmap, Box, Window, resize
from followspot.masks import Mask, depth_of
from followspot.methods.base import Candidate
from followspot.prompts import Point, Prompt
from followspot.tracking.batching import Step, together
from followspot.tracking.frames import EncodedFrame, coverage
from followspot.tracking.marks.decoding import bare_mark, decode_marks
from followspot.tracking.segmenter import Segmenter
from followspot.tracking.windows import cell_of, is_cut_off

MIDDLE = 0.4  # of a part's greatest depth: a click nearer its edge than this does not mean it
AGREED = 0.25  # the share of the opinions that must hold a cell for adding it to be a gain
WIDENINGS = 3  # windows that are tried for a part that runs out of them
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_SQUARE = np.ones((3, 3), np.uint8)


class Part(NamedTuple):
    """What one of the decoder's masks would change."""

    grid: Bitmap  # over the logits' grid
    candidate: Candidate
    inverted: bool  # the part is what the candidate leaves out
    middle: float  # how deep in it the click lies, as a share of its greatest depth


def refine(
    segmenter: Segmenter, frame: EncodedFrame, window: Window, first: Mask, prompt: Prompt
) -> Step[Mask]:
    """`first` changed until it obeys the prompt's clicks. `window` is where to look first."""
    editor = _Editor(segmenter, frame, window)
    own_click = prompt.points[:1] if not (prompt.box or prompt.mask) else ()
    layers, anchors, whole = [first], [own_click], first
    for click in prompt.points:
        if not whole.holds(click):
            layers.append(part := (yield from editor.part_to_add(whole, click)))
            anchors.append((click,))
            whole = whole.union(part)
    kept = []
    for layer, anchor in zip(layers, anchors, strict=True):
        kept.append((yield from editor.cut(layer, anchor, prompt)))
    return reduce(Mask.union, [each for each in kept if each] or [first])


class _Editor(NamedTuple):
    segmenter: Segmenter
    frame: EncodedFrame
    window: Window

    def cut(self, layer: Mask, anchors: Sequence[Point], prompt: Prompt) -> Step[Mask | None]:
        """Remove the part under each negative click, and restore those under positive ones."""
        negatives = list(filter(layer.holds, prompt.negative_points))
        rest: Mask | None = layer
        for click in negatives:
            if rest and rest.holds(click):
                rest = rest.without((yield from self.part_to_remove(rest, click, anchors)))
        for click in filter(layer.holds, prompt.points):
            if rest and not rest.holds(click):
                rest = rest.union((yield from self.part_to_add(rest, click, negatives)))
        return rest

    def part_to_add(self, mask: Mask, click: Point, avoided: Sequence[Point] = ()) -> Step[Mask]:
        joined = Prompt(points=[_core(mask, click), click], negative_points=avoided, mask=mask)
        part = yield from self._part(mask, click, joined, avoided, adds=True)
        return part.without(mask) or part

    def part_to_remove(self, mask: Mask, click: Point, anchors: Sequence[Point]) -> Step[Mask]:
        kept = anchors or [_core(mask, click)]
        parted = Prompt(points=kept, negative_points=[click], mask=mask)
        return (yield from self._part(mask, click, parted, kept, adds=False))

    def _part(
        self, mask: Mask, click: Point, edit: Prompt, avoided: Sequence[Point], adds: bool
    ) -> Step[Mask]:
        """The best of three opinions: `edit` with and without its mask, and the click alone."""
        segmenter, frame, window = self
        spot = bare_mark(alone := Prompt(points=[click]), frame.size)
        extent, asked = mask.box.hull(spot.box), (edit, replace(edit, mask=None), alone)
        for _ in range(WIDENINGS):
            if is_cut_off(extent, window, frame.size):
                wider = Box.around(*extent.centre, 1.8 * extent.w + 16, 1.8 * extent.h + 16)
                window = Window.covering(wider, frame.size, window.side)
            decoded = yield from together(decode_marks(segmenter, frame, window, p) for p in asked)
            held = coverage(mask, window, window.side // 4) >= 0.5
            parts = [
                _part_at(
                    click,
                    candidate,
                    ~held if adds else held,
                    not (adds or prompt is alone),
                    avoided,
                )
                for prompt, (_, candidates) in zip(asked, decoded, strict=True)
                for candidate in candidates
            ]
            best = _best([part for part in parts if part], max(held.sum(), 1), adds)
            found = _in_source(best) if best else None
            if found is None or any(map(found.holds, avoided)):
                break
            if not adds or not is_cut_off(found.box, window, frame.size):
                return found.union(spot)
            extent = extent.hull(found.box)
        return spot


def _best(parts: Sequence[Part], area: int, adds: bool) -> Part | None:
    """A removal is as small as it can be. An addition is as large as the opinions agree on, since
    after one click the rest of the object is often missing. `area` is the mask's, in cells."""
    votes = sum(part.grid for part in parts) / max(len(parts), 1)

    def merit(part: Part) -> float:
        fit = part.candidate.quality + part.middle
        if adds:
            return fit + 10 * float((np.asarray(votes)[part.grid] - AGREED).sum()) / area
        return fit - math.log(part.grid.sum() / area) / 2

    return max(parts, key=merit, default=None)


def _part_at(
    click: Point, candidate: Candidate, changeable: Bitmap, inverted: bool, avoided: Sequence[Point]
) -> Part | None:
    """The connected change that has the click well inside it, and none of the `avoided` points."""
    region: Any = (((candidate.logits > 0) != inverted) & changeable).view(np.uint8)
    (y, x), *others = (cell_of(point, candidate.window, len(region)) for point in (click, *avoided))
    if not region[y, x]:
        return None
    # Two masks of one object differ by slivers along its outline, which must not join parts.
    solid: Any = cv2.morphologyEx(region, cv2.MORPH_OPEN, _CROSS)
    around = np.s_[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2]
    if not solid[y, x]:
        solid[around] = region[around]
    labels = cv2.connectedComponents(solid, connectivity=4)[1]
    grid = labels == labels[y, x]
    depth = depth_of(grid)
    middle = depth[y, x] / depth.max()
    if middle < MIDDLE or any(grid[cell] for cell in others):
        return None
    return Part(grid, candidate, inverted, middle)


def _in_source(part: Part) -> Mask | None:
    """With the candidate's own outline, which is finer than the grid."""
    candidate, window = part.candidate, part.candidate.window
    reach = cv2.dilate(part.grid.view(np.uint8), _SQUARE, iterations=2).astype(np.float32)
    logits = np.minimum(-candidate.logits if part.inverted else candidate.logits, 20 * reach - 10)
    bitmap = resize(logits, window.w, window.h) > 0
    return Mask.from_array(bitmap, window.x, window.y, candidate.frame_size)


def _core(mask: Mask, away_from: Point) -> Point:
    """A point deep in the mask and far from the click."""
    depth = depth_of(mask.crop)
    inner = np.argwhere(depth >= 0.7 * depth.max())[:, ::-1] + (mask.x + 0.5, mask.y + 0.5)
    x, y = inner[np.hypot(*(inner - away_from).T).argmax()]
    return x, y
