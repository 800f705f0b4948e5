"""The stages run by ONNX Runtime, which is how a CPU runs them: in 8 bits, or exactly."""

import heapq
import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from typing import Any, NamedTuple, get_args

import numpy as np

from followspot.errors import FollowspotError
from followspot.network.base import STRIDE, Call, Network, Outputs, Stage
from followspot.network.graph_cache import GraphCache, import_runtime, open_session
from followspot.network.tiles import encoder_constants
from followspot.network.weights import Weights

# Windows up to this side gain little from several threads, and need little memory, so several of
# them may run at once on one thread each.
SMALL_SIDE = 448
MAX_SMALL_THREADS = 8  # twice as many gain 6% at a side of 224
_COST_OF_A_CELL: dict[Stage, int] = {"encode": 14, "attend": 5, "decode": 1, "memorise": 1}
_SERIAL_SHARE = 0.2  # of a call's time at a side of 224, which more threads do not shorten


class GraphNetwork(Network):
    """Calls are never batched: 8-bit activations are scaled by the range of the whole batch, so
    one object would change another's result. The number of threads changes no result."""

    def __init__(self, weights: Weights, precision: str, threads: int) -> None:
        super().__init__(weights, "cpu", precision)
        self._cache, self._threads = GraphCache(weights, precision), threads
        self._sessions: dict[tuple[Stage, int], Any] = {}
        self._opening = threading.Lock()
        self._workers = ThreadPoolExecutor(threads, thread_name_prefix="network")
        hiera = "vision_encoder.backbone"
        self._constants = cache(
            partial(
                encoder_constants,
                background=weights.tensor(f"{hiera}.pos_embed"),
                tile_position=weights.tensor(f"{hiera}.pos_embed_window"),
                windows=weights.windows,
            )
        )

    def prepare(self, sides: Sequence[int]) -> None:
        for side in sides:
            self._constants(side)
            self._session("encode", team_size(side, self._threads))

    def run(self, calls: Sequence[Call]) -> list[Outputs]:
        """Calls of any stages and sizes run side by side, where that is quicker than in turn."""
        if len(calls) == 1 and self._may_wait(calls[0]):
            return [(_Later(self._workers.submit(self._run, calls[0], 1), calls[0].cells ** 2),)]
        in_turn, side_by_side = plan_threads(calls, self._threads)
        outputs = {
            index: self._run(calls[index], team_size(calls[index].cells * STRIDE, self._threads))
            for index in in_turn
        }
        alone = self._workers.map(lambda index: self._run(calls[index], 1), side_by_side)
        outputs.update(zip(side_by_side, alone, strict=True))
        return [outputs[index] for index in range(len(calls))]

    def _may_wait(self, call: Call) -> bool:
        """No memory is read before the next look, so a thread makes it while the host goes on."""
        is_small = call.cells * STRIDE <= SMALL_SIDE
        return call.stage == "memorise" and is_small and self._threads > 1

    def _run(self, call: Call, threads: int) -> Outputs:
        inputs = {
            name: (np.concatenate(value) if isinstance(value, list) else np.asarray(value))[None]
            for name, value in call.inputs.items()
        }
        if call.stage == "encode":
            inputs |= self._constants(call.cells * STRIDE)
        outputs = self._session(call.stage, threads).run(None, inputs)
        return tuple(output[0].copy() for output in outputs)  # a view would pin the runtime's arena

    def _session(self, stage: Stage, threads: int) -> Any:
        with self._opening:
            if (stage, threads) not in self._sessions:
                self._cache.ensure()
                self._sessions |= {
                    (each, threads): self._open(each, threads) for each in get_args(Stage)
                }
            return self._sessions[stage, threads]

    def _open(self, stage: Stage, threads: int) -> Any:
        options = import_runtime().SessionOptions()
        options.intra_op_num_threads = threads
        # Each stage has its own threads, which must not spin while the next stage works.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        # Memory patterns gain no speed here, and one would be kept for every shape of input.
        options.enable_mem_pattern = False
        path = self._cache.path(stage)
        try:
            # That fusion is slower than the two operators that it replaces.
            return open_session(path, options, without=["SkipLayerNormFusion"])
        except Exception as error:  # its errors share no base class
            raise FollowspotError(f"could not load {path}: {error}") from error


class _Later:
    """A call's only output, which another thread is still computing."""

    def __init__(self, outputs: Future[Outputs], length: int) -> None:
        self._outputs, self._length = outputs, length

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self._outputs.result()[0], dtype, copy=copy)

    def __len__(self) -> int:
        return self._length


class ThreadPlan(NamedTuple):
    """Indices of calls, the costliest first."""

    in_turn: list[int]  # each on a team of threads
    side_by_side: list[int]  # each on one thread, afterwards


def team_size(side: int, threads: int) -> int:
    """How many threads share one call."""
    return threads if side > SMALL_SIDE else min(threads, MAX_SMALL_THREADS)


def plan_threads(calls: Sequence[Call], threads: int) -> ThreadPlan:
    """Which calls run in turn on a team of threads, and which side by side on one thread each.

    One thread each is the most efficient, but leaves threads idle while a long call ends. So the
    longest calls go to the team, as many of them as gives the least estimated time.
    """
    if threads == 1 or len(calls) == 1:
        return ThreadPlan(list(range(len(calls))), [])
    sides = [call.cells * STRIDE for call in calls]
    costs = [_COST_OF_A_CELL[call.stage] * call.cells**2 for call in calls]
    large = [index for index, side in enumerate(sides) if side > SMALL_SIDE]
    small = [index for index, side in enumerate(sides) if side <= SMALL_SIDE]
    small.sort(key=lambda index: -costs[index])

    def estimate(count: int) -> float:
        teams = sum(costs[k] / _speedup(sides[k], threads) for k in small[:count])
        return teams + _makespan([costs[k] for k in small[count:]], threads)

    count = min(range(min(len(small), 2 * threads) + 1), key=estimate)
    return ThreadPlan(large + small[:count], small[count:])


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
