"""Turns the PyTorch stages into ONNX graphs, in float32 or with 8-bit matrix products.

Run as `python -m followspot.network.graph_export WEIGHTS PRECISION DIR/STAGE-SIDE.onnx...`, in a
process of its own so that the tracker never holds the memory that exporting takes.
"""

import sys
from pathlib import Path
from typing import Any, cast

import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import Tensor, nn
from torch.export import Dim

from followspot.network.base import STRIDE, Stage
from followspot.network.stages.assembly import load_stages


class _AtSize(nn.Module):
    """A stage with the constants of one window size built in."""

    def __init__(self, stage: Any, cells: int, names: list[str]) -> None:
        super().__init__()
        self.stage, self.names, self.constants = stage, names, stage.constants(cells)

    def forward(self, inputs: list[Tensor]) -> Any:
        return self.stage(**dict(zip(self.names, inputs, strict=True)), **self.constants)


def _examples(cells: int) -> dict[Stage, dict[str, Tensor]]:
    side = cells * STRIDE

    def floats(*shape: int) -> Tensor:
        return torch.zeros(1, *shape)

    return {
        "encode": {"pixels": floats(side, side, 3).byte()},
        "attend": {
            "coarse": floats(cells, cells, 256),
            "tokens": floats(301, 64),
            "places": floats(301, 2),
            "rows": floats(301).long(),
            "pointers": floats(5, 256),
            "pointer_ages": floats(5),
        },
        "decode": {
            "features": floats(cells, cells, 256),
            "middle": floats(2 * cells, 2 * cells, 64),
            "fine": floats(4 * cells, 4 * cells, 32),
            "unconditioned": floats(),
            "points": floats(3, 2),
            "labels": floats(3).long(),
            "mask": floats(4 * cells, 4 * cells),
            "has_mask": floats().bool(),
        },
        "memorise": {
            "coarse": floats(cells, cells, 256),
            "mask": floats(side, side),
            "occluded": floats(),
        },
    }


_ANY_LENGTH = {"tokens", "places", "rows", "pointers", "pointer_ages", "points", "labels"}


def export_graph(
    stage: Any, cells: int, inputs: dict[str, Tensor], path: Path, precision: str
) -> None:
    lengths = [{1: Dim.DYNAMIC} if name in _ANY_LENGTH else None for name in inputs]
    program = torch.onnx.export(
        _AtSize(stage, cells, list(inputs)).eval(),
        (list(inputs.values()),),
        input_names=list(inputs),
        dynamic_shapes=(lengths,),
        opset_version=20,
        verbose=False,
    )
    assert program is not None
    if precision == "float32":
        program.save(path, external_data=False)
        return
    graph = program.model_proto
    del graph.graph.value_info[:]  # the quantiser infers shapes again and trips on these
    quantize_dynamic(
        graph,
        path,
        op_types_to_quantize=["MatMul"],
        per_channel=True,
        weight_type=QuantType.QInt8,
        # Processors without VNNI overflow on full 8-bit weights.
        reduce_range=True,
    )


def main(weights: str, precision: str, *graphs: str) -> None:
    stages = load_stages(Path(weights))
    for path in map(Path, graphs):
        name, side = path.stem.split("-")
        stage, cells = cast(Stage, name), int(side) // STRIDE
        export_graph(stages[stage], cells, _examples(cells)[stage], path, precision)


if __name__ == "__main__":
    main(*sys.argv[1:])
