"""DAM4SAM, or SAM2.1++ (Videnovic et al., 2025): frames that show a distractor are pinned."""

import statistics
from collections.abc import Sequence

from followspot.masks import Mask, largest_piece
from followspot.methods.base import PROMPT_ROW, Candidate, Memory, MemoryPolicy, Recall
from followspot.settings import Settings


class DistractorAwareMemories(MemoryPolicy):
    def __init__(self, settings: Settings, prompted: Sequence[Memory]) -> None:
        super().__init__(settings, prompted)
        self.pinned: list[Memory] = []
        self.strided: list[Memory] = []  # visible, unpinned, and at a multiple of the stride
        self.newest_unpinned: Memory | None = None
        self.areas: list[tuple[int, int]] = []  # (age, area) of the newest visible frames

    def pins(self, age: int, chosen: Candidate, rejected: Sequence[Candidate]) -> bool:
        settings, mask = self.settings, chosen.mask
        if mask is None:
            return False
        self.areas = [*self.areas, (age, mask.area)][-settings.pin_area_count :]
        usual = statistics.median(a for t, a in self.areas if age - t < settings.pin_area_frames)
        tolerance = settings.pin_area_tolerance
        return (
            chosen.quality > settings.pin_quality
            and age >= 2
            and 1 - tolerance <= mask.area / usual <= 1 + tolerance
            and (not self.pinned or age - self.pinned[-1].age > settings.pin_gap)
            and any(_overlap(mask, other.raw_mask) <= settings.pin_overlap for other in rejected)
        )

    def add(self, memory: Memory) -> None:
        if not memory.visible:
            return
        self.keep_pointer(memory)
        if memory.pinned:
            # One spare, since a pin on the previous frame still counts as a recent frame.
            self.pinned = [*self.pinned, memory][-self.settings.pin_slots - 1 :]
            return
        self.newest_unpinned = memory
        if memory.age % self.settings.memory_stride == 0:
            self.strided = [*self.strided, memory][-self.settings.memory_slots :]

    def recall(self, age: int) -> Recall:
        settings = self.settings
        settled = [memory for memory in self.pinned if memory.age < age - 1]
        pins = settled[::-1][: min(settings.pin_slots, settings.memory_slots - 2)][::-1]
        first = self.pinned[-1] if len(settled) < len(self.pinned) else self.newest_unpinned
        recent = [*(m for m in self.strided if m.age < first.age), first] if first else []
        recent = recent[1 + len(pins) - settings.memory_slots :]
        fixed = [self.prompted[-1], *pins]
        pointers = [(memory.pointer, memory.age) for memory in fixed]
        pointers += [
            (pointer, then)
            for pointer, then in self.pointers
            if age - then <= settings.recent_pointers and all(then != m.age for m in fixed)
        ]
        memories = [(memory, PROMPT_ROW) for memory in self.prompted + pins]
        memories += [(memory, len(recent) - 1 - k) for k, memory in enumerate(recent)]
        span = min(age, settings.recent_pointers)
        return Recall(memories, [(pointer, (age - then) / span) for pointer, then in pointers])


def _overlap(chosen: Mask, rejected: Mask | None) -> float:
    """The chosen box's IoU with itself grown by the largest piece that only `rejected` has."""
    extra = rejected.without(chosen) if rejected else None
    return chosen.box.iou(chosen.box.hull(largest_piece(extra).box)) if extra else 1.0
