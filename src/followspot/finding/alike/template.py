"""A close look at one place: the masks that may be there, and which is most like an example."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import cv2
import numpy as np

from followspot.finding.alike.cues import Appearance, likeness_cues, network_cues, shape_cues
from followspot.finding.alike.examples import SIDE, Example, size_of
from followspot.geometry import Box, Window
from followspot.masks import Mask, depth_of, lobes_of
from followspot.methods.base import PROMPT_ROW, Candidate, Memory, Recall
from followspot.pictures import ArrayPicture
from followspot.prompts import Point, Prompt
from followspot.tracking.batching import Step, together
from followspot.tracking.fitted import logit
from followspot.tracking.frames import EncodedFrame, Encoding, coverage
from followspot.tracking.marks.clicks import spread
from followspot.tracking.marks.decoding import sparse_prompt, take_mask
from followspot.tracking.segmenter import (
    TAKEN_LOGIT,
    Segmenter,
    attend_call,
    decode_call,
)

CONTEXT = 3.0  # a close window's side, in sizes
# An example's views are turned evenly, every other one is mirrored, and each has its exposure.
EXPOSURES = (1.0, 0.8, 1.0, 1.25, 0.64, 0.8, 1.0, 1.5)
VIEWS = len(EXPOSURES)
REMEMBERED = (0, 2, 3, 5)  # the views that memory attention is given
PROMISING = -3.9  # the evidence from which a first look is followed by a second
HALF, CLOSE_RANK = 0.6, 1.5  # the most of a mask's area, and below its rank, that a rival has
AREA_RATIO = 10.0  # a mask that differs from the example's by more is not weighed
SAME = 0.9  # the IoU from which two masks are weighed once


class Match(NamedTuple):
    mask: Mask
    cues: dict[str, float]

    @property
    def rank(self) -> float:
        """Among the masks of one look, which are parts, wholes and pairs of the same things."""
        return logit("alike_mask", self.cues)

    @property
    def evidence(self) -> float:
        """The log odds that it is of the example's kind."""
        return logit("alike", self.cues)


@dataclass(frozen=True)
class Template:
    """An example as the network sees it, turned every way."""

    segmenter: Segmenter
    example: Example
    views: Sequence[Appearance]
    recall: Recall

    @classmethod
    def of(cls, segmenter: Segmenter, example: Example) -> Step["Template"]:
        views = yield from together(_view(segmenter, example, turn) for turn in range(VIEWS))
        memories = [memory for _, memory in views if memory]
        recall = Recall([(m, PROMPT_ROW) for m in memories], [(m.pointer, 0) for m in memories])
        return cls(segmenter, example, [appearance for appearance, _ in views], recall)

    def match(self, frame: EncodedFrame, point: Point, found: Sequence[Mask]) -> Step[Match | None]:
        """The likest thing at or near the point. What is `found` already is painted over."""
        window = _window(point, self.example.size, frame.size)
        matches = yield from self.look(frame, window, Prompt(points=[point]), found)
        if (first := _best(matches)) is None or first.evidence < PROMISING:
            return None
        # From off centre, two that touch can pass for one, so a close rival half is tried too.
        half = _best([each for each in matches if _is_rival_half(each, first)])
        again = (self._look_again(frame, each.mask, found) for each in (first, half) if each)
        return _best([each for seen in (yield from together(again)) for each in seen])

    def _look_again(
        self, frame: EncodedFrame, mask: Mask, found: Sequence[Mask]
    ) -> Step[list[Match]]:
        """With the mask in the middle, and as large in its window as the example is."""
        window = _window(mask.box.centre, size_of(mask), frame.size)
        return self.look(frame, window, Prompt(box=mask.box, mask=mask), found)

    def look(
        self, frame: EncodedFrame, window: Window, prompt: Prompt, found: Sequence[Mask]
    ) -> Step[list[Match]]:
        """The decoder's masks from the example's memory, from the prompt, and from both."""
        encoding = yield from frame.encode(window, found)
        ((conditioned,),) = yield [attend_call(encoding, self.recall)]
        marks = sparse_prompt(prompt, window)
        calls = [
            decode_call(encoding, conditioned),
            decode_call(encoding, conditioned, *marks),
            decode_call(encoding, None, *marks),
        ]
        if prompt.mask:  # a box holds a mask in, and points spread over it let it grow
            points = Prompt(points=_spread_over(prompt.mask, window))
            calls.append(decode_call(encoding, None, *sparse_prompt(points, window)))
        decoded = yield calls
        alone, guided, plain, *grown = (
            self.segmenter.candidates(frame, window, each) for each in decoded
        )
        recalled = max(alone[1:], key=_quality)
        offered = [recalled, *guided[1:], *plain[1:]]
        offered += [plain[0], *grown[0][:2]] if grown else _lobes(offered)
        return self._weighed(offered, encoding, recalled)

    def _weighed(
        self, offered: Sequence[Candidate], encoding: Encoding, recalled: Candidate
    ) -> list[Match]:
        matches: list[Match] = []
        for candidate in sorted(offered, key=_quality, reverse=True):
            mask = candidate.mask
            if not mask or abs(math.log(mask.area / self.example.area)) > math.log(AREA_RATIO):
                continue
            if all(mask.iou(other.mask) < SAME for other in matches):
                cues = likeness_cues(Appearance.of(candidate, encoding), self.views)
                cues |= shape_cues(mask, self.example) | network_cues(candidate, recalled)
                matches.append(Match(mask, cues))
        return matches


