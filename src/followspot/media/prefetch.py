"""Overlap reading and writing with the main work, in bounded memory."""

import os
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from typing import Any, TypeVar

T = TypeVar("T")
Key = TypeVar("Key")
FILE_THREADS = min(os.cpu_count() or 1, 4)  # that decode or encode images at once
_LONGEST_BURST = 8
_END: Any = object()


def prefetch(items: Iterable[T], depth: int = 4) -> Generator[T, None, None]:
    """Yield `items` while a thread computes up to `depth` more. Closing this closes them too."""
    iterator = iter(items)
    worker = ThreadPoolExecutor(1, thread_name_prefix="prefetch")
    try:
        ahead = deque(worker.submit(next, iterator, _END) for _ in range(max(depth, 1)))
        while (item := ahead.popleft().result()) is not _END:
            ahead.append(worker.submit(next, iterator, _END))
            yield item
    finally:
        worker.shutdown(cancel_futures=True)
        if isinstance(iterator, Generator):
            iterator.close()


def in_bursts(items: Generator[T, None, None], seconds: float) -> Generator[list[T], None, None]:
    """What `items` gives within `seconds`, at once. An error comes after the items before it."""
    burst: list[T] = []
    due = time.monotonic() + seconds
    with closing(items):
        try:
            for item in items:
                burst.append(item)
                if len(burst) == _LONGEST_BURST or time.monotonic() >= due:
                    yield burst
                    burst, due = [], time.monotonic() + seconds
        except Exception:
            yield burst
            raise
    yield burst


def map_ahead(work: Callable[[Key], T], keys: Sequence[Key]) -> Generator[T, None, None]:
    """Like `map`, while several threads work on the keys that come next."""
    workers = ThreadPoolExecutor(FILE_THREADS, thread_name_prefix="ahead")
    try:
        started = (workers.submit(work, key) for key in keys)
        ahead = deque(islice(started, FILE_THREADS - 1))
        for _ in keys:
            ahead.extend(islice(started, 1))
            yield ahead.popleft().result()
    finally:
        workers.shutdown(cancel_futures=True)


class Background:
    """Runs jobs on other threads, and holds the caller back once a few are waiting.

    A job's error is raised by a later `submit`, or by `close`.
    """

    def __init__(self, threads: int = 1) -> None:
        self._workers = ThreadPoolExecutor(threads, thread_name_prefix="background")
        self._queued: deque[Future[None]] = deque()
        self._depth = threads + 3

    def submit(self, job: Callable[..., None], *arguments: object) -> None:
        self._queued.append(self._workers.submit(job, *arguments))
        if len(self._queued) > self._depth:
            self._queued.popleft().result()

    def close(self) -> None:
        self._workers.shutdown()
        while self._queued:
            self._queued.popleft().result()
