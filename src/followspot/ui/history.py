"""Undo and redo. Plans are immutable and share their parts, so whole ones are kept."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from followspot.runs.job import Job
from followspot.runs.planning.plan import Plan
from followspot.runs.storage.review import PinnedSpan

_DEPTH = 500


class _Snapshot(NamedTuple):
    label: str  # of the action that led away from it
    plan: Plan
    ticks: tuple[PinnedSpan, ...]


class History:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._past: deque[_Snapshot] = deque(maxlen=_DEPTH)
        self._future: deque[_Snapshot] = deque()

    @contextmanager
    def action(self, label: str, completes_mark: bool = False) -> Iterator[None]:
        """What the block changes is one undo. With `completes_mark`, so is a mark just before."""
        before = self._now(label)
        yield
        if self._now(label) != before:
            marked = self._past and self._past[-1].plan.prompts != before.plan.prompts
            if not (completes_mark and marked):
                self._past.append(before)
            self._future.clear()

    def undo(self) -> None:
        self._move(self._past, self._future)

    def redo(self) -> None:
        self._move(self._future, self._past)

    def labels(self) -> dict[str, str | None]:
        """What an undo and a redo would take back and bring back."""
        sides = {"undo": self._past, "redo": self._future}
        return {name: steps[-1].label if steps else None for name, steps in sides.items()}

    def _now(self, label: str) -> _Snapshot:
        return _Snapshot(label, self._job.plan, self._job.ticks)

    def _move(self, origin: deque[_Snapshot], destination: deque[_Snapshot]) -> None:
        if origin:
            before = self._now(origin[-1].label)
            # First, so that a failure to save leaves the history as it was.
            self._job.edit(origin[-1].plan)
            self._job.ticks = origin[-1].ticks
            origin.pop()
            destination.append(before)
