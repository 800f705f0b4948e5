"""Exports the PyTorch stages as the graph templates that the package holds: `make graphs`.

A template has no weights. It names the tensors of model.safetensors as external data, and its
first nodes fold, prune and quantise them. ONNX Runtime evaluates those nodes once, on a user's
first start (network/graph_cache.py). One template serves every window size.
"""

import ast
import gzip
import hashlib
from pathlib import Path

import numpy as np
import onnx
import onnx_ir as ir
import torch
from onnx_ir.passes import common as passes
from onnxscript import FLOAT, optimizer, script, values
from onnxscript import opset18 as op
from torch import nn
from torch.export import Dim
from transformers import Sam2VideoConfig, Sam2VideoModel

from followspot.network.base import STRIDE
from followspot.network.graph_cache import TEMPLATES, template_path
from followspot.network.stages.assembly import STAGES
from followspot.network.stages.layers import QUERY_BLOCK, linear
from followspot.network.weights import download_config
from followspot.settings import MODELS

DIGEST_FILE = TEMPLATES / "definition.sha256"
CELLS = 18  # of the examples: more than one of Hiera's windows, as the exporter fixes sizes of 1
RUNTIME = values.Opset("com.microsoft", 1)
# Processors without VNNI overflow on products of two full 8-bit numbers, so one side has 7 bits.
KEY_LIMIT, WEIGHT_LIMIT = 63.0, 64.0
DEAD_GAIN = 0.4  # of the median unit's; live units are near 1 and dead ones near 0.05


def definition_digest():
    """Of the code that the templates follow from, whatever its comments and layout."""
    digest = hashlib.sha256()
    for source in [Path(__file__), *sorted(TEMPLATES.parent.glob("stages/*.py"))]:
        for node in ast.walk(tree := ast.parse(source.read_bytes())):
            if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                node.value.value = None  # a docstring
        digest.update(ast.unparse(tree).encode())
    return digest.hexdigest()


def example_inputs(stage):
    """Each input, and how many of its axes after the batch may be of any length."""
    side = CELLS * STRIDE

    def floats(*shape):
        return torch.zeros(1, *shape)

    return {
        "encode": {"pixels": (floats(side, side, 3).byte(), 2)},
        "attend": {
            "coarse": (floats(CELLS, CELLS, 256), 2),
            "tokens": (floats(301, 64), 1),
            "places": (floats(301, 2), 1),
            "rows": (floats(301).long(), 1),
            "pointers": (floats(5, 256), 1),
            "pointer_ages": (floats(5), 1),
        },
        "decode": {
            "features": (floats(CELLS, CELLS, 256), 2),
            "middle": (floats(2 * CELLS, 2 * CELLS, 64), 2),
            "fine": (floats(4 * CELLS, 4 * CELLS, 32), 2),
            "unconditioned": (floats(), 0),
            "points": (floats(3, 2), 1),
            "labels": (floats(3).long(), 1),
            "mask": (floats(4 * CELLS, 4 * CELLS), 2),
            "has_mask": (floats().bool(), 0),
        },
        "memorise": {
            "coarse": (floats(CELLS, CELLS, 256), 2),
            "mask": (floats(side, side), 2),
            "occluded": (floats(), 0),
        },
    }[stage]


@script()
def attend_exactly(query: FLOAT, key: FLOAT, value: FLOAT) -> FLOAT:
    blocks, mixed = op.SplitToSequence(query, QUERY_BLOCK, axis=1), op.SequenceEmpty()
    for index in range(op.SequenceLength(blocks)):
        scores = RUNTIME.FusedMatMul(op.SequenceAt(blocks, index), key, transB=1)
        mixed = op.SequenceInsert(mixed, op.MatMul(op.Softmax(scores), value))
    return op.ConcatFromSequence(mixed, axis=1)


@script()
def attend_in_8_bits(query: FLOAT, key: FLOAT, value: FLOAT) -> FLOAT:
    """Only the scores: most of the weights that follow are too small for 8 bits."""
    step = op.Max(op.ReduceMax(key, keepdims=0), -op.ReduceMin(key, keepdims=0)) / KEY_LIMIT
    zero = op.Cast(0, to=onnx.TensorProto.INT8)
    columns = op.Transpose(op.Squeeze(op.QuantizeLinear(key, step, zero), [0]))
    blocks, mixed = op.SplitToSequence(query, QUERY_BLOCK, axis=1), op.SequenceEmpty()
    for index in range(op.SequenceLength(blocks)):
        scores = RUNTIME.DynamicQuantizeMatMul(op.SequenceAt(blocks, index), columns, step)
        mixed = op.SequenceInsert(mixed, op.MatMul(op.Softmax(scores), value))
    return op.ConcatFromSequence(mixed, axis=1)


