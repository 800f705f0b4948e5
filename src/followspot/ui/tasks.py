"""The long work of a run, done one piece at a time on one thread while the page watches."""

import secrets
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal

from followspot.errors import FollowspotError
from followspot.ui.failures import explain

Halt = Literal["paused", "cancelled"]
_RATE_FRAMES = 40  # the rate is taken over this many


class HaltedError(Exception):
    """Unwinds work that was asked to stop."""


class Task:
    """Its state goes from "running" to "done", "failed", "paused" or "cancelled"."""

    def __init__(self, kind: Literal["tracking", "export", "search"], **details: Any) -> None:
        self.kind, self.details = kind, details
        self.id = secrets.token_hex(4)
        self.state = "running"
        self.error: str | None = None
        self.done, self.total = 0, 0
        self.halt: Halt | None = None
        self._times: deque[float] = deque(maxlen=_RATE_FRAMES)

    @property
    def is_running(self) -> bool:
        return self.state == "running"

    def advance(self) -> None:
        self.done += 1
        self._times.append(time.monotonic())

    def check_halt(self) -> None:
        if self.halt:
            raise HaltedError

    def status(self) -> dict[str, Any]:
        times = list(self._times)
        seconds = times[-1] - times[0] if times else 0
        return self.details | {
            "kind": self.kind,
            "id": self.id,
            "state": "stopping" if self.is_running and self.halt else self.state,
            "error": self.error,
            "done": self.done,
            "total": max(self.total, self.done),
            "rate": (len(times) - 1) / seconds if seconds else None,
        }


class Worker:
    def __init__(self, changed: Callable[[], None]) -> None:
        """`changed` is called after each piece of work."""
        self.task: Task | None = None  # the latest
        self.paused: Task | None = None  # the tracking that Resume goes on with
        self.trouble: str | None = None  # why the latest chore failed
        self._changed = changed
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="run")
        self._timer: threading.Timer | None = None
        self._lock = threading.Lock()
        self._is_closed = False

    @property
    def is_waiting(self) -> bool:
        """Whether a task is running, or a chore is still to come."""
        return bool(
            (self.task and self.task.is_running) or (self._timer and self._timer.is_alive())
        )

    def check_idle(self) -> None:
        if self.task and self.task.is_running:
            raise FollowspotError(f"wait for the {self.task.kind} to end, or stop it first")

    def start(self, task: Task, work: Callable[[Task], None]) -> None:
        self.check_idle()
        self.task = task
        if task.kind == "tracking":
            self.paused = None
        self._submit(self._run, task, work)

    def halt(self, how: Halt) -> None:
        if (task := self.task) is None:
            return
        if task.is_running:
            task.halt = how
        elif how == "cancelled":
            self.task = self.paused = None

    def later(self, seconds: float, chore: Callable[[], None]) -> None:
        """Do a chore after a quiet while. A newer one takes its place."""
        if self._timer:
            self._timer.cancel()
        self._timer = threading.Timer(seconds, self._submit, (self._do_chore, chore))
        self._timer.daemon = True
        self._timer.start()

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        self.halt("paused")
        self._thread.shutdown(cancel_futures=True)

    def _submit(self, function: Callable[..., None], *arguments: object) -> None:
        with self._lock:
            if not self._is_closed:
                self._thread.submit(function, *arguments)

    def _run(self, task: Task, work: Callable[[Task], None]) -> None:
        try:
            work(task)
            state = "done"
        except HaltedError:
            state = str(task.halt)
        except Exception as error:
            task.error, state = explain(error), "failed"
        if task.kind == "tracking" and state == "paused":
            self.paused = task
        self._changed()  # first, so that whoever sees the task over also sees what it left
        task.state = state

    def _do_chore(self, chore: Callable[[], None]) -> None:
        try:
            chore()
            self.trouble = None
        except Exception as error:
            self.trouble = explain(error)
        self._changed()
