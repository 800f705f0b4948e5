"""The stages run by PyTorch itself: which is how a GPU runs them: in batches."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from followspot.network.base import STRIDE, Call, Network, Stage
from followspot.network.stages.assembly import load_stages
from followspot.network.stages.attention import TOKENS_PER_POINTER
from followspot.network.weights import Weights

# Bounds a batch's activations: 2 full views, or 41 focus windows.
MAX_BATCH_CELLS = 8192


class EagerNetwork(Network):
    def __init__(self, weights: Weights, device: str, precision: str) -> None:
        super().__init__(weights, device, precision)
        self._stages = {
            name: stage.to(device) for name, stage in load_stages(weights.folder).items()
        }
        self._constants: dict[int, dict[Stage, dict[str, Tensor]]] = {}

    def prepare(self, sides: Sequence[int]) -> None:
        for cells in {side // STRIDE for side in sides} - self._constants.keys():
            self._constants[cells] = {
                name: stage.constants(cells) for name, stage in self._stages.items()
            }

    def run(self, calls: Sequence[Call]) -> list[tuple[Any, ...]]:
        self.prepare([call.cells * STRIDE for call in calls])
        groups = defaultdict(list)
        for index, call in enumerate(calls):
            groups[call.stage, call.cells, len(call.inputs.get("points", ()))].append(index)
        outputs: dict[int, tuple[Any, ...]] = {}
        for (_, cells, _), indices in groups.items():
            size = max(MAX_BATCH_CELLS // cells**2, 1)
            for start in range(0, len(indices), size):
                batch = indices[start : start + size]
                outputs.update(zip(batch, self._run_batch([calls[i] for i in batch]), strict=True))
        return [outputs[index] for index in range(len(calls))]

    @torch.inference_mode()
    def _run_batch(self, calls: Sequence[Call]) -> list[tuple[Any, ...]]:
        stage, cells, _ = calls[0]
        inputs = {
            name: self._stack([call.inputs[name] for call in calls]) for name in calls[0].inputs
        }
        if stage == "attend":
            inputs |= self._padding(calls)
        half = self.precision != "float32"
        kind = getattr(torch, self.precision) if half else None
        with torch.autocast(torch.device(self.device).type, kind, enabled=half):
            outputs = self._stages[stage](**inputs, **self._constants[cells][stage])
        # The encoder's fine levels only ever go back into the decoder, so they stay on the device.
        read = 1 if stage == "encode" else len(outputs)
        columns = [output.float().cpu().numpy() for output in outputs[:read]] + list(outputs[read:])
        if len(calls) > 1:  # a kept memory must not keep its whole batch alive
            columns[0] = [row.copy() for row in columns[0]]
        return list(zip(*columns, strict=True))

    def _stack(self, values: Sequence[Any]) -> Tensor:
        tensors = [torch.as_tensor(value) for value in values]
        if len({tensor.shape for tensor in tensors}) > 1:
            return pad_sequence(tensors, batch_first=True).to(self.device)
        return torch.stack(tensors).to(self.device)

    def _padding(self, calls: Sequence[Call]) -> dict[str, Tensor]:
        """Marks what `_stack` added to objects with fewer memories than others."""
        parts = []
        for name, tokens_each in (("tokens", 1), ("pointers", TOKENS_PER_POINTER)):
            counts = torch.tensor([len(call.inputs[name]) * tokens_each for call in calls])
            parts.append(torch.arange(int(counts.max())) >= counts[:, None])
        padding = torch.cat(parts, dim=1)
        return {"padding": padding.to(self.device)} if padding.any() else {}
