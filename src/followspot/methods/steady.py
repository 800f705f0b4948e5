"""Followspot's own policies, which counter the slow drift of a mask onto a part or a neighbour."""

from collections.abc import Sequence
from dataclasses import replace

from followspot.geometry import Box
from followspot.methods.base import Candidate, MaskPolicy, Memory, MemoryPolicy, Recall, Score
from followspot.settings import Settings

SHAPE_RATE = 0.07  # how fast the usual shape follows the chosen masks
RECENT_MEMORIES = 4


class SteadyShape(MaskPolicy):
    """Quality, overlap with the last box, and likeness to the object's usual width and height."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.last: Box | None = None
        self.usual: Box | None = None  # at the origin

    def advance(self, elapsed: float) -> Box | None:
        return self.last

    def score(self, candidate: Candidate) -> Score:
        if candidate.mask is None:
            return Score(candidate.quality - 1)
        box = candidate.mask.box
        motion, shape = box.iou(self.last), Box(0, 0, box.w, box.h).iou(self.usual)
        return Score(
            candidate.quality + (self.settings.motion_weight or 0) * motion + shape, motion
        )

    def observe(self, chosen: Candidate) -> None:
        if chosen.mask:
            self.last = chosen.mask.box
            shape = Box(0, 0, self.last.w, self.last.h)
            self.usual = (self.usual or shape).towards(shape, SHAPE_RATE)


class TrustedMemories(MemoryPolicy):
    """The newest trusted frame and a few spaced ones. Its clock stops while the object is lost,
    so that the network is never told to expect nothing."""

    def __init__(self, settings: Settings, prompted: Sequence[Memory]) -> None:
        super().__init__(settings, prompted)
        self.kept: list[Memory] = []
        self.clock = 0

    def add(self, memory: Memory) -> None:
        if memory.visible and memory.trusted and memory.quality > self.settings.good_quality:
            self.clock += 1
            memory = replace(memory, age=self.clock)
            self.keep_pointer(memory)
            spaced = [each for each in self.kept if each.age % self.settings.memory_stride == 0]
            self.kept = [*spaced, memory][-min(RECENT_MEMORIES, self.settings.memory_slots - 1) :]

    def recall(self, age: int) -> Recall:
        return self.standard_recall(self.clock + 1, self.kept)