def drop_dead_units(attention):
    """Training left up to a fifth of a layer's hidden units with decayed weights. Without them
    the stage's output moves by a tenth of what 8 bits move it."""
    for layer in attention.layers:
        widen, narrow = layer.widen, layer.narrow
        gain = widen.weight.norm(dim=1) * narrow.weight.norm(dim=0)
        median = gain.sort().values[(len(gain) - 1) // 2]
        alive = (gain >= DEAD_GAIN * median).nonzero()[:, 0]
        torch._check(alive.shape[0] > 1)
        layer.widen = linear(widen.weight.index_select(0, alive), widen.bias.index_select(0, alive))
        layer.narrow = linear(narrow.weight.index_select(1, alive), narrow.bias)


class BuildAndRun(nn.Module):
    """Builds its stage while it is traced, so that the graph holds the folding of weights too."""

    def __init__(self, sam, stage, precision, names):
        super().__init__()
        self.sam, self.stage, self.precision, self.names = sam, stage, precision, names

    def forward(self, inputs):
        stage = STAGES[self.stage](self.sam).eval()
        if (self.stage, self.precision) == ("attend", "int8"):
            drop_dead_units(stage)
        return stage(**dict(zip(self.names, inputs, strict=True)))


def trace(sam, stage, precision):
    """A graph whose inputs are the stage's own, and then the weights that it reads."""
    examples, built = example_inputs(stage), STAGES[stage](sam)
    inputs = {name: tensor for name, (tensor, _) in examples.items()}
    free = [dict.fromkeys(range(1, count + 1), Dim.DYNAMIC) for _, count in examples.values()]
    smaller, larger = built.constants(8), built.constants(2 * CELLS)
    for name, tensor in built.constants(CELLS).items():
        inputs[name] = tensor
        sizes = enumerate(zip(smaller[name].shape, larger[name].shape, strict=True))
        free.append({axis: Dim.DYNAMIC for axis, (low, high) in sizes if low != high})
    attention = attend_exactly if precision == "float32" else attend_in_8_bits
    model = torch.onnx.export(
        BuildAndRun(sam, stage, precision, list(inputs)).eval(),
        (list(inputs.values()),),
        input_names=list(inputs),
        dynamic_shapes=(free,),
        custom_translation_table={torch.ops.followspot.attend_in_blocks.default: attention},
        opset_version=23,
        optimize=False,  # it would fold the weights' values into the graph
        verbose=False,
    ).model
    for name in [name for name in model.graph.initializers if name.startswith("sam.")]:
        weight = model.graph.initializers.pop(name)
        weight.const_value = None
        model.graph.inputs.append(weight)
    optimizer.optimize(model, output_size_limit=256)
    return model


def make_weights_external(graph):
    for weight in [each for each in graph.inputs if each.name.startswith("sam.")]:
        graph.inputs.remove(weight)
        weight.name = weight.name.removeprefix("sam.")
        weight.const_value = ir.ExternalTensor(
            weight.name, None, None, weight.dtype, shape=weight.shape, name=weight.name
        )
        graph.register_initializer(weight)


def quantise(graph):
    """Each product with a matrix of weights becomes one of 8-bit numbers. The weights have a
    scale for each output, and the activations have one scale, found when the graph runs."""
    fixed = set(graph.initializers.values())  # values that do not depend on the stage's inputs
    for node in list(graph):
        tape = ir.tape.Tape()
        if all(each in fixed for each in node.inputs if each is not None):
            fixed.update(node.outputs)
        elif node.op_type == "Gelu":  # the error of this is a tenth of an 8-bit step or less
            node.attributes["approximate"] = ir.AttrString("approximate", "tanh")
        elif node.op_type in ("MatMul", "Gemm") and node.inputs[1] in fixed:
            activations, weights, *bias = node.inputs
            if node.attributes.get_int("transB"):
                weights = tape.op("Transpose", [weights])
            result = multiply_in_8_bits(tape, activations, weights)
            result = tape.op("Add", [result, *bias]) if bias else result
            ir.convenience.replace_nodes_and_values(
                graph, node, [node], tape.nodes, node.outputs, [result]
            )


def multiply_in_8_bits(tape, activations, weights):
    def constant(value, dtype):
        return tape.op("Constant", [], {"value": ir.tensor(np.array(value, dtype))})

    rows = constant([0], np.int64)
    high, low = (
        tape.op(f"Reduce{end}", [weights, rows], {"keepdims": 0}) for end in ("Max", "Min")
    )
    peak = tape.op("Max", [high, tape.op("Neg", [low]), constant(1e-20, np.float32)])  # never 0
    steps = tape.op("Div", [peak, constant(WEIGHT_LIMIT, np.float32)])
    zeros = tape.op("Expand", [constant(0, np.int8), tape.op("Shape", [steps])])
    weights = tape.op("QuantizeLinear", [weights, steps, zeros], {"axis": 1})
    # ONNX Runtime fuses these nodes into one.
    levels, step, zero = tape.op_multi_out("DynamicQuantizeLinear", [activations], num_outputs=3)
    product = tape.op("MatMulInteger", [levels, weights, zero, zeros])
    product = tape.op("Cast", [product], {"to": onnx.TensorProto.FLOAT})
    return tape.op("Mul", [product, tape.op("Mul", [step, steps])])


def export(sam, stage, precision):
    model = trace(sam, stage, precision)
    make_weights_external(model.graph)
    if precision == "int8":
        quantise(model.graph)
    ir.passes.Sequential(
        passes.CommonSubexpressionEliminationPass(),
        passes.RemoveUnusedNodesPass(),
        passes.NameFixPass(),
        passes.ClearMetadataAndDocStringPass(),
    )(model)
    for node in model.graph.all_nodes():
        node.name = None
        for value in node.outputs:
            value.metadata_props.clear()
    for value in (*model.graph.inputs, *model.graph.initializers.values()):
        value.metadata_props.clear()
    return ir.to_proto(model).SerializeToString()


def main():
    written = set()
    for size in MODELS:
        sam = Sam2VideoModel(Sam2VideoConfig.from_pretrained(download_config(size)))
        sam.eval().requires_grad_(False)
        for stage in STAGES:
            for precision in ("int8", "float32"):
                if (path := template_path(size, stage, precision)) not in written:
                    path.write_bytes(gzip.compress(export(sam, stage, precision), mtime=0))
                    written.add(path)
                    print(f"Wrote {path.name}", flush=True)
    DIGEST_FILE.write_text(definition_digest() + "\n")


if __name__ == "__main__":
    main()
