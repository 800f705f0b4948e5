"""COCO's instances, and its lists of a detector's results."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from followspot.errors import FollowspotError
from followspot.masks import Mask
from followspot.runs.annotations.frames import Video
from followspot.runs.annotations.records import Annotation, Annotations
from followspot.runs.annotations.shapes import (
    box_in,
    class_name,
    mask_of_polygons,
    mask_of_rle,
    number,
    parsing,
    whole,
)
from followspot.runs.sheets import read_text

_TRACK_KEYS = ("track_id", "instance_id")  # CVAT's and TAO's; CocoVID's
Entry = Mapping[str, Any]


def recognises(text: str) -> bool:
    return text.lstrip()[:1] in "[{" and bool(re.search(r'"(image_id|annotations)"\s*:', text))


def read(path: Path, video: Video) -> Annotations:
    return read_together([path], video)


def read_together(paths: Sequence[Path], video: Video) -> Annotations:
    """A data set has a file for each split, and the video may be in any of them."""
    files = {path: _load(path) for path in paths}
    place = paths[0] if len(paths) == 1 else paths[0].parent
    with parsing(place):
        images = [image for values in files.values() for image in values["images"]]
        frames = _frames(images, video, place)
    found = Annotations(frames=set(frames.values()))
    for path, values in files.items():
        with parsing(path):
            own = [image for image in values["images"] if image["file_name"] in frames]
            for image in own:
                if image.get("width") and image.get("height"):
                    video.check_size(number(image["width"]), number(image["height"]))
            frame_of = {image["id"]: frames[image["file_name"]] for image in own}
            known = {image["id"] for image in values["images"]}
            classes = {
                each["id"]: class_name(each["name"]) for each in values.get("categories", ())
            }
            entries = list(values["annotations"])
        for position, entry in enumerate(entries, 1):
            with parsing(f"{path}, annotation {position}"):
                if entry["image_id"] not in known:
                    raise FollowspotError(f"there is no image {entry['image_id']!r}")
                frame = frame_of.get(entry["image_id"])
                if frame is not None and (item := _annotation(frame, entry, classes, video)):
                    found.items.append(item)
    return found


def _load(path: Path) -> Entry:
    """A list of results gets the table of images that it lacks."""
    text = read_text(path)
    with parsing(f"{path} is not valid COCO JSON"):
        values = json.loads(text)
        if isinstance(values, dict):
            return {"annotations": []} | values
        names = {entry["image_id"]: entry.get("file_name") for entry in values}
        images = [{"id": key, "file_name": name or _name_of(key)} for key, name in names.items()]
        return {"images": images, "annotations": values}


def _name_of(image_id: object) -> str:
    if isinstance(image_id, str) and not image_id.isdecimal():
        return f"{image_id}.jpg"
    if whole(image_id) < 1:
        raise FollowspotError("a list of results counts frames from 1, so no image_id is 0")
    return f"frame_{whole(image_id) - 1:06}.jpg"


def _frames(images: Sequence[Entry], video: Video, place: Path) -> dict[str, int]:
    """By file name. Only a `frame_id` that counts one video from 0 says more than the names."""
    stated = {image["file_name"]: image.get("frame_id") for image in images}
    ids = set(stated.values())
    is_one_video = len(ids) == len(stated) and 0 in ids and None not in ids
    if is_one_video and len({image.get("video_id") for image in images}) == 1 and not video.images:
        return {name: whole(frame) for name, frame in stated.items()}
    return video.frames_of(stated, place)


def _annotation(
    frame: int, entry: Entry, classes: Mapping[Any, str], video: Video
) -> Annotation | None:
    # A crowd is no object. CVAT, which writes `attributes`, sets that flag on every mask.
    if entry.get("iscrowd") and "attributes" not in entry:
        return None
    mask = _mask(entry.get("segmentation"), video)
    box = mask.box if mask else box_in(entry["bbox"], video.size)
    if box is None:
        return None
    track, category = _stated(entry, _TRACK_KEYS), entry.get("category_id")
    return Annotation(
        frame,
        box,
        mask,
        track=whole(track[0]) if track and whole(track[0]) >= 0 else None,
        label=None if category is None else classes.get(category, str(category)),
        score=None if entry.get("score") is None else number(entry["score"]),
        name=next(map(str, _stated(entry, ["object"])), None),
        occluded=_stated(entry, ["occluded"]) == [True],
    )


def _stated(entry: Entry, keys: Sequence[str]) -> list[Any]:
    """The values that those keys have, in the entry or among its `attributes`."""
    attributes = entry.get("attributes")
    values = {**(attributes if isinstance(attributes, dict) else {}), **entry}
    return [values[key] for key in keys if values.get(key) is not None]


def _mask(segmentation: Any, video: Video) -> Mask | None:
    if not segmentation:
        return None
    if isinstance(segmentation, list):
        return mask_of_polygons(segmentation, video.size)
    video.check_size(*segmentation["size"][::-1])
    return mask_of_rle(segmentation)
