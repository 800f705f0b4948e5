"""Followspot's own policies, which counter the slow drift of a mask onto a part or a neighbour."""

from collections.abc import Sequence
from dataclasses import replace

from followspot.geometry import Box
from followspot.methods.base import Candidate, MaskPolicy, Memory, Recall, Score
from followspot.methods.samite import PrototypicalBank
from followspot.settings import Settings


class SteadyShape(MaskPolicy):
    """Quality, overlap with where the object is heading, and likeness to its usual size."""

    def score(self, candidate: Candidate) -> Score:
        if (mask := candidate.mask) is None:
            return Score(candidate.quality - 1)
        motion = mask.box.iou(candidate.expected)
        shape = Box(0, 0, *mask.box[2:]).iou(candidate.usual)
        steadiness = shape + (self.settings.motion_weight or 0) * motion
        # A familiar shape settles a choice between good masks, and must not save a poor one.
        return Score(candidate.quality + steadiness * candidate.quality**2, motion)


class TrustedMemories(PrototypicalBank):
    """SAMITE's bank, given only trusted sightings. A doubted one serves for the next look alone.

    Without that, the memories of an object that changes fast grow stale, which deepens the doubt.
    The clock stops while the object is lost, so the network is never told to expect nothing.
    """

    wants_doubtful = False

    def __init__(self, settings: Settings, prompted: Sequence[Memory]) -> None:
        super().__init__(settings, prompted)
        self.clock = 0
        self.passing: list[Memory] = []  # of the last look, if that was not trusted

    @property
    def slots(self) -> int:
        """Key frames lie far apart, so fewer of them reach as far back."""
        carries = self.settings.key_seconds and self.settings.view == "focus"
        return min(super().slots, self.settings.key_memories) if carries else super().slots

    def add(self, memory: Memory) -> None:
        self.passing = [] if memory.trusted else [replace(memory, age=self.clock + 1)]
        if memory.visible and memory.trusted:
            self.clock += 1
            super().add(replace(memory, age=self.clock))

    def skip(self) -> None:
        self.passing = []

    def recall(self, age: int) -> Recall:
        return self.recall_from([*self.bank, *self.passing], self.clock + 1)
