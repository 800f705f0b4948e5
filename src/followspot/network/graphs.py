"""The stages run by ONNX Runtime, which is how a CPU runs them: in 8 bits, or exactly."""

import os
import threading
from collections.abc import Sequence
from typing import Any, get_args

import numpy as np

from followspot.errors import FollowspotError
from followspot.network.base import STRIDE, Call, Network, Stage
from followspot.network.graph_cache import GraphCache
from followspot.network.weights import Weights


class GraphNetwork(Network):
    def __init__(self, weights: Weights, precision: str, threads: int) -> None:
        super().__init__(weights, "cpu", precision)
        # ONNX Runtime reports usage to its maker unless this is set before it is imported.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        self._cache, self._threads = GraphCache(weights, precision), threads
        self._sessions: dict[int, dict[Stage, Any]] = {}
        self._opening = threading.Lock()

    def prepare(self, sides: Sequence[int]) -> None:
        with self._opening:
            if missing := list(set(sides) - self._sessions.keys()):
                self._cache.ensure(missing)
            for side in missing:
                self._sessions[side] = {stage: self._open(stage, side) for stage in get_args(Stage)}

    def run(self, calls: Sequence[Call]) -> list[tuple[Any, ...]]:
        self.prepare([call.cells * STRIDE for call in calls])
        # Not one batch: 8-bit activations are scaled by their range, so objects would interact.
        return [self._run_one(call) for call in calls]

    def _run_one(self, call: Call) -> tuple[Any, ...]:
        session = self._sessions[call.cells * STRIDE][call.stage]
        inputs = {name: np.asarray(value)[None] for name, value in call.inputs.items()}
        return tuple(output[0].copy() for output in session.run(None, inputs))

    def _open(self, stage: Stage, side: int) -> Any:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self._threads
        options.log_severity_level = 3
        # Each stage has its own threads, which must not spin while the next stage works.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        # Memory lengths vary from frame to frame, and a plan is kept for every length seen.
        options.enable_mem_pattern = stage != "attend"
        path = self._cache.path(stage, side)
        try:
            return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        except Exception as error:  # its errors share no base class
            self._cache.discard(side)
            raise FollowspotError(f"{path} was damaged and is removed; run again") from error
