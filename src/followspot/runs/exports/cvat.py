"""CVAT for video 1.1: a track of boxes for each object. Frames and ids count from 0."""

import logging
from array import array
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.sax.saxutils import quoteattr

from followspot.errors import FollowspotError
from followspot.runs.exports.dataset import Dataset

_FIELDS = 5  # frame, x, y, w, h
_log = logging.getLogger(__name__)


def write_folder(dataset: Dataset, folder: Path) -> None:
    """A task of the run's own frames, the first of which is frame 0."""
    first = dataset.frames.start
    _write(dataset, folder / "annotations.xml", dataset.frames)
    dataset.write_start(folder)
    # The file names no images, and Datumaro looks for just these.
    dataset.write_images(folder / "images", lambda n: f"frame_{n - first:06}", suffix=".png")


def write_annotations(dataset: Dataset, path: Path) -> None:
    """For a task that is made from the whole source."""
    try:
        with dataset.run.open_source() as source:
            count = source.exact_count()
    except FollowspotError as error:
        count = dataset.frames.stop + 1  # CVAT refuses a frame too many, but hides a frozen box
        _log.warning("%s; the tracks are closed as if the video went on after the run", error)
    _write(dataset, path, range(count))


def _write(dataset: Dataset, path: Path, task: range) -> None:
    tracks = {name: array("i") for name in dataset.ids}  # compact, as the file goes by object
    for row in dataset.visible_rows():
        frame = row.frame - task.start
        tracks[row.object].extend(value or 0 for value in (frame, row.x, row.y, row.w, row.h))
    with path.open("w", encoding="utf-8") as file:
        file.write('<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n')
        file.write(f"  <version>1.1</version>\n  {_meta(dataset, len(task))}\n")
        for name, track in tracks.items():
            if track:
                label = quoteattr(dataset.class_of[name])
                file.write(f'  <track id="{dataset.ids[name] - 1}" label={label} source="auto">\n')
                file.writelines(_boxes(track, len(task) - 1))
                file.write("  </track>\n")
        file.write("</annotations>\n")


def _boxes(track: array, last_frame: int) -> Iterator[str]:
    for start in range(0, len(track), _FIELDS):
        frame, x, y, w, h, *following = track[start : start + _FIELDS + 1]
        rest = (
            f'occluded="0" keyframe="1" xtl="{x}" ytl="{y}" xbr="{x + w}" ybr="{y + h}" z_order="0"'
        )
        yield f'    <box frame="{frame}" outside="0" {rest}/>\n'
        if following != [frame + 1] and frame < last_frame:
            # Without this CVAT would carry the box on through the frames where it is hidden.
            yield f'    <box frame="{frame + 1}" outside="1" {rest}/>\n'


def _meta(dataset: Dataset, size: int) -> str:
    meta = ElementTree.Element("meta")
    facts = {"name": dataset.name, "size": size, "mode": "interpolation"}
    task = _add(meta, "task", **facts, start_frame=0, stop_frame=size - 1)
    labels = _add(task, "labels")
    colours = {dataset.class_of[name]: colour for name, colour in dataset.run.colours.items()}
    for name in dataset.classes:
        _add(labels, "label", name=name, color=colours.get(name, "#808080"), attributes="")
    _add(task, "original_size", width=dataset.width, height=dataset.height)
    ElementTree.indent(meta, level=1)
    return ElementTree.tostring(meta, encoding="unicode")


def _add(parent: ElementTree.Element, tag: str, **children: object) -> ElementTree.Element:
    element = ElementTree.SubElement(parent, tag)
    for name, text in children.items():
        ElementTree.SubElement(element, name).text = str(text)
    return element
