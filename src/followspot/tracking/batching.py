"""Lets each object's frame be written as plain sequential code, yet run in batches.

A step is a generator that yields the network calls it needs and is sent their outputs.
"""

from collections.abc import Generator, Sequence
from typing import Any, TypeVar

from followspot.network.base import Call, Network, Outputs

T = TypeVar("T")
Step = Generator[list[Call], list[Outputs], T]


def run_together(network: Network, steps: Sequence[Step[T]]) -> list[T]:
    """Advance all steps in lockstep. A call that several of them yield is run once."""
    finished: dict[int, T] = {}
    replies: dict[int, Any] = dict.fromkeys(range(len(steps)))
    while replies:
        asked = {}
        for index, reply in replies.items():
            try:
                asked[index] = steps[index].send(reply)
            except StopIteration as stop:
                finished[index] = stop.value
        distinct = {id(call): call for calls in asked.values() for call in calls}
        outputs = dict(zip(distinct, network.run(list(distinct.values())), strict=True))
        replies = {index: [outputs[id(call)] for call in calls] for index, calls in asked.items()}
    return [finished[index] for index in range(len(steps))]
