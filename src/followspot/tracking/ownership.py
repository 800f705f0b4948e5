"""Settling objects against each other: no two tracks on one object, and one owner a pixel."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from followspot.masks import Mask, box_of
from followspot.methods.base import Candidate
from followspot.tracking.looks import Eye
from followspot.tracking.objects import Sighting

# A mask that lies on stronger claims by more than this share is those objects, not its own.
MAX_SHARED = 0.6
TAKEN_LOGIT = -10.0


def settle(eye: Eye, sightings: Sequence[Sighting], fixed: Sequence[Mask]) -> None:
    """The strongest claim goes first. `fixed` masks are avoided, but no pixel is ceded to them."""
    owned: list[Mask] = []
    for sighting in sorted(sightings, key=_strength, reverse=True):
        if sighting.mask and not sighting.prompted:
            _step_aside(eye, sighting, [*owned, *fixed])
        for other in owned:
            if sighting.mask and sighting.mask.overlap(other):
                sighting.mask = sighting.mask.without(other)
                chosen = _without(sighting.look.chosen, other)
                sighting.look = replace(sighting.look, chosen=chosen)
        if sighting.mask:
            owned.append(sighting.mask)


def _strength(sighting: Sighting) -> tuple[bool, float]:
    """A person's word first; then a confident mask that is where its track was heading."""
    box = box_of(sighting.mask)
    continuity = sighting.expected.iou(box) if sighting.expected else 0.0
    return sighting.prompted, sighting.confidence + continuity


def _step_aside(eye: Eye, sighting: Sighting, taken: Sequence[Mask]) -> None:
    def is_free(mask: Mask | None) -> bool:
        return mask is not None and sum(map(mask.overlap, taken)) <= MAX_SHARED * mask.area

    if is_free(sighting.mask):
        return
    look = sighting.look
    options = [
        (candidate, score)
        for candidate, score in zip(look.candidates, look.scores, strict=True)
        if candidate.quality > eye.settings.good_quality and is_free(candidate.mask)
    ]
    if options:
        chosen, score = max(options, key=lambda option: option[1].total)
        sighting.look = replace(look, chosen=chosen, score=score)
    else:
        sighting.look = eye.hidden(look)
    sighting.mask = sighting.look.chosen.mask


def _without(candidate: Candidate, other: Mask) -> Candidate:
    """So that the memory does not hold the other object's pixels either."""
    bitmap = other.within(candidate.window.box).view(np.uint8)
    taken = cv2.resize(bitmap, candidate.logits.shape, interpolation=cv2.INTER_NEAREST_EXACT)
    logits = np.where(taken, np.minimum(candidate.logits, TAKEN_LOGIT), candidate.logits)
    return replace(candidate, logits=logits)