def _view(
    segmenter: Segmenter, example: Example, turn: int
) -> Step[tuple[Appearance, Memory | None]]:
    pixels, mask = example.view(CONTEXT * example.size, turn * 360 / VIEWS, mirrored=turn % 2 == 1)
    exposed: Any = cv2.convertScaleAbs(pixels, alpha=EXPOSURES[turn])
    frame = EncodedFrame(ArrayPicture(exposed), 0)
    marked = yield from take_mask(segmenter, frame, Window(0, 0, SIDE, SIDE, SIDE), mask)
    seen, memory = marked.segmentation, None
    if turn in REMEMBERED:
        memory = yield from segmenter.memorise(frame, seen, 0, binary=True, given=marked.given)
    return Appearance.of(seen.chosen, seen.encoding), memory


def _window(centre: Point, size: float, frame_size: tuple[int, int]) -> Window:
    return Window.covering(Box.around(*centre, CONTEXT * size, CONTEXT * size), frame_size, SIDE)


def _spread_over(mask: Mask, window: Window) -> list[Point]:
    share = coverage(mask, window, SIDE // 4)
    grid = share >= share.max() / 2
    y, x = np.unravel_index(depth_of(grid).argmax(), grid.shape)
    return spread(grid, window, window.to_source(Box(int(x), int(y), 1, 1), len(grid)).centre)


def _lobes(candidates: Sequence[Candidate]) -> list[Candidate]:
    """The parts of the two best masks, where those may hold things that touch."""
    best = sorted((each for each in candidates if each.mask), key=_quality)[-2:]
    return [lobe for lobes in map(_split, best) if len(lobes) > 1 for lobe in lobes]


def _split(whole: Candidate) -> list[Candidate]:
    """Into up to three parts, as animals that touch would be."""
    inside, grid, parts = whole.window_logits > 0, whole.logits.shape, []
    for lobe in lobes_of(inside, 3):
        others, own = (
            cv2.resize(each.astype(np.float32), grid, interpolation=cv2.INTER_AREA)
            for each in (inside & ~lobe, lobe)
        )
        logits = np.where(others > own, np.minimum(whole.logits, TAKEN_LOGIT), whole.logits)
        parts.append(replace(whole, logits=logits))
    return parts


def _is_rival_half(match: Match, whole: Match) -> bool:
    return match.mask.area < HALF * whole.mask.area and match.rank > whole.rank - CLOSE_RANK


def _quality(candidate: Candidate) -> float:
    return candidate.quality


def _best(matches: Sequence[Match]) -> Match | None:
    return max(matches, key=lambda match: match.rank, default=None)
