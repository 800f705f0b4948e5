"""YOLO's labels and predictions: a text file for each image, in fractions of the picture."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import yaml

from followspot.errors import FollowspotError
from followspot.geometry import Box
from followspot.runs.annotations.frames import FIRST_FRAME, Video
from followspot.runs.annotations.records import Annotation, Annotations
from followspot.runs.annotations.shapes import (
    box_in,
    class_name,
    mask_of_polygons,
    number,
    parsing,
    whole,
)
from followspot.runs.sheets import read_text

DATA = "data.yaml"
_CLASS_LISTS = ("classes.txt", "obj.names")  # LabelImg's and Darknet's
_NOT_LABELS = {*_CLASS_LISTS, FIRST_FRAME, "train.txt", "val.txt", "valid.txt", "test.txt"}
_SLACK = 0.1  # by which a fraction may lie outside the picture

Rows = list[tuple[int, list[str]]]  # each with its line's number


def read(folder: Path, video: Video, data: Path | None = None) -> Annotations:
    """`folder` holds the labels at any depth. `data` names the classes."""
    paths = {
        path.relative_to(folder).as_posix(): path
        for path in sorted(folder.rglob("[!.]*.txt"))
        if path.name.lower() not in _NOT_LABELS and not path.name.lower().startswith("readme")
    }
    if not paths:
        raise FollowspotError(f"{folder} holds no MOT, COCO, CVAT, YOLO or DAVIS annotations")
    with parsing(folder):
        frames = video.frames_of(paths, folder)
    classes = read_names(data) if data else _classes_near(folder)
    files = {name: _rows(paths[name]) for name in frames}
    has_ids = _ends_in_ids(list(files.values()))
    found = Annotations(frames=set(frames.values()))
    for name, rows in files.items():
        for line, cells in rows:
            with parsing(f"{paths[name]}, line {line}"):
                track = whole(cells.pop()) if has_ids else None
                if item := _annotation(frames[name], cells, classes, video.size):
                    found.items.append(item._replace(track=track))
    return found


def read_names(path: Path) -> list[str]:
    """The classes of a `data.yaml`, by number."""
    try:
        names = yaml.load(path.read_bytes(), yaml.BaseLoader)["names"]  # every value stays text
        if isinstance(names, dict):
            names = [names[str(number)] for number in range(len(names))]
        if isinstance(names, list) and all(isinstance(name, str) for name in names):
            return names
    except (yaml.YAMLError, KeyError, TypeError):
        pass
    raise FollowspotError(f"{path} does not list its classes under `names`, numbered from 0")


def _classes_near(folder: Path) -> list[str]:
    """A user may name the data set, its `labels` or its `labels/train`."""
    for place in (folder, *folder.resolve().parents[:2]):
        if (place / DATA).is_file():
            return read_names(place / DATA)
        for path in filter(Path.is_file, (place / name for name in _CLASS_LISTS)):
            return [name.strip() for name in read_text(path).strip().splitlines()]
    return []


def _rows(path: Path) -> Rows:
    lines = enumerate(read_text(path).splitlines(), 1)
    return [(line, text.split()) for line, text in lines if text.strip()]


def _ends_in_ids(files: Sequence[Rows]) -> bool:
    """Ultralytics' tracker adds an id from 1, after the confidence if there is one."""
    last = [[cells[-1] if len(cells) > 5 else "" for _, cells in rows] for rows in files]
    return all(
        len(set(cells)) == len(cells) and all(cell.isdecimal() and int(cell) for cell in cells)
        for cells in last
    )


def _annotation(
    frame: int, cells: list[str], classes: Sequence[str], size: tuple[int, int]
) -> Annotation | None:
    """A row is a class, then a box's centre and size or a polygon, then perhaps a confidence."""
    kind, values = whole(cells[0]), [number(cell) for cell in cells[1:]]
    score = values.pop() if len(values) % 2 else None
    if len(values) < 4 or not all(-_SLACK <= value <= 1 + _SLACK for value in values):
        raise FollowspotError("a YOLO row is a class, then four or more fractions from 0 to 1")
    if kind < 0 or (classes and kind >= len(classes)):
        raise FollowspotError(f"there is no class {kind}")
    pixels = (np.reshape(values, (-1, 2)) * size).round(2).ravel().tolist()
    mask = mask_of_polygons([pixels], size) if len(pixels) > 4 else None
    box = box_in(Box.around(*pixels), size) if len(pixels) == 4 else mask and mask.box
    label = class_name(classes[kind] if classes else kind)
    return Annotation(frame, box, mask, label=label, score=score) if box else None
