"""Exported graphs on disk: built once for each set of weights, precision and definition."""

import hashlib
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from followspot.errors import FollowspotError
from followspot.network.base import Stage
from followspot.network.devices import count_threads
from followspot.network.weights import Weights, file_sha256
from followspot.settings import MODELS

# Exporters run side by side, and each takes several times its weights in memory.
_WEIGHT_BYTES_AT_ONCE = 600 << 20
_SLOWEST_FIRST: tuple[Stage, ...] = ("encode", "decode", "memorise", "attend")  # in pairs
_FOLDER_NAME = re.compile(rf"({'|'.join(MODELS)})-(int8|float32)-[0-9a-f]{{16}}")
UNUSED_SECONDS = 30 * 24 * 3600  # after which another version's or model's graphs are removed


class GraphCache:
    def __init__(self, weights: Weights, precision: str) -> None:
        self._weights, self._precision = weights, precision
        root = Path(os.environ.get("FOLLOWSPOT_CACHE") or user_cache_path("followspot"))
        self.folder = root / f"{weights.size}-{precision}-{_digest(weights)}"

    def path(self, stage: Stage) -> Path:
        return self.folder / f"{stage}.onnx"

    def ensure(self) -> None:
        """Build each graph that is missing or damaged, whoever else is building."""
        if self._missing():
            self.folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self.folder / "lock"):
                if missing := self._missing():
                    self._build(missing)
        with suppress(OSError):  # a cache may be read-only
            os.utime(self.folder)
            self._remove_unused()

    def _missing(self) -> list[Stage]:
        return [stage for stage in _SLOWEST_FIRST if not _is_intact(self.path(stage))]

    def _build(self, stages: list[Stage]) -> None:
        print("Preparing the network for the CPU; this is done once.", file=sys.stderr)
        room = max(_WEIGHT_BYTES_AT_ONCE // self._weights.file.stat().st_size, 1)
        count = min(count_threads(), room, len(stages))
        scratch = self.folder / "partial"  # one name, so that a killed export leaves no litter
        scratch.mkdir(exist_ok=True)
        try:
            with ThreadPoolExecutor(count) as exporters:
                graphs = [scratch / self.path(stage).name for stage in stages]
                list(exporters.map(self._export, (graphs[k::count] for k in range(count))))
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    def _export(self, graphs: list[Path]) -> None:
        command = [sys.executable, "-P", "-m", "followspot.network.graph_export"]
        command += [str(self._weights.folder), self._precision, *map(str, graphs)]
        export = subprocess.run(command, capture_output=True, text=True, check=False)
        if export.returncode:
            reason = export.stderr.strip().rpartition("\n")[2] or f"status {export.returncode}"
            if export.returncode < 0:
                reason = f"{signal.strsignal(-export.returncode)}, perhaps for lack of memory"
            raise FollowspotError(f"could not prepare the network for the CPU: {reason}")
        for graph in graphs:
            path = graph.replace(self.folder / graph.name)
            path.with_suffix(".sha256").write_text(file_sha256(path))

    def _remove_unused(self) -> None:
        for folder in self.folder.parent.iterdir():
            if _FOLDER_NAME.fullmatch(folder.name) and not folder.is_symlink():
                # Release 0.2.0 marks nothing when it reads its graphs, but the system may.
                reads = (graph.stat().st_atime for graph in folder.glob("*.onnx"))
                if time.time() - max([folder.stat().st_mtime, *reads]) > UNUSED_SECONDS:
                    shutil.rmtree(folder, ignore_errors=True)


def _is_intact(graph: Path) -> bool:
    try:
        return graph.with_suffix(".sha256").read_bytes() == file_sha256(graph).encode()
    except FileNotFoundError:
        return False


def _digest(weights: Weights) -> str:
    here = Path(__file__).parent
    digest = hashlib.sha256(f"{weights.sha256} {version('onnxruntime')}".encode())
    for source in [here / "graph_export.py", *sorted(here.glob("stages/*.py"))]:
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]
