"""CVAT's XML 1.1: a track of boxes for each object, or its masks. Frames count from 0."""

import logging
from array import array
from collections.abc import Collection, Iterator
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree
from xml.sax.saxutils import escape, quoteattr

import numpy as np

from followspot.errors import FollowspotError
from followspot.masks import Mask
from followspot.runs.annotations.cvat import NAME_ATTRIBUTE
from followspot.runs.exports.dataset import Clip

_KEY_FRAME_SPACING = 100  # frames at most, which also bounds the search for them
_TOLERANCE, _LEAST_TOLERANCE = 0.1, 1.0  # of an interpolated edge: share of the box's side, pixels
_log = logging.getLogger(__name__)


def write_task(clip: Clip, folder: Path, masks: bool) -> None:
    """A task of the run's own frames, the first of which is frame 0."""
    folder = folder / clip.name if clip.has_own_folder else folder
    folder.mkdir(exist_ok=True)
    first = clip.frames.start
    _write(clip, folder / "annotations.xml", clip.frames, masks)
    clip.write_start(folder)
    # A file of tracks names no images, and Datumaro looks for just these.
    clip.write_images(folder / "images", lambda frame: _stem(frame - first), suffix=".png")


def write_file(clip: Clip, path: Path, masks: bool) -> None:
    """For a task that is made from the whole source."""
    try:
        with clip.run.open_source() as source:
            count = source.exact_count()
    except FollowspotError as error:
        count = clip.frames.stop + 1  # CVAT refuses a frame too many, but hides a frozen box
        _log.warning("%s; the tracks are closed as if the video went on after the run", error)
    _write(clip, path, range(count), masks)


def key_frames(edges_n4: np.ndarray, forced: Collection[int], spacing: int) -> set[int]:
    """Few positions between which straight lines stay near every box (Douglas and Peucker)."""
    last = len(edges_n4) - 1
    keys = {*range(0, last, spacing), last, *forced}
    sides = np.tile(edges_n4[:, 2:] - edges_n4[:, :2], 2)
    tolerances = np.maximum(_TOLERANCE * sides, _LEAST_TOLERANCE)
    waiting = list(pairwise(sorted(keys)))
    while waiting:
        first, final = waiting.pop()
        span = slice(first, final + 1)
        line = np.linspace(edges_n4[first], edges_n4[final], final - first + 1)
        errors = (abs(line - edges_n4[span]) / tolerances[span]).max(axis=1)
        if errors.max() > 1:
            keys.add(worst := first + int(errors.argmax()))
            waiting += [(first, worst), (worst, final)]
    return keys


def _stem(position: int) -> str:
    return f"frame_{position:06}"


def _write(clip: Clip, path: Path, task: range, masks: bool) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write('<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n')
        file.write(f"  <version>1.1</version>\n  {_meta(clip, len(task), masks)}\n")
        file.writelines(_images(clip, task) if masks else _tracks(clip, task))
        file.write("</annotations>\n")


def _tracks(clip: Clip, task: range) -> Iterator[str]:
    tracks = {name: array("i") for name in clip.ids}  # compact, as the file goes by object
    for row in clip.visible_rows():
        frame = row.frame - task.start
        tracks[row.object].extend(value or 0 for value in (frame, row.x, row.y, row.w, row.h))
    for name, track in tracks.items():
        if track:
            label = quoteattr(clip.class_of[name])
            yield f'  <track id="{clip.ids[name] - 1}" label={label} source="auto">\n'
            rows = np.reshape(track, (-1, 5))
            rows[:, 3:] += rows[:, 1:3]
            for spell in np.split(rows, np.flatnonzero(np.diff(rows[:, 0]) > 1) + 1):
                yield from _boxes(clip, name, spell, task)
            yield "  </track>\n"


def _boxes(clip: Clip, name: str, spell_n5: np.ndarray, task: range) -> Iterator[str]:
    """Unbroken frames, each with its edges. CVAT keeps the key frames and interpolates the rest."""
    frames = range(spell_n5[0, 0] + task.start, spell_n5[-1, 0] + task.start + 1)
    prompted = (each.frame for each in clip.run.plan.tracks[name].keyframes)
    forced = [frames.index(frame) for frame in prompted if frame in frames]
    keys = key_frames(spell_n5[:, 1:], forced, clip.dataset.options.every or _KEY_FRAME_SPACING)
    rows = [(*row, place in keys, False) for place, row in enumerate(spell_n5.tolist())]
    if frames.stop in task:  # or else CVAT would carry the box on through the frames that follow
        rows.append((frames.stop - task.start, *rows[-1][1:5], True, True))
    for frame, left, top, right, bottom, is_key, is_outside in rows:
        yield (
            f'    <box frame="{frame}" outside="{is_outside:d}" occluded="0" keyframe="{is_key:d}" '
            f'xtl="{left}" ytl="{top}" xbr="{right}" ybr="{bottom}" z_order="0">'
            f"{_name(name)}</box>\n"
        )


def _images(clip: Clip, task: range) -> Iterator[str]:
    """CVAT has no tracks of masks, so a group joins an object's."""
    for result in clip.results():
        frame, size = result.frame - task.start, f'width="{clip.width}" height="{clip.height}"'
        yield f'  <image id="{frame}" name="{_stem(frame)}.png" {size}>\n'
        for one in result:
            if one.mask:
                yield (
                    f'    <mask label={quoteattr(clip.class_of[one.object])} source="auto" '
                    f'occluded="0" {_runs(one.mask)} z_order="0" group_id="{clip.ids[one.object]}">'
                    f"{_name(one.object)}</mask>\n"
                )
        yield "  </image>\n"


def _runs(mask: Mask) -> str:
    """Row by row within its box, starting with the background's."""
    changes = np.flatnonzero(np.diff(mask.crop.ravel(), prepend=False))
    runs = ", ".join(map(str, np.diff(changes, prepend=0, append=mask.crop.size).tolist()))
    x, y, width, height = mask.box
    return f'rle="{runs}" left="{x}" top="{y}" width="{width}" height="{height}"'


def _name(name: str) -> str:
    return f'<attribute name="{NAME_ATTRIBUTE}">{escape(name)}</attribute>'


def _meta(clip: Clip, size: int, masks: bool) -> str:
    meta = ElementTree.Element("meta")
    facts = {"name": clip.name, "size": size, "mode": "annotation" if masks else "interpolation"}
    task = _add(meta, "task", **facts, start_frame=0, stop_frame=size - 1)
    labels = _add(task, "labels")
    colours = {clip.class_of[name]: colour for name, colour in clip.run.colours.items()}
    text = {"mutable": False, "input_type": "text", "default_value": "", "values": ""}
    for name in clip.dataset.classes:
        label = _add(labels, "label", name=name, color=colours.get(name, "#808080"))
        _add(_add(label, "attributes"), "attribute", name=NAME_ATTRIBUTE, **text)
    _add(task, "original_size", width=clip.width, height=clip.height)
    ElementTree.indent(meta, level=1)
    return ElementTree.tostring(meta, encoding="unicode")


def _add(parent: ElementTree.Element, tag: str, **children: object) -> ElementTree.Element:
    element = ElementTree.SubElement(parent, tag)
    for name, text in children.items():
        ElementTree.SubElement(element, name).text = str(text)
    return element
