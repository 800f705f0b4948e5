"""Followspot's own policies, which counter the slow drift of a mask onto a part or a neighbour."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from followspot.geometry import Box
from followspot.methods.base import Candidate, MaskPolicy, Memory, Recall, Score
from followspot.methods.samite import PrototypicalBank
from followspot.settings import Settings

SHAPE_RATE = 0.07  # how fast the usual shape follows the chosen masks
VELOCITY_RATE = 0.25


class SteadyShape(MaskPolicy):
    """Quality, overlap with where the object is heading, and likeness to its usual size."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.last: Box | None = None
        self.expected: Box | None = None
        self.velocity = np.zeros(2)  # pixels a frame
        self.elapsed = 1.0
        self.usual: Box | None = None  # at the origin

    def advance(self, elapsed: float) -> Box | None:
        self.elapsed = elapsed
        self.expected = self.last and self.last.moved(*(self.velocity * elapsed).tolist())
        return self.expected

    def score(self, candidate: Candidate) -> Score:
        if (mask := candidate.mask) is None:
            return Score(candidate.quality - 1)
        motion, shape = mask.box.iou(self.expected), Box(0, 0, *mask.box[2:]).iou(self.usual)
        steadiness = shape + (self.settings.motion_weight or 0) * motion
        # A familiar shape settles a choice between good masks, and must not save a poor one.
        return Score(candidate.quality + steadiness * candidate.quality**2, motion)

    def observe(self, chosen: Candidate) -> None:
        if (mask := chosen.mask) is None:
            self.velocity = np.zeros(2)
            return
        if self.last and self.last.iou(mask.box):
            step = np.subtract(mask.box.centre, self.last.centre) / self.elapsed
            self.velocity = self.velocity + VELOCITY_RATE * (step - self.velocity)
        self.last, shape = mask.box, Box(0, 0, *mask.box[2:])
        self.usual = (self.usual or shape).towards(shape, SHAPE_RATE)


class TrustedMemories(PrototypicalBank):
    """SAMITE's bank, given only trusted sightings.

    Its clock stops while the object is lost, so the network is never told to expect nothing.
    """

    def __init__(self, settings: Settings, prompted: Sequence[Memory]) -> None:
        super().__init__(settings, prompted)
        self.clock = 0

    def add(self, memory: Memory) -> None:
        if memory.visible and memory.trusted:
            self.clock += 1
            super().add(replace(memory, age=self.clock))

    def recall(self, age: int) -> Recall:
        return super().recall(self.clock + 1)
