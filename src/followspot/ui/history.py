"""Undo and redo. Plans are immutable and share their parts, so whole ones are kept."""

from collections import deque
from collections.abc import Callable

from followspot.runs.job import Job
from followspot.runs.planning.plan import Plan

_DEPTH = 500
_Steps = deque[tuple[str, Plan]]


class History:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._past: _Steps = deque(maxlen=_DEPTH)
        self._future: _Steps = deque()

    def apply(self, label: str, change: Callable[[Job], Plan]) -> None:
        before = self._job.plan
        if (plan := change(self._job)) != before:
            self._job.edit(plan)
            self._past.append((label, before))
            self._future.clear()

    def undo(self) -> None:
        self._move(self._past, self._future)

    def redo(self) -> None:
        self._move(self._future, self._past)

    def labels(self) -> dict[str, str | None]:
        """What an undo and a redo would take back and bring back."""
        sides = {"undo": self._past, "redo": self._future}
        return {name: steps[-1][0] if steps else None for name, steps in sides.items()}

    def _move(self, origin: _Steps, destination: _Steps) -> None:
        if origin:
            before, (label, plan) = self._job.plan, origin[-1]
            self._job.edit(plan)  # first, so that a failure to save leaves the history as it was
            origin.pop()
            destination.append((label, before))
