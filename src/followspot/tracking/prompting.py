"""Turning a person's prompt into a mask."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from followspot.geometry import Box, Floats, Window
from followspot.masks import Mask
from followspot.methods.base import Candidate, Score
from followspot.prompts import Point, Prompt
from followspot.settings import Settings
from followspot.tracking.batching import Step
from followspot.tracking.looks import Eye, Look, decode_call
from followspot.tracking.scene import Encoding, Scene

NEGATIVE, POSITIVE, TOP_LEFT, BOTTOM_RIGHT = range(4)
GIVEN_LOGIT = 10.0  # how sure SAM 2 is of a given mask, and that its object is present
FITTING_SHIFTS = (0, -1, 1, -2, 2, 3)  # logits
SWELLING_COST = 0.5
EDGE_SLOPE = 5.0  # logits a cell, about that of the decoder's own edges


class Marked(NamedTuple):
    look: Look
    mask: Mask | None
    given: Floats | None = None  # a mask prompt at the window's resolution


def decode_prompt(eye: Eye, scene: Scene, window: Window, prompt: Prompt) -> Step[Marked]:
    encoding = yield from scene.encode(window)
    if prompt.mask and prompt.negative_points and not (prompt.points or prompt.box):
        prompt = replace(prompt, points=(_kept_point(prompt.mask, prompt.negative_points),))
    points, labels = _sparse_prompt(prompt, window)
    if prompt.mask and not labels:
        return (yield from _take_mask(eye, scene, encoding, prompt.mask))
    guess = None
    if prompt.mask:
        guess = (2 * _resampled(prompt.mask, window, window.side // 4) - 1) * GIVEN_LOGIT
    (decoded,) = yield [decode_call(encoding, None, points, labels, guess)]
    # The person says that the object is here, whatever the network's presence score.
    candidates = [
        replace(candidate, presence=max(candidate.presence, 1.0))
        for candidate in eye.candidates(scene, window, decoded, blank=False)
    ]
    if eye.method.fit_box and prompt.box:
        chosen = _fitted(candidates, prompt, prompt.box)
    elif guessed := prompt.mask:  # the least change that obeys the clicks
        chosen = max(
            candidates, key=lambda c: _obeyed(c, prompt) + (c.mask.iou(guessed) if c.mask else 0)
        )
    elif len(labels) == 1:  # a lone click is ambiguous
        chosen = max(candidates[1:], key=lambda candidate: candidate.quality)
    else:
        chosen = _stable_or_best(candidates, eye.settings)
    if chosen.mask is None and prompt.box:
        return (yield from _take_mask(eye, scene, encoding, _filled(prompt.box, scene.size)))
    if eye.method.prompt_as_mask and chosen.mask:
        return (yield from _take_mask(eye, scene, encoding, chosen.mask))
    scores = [Score(candidate.quality) for candidate in candidates]
    return Marked(Look(encoding, chosen, Score(chosen.quality), candidates, scores), chosen.mask)


def _sparse_prompt(prompt: Prompt, window: Window) -> tuple[Floats, list[int]]:
    marks = [(point, POSITIVE) for point in prompt.points]
    marks += [(point, NEGATIVE) for point in prompt.negative_points]
    if box := prompt.box:
        marks = [((box.x, box.y), TOP_LEFT), ((box.right, box.bottom), BOTTOM_RIGHT), *marks]
    points = window.to_unit(np.array([point for point, _ in marks]).reshape(-1, 2))
    # SAM 2 moves each point by half a pixel of its input.
    return points + 0.5 / window.side, [label for _, label in marks]


def _kept_point(mask: Mask, negative_points: Sequence[Point]) -> Point:
    """A point deep in the mask and far from the negative ones, which alone would erase it all."""
    depth = cv2.distanceTransform(np.pad(mask.crop, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    inner = np.argwhere(depth >= depth.max() / 2)[:, ::-1] + (mask.x + 0.5, mask.y + 0.5)
    away = np.min([np.hypot(*(inner - point).T) for point in negative_points], axis=0)
    x, y = inner[away.argmax()]
    return x, y


def _obeyed(candidate: Candidate, prompt: Prompt) -> int:
    """How many more positive than negative clicks the mask holds."""
    mask = candidate.mask
    if mask is None:
        return -len(prompt.negative_points)
    positive, negative = (
        sum(mask.within(Box(int(x), int(y), 1, 1)).item() for x, y in points)
        for points in (prompt.points, prompt.negative_points)
    )
    return positive - negative


def _stable_or_best(candidates: Sequence[Candidate], settings: Settings) -> Candidate:
    """SAM 2's single mask, unless a small change of threshold would change it much."""
    single, delta = candidates[0], settings.stability_delta
    sure, possible = (np.count_nonzero(single.logits > level) for level in (delta, -delta))
    if sure >= settings.stability_threshold * possible:
        return single
    best = max(candidates[1:], key=lambda candidate: candidate.quality)
    return replace(best, pointer=single.pointer)


