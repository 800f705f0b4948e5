"""CVAT's XML 1.1, for video (tracks) and for images (shapes on each frame)."""

import re
from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import cv2
import numpy as np

from followspot.errors import FollowspotError
from followspot.geometry import Box
from followspot.masks import Mask
from followspot.runs.annotations.frames import Video
from followspot.runs.annotations.records import Annotation, Annotations
from followspot.runs.annotations.shapes import (
    box_in,
    class_name,
    mask_of_polygons,
    number,
    parsing,
    unpack_runs,
    whole,
)
from followspot.runs.sheets import read_text

NAME_ATTRIBUTE = "object"
_AREAS = ("box", "ellipse", "polygon", "mask")  # points, lines and skeletons enclose nothing


def recognises(text: str) -> bool:
    return text.lstrip().startswith("<")


def read(path: Path, video: Video) -> Annotations:
    """Of a track, the key frames alone: CVAT interpolated the rest."""
    text, found = read_text(path), Annotations()
    with parsing(path):
        try:
            root = ElementTree.fromstring(text.lstrip())
        except ElementTree.ParseError as error:
            raise FollowspotError(f"it is not valid XML: {error}") from None
        if root.tag != "annotations":
            raise FollowspotError(f"CVAT's XML starts with <annotations>, not <{root.tag}>")
        if len(root.findall("meta/project/tasks/task")) > 1:
            raise FollowspotError("it is a project of several tasks: export this video's task")
        if (size := root.find("meta//original_size")) is not None:
            video.check_size(number(size.findtext("width")), number(size.findtext("height")))
        images = {image.attrib["name"]: image for image in root.iterfind("image")}
        frames = video.frames_of(images, path)
    first = video.first_frame(path.parent) if path.name == "annotations.xml" else 0
    single: list[Annotation] = []  # shapes that are on one frame only, with their groups as ids
    for name, frame in frames.items():
        with parsing(f"{path}, image {name}"):
            image = images[name]
            video.check_size(number(image.attrib["width"]), number(image.attrib["height"]))
            for shape in (shape for shape in image if shape.tag in _AREAS):
                single += _annotation(frame + first, shape, shape, _group(shape), video)
    for track in root.iterfind("track"):
        with parsing(f"{path}, track {track.get('id')}"):
            # CVAT has no tracks of masks: it saves each mask as a track of one frame.
            if track.find("mask") is not None and len(track.findall("*[@outside='0']")) == 1:
                single += _key_frames(track, _group(track), first, video)[0]
                continue
            identity = whole(track.attrib["id"]) + 1
            items, ends = _key_frames(track, identity, first, video)
            found.items += items
            found.ends |= {identity: ends} if items else {}
    # Groups are identities only if they join shapes over time, and not within a frame.
    groups = [(item.track, item.frame) for item in single if item.track]
    are_ids = len(set(groups)) == len(groups) > len({group for group, _ in groups})
    is_free = not found.ends.keys() & {group for group, _ in groups}
    found.items += single if are_ids and is_free else [s._replace(track=None) for s in single]
    # CVAT lists every frame, so one with no shape may only be one that nobody has labelled yet.
    found.frames = {item.frame for item in single}
    return found


def _key_frames(
    track: Element, identity: int | None, first: int, video: Video
) -> tuple[list[Annotation], list[int]]:
    """Those with a shape, and those that end the track."""
    items, ends = [], []
    for shape in track:
        if shape.tag in _AREAS and shape.get("keyframe") != "0":
            frame = whole(shape.attrib["frame"]) + first
            if shape.get("outside") == "1":
                ends.append(frame)
            else:
                items += _annotation(frame, shape, track, identity, video)
    return items, sorted(ends)


def _group(element: Element) -> int | None:
    return whole(element.get("group_id", 0)) or None


def _annotation(
    frame: int, shape: Element, labelled: Element, track: int | None, video: Video
) -> list[Annotation]:
    """One, or none if the shape holds nothing of the picture."""
    mask = _mask(shape.tag, shape.attrib, video.size)
    box = mask.box if mask else _box(shape.tag, shape.attrib, video.size)
    label, is_occluded = class_name(labelled.attrib["label"]), shape.get("occluded") == "1"
    name = shape.findtext(f"attribute[@name='{NAME_ATTRIBUTE}']") or None
    return [Annotation(frame, box, mask, track, label, None, name, is_occluded)] if box else []


def _mask(kind: str, values: Mapping[str, str], size: tuple[int, int]) -> Mask | None:
    if kind == "polygon":
        return mask_of_polygons([list(map(number, re.split("[,;]", values["points"])))], size)
    if kind != "mask":
        return None
    left, top, width, height = (whole(values[key]) for key in ("left", "top", "width", "height"))
    bitmap = unpack_runs([int(run) for run in values["rle"].split(",")], height, width)
    mask = Mask.from_array(bitmap, left, top, size)
    if not (mask and (inside := mask.box.intersection(Box(0, 0, *size)))):
        return None
    return Mask.from_array(mask.within(inside), int(inside.x), int(inside.y), size)


def _box(kind: str, values: Mapping[str, str], size: tuple[int, int]) -> Box | None:
    """Upright, around a shape that may be turned."""
    if kind == "box":
        left, top, right, bottom = (number(values[key]) for key in ("xtl", "ytl", "xbr", "ybr"))
        box = Box(left, top, right - left, bottom - top)
    elif kind == "ellipse":
        cx, cy, rx, ry = (number(values[key]) for key in ("cx", "cy", "rx", "ry"))
        box = Box.around(cx, cy, 2 * rx, 2 * ry)
    else:
        return None
    if degrees := number(values.get("rotation", 0)):
        corners = cv2.boxPoints((box.centre, (box.w, box.h), degrees))
        box = Box.around(*box.centre, *np.ptp(corners, axis=0).tolist())
    return box_in(box, size)
