"""Lets each object's frame be written as plain sequential code, yet run in batches.

A step is a generator that yields the network calls it needs and is sent their outputs.
"""

from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

import cv2

from followspot.network.base import Call, Network, Outputs

MAX_HOST_THREADS = 4  # more only wait for the interpreter
A = TypeVar("A")
T = TypeVar("T")
Step = Generator[list[Call], list[Outputs], T]


def together(steps: Iterable[Step[T]]) -> Step[list[T]]:
    """Advance all steps in lockstep. A call that several of them yield is made once."""
    running = list(steps)
    finished: dict[int, T] = {}
    replies: dict[int, Any] = dict.fromkeys(range(len(running)))
    while replies:
        asked = {}
        for index, reply in replies.items():
            try:
                asked[index] = running[index].send(reply)
            except StopIteration as stop:
                finished[index] = stop.value
        distinct = {id(call): call for calls in asked.values() for call in calls}
        answers = (yield list(distinct.values())) if distinct else []
        outputs = dict(zip(distinct, answers, strict=True))
        replies = {index: [outputs[id(call)] for call in calls] for index, calls in asked.items()}
    return [finished[index] for index in range(len(running))]


def run(network: Network, step: Step[T]) -> T:
    try:
        calls = next(step)
        while True:
            calls = step.send(network.run(calls))
    except StopIteration as stop:
        result: T = stop.value
        return result


def run_together(network: Network, steps: Iterable[Step[T]]) -> list[T]:
    return run(network, together(steps))


def side_by_side(work: Callable[[A], T], items: Sequence[A]) -> list[T]:
    """For work on the host that is mostly OpenCV's, which lets other threads run."""
    if len(items) < 2 or (threads := min(cv2.getNumThreads(), MAX_HOST_THREADS)) < 2:
        return [work(item) for item in items]
    return list(_pool(threads).map(work, items))


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, thread_name_prefix="objects")
