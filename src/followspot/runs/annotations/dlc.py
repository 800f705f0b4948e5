"""DeepLabCut's table of body parts by frame. Each animal gives the part nearest its middle."""

import csv
from collections import defaultdict
from pathlib import Path

import numpy as np

from followspot.errors import FollowspotError
from followspot.geometry import Box
from followspot.runs.annotations.frames import Video
from followspot.runs.annotations.records import Annotation, Annotations
from followspot.runs.annotations.shapes import number, parsing, whole
from followspot.runs.sheets import read_text
from followspot.runs.storage.tables import unguard_cell

_LANDMARKS = "single"  # its name for the parts that belong to no animal
_LEAST_LIKELIHOOD = 0.5


def recognises(text: str) -> bool:
    return text.startswith("scorer,")


def read(path: Path, video: Video) -> Annotations:
    rows = list(csv.reader(read_text(path).splitlines()))
    header = {row[0]: row for row in rows[:4] if row and not row[0][:1].isdecimal()}
    columns: dict[str, list[int]] = defaultdict(list)  # of each animal's x values
    with parsing(path):
        if "likelihood" not in header["coords"]:
            raise FollowspotError("it labels images: give DeepLabCut's table for the video")
        names = header.get("individuals") or [""] * len(header["coords"])
        for column, (name, axis) in enumerate(zip(names, header["coords"], strict=True)):
            if axis == "x" and name != _LANDMARKS:
                columns[unguard_cell(name)].append(column)
    found = Annotations()
    for line, row in enumerate(rows[len(header) :], len(header) + 1):
        with parsing(f"{path}, line {line}"):
            for track, (name, own) in enumerate(columns.items(), 1):
                cells = (row[column : column + 3] for column in own)
                parts = [list(map(number, each)) for each in cells if len(each) == 3 and all(each)]
                if parts:
                    found.items.append(_annotation(whole(row[0]), np.array(parts), track, name))
    found.frames = {item.frame for item in found.items}
    return found


def _annotation(frame: int, parts_n3: np.ndarray, track: int, name: str) -> Annotation:
    is_likely = parts_n3[:, 2] >= _LEAST_LIKELIHOOD
    points = parts_n3[is_likely, :2] if is_likely.any() else parts_n3[:, :2]
    x, y = points[abs(points - points.mean(axis=0)).sum(axis=1).argmin()].tolist()
    box, is_doubtful = Box(x, y, 0, 0), not is_likely.any()
    return Annotation(frame, box, None, track, name or None, None, name or None, is_doubtful)