def _fitted(candidates: Sequence[Candidate], prompt: Prompt, box: Box) -> Candidate:
    """The mask, at the threshold, that best fills the box; and none of it outside the box."""

    def fit(option: tuple[Candidate, Candidate]) -> float:
        shifted, decoded = option
        if not (shifted.mask and decoded.mask):
            return -math.inf
        # Another threshold may take in a tail or a leg, but must not just inflate the mask.
        swelling = abs(math.log(shifted.mask.area / decoded.mask.area))
        filled = box.iou(shifted.mask.box) - SWELLING_COST * swelling
        return _obeyed(shifted, prompt) + filled + 0.5 * shifted.quality

    options = ((replace(c, logits=c.logits + k), c) for c in candidates for k in FITTING_SHIFTS)
    best, _ = max(options, key=fit)
    cells = len(best.logits)
    low, high = best.window.corners_of(box, cells)
    centres = np.arange(cells)[:, None] + 0.5
    depth_x, depth_y = np.minimum(centres - low, high - centres).T  # cells inside the box
    ceiling = np.minimum.outer(depth_y, depth_x) * EDGE_SLOPE
    return replace(best, logits=np.minimum(best.logits, ceiling, dtype=np.float32))


def _take_mask(eye: Eye, scene: Scene, encoding: Encoding, mask: Mask) -> Step[Marked]:
    """A given mask is the answer; the decoder runs only for its pointer."""
    window = encoding.window
    share = _resampled(mask, window, window.side)
    given = (share >= min(0.5, float(share.max()))).astype(np.float32)
    dense = eye.network.dense_prompt(given)
    (decoded,) = yield [decode_call(encoding, encoding.coarse, mask=dense)]
    single = eye.candidates(scene, window, decoded, blank=False)[0]
    coarse = cv2.resize(given, single.logits.shape, interpolation=cv2.INTER_AREA)
    logits = (2 * coarse / coarse.max() - 1).astype(np.float32) * GIVEN_LOGIT
    chosen = replace(single, logits=logits, quality=1.0, presence=GIVEN_LOGIT)
    return Marked(Look(encoding, chosen, Score(1.0), [chosen], [Score(1.0)]), mask, given)


def _resampled(mask: Mask, window: Window, side: int) -> Floats:
    """The share of each of side x side cells over the window that the mask covers."""
    bitmap = mask.within(window.box).astype(np.float32)
    smooth = cv2.INTER_AREA if min(window.w, window.h) > side else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(bitmap, (side, side), interpolation=smooth), np.float32)


def _filled(box: Box, frame_size: tuple[int, int]) -> Mask:
    """The box itself, for when the network finds nothing in it."""
    inside = box.intersection(Box(0, 0, *frame_size))
    assert inside is not None
    x, y, w, h, _ = Window.covering(inside, frame_size, 0)
    return Mask(np.ones((h, w), bool), x, y, frame_size)
