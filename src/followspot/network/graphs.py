"""The stages run by ONNX Runtime, which is how a CPU runs them: in 8 bits, or exactly."""

import os
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any, get_args

import numpy as np

from followspot.errors import FollowspotError
from followspot.network.base import STRIDE, Call, Network, Outputs, Stage
from followspot.network.graph_cache import GraphCache
from followspot.network.scheduling import plan_threads, team_size
from followspot.network.tiles import encoder_constants
from followspot.network.weights import Weights


class GraphNetwork(Network):
    """No calls are stacked: 8-bit activations are scaled by their range, so objects would sway
    each other. The number of threads changes no result."""

    def __init__(self, weights: Weights, precision: str, threads: int) -> None:
        super().__init__(weights, "cpu", precision)
        # ONNX Runtime reports usage to its maker unless this is set before it is imported.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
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
        in_turn, side_by_side = plan_threads(calls, self._threads)
        outputs = {
            index: self._run(calls[index], team_size(calls[index].cells * STRIDE, self._threads))
            for index in in_turn
        }
        alone = self._workers.map(lambda index: self._run(calls[index], 1), side_by_side)
        outputs.update(zip(side_by_side, alone, strict=True))
        return [outputs[index] for index in range(len(calls))]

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
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4  # its errors are raised too
        # Each stage has its own threads, which must not spin while the next stage works.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        # A plan of its memory gains no speed, and would be kept for every length of memories.
        options.enable_mem_pattern = False
        path = self._cache.path(stage)
        try:
            return onnxruntime.InferenceSession(
                path,
                options,
                ["CPUExecutionProvider"],
                enable_fallback=False,
                disabled_optimizers=["SkipLayerNormFusion"],  # slower than the two that it fuses
            )
        except Exception as error:  # its errors share no base class
            raise FollowspotError(f"could not load {path}: {error}") from error
