"""Ultralytics YOLO: classes from 0, and coordinates as fractions of the picture."""

import json
import logging
from collections.abc import Callable
from pathlib import Path

import numpy as np

from followspot.errors import FollowspotError
from followspot.masks import Mask
from followspot.runs.annotations.yolo import DATA, read_names
from followspot.runs.exports.dataset import Clip, Dataset
from followspot.runs.exports.splits import VAL

_log = logging.getLogger(__name__)


def box(mask: Mask) -> np.ndarray:
    return np.array([mask.box.centre, (mask.box.w, mask.box.h)])


def write_clip(clip: Clip, folder: Path, shape: Callable[[Mask], np.ndarray]) -> None:
    """`shape` gives a line's (x, y) pairs in pixels."""
    labels = folder / "labels" / clip.share.split
    labels.mkdir(parents=True)
    for result in clip.results():
        lines = (
            _line(clip.class_number[one.object], shape(one.mask) / one.mask.frame_size)
            for one in result
            if one.mask
        )
        (labels / f"{clip.stem(result.frame)}.txt").write_text("".join(lines))
    clip.write_images(folder / "images" / clip.share.split, clip.stem)


def write_data(dataset: Dataset, folder: Path) -> None:
    """Labels hold bare numbers, so they follow the data set's `data.yaml` where it has one."""
    ledger, path = dataset.ledger, dataset.ledger.folder / DATA
    is_users = ledger.is_users(DATA)
    has_other_labels = any(
        name.startswith("labels/") and name.endswith(".txt") for name in ledger.foreign()
    )
    known = read_names(path) if is_users or (has_other_labels and path.exists()) else []
    if has_other_labels and not known and not dataset.class_order:
        raise FollowspotError(
            f"{ledger.folder} has labels and no {DATA}: name their classes with --class-order"
        )
    wanted = dataset.class_order or sorted(dataset.classes)
    classes = known + [name for name in wanted if name not in known]
    if classes[: len(dataset.class_order)] != dataset.class_order:
        raise FollowspotError(f"--class-order differs from {path}, which has {', '.join(known)}")
    dataset.classes = classes
    if is_users:
        if len(classes) > len(known):
            raise FollowspotError(
                f"{path} has no class {classes[len(known)]!r}: add it there, or give --class"
            )
        for split in sorted({share.split for share in ledger.own}):
            if f"images/{split}" not in path.read_text("utf-8-sig"):
                _log.warning("%s is left as it is: add images/%s to its `%s`", path, split, split)
        return
    # A JSON string is a YAML string, so that a name such as "no" or "a: b" stays text.
    names = "".join(
        f"  {number}: {json.dumps(name, ensure_ascii=False)}\n"
        for number, name in enumerate(classes)
    )
    has_val = any(share.split == VAL for share in [*ledger.own, *ledger.others])
    if not has_val:
        _log.warning("%s validates on the training images: export a second video with it", path)
    val = "images/val" if has_val else "images/train  # name another video's images"
    (folder / DATA).write_text(f"train: images/train\nval: {val}\nnames:\n{names}", "utf-8")
    ledger.common.add(DATA)


def _line(class_number: int, pairs: np.ndarray) -> str:
    return f"{class_number} {' '.join(f'{value:.6f}' for value in pairs.ravel().tolist())}\n"
