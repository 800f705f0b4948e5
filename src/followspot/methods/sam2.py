"""SAM 2.1's own policies: the mask of highest quality, and the newest frames."""

from collections.abc import Sequence

from followspot.methods.base import Candidate, MaskPolicy, Memory, MemoryPolicy, Recall, Score
from followspot.settings import Settings


class BestQuality(MaskPolicy):
    def score(self, candidate: Candidate) -> Score:
        return Score(candidate.quality)


class NewestMemories(MemoryPolicy):
    def __init__(self, settings: Settings, prompted: Sequence[Memory]) -> None:
        super().__init__(settings, prompted)
        self.newest: list[Memory] = []

    def add(self, memory: Memory) -> None:
        self.keep_pointer(memory)
        self.newest = [*self.newest, memory][1 - self.settings.memory_slots :]

    def recall(self, age: int) -> Recall:
        return self.standard_recall(age, self.newest)
