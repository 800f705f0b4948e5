"""The files of a run folder, and writing that is whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

RECORD = "run.json"
STORE = "followspot.sqlite"
TRACKS = "tracks.csv"
MASKS = "masks.jsonl"
OVERLAY = "overlay.mp4"
OUTDATED_OVERLAY = "overlay.outdated.mp4"
ARENA = "arena.json"
LABELS = "labels.json"
BATCH = "batch.csv"  # in the folder that holds a batch's runs
LOCK = ".followspot.lock"


def partial_path(path: Path) -> Path:
    """Where `path` grows until it is whole. The ending stays, as encoders go by it."""
    return path.with_name(f".{path.stem}.partial{path.suffix}")


@contextmanager
def replace_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` if the block succeeds."""
    partial = partial_path(path)
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())  # or a power cut could leave the new name without its bytes
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def results_in(folder: Path) -> list[Path]:
    """The files in `folder` that a new run would replace."""
    names = (TRACKS, MASKS, OVERLAY, OUTDATED_OVERLAY, RECORD)
    return [folder / name for name in names if os.path.lexists(folder / name)]


def remove_run(folder: Path) -> None:
    """Remove what a run writes, and nothing else. Cut short, it leaves the run or no run."""
    for path in results_in(folder):
        path.unlink()
    (folder / LABELS).unlink(missing_ok=True)
    for name in (TRACKS, MASKS, OVERLAY, RECORD):
        partial_path(folder / name).unlink(missing_ok=True)
    for ending in ("-wal", "-shm", "-journal", ""):
        (folder / (STORE + ending)).unlink(missing_ok=True)
