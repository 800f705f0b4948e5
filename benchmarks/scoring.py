"""Times `followspot score` on made-up annotations and results of LaSOT's size.

    python benchmarks/scoring.py

The results have every digit of a double, as many published ones do, which is the slowest to read.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

SEQUENCES, FRAMES, REPEATS = 280, 685_360, 3


def write_data(root: Path, results: Path) -> None:
    random = np.random.default_rng(0)
    names = [f"class{n // 4}-{n % 4 + 1}" for n in range(SEQUENCES)]
    truths = np.array_split(random.integers(20, 700, (FRAMES, 4)), SEQUENCES)
    for folder in (root / "att", results):
        folder.mkdir(parents=True)
    (root / "testing_set.txt").write_text("\n".join(names))
    for name, truth in zip(names, truths, strict=True):
        folder = root / name.split("-")[0] / name
        folder.mkdir(parents=True)
        np.savetxt(folder / "groundtruth.txt", truth, "%d", ",")
        for flags in ("full_occlusion.txt", "out_of_view.txt"):
            np.savetxt(folder / flags, random.random((1, len(truth))) < 0.015, "%d", ",")
        np.savetxt(root / "att" / f"{name}.txt", random.random((1, 14)) < 0.5, "%d", ",")
        np.savetxt(
            results / f"{name}.txt", truth + random.uniform(-9, 9, truth.shape), "%.17g", ","
        )


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        root, results = Path(scratch, "lasot"), Path(scratch, "results")
        write_data(root, results)
        command = [sys.executable, "-m", "followspot", "score", "lasot", root, results, "--json"]
        for _ in range(REPEATS):
            began = time.perf_counter()
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            print(f"{SEQUENCES} sequences, {FRAMES:,} frames: {time.perf_counter() - began:.2f} s")


if __name__ == "__main__":
    main()
