"""Exported graphs on disk: built once for each set of weights, window size and definition."""

import hashlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import get_args

from filelock import FileLock
from platformdirs import user_cache_path

from followspot.errors import FollowspotError
from followspot.network.base import Stage
from followspot.network.devices import count_cores
from followspot.network.weights import Weights

# Exporters run side by side, and each takes several times its weights in memory.
_WEIGHT_BYTES_AT_ONCE = 600 << 20


class GraphCache:
    def __init__(self, weights: Weights, precision: str) -> None:
        self._weights, self._precision = weights, precision
        root = Path(os.environ.get("FOLLOWSPOT_CACHE") or user_cache_path("followspot"))
        self._folder = root / f"{weights.size}-{precision}-{_digest(weights)}"

    def path(self, stage: Stage, side: int) -> Path:
        return self._folder / f"{stage}-{side}.onnx"

    def ensure(self, sides: Sequence[int]) -> None:
        """Build what is missing. A file appears whole or not at all, whoever else is building."""
        if not self._missing(sides):
            return
        self._folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self._folder / "lock"):
            if missing := self._missing(sides):
                self._build(missing)

    def discard(self, side: int) -> None:
        for stage in get_args(Stage):
            self.path(stage, side).unlink(missing_ok=True)

    def _missing(self, sides: Sequence[int]) -> list[str]:
        """The graphs' names, stage by stage, so that dealing them out shares the work evenly."""
        paths = (self.path(stage, side) for stage in get_args(Stage) for side in sorted(set(sides)))
        return [path.name for path in paths if not path.exists()]

    def _build(self, names: list[str]) -> None:
        print("Preparing the network for the CPU; this is done once.", file=sys.stderr)
        room = max(_WEIGHT_BYTES_AT_ONCE // self._weights.file.stat().st_size, 1)
        count = min(count_cores(), room, len(names))
        with (
            tempfile.TemporaryDirectory(dir=self._folder) as scratch,
            ThreadPoolExecutor(count) as exporters,
        ):
            shares = ([Path(scratch, name) for name in names[k::count]] for k in range(count))
            list(exporters.map(self._export, shares))

    def _export(self, graphs: list[Path]) -> None:
        command = [sys.executable, "-P", "-m", "followspot.network.graph_export"]
        command += [str(self._weights.folder), self._precision, *map(str, graphs)]
        export = subprocess.run(command, capture_output=True, text=True, check=False)
        if export.returncode:
            reason = export.stderr.strip().rpartition("\n")[2] or f"status {export.returncode}"
            raise FollowspotError(f"could not prepare the network for the CPU: {reason}")
        for graph in graphs:
            with graph.open("r+b") as file:
                os.fsync(file.fileno())
            graph.replace(self._folder / graph.name)


def _digest(weights: Weights) -> str:
    here = Path(__file__).parent
    digest = hashlib.sha256(f"{weights.revision} {version('onnxruntime')}".encode())
    for source in [here / "graph_export.py", *sorted(here.glob("stages/*.py"))]:
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]
