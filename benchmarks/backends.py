"""Times the encoder, the largest part of a focus frame, on each CPU backend.

    python benchmarks/backends.py

`torch.compile` needs a C++ compiler. OpenVINO is timed if it is installed.
"""

import importlib.util
import statistics
import sys
import time
from functools import partial

import numpy as np
import torch

from followspot import Settings, load_network
from followspot.network.base import Call
from followspot.network.graph_cache import GraphCache
from followspot.network.stages.assembly import load_stages

SIDE = 224
PIXELS = np.random.default_rng(0).integers(0, 256, (SIDE, SIDE, 3), np.uint8)


def report(name, work):
    times = []
    for _ in range(30):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    print(f"{name:<28}{1000 * statistics.median(times):6.1f} ms", flush=True)


def main():
    for precision in ("int8", "float32"):
        sides = {"side": SIDE, "fine_side": SIDE, "prompt_side": SIDE}
        network = load_network(Settings(device="cpu", precision=precision, **sides))
        call = Call("encode", SIDE // 16, {"pixels": PIXELS})
        report(f"ONNX Runtime {precision}", partial(network.run, [call]))
    encoder = load_stages(network.weights.folder)["encode"]
    inputs = {"pixels": torch.tensor(PIXELS)[None], **encoder.constants(SIDE // 16)}
    if importlib.util.find_spec("openvino"):
        sys.modules["openvino_telemetry"] = None  # so that it reports nothing
        import openvino

        graph = GraphCache(network.weights, "float32").path("encode")
        arrays = {name: tensor.numpy() for name, tensor in inputs.items()}
        for precision in ("f32", "bf16"):
            model = openvino.Core().compile_model(
                graph, "CPU", {"INFERENCE_PRECISION_HINT": precision}
            )
            report(f"OpenVINO {precision}", partial(model, arrays))
    for name, module in {"PyTorch": encoder, "torch.compile": torch.compile(encoder)}.items():
        for precision in ("float32", "bfloat16"):
            with torch.no_grad(), torch.autocast("cpu", enabled=precision == "bfloat16"):
                report(f"{name} {precision}", partial(module, **inputs))


if __name__ == "__main__":
    main()
