"""A prompt through SAM 2's decoder, and the published way to choose among its masks."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from followspot.geometry import Box, Floats, Window
from followspot.masks import Mask
from followspot.methods.base import Candidate, Score
from followspot.prompts import Prompt
from followspot.settings import Settings
from followspot.tracking.batching import Step
from followspot.tracking.frames import EncodedFrame, Encoding, coverage
from followspot.tracking.segmenter import Segmentation, Segmenter, decode_call

NEGATIVE, POSITIVE, TOP_LEFT, BOTTOM_RIGHT = range(4)
GIVEN_LOGIT = 10.0  # how sure SAM 2 is of a given mask, and that its object is present


class Marked(NamedTuple):
    """A prompt's answer, in the window from which its memory is made."""

    segmentation: Segmentation
    mask: Mask
    confidence: float
    given: Floats | None = None  # a mask prompt at the window's resolution


def decode_marks(
    segmenter: Segmenter, frame: EncodedFrame, window: Window, prompt: Prompt
) -> Step[tuple[Encoding, list[Candidate]]]:
    """The decoder's single mask and its three alternatives. The prompt's mask is a first guess."""
    encoding = yield from frame.encode(window)
    points, labels = sparse_prompt(prompt, window)
    guess = None
    if prompt.mask:
        guess = (2 * coverage(prompt.mask, window, window.side // 4) - 1) * GIVEN_LOGIT
    (decoded,) = yield [decode_call(encoding, None, points, labels, guess)]
    # The person says that the object is here, whatever the network's presence score.
    return encoding, [
        replace(candidate, presence=max(candidate.presence, 1.0))
        for candidate in segmenter.candidates(frame, window, decoded)
    ]


def read_as_published(
    segmenter: Segmenter, frame: EncodedFrame, window: Window, prompt: Prompt
) -> Step[Marked]:
    """All of a box and its points in one decoding, as SAM 2 reads them."""
    encoding, candidates = yield from decode_marks(segmenter, frame, window, prompt)
    if prompt.box is None and len(prompt.points + prompt.negative_points) == 1:
        chosen = max(candidates[1:], key=lambda candidate: candidate.quality)
    else:
        chosen = _stable_or_best(candidates, segmenter.settings)
    if chosen.mask is None:
        return (yield from take_mask(segmenter, frame, window, bare_mark(prompt, frame.size), 0.0))
    if segmenter.method.prompt_as_mask:
        return (yield from take_mask(segmenter, frame, window, chosen.mask))
    scores = [Score(candidate.quality) for candidate in candidates]
    found = Segmentation(encoding, chosen, Score(chosen.quality), candidates, scores)
    return Marked(found, chosen.mask, chosen.quality)


def take_mask(
    segmenter: Segmenter, frame: EncodedFrame, window: Window, mask: Mask, confidence: float = 1.0
) -> Step[Marked]:
    """A given mask is the answer; the decoder runs only for its pointer."""
    encoding = yield from frame.encode(window)
    share = coverage(mask, window, window.side)
    given = (share >= min(0.5, float(share.max()))).astype(np.float32)
    dense = segmenter.network.dense_prompt(given)
    (decoded,) = yield [decode_call(encoding, encoding.coarse, mask=dense)]
    single = segmenter.candidates(frame, window, decoded)[0]
    coarse = cv2.resize(given, single.logits.shape, interpolation=cv2.INTER_AREA)
    logits = (2 * coarse / coarse.max() - 1).astype(np.float32) * GIVEN_LOGIT
    chosen = replace(single, logits=logits, quality=1.0, presence=GIVEN_LOGIT)
    found = Segmentation(encoding, chosen, Score(1.0), [chosen], [Score(1.0)])
    return Marked(found, mask, confidence, given)


def bare_mark(prompt: Prompt, frame_size: tuple[int, int]) -> Mask:
    """The box itself, or a spot at the first click, for when the network finds nothing there."""
    box = prompt.box or Box.around(*prompt.points[0], 3, 3)
    inside = box.intersection(Box(0, 0, *frame_size))
    assert inside is not None
    x, y, w, h, _ = Window.covering(inside, frame_size, 0)
    return Mask(np.ones((h, w), bool), x, y, frame_size)


def sparse_prompt(prompt: Prompt, window: Window) -> tuple[Floats, list[int]]:
    marks = [(point, POSITIVE) for point in prompt.points]
    marks += [(point, NEGATIVE) for point in prompt.negative_points]
    if box := prompt.box:
        marks = [((box.x, box.y), TOP_LEFT), ((box.right, box.bottom), BOTTOM_RIGHT), *marks]
    points = window.to_unit(np.array([point for point, _ in marks]).reshape(-1, 2))
    # SAM 2 moves each point by half a pixel of its input.
    return points + 0.5 / window.side, [label for _, label in marks]


def _stable_or_best(candidates: Sequence[Candidate], settings: Settings) -> Candidate:
    """SAM 2's single mask, unless a small change of threshold would change it much."""
    single, delta = candidates[0], settings.stability_delta
    sure, possible = (np.count_nonzero(single.logits > level) for level in (delta, -delta))
    if sure >= settings.stability_threshold * possible:
        return single
    best = max(candidates[1:], key=lambda candidate: candidate.quality)
    return replace(best, pointer=single.pointer)
