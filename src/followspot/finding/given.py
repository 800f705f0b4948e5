"""Detections that the caller makes: a function of the frame, or a table of them by frame."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import numpy as np

from followspot.detections import Detection
from followspot.errors import FollowspotError
from followspot.finding.base import Detector
from followspot.geometry import Pixels
from followspot.media.frames import Frame
from followspot.prompts import DEFAULT_OBJECT


class FunctionDetector(Detector):
    """The function takes an RGB array, and gives what `as_detections` takes."""

    def __init__(self, function: Callable[[Pixels], Any], min_score: float | None = None) -> None:
        self._function, self._min_score = function, min_score

    def describe(self) -> dict[str, Any]:
        name = getattr(self._function, "__name__", type(self._function).__name__)
        return {"function": name, "min_score": self._min_score}

    def detect(self, frame: Frame) -> list[Detection]:
        return as_detections(self._function(frame.rgb().copy()), self._min_score)


class TableDetector(Detector):
    """Of a frame that the table leaves out, nothing is known."""

    def __init__(self, table: Mapping[int, Any], min_score: float | None = None) -> None:
        if odd := [key for key in table if not isinstance(key, int | np.integer)]:
            raise FollowspotError(f"detections are listed by frame number, not by {odd[0]!r}")
        self._table, self._min_score = table, min_score

    @property
    def frames(self) -> Collection[int]:
        return self._table.keys()

    def describe(self) -> dict[str, Any]:
        return {"table": len(self._table), "min_score": self._min_score}

    def detect(self, frame: Frame) -> list[Detection]:
        return as_detections(self._table[frame.index], self._min_score)


def as_detections(answer: Any, min_score: float | None = None) -> list[Detection]:
    """From `supervision.Detections`, or any number of `Detection`."""
    if hasattr(answer, "xyxy"):
        answer = _from_supervision(answer)
    detections = list(answer) if isinstance(answer, Iterable) else [answer]
    if odd := [each for each in detections if not isinstance(each, Detection)]:
        raise FollowspotError(
            "a frame's detections are supervision.Detections or a list of followspot.Detection, "
            f"not {type(odd[0]).__name__}"
        )
    return [each for each in detections if min_score is None or each.score >= min_score]


def _from_supervision(detections: Any) -> Iterable[Detection]:
    for (x, y, right, bottom), mask, score, class_id, _, data in detections:
        label = str(data.get("class_name", DEFAULT_OBJECT if class_id is None else class_id))
        if right > x and bottom > y:
            box, shape = (x, y, right - x, bottom - y), mask if np.any(mask) else None
            yield Detection(box, 1.0 if score is None else score, label, shape)
