"""The stages run by ONNX Runtime, which is how a CPU runs them: in 8 bits, or exactly."""

import os
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, get_args

import numpy as np

from followspot.errors import FollowspotError
from followspot.network.base import STRIDE, Call, Network, Outputs, Stage
from followspot.network.graph_cache import GraphCache
from followspot.network.weights import Weights

# A window up to this side shares out poorly among threads, and needs little memory.
SMALL_SIDE = 448
MAX_SMALL_THREADS = 8  # twice as many gain 6% at a side of 224
_LEAST_SHARE = 224**2  # pixels: sharing out a window this small gains at most twofold


class GraphNetwork(Network):
    """No calls are stacked: 8-bit activations are scaled by their range, so objects would sway
    each other. The number of threads changes no result."""

    def __init__(self, weights: Weights, precision: str, threads: int) -> None:
        super().__init__(weights, "cpu", precision)
        # ONNX Runtime reports usage to its maker unless this is set before it is imported.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        self._cache, self._threads = GraphCache(weights, precision), threads
        self._sessions: dict[tuple[Stage, int, int], Any] = {}
        self._opening = threading.Lock()
        self._workers = ThreadPoolExecutor(threads, thread_name_prefix="network")

    def prepare(self, sides: Sequence[int]) -> None:
        self._cache.ensure(sides)
        for side in sides:
            for stage in get_args(Stage):
                self._session(stage, side, self._team_size(side))

    def _run_alike(self, calls: Sequence[Call]) -> list[Outputs]:
        stage, side = calls[0].stage, calls[0].cells * STRIDE
        team, in_turn = self._team_size(side), self._count_in_turn(len(calls), side)
        outputs = [_run(self._session(stage, side, team), call) for call in calls[:in_turn]]
        if rest := calls[in_turn:]:
            each = self._workers.map if self._threads > 1 else map
            outputs += each(partial(_run, self._session(stage, side, 1)), rest)
        return outputs

    def _count_in_turn(self, calls: int, side: int) -> int:
        """How many calls a team runs one after another. The others get a thread each."""
        if side > SMALL_SIDE:
            return calls
        # A thread each is the quickest, but for a few calls that would leave most threads idle.
        few = min(self._team_size(side) // 2, max(side**2 // _LEAST_SHARE, 1))
        spare = calls % self._threads
        return spare if spare <= few else 0

    def _team_size(self, side: int) -> int:
        """How many threads share one call."""
        return self._threads if side > SMALL_SIDE else min(self._threads, MAX_SMALL_THREADS)

    def _session(self, stage: Stage, side: int, threads: int) -> Any:
        with self._opening:
            if (key := (stage, side, threads)) not in self._sessions:
                self._sessions[key] = self._open(*key)
            return self._sessions[key]

    def _open(self, stage: Stage, side: int, threads: int) -> Any:
        import onnxruntime

        self._cache.ensure([side])
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        # Each stage has its own threads, which must not spin while the next stage works.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        # A plan of its memory gains no speed, and would be kept for every length of memories.
        options.enable_mem_pattern = False
        path = self._cache.path(stage, side)
        try:
            return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        except Exception as error:  # its errors share no base class
            self._cache.discard(side)
            raise FollowspotError(f"{path} was damaged and is removed; run again") from error


def _run(session: Any, call: Call) -> Outputs:
    inputs = {
        name: (np.concatenate(value) if isinstance(value, list) else np.asarray(value))[None]
        for name, value in call.inputs.items()
    }
    return tuple(output[0].copy() for output in session.run(None, inputs))
