"""Prompts as people write them down: JSON, CSV, mask images and other tools' annotations."""

import json
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from followspot.directions import Direction
from followspot.errors import FollowspotError
from followspot.masks import Mask
from followspot.media.bitmaps import read_drawing
from followspot.media.sources import Source
from followspot.prompts import DEFAULT_OBJECT, Prompt
from followspot.runs.annotations import Video, is_annotations, read_annotations
from followspot.runs.annotations.objects import objects_of, with_objects
from followspot.runs.annotations.shapes import mask_of_rle
from followspot.runs.planning.edits import FOREVER, End, check_frame
from followspot.runs.planning.format1 import plan_of_record
from followspot.runs.planning.plan import Plan
from followspot.runs.sheets import Cells, located, read_sheet, read_text

COLUMNS = ("object", "frame", "x", "y", "w", "h", "label", "mask", "end")
ALIASES = {"name": "object", "width": "w", "height": "h", "left": "x", "top": "y"}
_KEYS = ("object", "frame", "box", "points", "negative_points", "mask", "end")
_LABELS = {
    **dict.fromkeys(("", "1", "1.0", "+", "positive", "true", "yes"), "points"),
    **dict.fromkeys(("0", "0.0", "-", "negative", "false", "no"), "negative_points"),
}


@dataclass
class Marking:
    """Gathers shapes into one prompt for each object and frame. A frame of None is the default."""

    shapes: dict[tuple[str, int | None], dict[str, Any]] = field(default_factory=dict)
    ends: list[End] = field(default_factory=list)
    saved: Plan | None = None  # a whole plan, from a run's record
    annotation_files: list[Path] = field(default_factory=list)  # read once the source is known
    _entries: int = 0
    _spellings: dict[str, str] = field(default_factory=dict)  # each name's first, by its NFC form

    def add(self, name: str, frame: int | None, **shapes: Any) -> None:
        """Add any of `box`, `mask`, `points` and `negative_points`."""
        if frame is not None:
            check_frame(frame)
        whole: dict[str, Any] = {
            "box": (0, 0, 1, 1)
        } | shapes  # negative points alone are no prompt
        checked = Prompt(name, **whole)
        gathered = self.shapes.setdefault((name, frame), {})
        for kind in shapes:
            if kind.endswith("points"):
                gathered[kind] = gathered.get(kind, ()) + getattr(checked, kind)
            elif kind in gathered:
                where = "" if frame is None else f" on frame {frame}"
                raise FollowspotError(
                    f"{name!r} has a second {kind}{where}: give each object a name of its own"
                )
            else:
                gathered[kind] = getattr(checked, kind)

    def add_file(self, path: Path, name: str = DEFAULT_OBJECT, frame: int | None = None) -> None:
        """Add a file's prompts. `name` and `frame` are for those that give none."""
        if is_annotations(path):
            if frame is not None or name != DEFAULT_OBJECT:
                raise FollowspotError(f"{path} has its own objects and frames")
            self.annotation_files.append(path)
            return
        before = self._entries
        text = read_text(path)
        if path.suffix.lower() == ".json" or text.lstrip().startswith(("[", "{")):
            self._add_json(path, text, name, frame)
        else:
            for cells in read_sheet(path, COLUMNS, ALIASES):
                self.add_row(cells, name, frame)
        if self._entries == before and not self.saved:
            raise FollowspotError(f"{path} has no prompts")

    def add_row(self, cells: Cells, name: str = DEFAULT_OBJECT, frame: int | None = None) -> None:
        """A box has x, y, w and h; a point has x and y, and perhaps a label."""
        with located(cells.place):
            name = cells.text("object") or name
            x, y, w, h = box = [cells.pixels(column) for column in "xywh"]
            shapes: dict[str, Any] = {}
            label = cells.text("label").lower()
            if label not in _LABELS and not (None not in box and cells.text("object")):
                raise FollowspotError(f"a label is 1 or 0, not {label!r}; names go under `object`")
            if None not in box:
                shapes["box"] = box
            elif None not in (x, y) and w is h is None:
                shapes[_LABELS[label]] = [(x, y)]
            elif box != [None] * 4:
                raise FollowspotError("a box needs x, y, w and h, and a point x and y alone")
            if mask := cells.path("mask"):
                shapes["mask"] = read_mask(mask)
            self._add_entry(name, _or(cells.whole("frame"), frame), cells.whole("end"), shapes)

    def __bool__(self) -> bool:
        return bool(self.shapes or self.saved or self.annotation_files)

    def plan(self, default_frame: int, direction: Direction) -> Plan:
        """Of all but the annotations, which `annotated` adds."""
        if self.saved and (self.shapes or self.ends or self.annotation_files):
            raise FollowspotError("a run's record is a whole plan: it takes no other prompts")
        return self.saved or Plan.of(self.prompts(default_frame), direction, self.ends)

    def annotated(
        self,
        plan: Plan,
        open_source: Callable[[], Source],
        frames: tuple[int, int | None],
        direction: Direction,
    ) -> Plan:
        """The plan with the objects that the annotation files have within those frames."""
        for path in self.annotation_files:
            with open_source() as source:
                found = read_annotations(path, Video.of(source))
            with located(str(path)):
                span = range(frames[0], frames[1] or FOREVER)
                plan = with_objects(plan, objects_of(found), span, direction)
        return plan

    def prompts(self, default_frame: int) -> list[Prompt]:
        return [
            Prompt(name, default_frame if frame is None else frame, **shapes)
            for (name, frame), shapes in self.shapes.items()
        ]

    def _add_entry(
        self, name: str, frame: int | None, end: int | None, shapes: Mapping[str, Any]
    ) -> None:
        if not shapes and end is None:
            raise FollowspotError("there is no box, point, mask or end")
        self._entries += 1
        if isinstance(name, str):  # an accent may be a letter's own, or a character after it
            name = self._spellings.setdefault(unicodedata.normalize("NFC", name), name)
        if shapes:
            self.add(name, frame, **shapes)
        if end is not None:
            self.ends.append(End(name, end))

    def _add_json(self, path: Path, text: str, name: str, frame: int | None) -> None:
        try:
            values = json.loads(text)
            if isinstance(values, dict) and "swaps" in values:
                if frame is not None or name != DEFAULT_OBJECT:
                    raise FollowspotError("a run's record has its own objects and frames")
                self.saved = plan_of_record(values)
                return
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise FollowspotError(f"{path} is not valid JSON of prompts: {error}") from None
        if isinstance(values, dict):
            values = values["prompts"] if set(values) == {"prompts"} else [values]
        for number, entry in enumerate(values if isinstance(values, list) else [values], 1):
            with located(f"{path}, prompt {number}"):
                self._add_json_entry(entry, path.parent, name, frame)

    def _add_json_entry(self, entry: Any, folder: Path, name: str, frame: int | None) -> None:
        if not isinstance(entry, dict):
            raise FollowspotError('a prompt is like {"object": "cat", "box": [X, Y, W, H]}')
        given = {ALIASES.get(k.lower(), k.lower()): v for k, v in entry.items() if v is not None}
        if unknown := [key for key in given if key not in _KEYS]:
            raise FollowspotError(f"unknown key {unknown[0]!r}: use {', '.join(_KEYS)}")
        name = given.pop("object", name)
        own_frame, end = (_whole(given.pop(key, None)) for key in ("frame", "end"))
        if isinstance(mask := given.get("mask"), str):
            given["mask"] = read_mask(folder / mask)
        elif mask is not None:
            given["mask"] = _mask_from_rle(mask)
        self._add_entry(str(name) if type(name) is int else name, _or(own_frame, frame), end, given)


def read_mask(path: Path) -> Mask:
    if (mask := Mask.from_array(read_drawing(path))) is None:
        raise FollowspotError(f"the mask {path} is empty")
    return mask


def _mask_from_rle(rle: Any) -> Mask:
    try:
        mask = mask_of_rle(rle)
    except (ValueError, KeyError, TypeError):
        raise FollowspotError("a mask is an image's path, or COCO RLE") from None
    if mask is None:
        raise FollowspotError("the mask is empty")
    return mask


def _or(frame: int | None, default: int | None) -> int | None:
    return default if frame is None else frame


def _whole(value: Any) -> Any:
    is_whole = isinstance(value, float) and value.is_integer()
    return int(value) if is_whole or (isinstance(value, str) and value.isdecimal()) else value
