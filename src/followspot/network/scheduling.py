"""Sharing a CPU's threads among the calls of one round."""

import heapq
from collections.abc import Sequence
from typing import NamedTuple

from followspot.network.base import STRIDE, Call, Stage

# A window up to this side shares out poorly among threads, and needs little memory.
SMALL_SIDE = 448
MAX_SMALL_THREADS = 8  # twice as many gain 6% at a side of 224
_COST_OF_A_CELL: dict[Stage, int] = {"encode": 14, "attend": 5, "decode": 1, "memorise": 1}
_SERIAL_SHARE = 0.2  # of a call's time at a side of 224, which more threads do not shorten


class Plan(NamedTuple):
    """Indices of calls, the costliest first."""

    in_turn: list[int]  # each on a team of threads
    side_by_side: list[int]  # each on one thread, afterwards


def team_size(side: int, threads: int) -> int:
    """How many threads share one call."""
    return threads if side > SMALL_SIDE else min(threads, MAX_SMALL_THREADS)


def plan_threads(calls: Sequence[Call], threads: int) -> Plan:
    """A thread each wastes the least work, but may leave threads idle while the costliest calls
    end. So many of those go to a team as make the estimated time the shortest."""
    if threads == 1 or len(calls) == 1:
        return Plan(list(range(len(calls))), [])
    sides = [call.cells * STRIDE for call in calls]
    costs = [_COST_OF_A_CELL[call.stage] * call.cells**2 for call in calls]
    large = [index for index, side in enumerate(sides) if side > SMALL_SIDE]
    small = [index for index, side in enumerate(sides) if side <= SMALL_SIDE]
    small.sort(key=lambda index: -costs[index])

    def estimate(count: int) -> float:
        teams = sum(costs[k] / _speedup(sides[k], threads) for k in small[:count])
        return teams + _makespan([costs[k] for k in small[count:]], threads)

    count = min(range(min(len(small), 2 * threads) + 1), key=estimate)
    return Plan(large + small[:count], small[count:])


def _speedup(side: int, threads: int) -> float:
    """Amdahl's law."""
    serial = _SERIAL_SHARE * 224 / side
    return 1 / (serial + (1 - serial) / team_size(side, threads))


def _makespan(costs: Sequence[int], threads: int) -> int:
    """When the last thread ends, if each takes the next call as soon as it is free."""
    ends = [0] * threads
    for cost in costs:
        heapq.heapreplace(ends, ends[0] + cost)
    return max(ends)
