"""The stages run by PyTorch itself, in batches of fixed shapes, which is how a GPU runs them."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from followspot.network.base import STRIDE, Call, Network, Outputs, Stage
from followspot.network.replay import Recorder
from followspot.network.stages.assembly import load_stages
from followspot.network.stages.attention import TOKENS_PER_POINTER
from followspot.network.transfer import Batch, OnDevice, dtype_of, fill, length_of, shape_of
from followspot.network.weights import Weights

# Bounds a batch's activations: 2 full views, or 32 focus windows.
MAX_BATCH_CELLS = 8192
MAX_SHAPES = 128  # whose inputs and recordings are kept
# Memories are padded to a multiple of these lengths, so that a few shapes serve every frame.
_STEPS = {"tokens": 2048, "places": 2048, "rows": 2048, "pointers": 16, "pointer_ages": 16}
_COORDINATES = {"places", "pointer_ages", "points"}  # which 16 bits would round too far

Layout = tuple[tuple[str, tuple[int, ...], torch.dtype], ...]  # each input's name, shape and type
Runner = Callable[[], Sequence[Tensor]]


class BatchNetwork(Network):
    """Calls only queue work on the device. The host waits when it first reads an output."""

    def __init__(self, weights: Weights, device: str, precision: str) -> None:
        super().__init__(weights, device, precision)
        self._dtype = getattr(torch, precision)
        self._stages = load_stages(weights.folder, device, self._dtype)
        self._constants: dict[int, dict[Stage, dict[str, Tensor]]] = {}
        self._recorder = Recorder(device) if device.startswith("cuda") else None
        self._shaped = lru_cache(MAX_SHAPES)(self._shape)
        self._turn = threading.RLock()  # trackers in several threads share the inputs' tensors

    def prepare(self, sides: Sequence[int]) -> None:
        with self._turn:
            for cells in {side // STRIDE for side in sides} - self._constants.keys():
                self._constants[cells] = {
                    name: self._narrowed(stage.constants(cells))
                    for name, stage in self._stages.items()
                }

    def run(self, calls: Sequence[Call]) -> list[Outputs]:
        groups = defaultdict(list)
        for index, call in enumerate(calls):
            groups[call.stage, call.cells, len(call.inputs.get("points", ()))].append(index)
        outputs: dict[int, Outputs] = {}
        for indices in groups.values():
            outputs.update(zip(indices, self._run_alike([calls[i] for i in indices]), strict=True))
        return [outputs[index] for index in range(len(calls))]

    def _run_alike(self, calls: Sequence[Call]) -> list[Outputs]:
        """Calls of one stage, whose inputs differ in shape only by the number of memories."""
        size = 2 ** max((MAX_BATCH_CELLS // calls[0].cells ** 2).bit_length() - 1, 0)
        batches = (calls[start : start + size] for start in range(0, len(calls), size))
        return [outputs for batch in batches for outputs in self._run_batch(batch)]

    def _run_batch(self, calls: Sequence[Call]) -> list[Outputs]:
        stage, cells, named = calls[0]
        columns = {name: [call.inputs[name] for call in calls] for name in named}
        if stage == "attend":
            columns["padding"] = _padding(columns)
        rows = 2 ** (len(calls) - 1).bit_length()
        layout = tuple(
            (name, (rows, *_padded_shape(name, values)), dtype_of(values[0]))
            for name, values in columns.items()
        )
        with self._turn, torch.inference_mode():
            inputs, run = self._shaped(stage, cells, layout)
            for name, values in columns.items():
                fill(inputs[name], values)
            outputs = [output[: len(calls)] for output in run()]
            # Copies, since the next run overwrites the outputs.
            if stage == "memorise":  # a memory outlives its batch
                return [(OnDevice(Batch(row.clone())),) for row in outputs[0].split(1)]
            batches = [Batch(output.clone()) for output in outputs]
            return [tuple(OnDevice(each, row) for each in batches) for row in range(len(calls))]

    def _shape(self, stage: Stage, cells: int, layout: Layout) -> tuple[dict[str, Tensor], Runner]:
        """Tensors for inputs of this layout, and what runs the stage on them."""
        self.prepare([cells * STRIDE])
        inputs = {
            name: torch.zeros(shape, dtype=dtype, device=self.device)
            for name, shape, dtype in layout
        }
        run = partial(self._forward, stage, cells, inputs)
        return inputs, self._recorder.record(run) if self._recorder else run

    def _forward(self, stage: Stage, cells: int, inputs: dict[str, Tensor]) -> list[Tensor]:
        outputs = self._stages[stage](**self._narrowed(inputs), **self._constants[cells][stage])
        return [output.float().contiguous() for output in outputs]

    def _narrowed(self, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
        return {
            name: each.to(self._dtype)
            if each.is_floating_point() and name not in _COORDINATES
            else each
            for name, each in tensors.items()
        }


def _padded_shape(name: str, values: Sequence[Any]) -> tuple[int, ...]:
    shape = shape_of(values[0])
    if name not in _STEPS:
        return shape
    step = _STEPS[name]
    return (-(-max(map(length_of, values)) // step) * step, *shape[1:])


def _padding(columns: dict[str, list[Any]]) -> list[np.ndarray]:
    """For each call, what to add to attention's scores so that padded memories get no weight."""
    parts = []
    for name, tokens_each in (("tokens", 1), ("pointers", TOKENS_PER_POINTER)):
        used = np.array([length_of(value) * tokens_each for value in columns[name]])
        room = _padded_shape(name, columns[name])[0] * tokens_each
        parts.append(np.arange(room) >= used[:, None])
    return list(np.where(np.hstack(parts), np.float32(-np.inf), np.float32(0)))
