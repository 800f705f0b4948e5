"""COCO instances, with exact masks. Ids count from 1."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, count
from pathlib import Path
from typing import Any, TextIO

from followspot.runs.exports.dataset import Clip, Dataset


def write_splits(dataset: Dataset, folder: Path) -> None:
    (folder / "annotations").mkdir()
    splits: dict[str, list[Clip]] = {}
    for clip in dataset.clips:
        splits.setdefault(_split(clip), []).append(clip)
    for split, clips in splits.items():
        _write(clips, folder / _annotations_name(split))


def write_images(clip: Clip, folder: Path) -> None:
    clip.write_images(folder / "images" / _split(clip), clip.stem)


def write_file(clip: Clip, path: Path) -> None:
    _write([clip], path)


def _annotations_name(split: str) -> str:
    return f"annotations/instances_{split}.json"


def _split(clip: Clip) -> str:
    """Where the data set has that split from elsewhere, a lone video is a split of its own."""
    is_taken = clip.is_alone and clip.dataset.ledger.is_foreign(_annotations_name(clip.share.split))
    return clip.name if is_taken else clip.share.split


def _write(clips: Sequence[Clip], path: Path) -> None:
    """Streams the lists, which may be larger than memory."""
    categories = (
        {"id": number, "name": name, "supercategory": ""}
        for number, name in enumerate(clips[0].dataset.classes, 1)
    )
    videos = ({"id": number, "name": clip.name} for number, clip in enumerate(clips, 1))
    first_ids = list(accumulate((clip.frames.stop for clip in clips[:-1]), initial=1))
    with path.open("w") as file:
        file.write('{"info": {"description": "Model-labelled by Followspot"}, "licenses": []')
        _write_list(file, "categories", categories)
        _write_list(file, "videos", videos)
        _write_list(file, "annotations", _annotations(clips, first_ids))
        _write_list(file, "images", _images(clips, first_ids))
        file.write("}\n")


def _write_list(file: TextIO, name: str, items: Iterable[dict[str, Any]]) -> None:
    file.write(f',\n"{name}": [')
    for position, item in enumerate(items):
        file.write(f"{',' if position else ''}\n{json.dumps(item)}")
    file.write("]")


def _images(clips: Sequence[Clip], first_ids: Sequence[int]) -> Iterator[dict[str, Any]]:
    for video, (clip, first_id) in enumerate(zip(clips, first_ids, strict=True), 1):
        for frame in clip.kept:
            yield {
                "id": first_id + frame,
                "file_name": f"{clip.stem(frame)}.jpg",
                "width": clip.width,
                "height": clip.height,
                "video_id": video,
                "frame_id": frame,
            }


def _annotations(clips: Sequence[Clip], first_ids: Sequence[int]) -> Iterator[dict[str, Any]]:
    ids = count(1)
    for clip, first_id in zip(clips, first_ids, strict=True):
        for result in clip.results():
            for one in result:
                if one.mask:
                    yield {
                        "id": next(ids),
                        "image_id": first_id + result.frame,
                        "category_id": clip.class_number[one.object] + 1,
                        "bbox": one.mask.box,
                        "area": one.mask.area,
                        "segmentation": one.mask.to_rle(),
                        "iscrowd": 0,
                        "score": round(one.confidence, 4),
                        "attributes": {"track_id": clip.ids[one.object], "object": one.object},
                    }
