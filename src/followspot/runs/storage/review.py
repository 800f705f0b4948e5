"""The spans of a run that a person should look at."""

import heapq
import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from followspot.geometry import Box
from followspot.runs.storage.entries import Row

HIDDEN, LOW_CONFIDENCE, JUMP, CONTACT, SCENE_CUT = KINDS = (
    "hidden",
    "low confidence",
    "jump",
    "contact",
    "scene cut",
)
MAX_SPANS = 1000
_LOW_CONFIDENCE = 0.5
_JUMP_SIZES = 1.0  # how far the centre strays from its course in one frame, in object sizes
_JUMP_AREA_RATIO = 3.0
_CUT_CHANGE = 12.0  # mean change in grey level that a cut reaches, at least
_CUT_SURPRISE = 3.0  # and how many times the recent change that is
_CUT_CORRELATION = 0.6  # a flash changes the levels but keeps the pattern
_JOIN_SECONDS = 0.5


class Span(NamedTuple):
    """Frames `start:stop`. A scene cut has no objects, and a contact has two."""

    kind: str
    start: int
    stop: int
    objects: tuple[str, ...] = ()

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Span":
        return cls(values["kind"], values["start"], values["stop"], tuple(values["objects"]))


def most_pressing(spans: Iterable[Span], count: int) -> list[Span]:
    """At most `count`, in frame order: jumps and cuts, where tracks go wrong, then the longest."""
    chosen = heapq.nlargest(
        count, spans, key=lambda span: (span.kind in (JUMP, SCENE_CUT), span.stop - span.start)
    )
    return sorted(chosen, key=lambda span: (span.start, span))


class Reviewer:
    """Takes a run's frames in ascending order, in bounded memory."""

    def __init__(self, fps: float) -> None:
        self._join = max(round(fps * _JOIN_SECONDS), 1)
        self._open: dict[tuple[str, tuple[str, ...]], Span] = {}
        self._closed: list[Span] = []
        self._seen: dict[str, tuple[Row, Row]] = {}  # each object's last two visible rows
        self._picture: tuple[int, np.ndarray] | None = None
        self._usual_change = 0.0

    def add(self, frame: int, thumbnail: bytes, rows: Sequence[Row]) -> None:
        for kind, objects in self._findings(frame, thumbnail, rows):
            span = self._open.get((kind, objects))
            if span and frame - span.stop > self._join:
                self._closed.append(span)
                span = None
            self._open[kind, objects] = Span(
                kind, span.start if span else frame, frame + 1, objects
            )
        if len(self._closed) > 2 * MAX_SPANS:
            self._closed = most_pressing(self._closed, MAX_SPANS)

    def spans(self) -> list[Span]:
        return most_pressing([*self._closed, *self._open.values()], MAX_SPANS)

    def _findings(
        self, frame: int, thumbnail: bytes, rows: Sequence[Row]
    ) -> Iterator[tuple[str, tuple[str, ...]]]:
        if self._is_cut(frame, np.frombuffer(thumbnail, np.uint8).astype(np.float32)):
            yield SCENE_CUT, ()
        for row in rows:
            if not row.visible:
                yield HIDDEN, (row.object,)
                continue
            if row.confidence < _LOW_CONFIDENCE:
                yield LOW_CONFIDENCE, (row.object,)
            if self._is_jump(row):
                yield JUMP, (row.object,)
        boxes = [(row.object, _box(row)) for row in rows if row.visible]
        for (name, box), (other, other_box) in itertools.combinations(boxes, 2):
            if box.x <= other_box.right and other_box.x <= box.right and box.gap(other_box) == 0:
                yield CONTACT, (name, other)

    def _is_jump(self, row: Row) -> bool:
        before, last = self._seen.get(row.object, (row, row))
        self._seen[row.object] = last, row
        if row.frame - last.frame > 2:
            return False  # the hidden span that it ends is flagged already
        old, then, now = _box(before), _box(last), _box(row)
        ahead = (row.frame - last.frame) / max(last.frame - before.frame, 1)
        course = [b + (b - a) * ahead for a, b in zip(old.centre, then.centre, strict=True)]
        stray = min(math.dist(now.centre, course), math.dist(now.centre, then.centre))
        small, large = sorted((then.area, now.area))
        return stray > _JUMP_SIZES * math.sqrt(large) or large > _JUMP_AREA_RATIO * small

    def _is_cut(self, frame: int, picture: np.ndarray) -> bool:
        before, self._picture = self._picture, (frame, picture)
        if before is None or frame - before[0] > self._join or len(before[1]) != len(picture):
            return False
        change = float(np.abs(picture - before[1]).sum()) / len(picture)
        usual, self._usual_change = self._usual_change, (self._usual_change + change) / 2
        if change < max(_CUT_CHANGE, _CUT_SURPRISE * usual):
            return False
        a, b = picture - picture.mean(), before[1] - before[1].mean()
        return bool(a @ b <= _CUT_CORRELATION * math.sqrt((a @ a) * (b @ b)))


def _box(row: Row) -> Box:
    return Box(row.x or 0, row.y or 0, row.w or 0, row.h or 0)
