"""MOTChallenge's ground truth, results and detections, which count frames and pixels from 1."""

import re
from collections.abc import Iterator
from pathlib import Path

from followspot.errors import FollowspotError
from followspot.runs.annotations.frames import Video
from followspot.runs.annotations.records import Annotation, Annotations
from followspot.runs.annotations.shapes import box_in, class_name, number, parsing, whole
from followspot.runs.sheets import read_text

_HEAD = 4096  # characters that tell the format
_LEAST_VISIBLE = 0.5  # of a box that shows its own object


def recognises(text: str) -> bool:
    """Its first row has six or more cells, and starts with a frame and an id."""
    _, cells = next(_rows(text[:_HEAD]), (0, []))
    try:
        return len(cells) >= 6 and all(number(cell).is_integer() for cell in cells[:2])
    except FollowspotError:
        return False


def read(path: Path, video: Video) -> Annotations:
    sequence = path.parent.parent if path.parent.name in ("gt", "det") else path.parent
    first = video.first_frame(sequence) if path.stem in ("gt", "det") else 0
    labels = path.with_name("labels.txt")
    classes = read_text(labels).splitlines() if labels.is_file() else []
    found = Annotations()
    for line, cells in _rows(read_text(path)):
        with parsing(f"{path}, line {line}"):
            if len(cells) < 6:
                raise FollowspotError("a MOT row starts with frame, id, left, top, width, height")
            if (frame := whole(cells[0])) < 1:
                raise FollowspotError(f"MOT counts frames from 1, so there is no frame {frame}")
            found.frames.add(frame - 1 + first)
            if item := _annotation(frame - 1 + first, cells, classes, video):
                found.items.append(item)
    if not classes and len({item.label for item in found.items}) == 1:
        found.items = [item._replace(label=None) for item in found.items]
    return found


def _annotation(
    frame: int, cells: list[str], classes: list[str], video: Video
) -> Annotation | None:
    """Ground truth has 8 or 9 columns: a flag, the class and the visible share follow the box."""
    track, (left, top, *sides) = whole(cells[1]), map(number, cells[2:6])
    score = number(cells[6]) if len(cells) > 6 else None
    box = box_in((left - 1, top - 1, *sides), video.size)
    if box is None or (score == 0 and track >= 0):  # that flag says to ignore the row
        return None
    item = Annotation(frame, box, track=track if track >= 0 else None)
    if len(cells) not in (8, 9) or (kind := whole(cells[7])) < 1:
        return item._replace(score=None if score == -1 else score)
    return item._replace(
        label=class_name(classes[kind - 1]) if kind <= len(classes) else str(kind),
        score=None if score == 1 else score,
        occluded=len(cells) == 9 and 0 <= number(cells[8]) < _LEAST_VISIBLE,
    )


def _rows(text: str) -> Iterator[tuple[int, list[str]]]:
    """Comments, and a header with MOT's own names for the columns, are passed over."""
    for line, row in enumerate(text.splitlines(), 1):
        row = row.partition("#")[0].replace('"', "").strip(" \t,;")
        if row and not re.search("bb_left|^sep=", row, re.IGNORECASE):
            separator = next((each for each in ";\t|," if each in row), None)
            yield line, [re.sub(r"^\N{MINUS SIGN}", "-", c.strip()) for c in row.split(separator)]
