"""The graphs that a CPU runs: the package's templates, filled with weights once and kept on disk.

scripts/export_graphs.py makes the templates from the PyTorch stages.
"""

import gzip
import hashlib
import os
import re
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, get_args

from filelock import FileLock
from platformdirs import user_cache_path

from followspot.errors import FollowspotError
from followspot.network.base import Stage
from followspot.network.weights import Weights, file_sha256
from followspot.settings import MODELS

TEMPLATES = Path(__file__).with_name("templates")
UNUSED_SECONDS = 30 * 24 * 3600  # after which another version's or model's graphs are removed
_FOLDER_NAME = re.compile(rf"({'|'.join(MODELS)})-(int8|float32)-[0-9a-f]{{16}}")


def cache_folder() -> Path:
    return Path(os.environ.get("FOLLOWSPOT_CACHE") or user_cache_path("followspot"))


def template_path(size: str, stage: Stage, precision: str) -> Path:
    """Only the encoder differs between the sizes."""
    name = f"{stage}-{size}" if stage == "encode" else stage
    return TEMPLATES / f"{name}-{precision}.onnx.gz"


def import_runtime() -> Any:
    # ONNX Runtime reports usage to its maker unless this is set before it is imported.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


def open_session(graph: Path | bytes, options: Any, without: Sequence[str]) -> Any:
    """`without` names rewrites of the graph that ONNX Runtime must not make."""
    options.log_severity_level = 4  # its errors are raised too
    return import_runtime().InferenceSession(
        graph, options, ["CPUExecutionProvider"], enable_fallback=False, disabled_optimizers=without
    )


class GraphCache:
    def __init__(self, weights: Weights, precision: str) -> None:
        self._weights = weights
        self._templates: dict[Stage, bytes] = {
            stage: template_path(weights.size, stage, precision).read_bytes()
            for stage in get_args(Stage)
        }
        digest = hashlib.sha256(f"{weights.sha256} {version('onnxruntime')}".encode())
        digest.update(b"".join(self._templates.values()))
        self.folder = cache_folder() / f"{weights.size}-{precision}-{digest.hexdigest()[:16]}"

    def path(self, stage: Stage) -> Path:
        return self.folder / f"{stage}.onnx"

    def ensure(self) -> None:
        """Build each graph that is missing or damaged. Processes take turns at building."""
        if self._missing():
            self.folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self.folder / "lock"):
                for stage in self._missing():
                    path = self.path(stage)
                    _fill(gzip.decompress(self._templates[stage]), self._weights, path)
                    path.with_suffix(".sha256").write_text(file_sha256(path))
        with suppress(OSError):  # a cache may be read-only
            os.utime(self.folder)
            self._remove_unused()

    def _missing(self) -> list[Stage]:
        return [stage for stage in self._templates if not _is_intact(self.path(stage))]

    def _remove_unused(self) -> None:
        for folder in self.folder.parent.iterdir():
            if _FOLDER_NAME.fullmatch(folder.name) and not folder.is_symlink():
                # Release 0.2.0 does not touch a folder that it uses, so times of reading count too.
                reads = (graph.stat().st_atime for graph in folder.glob("*.onnx"))
                if time.time() - max([folder.stat().st_mtime, *reads]) > UNUSED_SECONDS:
                    shutil.rmtree(folder, ignore_errors=True)


def _fill(template: bytes, weights: Weights, path: Path) -> None:
    """ONNX Runtime evaluates every node that depends only on weights, and saves what is left."""
    runtime = import_runtime()
    # The tensors that this stage reads. In an ONNX file, a name follows a byte with its length.
    names = [name for name in weights.names() if b"%c%b" % (len(name), name.encode()) in template]
    tensors = [runtime.OrtValue.ortvalue_from_numpy(weights.tensor(name)) for name in names]
    options = runtime.SessionOptions()
    options.add_external_initializers(names, tensors)
    # Higher levels would tie the graph to this processor, and a cache may be shared.
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(path)
    options.intra_op_num_threads = 1  # the least that --threads allows; more gain little
    options.add_session_config_entry("session.disable_prepacking", "1")  # this session never runs
    # With a limit, it would skip the pruning, whose size depends on the weights.
    options.add_session_config_entry("optimization.constant_folding_max_output_size_in_bytes", "0")
    try:
        open_session(template, options, without=[])
    except Exception as error:  # its errors share no base class
        raise FollowspotError(f"could not prepare {weights.name} for the CPU: {error}") from error


def _is_intact(graph: Path) -> bool:
    try:
        return graph.with_suffix(".sha256").read_bytes() == file_sha256(graph).encode()
    except FileNotFoundError:
        return False
