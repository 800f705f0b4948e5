"""Turns the PyTorch stages into ONNX graphs, in float32 or with 8-bit matrix products.

A graph serves every window size: a stage's constants for that size are among its inputs.

Run as `python -m followspot.network.graph_export WEIGHTS PRECISION DIR/STAGE.onnx...`, in a
process of its own so that the tracker never holds the memory that exporting takes.
"""

import sys
from pathlib import Path
from typing import Any

import onnx
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxscript import FLOAT, opset18, script, values
from torch import Tensor, nn
from torch.export import Dim

from followspot.network.base import STRIDE, Stage
from followspot.network.stages.assembly import load_stages
from followspot.network.stages.folding import linear
from followspot.network.stages.operators import QUERY_BLOCK

_CELLS = 18  # of the examples: more than one of Hiera's windows, as the exporter fixes sizes of 1
op: Any = opset18  # scripts are compiled to ONNX, whose types are not Python's
_RUNTIME: Any = values.Opset("com.microsoft", 1)
# Processors without VNNI overflow on products of two full 8-bit numbers, so one side has 7 bits.
_KEY_LIMIT = 63.0
_DEAD_GAIN = 0.4  # of the median unit's; live units are near 1 and dead ones near 0.05


class _Named(nn.Module):
    """A stage that takes its inputs in a list, which the exporter can name."""

    def __init__(self, stage: Any, names: list[str]) -> None:
        super().__init__()
        self.stage, self.names = stage, names

    def forward(self, inputs: list[Tensor]) -> Any:
        return self.stage(**dict(zip(self.names, inputs, strict=True)))


def _examples() -> dict[Stage, dict[str, tuple[Tensor, int]]]:
    """Each input, and how many of its axes after the batch may be of any length."""
    cells, side = _CELLS, _CELLS * STRIDE

    def floats(*shape: int) -> Tensor:
        return torch.zeros(1, *shape)

    return {
        "encode": {"pixels": (floats(side, side, 3).byte(), 2)},
        "attend": {
            "coarse": (floats(cells, cells, 256), 2),
            "tokens": (floats(301, 64), 1),
            "places": (floats(301, 2), 1),
            "rows": (floats(301).long(), 1),
            "pointers": (floats(5, 256), 1),
            "pointer_ages": (floats(5), 1),
        },
        "decode": {
            "features": (floats(cells, cells, 256), 2),
            "middle": (floats(2 * cells, 2 * cells, 64), 2),
            "fine": (floats(4 * cells, 4 * cells, 32), 2),
            "unconditioned": (floats(), 0),
            "points": (floats(3, 2), 1),
            "labels": (floats(3).long(), 1),
            "mask": (floats(4 * cells, 4 * cells), 2),
            "has_mask": (floats().bool(), 0),
        },
        "memorise": {
            "coarse": (floats(cells, cells, 256), 2),
            "mask": (floats(side, side), 2),
            "occluded": (floats(), 0),
        },
    }


@script()
def _attend_exactly(query: FLOAT, key: FLOAT, value: FLOAT) -> FLOAT:
    blocks, mixed = op.SplitToSequence(query, QUERY_BLOCK, axis=1), op.SequenceEmpty()
    for index in range(op.SequenceLength(blocks)):
        scores = _RUNTIME.FusedMatMul(op.SequenceAt(blocks, index), key, transB=1)
        mixed = op.SequenceInsert(mixed, op.MatMul(op.Softmax(scores), value))
    return op.ConcatFromSequence(mixed, axis=1)


@script()
def _attend_in_8_bits(query: FLOAT, key: FLOAT, value: FLOAT) -> FLOAT:
    """Only the scores: most of the weights that follow are too small for 8 bits."""
    step = op.Max(op.ReduceMax(key, keepdims=0), -op.ReduceMin(key, keepdims=0)) / _KEY_LIMIT
    zero = op.Cast(0, to=onnx.TensorProto.INT8)
    columns = op.Transpose(op.Squeeze(op.QuantizeLinear(key, step, zero), [0]))
    blocks, mixed = op.SplitToSequence(query, QUERY_BLOCK, axis=1), op.SequenceEmpty()
    for index in range(op.SequenceLength(blocks)):
        scores = _RUNTIME.DynamicQuantizeMatMul(op.SequenceAt(blocks, index), columns, step)
        mixed = op.SequenceInsert(mixed, op.MatMul(op.Softmax(scores), value))
    return op.ConcatFromSequence(mixed, axis=1)


def export_stage(stage: Any, examples: dict[str, tuple[Tensor, int]], precision: str) -> Any:
    inputs = {name: tensor for name, (tensor, _) in examples.items()}
    free = [dict.fromkeys(range(1, count + 1), Dim.DYNAMIC) for _, count in examples.values()]
    constants, larger = stage.constants(_CELLS), stage.constants(2 * _CELLS)
    smaller = stage.constants(8)
    for name, tensor in constants.items():
        inputs[name] = tensor
        sizes = enumerate(zip(smaller[name].shape, larger[name].shape, strict=True))
        free.append({axis: Dim.DYNAMIC for axis, (low, high) in sizes if low != high})
    attention = _attend_exactly if precision == "float32" else _attend_in_8_bits
    program = torch.onnx.export(
        _Named(stage, list(inputs)).eval(),
        (list(inputs.values()),),
        input_names=list(inputs),
        dynamic_shapes=(free,),
        custom_translation_table={torch.ops.followspot.attend_in_blocks.default: attention},
        opset_version=23,
        verbose=False,
    )
    assert program is not None
    return program.model_proto


def drop_dead_units(attention: Any) -> None:
    """Training left up to a fifth of a layer's hidden units with decayed weights. Without them
    the stage's output moves by a tenth of what 8 bits move it."""
    for layer in attention.layers:
        widen, narrow = layer.widen, layer.narrow
        gain = widen.weight.norm(dim=1) * narrow.weight.norm(dim=0)
        alive = gain > _DEAD_GAIN * gain.median()
        layer.widen = linear(widen.weight[alive], widen.bias[alive])
        layer.narrow = linear(narrow.weight[:, alive], narrow.bias)


def save_in_8_bits(graph: onnx.ModelProto, path: Path) -> None:
    for node in graph.graph.node:
        if node.op_type == "Gelu":  # the error of this is a tenth of an 8-bit step or less
            del node.attribute[:]
            node.attribute.append(onnx.helper.make_attribute("approximate", "tanh"))
    del graph.graph.value_info[:]  # the quantiser infers shapes again and trips on these
    quantize_dynamic(
        graph,
        path,
        op_types_to_quantize=["MatMul"],
        per_channel=True,
        weight_type=QuantType.QInt8,
        reduce_range=True,  # see _KEY_LIMIT
        extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},  # after the runtime's own
    )


def main(weights: str, precision: str, *graphs: str) -> None:
    stages, examples = load_stages(Path(weights)), _examples()
    if precision == "int8":
        drop_dead_units(stages["attend"])
    for path in map(Path, graphs):
        name: Any = path.stem
        graph = export_stage(stages[name], examples[name], precision)
        (onnx.save if precision == "float32" else save_in_8_bits)(graph, path)


if __name__ == "__main__":
    main(*sys.argv[1:])
