"""What a job on saved video can mend once it has seen the next few frames.

A carried mask drifts, so it is carried again, backwards from the next key frame. And a search
takes a while, so a rediscovered object is tracked back to where it came into view.

A frame is mended from later frames only. So a run that resumes from a checkpoint, and lacks the
frames before it, gives the same results as an unbroken one.
"""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

import numpy as np

from followspot.geometry import Box
from followspot.masks import Mask, rest_of
from followspot.media.sources import Frame
from followspot.prompts import Prompt
from followspot.results import ObjectResult
from followspot.settings import SLOWEST_FPS

if TYPE_CHECKING:
    from followspot.tracking.tracker import Tracker

CARRIED_SECONDS = 0.3  # how far back a key frame mends
LOST_SECONDS = 1.0  # and a rediscovery
MAX_HELD_PIXELS = 100e6  # of the frames that wait, which shortens both in a large picture
MAX_RESIDUAL = 0.45  # of a mask that is carried back, in its contrasts
LEAST_CONFIDENCE = 0.9  # for tracking back to go on

T = TypeVar("T")


class _Held(NamedTuple, Generic[T]):
    item: T
    frame: Frame | None = None  # None for an item that only keeps its place in the queue
    results: dict[str, ObjectResult] = {}  # noqa: RUF012 (never changed while it is empty)
    others: Mapping[str, ObjectResult] = {}


class Hindsight(Generic[T]):
    """Holds items back for as long as their frames' results may change, which it does in place."""

    def __init__(self, new_tracker: Callable[[], "Tracker"], fps: float) -> None:
        self._new_tracker, self._fps = new_tracker, max(fps, SLOWEST_FPS)
        self._held: deque[_Held[T]] = deque()
        self._gaps: dict[str, tuple[str, int]] = {}  # by tracklet: the kind, and its length so far

    def add(
        self,
        item: T,
        frame: Frame,
        results: dict[str, ObjectResult],
        others: Mapping[str, ObjectResult],
    ) -> Iterator[T]:
        """Take the next frame, and give the items that are now final. `others` are settled."""
        gaps = {}
        for key, result in results.items():
            kind, (before, length) = _gap_kind(result), self._gaps.get(key, (None, 0))
            if kind:
                gaps[key] = kind, length + 1 if kind == before else 1
            if before and result.state == "tracked" and not result.carried:
                mend = self._carry_back if before == "carried" else self._track_back
                mend(key, frame, result, self._newest(min(length, self._reach(before, frame))))
        self._gaps = gaps
        self._held.append(_Held(item, frame, results, others))
        waiting = max((min(n, self._reach(kind, frame)) for kind, n in gaps.values()), default=0)
        return self._release(waiting)

    def follow(self, item: T) -> Iterator[T]:
        """Take an item that must come after the frames so far, such as a checkpoint."""
        self._held.append(_Held(item))
        return self._release(len(self._held))

    def flush(self) -> Iterator[T]:
        return self._release(0)

    def _release(self, waiting: int) -> Iterator[T]:
        """All but the newest `waiting` frames, and what follows those."""
        frames = sum(each.frame is not None for each in self._held)
        while self._held and (self._held[0].frame is None or frames > waiting):
            held = self._held.popleft()
            frames -= held.frame is not None
            yield held.item

    def _reach(self, kind: str, frame: Frame) -> int:
        seconds = CARRIED_SECONDS if kind == "carried" else LOST_SECONDS
        return int(min(seconds * self._fps, MAX_HELD_PIXELS / (frame.size[0] * frame.size[1])))

    def _newest(self, count: int) -> list[_Held[T]]:
        return [each for each in reversed(self._held) if each.frame][:count]

    def _carry_back(self, key: str, frame: Frame, seen: ObjectResult, gap: list[_Held[T]]) -> None:
        """Take each shape from the nearer key frame, and spread the drift between the two."""
        from followspot.tracking.flow import FlowTemplate

        assert seen.mask is not None
        if not (gap and seen.mask.box.iou(gap[0].results[key].box)):  # it has jumped since
            return
        template, drift = FlowTemplate(frame, seen.mask), None
        for held in gap:
            carried = held.results[key]
            mask, box, start = carried.mask, carried.box, carried.key_frame
            if not (held.frame and mask and box) or start is None:
                return
            share = (held.frame.index - start) / (frame.index - start)  # of the way through the gap
            back = template.carry(held.frame, box) if share >= 0.5 else None
            if back and back.residual < MAX_RESIDUAL:
                mask, drift = back.mask, np.subtract(back.mask.box, box)
            # Dense flow has laid an outline on its edges, from which stretching would move it.
            if drift is not None and not template.dense:
                mask = mask.fitted_to(Box(*np.add(box, share * drift).tolist()))
            if mask and mask is not carried.mask and (free := _free(mask, key, held)):
                held.results[key] = replace(carried, mask=free)

    def _track_back(self, key: str, frame: Frame, seen: ObjectResult, gap: list[_Held[T]]) -> None:
        """What is tracked back is as doubtful as the rediscovery, and is reviewed with it."""
        tracker, rediscovery = self._new_tracker(), seen
        for held in gap:
            assert held.frame is not None
            before = held.results[key]
            if not tracker.objects:
                if before.mask and before.box and before.box.iou(seen.box):  # not yet confirmed
                    frame, seen = held.frame, before
                    continue
                tracker.update(frame, [Prompt(key, mask=seen.mask)], index=frame.index)
            (found,) = tracker.update(held.frame, index=held.frame.index, others=_rivals(key, held))
            if found.state != "tracked" or found.confidence < LEAST_CONFIDENCE:
                return
            riskier = max(found, rediscovery, key=lambda each: each.risk)
            held.results[key] = replace(
                found,
                object=before.object,
                id=before.id,
                risk=riskier.risk,
                reason=riskier.reason,
                rival=None,
                workings=before.workings,
                confidence=min(found.confidence, seen.confidence),
            )


def _gap_kind(result: ObjectResult) -> str | None:
    return "carried" if result.carried else None if result.state == "tracked" else "lost"


def _rivals(key: str, held: _Held[T]) -> list[ObjectResult]:
    return [result for other, result in {**held.others, **held.results}.items() if other != key]


def _free(mask: Mask, key: str, held: _Held[T]) -> Mask | None:
    """The mask without other objects' pixels; None if those are much of it."""
    rest = rest_of(mask, (rival.mask for rival in _rivals(key, held)))
    return rest if rest and rest.area > 0.8 * mask.area else None
