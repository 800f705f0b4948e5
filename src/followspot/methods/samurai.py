"""SAMURAI (Yang et al., 2024): masks chosen with a motion model, and only good frames kept."""

from collections.abc import Sequence

from followspot.geometry import Box
from followspot.methods.base import Candidate, MaskPolicy, Memory, MemoryPolicy, Recall, Score
from followspot.methods.kalman import BoxFilter
from followspot.settings import Settings

# The released code's walk back through the frames stops short of frame 1.
FIRST_GOOD_AGE = 2


class MotionAwareChoice(MaskPolicy):
    """Quality alone until the filter has followed the object for a while, then motion too."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.filter: BoxFilter | None = None
        self.steady_frames = 0
        self.started = False

    def advance(self, elapsed: float) -> Box | None:
        self.started = True
        if self.filter is None:
            return None
        self.filter.predict(elapsed)
        return self.filter.box

    def score(self, candidate: Candidate) -> Score:
        if self.filter is None or self.steady_frames < self.settings.stable_frames:
            return Score(candidate.quality)
        weight, motion = self.settings.motion_weight or 0, self.filter.box.iou(candidate.box)
        return Score(weight * motion + (1 - weight) * candidate.quality, motion)

    def observe(self, chosen: Candidate) -> None:
        settings = self.settings
        if not self.started:  # the prompt does not start the filter
            return
        if chosen.box is None or (self.filter and chosen.quality <= settings.stable_quality):
            self.filter, self.steady_frames = None, 0
        elif self.filter is None:
            self.filter = BoxFilter(chosen.box, settings.position_noise, settings.velocity_noise)
            self.steady_frames = 1
        else:
            self.filter.update(chosen.box)
            self.steady_frames = min(self.steady_frames + 1, settings.stable_frames)


def is_good(memory: Memory, settings: Settings) -> bool:
    return (
        memory.age >= FIRST_GOOD_AGE
        and memory.quality > settings.good_quality
        and memory.presence > settings.good_presence
    )


class GoodMemories(MemoryPolicy):
    """The newest good frames, and always the previous frame."""

    def __init__(self, settings: Settings, prompted: Sequence[Memory]) -> None:
        super().__init__(settings, prompted)
        self.good: list[Memory] = []
        self.poor_previous: list[Memory] = []

    def add(self, memory: Memory) -> None:
        self.keep_pointer(memory)
        moved_well = memory.motion is None or memory.motion > self.settings.good_motion
        if is_good(memory, self.settings) and moved_well:
            self.good = [*self.good, memory][1 - self.settings.memory_slots :]
            self.poor_previous = []
        else:
            self.poor_previous = [memory]

    def recall(self, age: int) -> Recall:
        recent = self.good + self.poor_previous
        return self.standard_recall(age, recent[1 - self.settings.memory_slots :])
