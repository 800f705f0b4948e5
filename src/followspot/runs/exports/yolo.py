"""Ultralytics YOLO: classes from 0, and coordinates as fractions of the picture."""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np

from followspot.masks import Mask
from followspot.runs.exports.dataset import Dataset


def box(mask: Mask) -> np.ndarray:
    return np.array([mask.box.centre, (mask.box.w, mask.box.h)])


def write_folder(dataset: Dataset, folder: Path, shape: Callable[[Mask], np.ndarray]) -> None:
    """`shape` gives a line's (x, y) pairs in pixels."""
    labels = folder / "labels" / "train"
    labels.mkdir(parents=True)
    frames = set()
    for result in dataset.results():
        lines = (
            _line(dataset.class_number[one.object], shape(one.mask) / one.mask.frame_size)
            for one in result
            if one.mask
        )
        (labels / f"{dataset.stem(result.frame)}.txt").write_text("".join(lines))
        frames.add(result.frame)
    # A JSON string is a YAML string, so that a name such as "no" or "a: b" stays text.
    names = "".join(
        f"  {number}: {json.dumps(name, ensure_ascii=False)}\n"
        for number, name in enumerate(dataset.classes)
    )
    (folder / "data.yaml").write_text(
        f"train: images/train\nval: images/train  # name another video's images\nnames:\n{names}",
        encoding="utf-8",
    )
    dataset.write_images(folder / "images" / "train", dataset.stem, frames)


def _line(class_number: int, pairs: np.ndarray) -> str:
    return f"{class_number} {' '.join(f'{value:.6f}' for value in pairs.ravel().tolist())}\n"
