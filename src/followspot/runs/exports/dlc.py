"""DeepLabCut's CSV for several animals, which movement and other lab tools read."""

import csv
from pathlib import Path

import numpy as np

from followspot.runs.exports.dataset import Clip
from followspot.runs.measuring.arena import Arena
from followspot.runs.measuring.trajectories import trajectories
from followspot.runs.storage.tables import guard_cell

_PARTS, _COORDINATES = ("front", "centre", "back"), ("x", "y", "likelihood")


def write_clip(clip: Clip, folder: Path) -> None:
    write_table(clip, folder / f"{clip.name}.csv")


def write_table(clip: Clip, path: Path) -> None:
    """In pixels and not smoothed. Readers take a row's place for its time, so rows start at 0."""
    paths = trajectories(clip.run, Arena())
    values = np.full((clip.frames.stop, len(paths), len(_PARTS), 3), np.nan, np.float32)
    values[..., 2] = 0
    for place, own in enumerate(paths.values()):
        own_rows = own.frame < len(values)  # the run may have grown meanwhile
        back, front = own.ends(own.facing)
        likelihood = own.samples["confidence"] * own.visible
        parts = [np.column_stack([part, likelihood]) for part in (front, own.centres, back)]
        values[own.frame[own_rows], place] = np.stack(parts, axis=1)[own_rows]
    columns = [
        ("followspot", guard_cell(name), part, coordinate)
        for name in paths
        for part in _PARTS
        for coordinate in _COORDINATES
    ]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerows(
            zip(("scorer", "individuals", "bodyparts", "coords"), *columns, strict=True)
        )
        for frame, row in enumerate(values.reshape(len(values), -1)):
            writer.writerow([frame, *(f"{v:.3f}".replace("nan", "") for v in row.tolist())])
