"""Exported graphs on disk: built once for each set of weights, window size and definition."""

import hashlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import get_args

from filelock import FileLock
from platformdirs import user_cache_path

from followspot.errors import FollowspotError
from followspot.network.base import Stage
from followspot.network.weights import Weights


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

    def _missing(self, sides: Sequence[int]) -> list[int]:
        stages = get_args(Stage)
        return sorted({s for s in sides for stage in stages if not self.path(stage, s).exists()})

    def _build(self, sides: list[int]) -> None:
        print("Preparing the network for the CPU; this is done once.", file=sys.stderr)
        with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
            command = [sys.executable, "-P", "-m", "followspot.network.graph_export"]
            command += [str(self._weights.folder), scratch, self._precision, *map(str, sides)]
            export = subprocess.run(command, capture_output=True, text=True, check=False)
            if export.returncode:
                reason = export.stderr.strip().rpartition("\n")[2] or f"status {export.returncode}"
                raise FollowspotError(f"could not prepare the network for the CPU: {reason}")
            for graph in Path(scratch).glob("*.onnx"):
                with graph.open("r+b") as file:
                    os.fsync(file.fileno())
                graph.replace(self._folder / graph.name)


def _digest(weights: Weights) -> str:
    here = Path(__file__).parent
    digest = hashlib.sha256(f"{weights.revision} {version('onnxruntime')}".encode())
    for source in [here / "graph_export.py", *sorted(here.glob("stages/*.py"))]:
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]
