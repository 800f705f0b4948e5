"""Searching a frame: a coarse scan, then close looks at its likeliest places."""

import math
from collections.abc import Callable, Sequence

import cv2
import numpy as np

from followspot.detections import Detection
from followspot.finding.alike.examples import Example
from followspot.finding.alike.scan import Place, Scanner
from followspot.finding.alike.template import Match, Template
from followspot.geometry import Box
from followspot.masks import Mask, drop_specks
from followspot.methods.catalogue import method_for
from followspot.network.base import Network
from followspot.pictures import Picture
from followspot.prompts import MAX_OBJECTS
from followspot.settings import Settings
from followspot.tracking.batching import run_together
from followspot.tracking.fitted import sigmoid
from followspot.tracking.frames import EncodedFrame
from followspot.tracking.segmenter import Segmenter

MIN_SCORE = 0.6
PATIENCE = 12  # places in a row that hold nothing, after which the rest are not looked at
AT_ONCE = 4  # places whose looks run side by side
MAX_OVERLAP = 0.5  # of a find's pixels, that earlier finds may hold
LIMB = 0.33  # what touches a find, and has less than this share of its area, is part of it
TOUCHING = 1.0  # log odds against anything else that touches one: it is often a tail or a shadow
# In the example's sizes: how far apart places that are looked at together lie, how far from a
# find its places reach, and how far around an empty place nothing more is tried.
APART, MARGIN, CLEARED = 2.5, 0.3, 0.6


class ExampleSearch:
    """Finds what looks like any of the examples, however it is turned, and gives it that class."""

    def __init__(
        self,
        network: Network,
        examples: Sequence[Example],
        frame_size: tuple[int, int],
        min_score: float | None = None,
    ) -> None:
        self.examples, self.min_score = examples, MIN_SCORE if min_score is None else min_score
        settings = Settings().resolved(network.weights.size)  # whatever the run tracks with
        segmenter = Segmenter(network, settings, method_for(settings))
        self._network, self._scanner = network, Scanner(network, examples, frame_size)
        self._templates = run_together(network, (Template.of(segmenter, e) for e in examples))

    def detect(self, frame: Picture, check: Callable[[], None] = lambda: None) -> list[Detection]:
        """The surest first. `check` is called between looks, and may raise to stop them."""
        places, misses = self._scanner.places(frame), 0
        found: list[Detection] = []
        masks: list[Mask] = []
        while places and misses < PATIENCE and len(found) < MAX_OBJECTS:
            check()
            wave, encoded, earlier = self._wave(places), EncodedFrame(frame, 0), list(masks)
            looks = (self._templates[p.example].match(encoded, p.point, earlier) for p in wave)
            for place, match in zip(wave, run_together(self._network, looks), strict=True):
                example = self.examples[place.example]
                find = match and _beside(match, masks, example.label)
                if find and (mask := find.mask) and find.score >= self.min_score:
                    found.append(find)
                    masks.append(mask)
                    # The find may be a neighbour of what is at this place, which then stays.
                    places = [p for p in places if not _touches(mask, p, example)]
                    misses = 0
                else:
                    reach = CLEARED * example.size
                    places = [p for p in places if math.dist(p.point, place.point) > reach]
                    misses += 1
        return sorted(found, key=lambda each: -each.score)[:MAX_OBJECTS]

    def _wave(self, places: Sequence[Place]) -> list[Place]:
        """The first place, and others near the head of the list that cannot see the same thing."""
        wave: list[Place] = []
        for place in places[: 8 * AT_ONCE]:
            reach = APART * self.examples[place.example].size
            if len(wave) < AT_ONCE and all(math.dist(place.point, p.point) > reach for p in wave):
                wave.append(place)
        return wave


def _beside(match: Match, found: Sequence[Mask], label: str) -> Detection | None:
    """The match without earlier finds. None if it is one of them, or a limb that one left out."""
    mask = match.mask
    grown = cv2.dilate(np.pad(mask.crop, 2).view(np.uint8), np.ones((5, 5), np.uint8))
    rim = Mask(grown.view(bool), mask.x - 2, mask.y - 2, mask.frame_size)
    touched = list(filter(rim.overlap, found))
    rest: Mask | None = mask
    for other in touched:  # a mask spills into where they were painted over
        rest = rest and rest.without(other)
    least = max([(1 - MAX_OVERLAP) * mask.area, *(LIMB * other.area for other in touched)])
    if rest is None or rest.area <= least:
        return None
    rest = drop_specks(rest)
    return Detection(rest.box, sigmoid(match.evidence - TOUCHING * bool(touched)), label, rest)


def _touches(mask: Mask, place: Place, example: Example) -> bool:
    (x, y), reach = map(round, place.point), round(MARGIN * example.size)
    near = Box(x - reach, y - reach, 2 * reach, 2 * reach)
    return near.intersection(mask.box) is not None and bool(mask.within(near).any())
