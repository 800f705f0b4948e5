"""COCO instances, with exact masks. Ids count from 1."""

import json
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import Any, TextIO

from followspot.runs.exports.dataset import Dataset


def write_folder(dataset: Dataset, folder: Path) -> None:
    """Where the data set has a `train` split from elsewhere, the video is a split of its own."""
    is_taken = "annotations/instances_train.json" in dataset.ledger.foreign()
    split = dataset.name if is_taken else "train"
    (folder / "annotations").mkdir()
    frames = _write(dataset, folder / "annotations" / f"instances_{split}.json")
    dataset.write_images(folder / "images" / split, dataset.stem, set(frames))


def write_annotations(dataset: Dataset, path: Path) -> None:
    _write(dataset, path)


def _write(dataset: Dataset, path: Path) -> list[int]:
    """Streams the lists, which may be larger than memory. Returns the frames in them."""
    frames: list[int] = []
    info = {"description": f"{dataset.name}, model-labelled by Followspot"}
    categories = (
        {"id": number, "name": name, "supercategory": ""}
        for number, name in enumerate(dataset.classes, 1)
    )
    with path.open("w") as file:
        file.write(f'{{"info": {json.dumps(info)}, "licenses": []')
        _write_list(file, "categories", categories)
        _write_list(file, "annotations", _annotations(dataset, frames))
        _write_list(file, "images", (_image(dataset, frame) for frame in frames))
        file.write("}\n")
    return frames


def _write_list(file: TextIO, name: str, items: Iterable[dict[str, Any]]) -> None:
    file.write(f',\n"{name}": [')
    for position, item in enumerate(items):
        file.write(f"{',' if position else ''}\n{json.dumps(item)}")
    file.write("]")


def _image(dataset: Dataset, frame: int) -> dict[str, Any]:
    return {
        "id": frame + 1,
        "file_name": f"{dataset.stem(frame)}.jpg",
        "width": dataset.width,
        "height": dataset.height,
        "frame_id": frame,
    }


def _annotations(dataset: Dataset, frames: list[int]) -> Iterator[dict[str, Any]]:
    ids = count(1)
    for result in dataset.results():
        frames.append(result.frame)
        for one in result:
            if one.mask:
                yield {
                    "id": next(ids),
                    "image_id": result.frame + 1,
                    "category_id": dataset.class_number[one.object] + 1,
                    "bbox": one.mask.box,
                    "area": one.mask.area,
                    "segmentation": one.mask.to_rle(),
                    "iscrowd": 0,
                    "score": round(one.confidence, 4),
                    "attributes": {"track_id": one.id, "object": one.object},
                }
