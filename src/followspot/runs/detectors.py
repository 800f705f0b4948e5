"""What a run is to find, and the detector that each kind of source becomes."""

import math
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import median_low
from typing import TYPE_CHECKING, Any

from followspot.detections import Detection
from followspot.errors import FollowspotError
from followspot.finding.base import Detector
from followspot.finding.given import FunctionDetector, TableDetector
from followspot.finding.words import WordDetector
from followspot.media.frames import Frame, Source
from followspot.prompts import DEFAULT_OBJECT, MAX_OBJECTS
from followspot.runs.alike import Alike
from followspot.runs.annotations import Video, read_annotations
from followspot.runs.planning.plan import Plan

if TYPE_CHECKING:
    from followspot.network.base import Network

_USUAL_MIN_SCORE = 0.5  # in a file; or half its best score, as some detectors never score high


@dataclass(frozen=True, init=False)
class Finding:
    """A source of detections, and how they become objects.

    `source` is words with commas between, a `Path` of detections, a function of an RGB frame, a
    mapping from frame numbers to detections, or a `Detector`. `model` is the detector for words.
    """

    detector: Detector
    count: int | None  # of objects in a closed arena, marked ones included
    every: float  # seconds between the detector's looks

    def __init__(
        self,
        source: Any,
        count: int | None = None,
        *,
        every: float | None = None,
        model: str | None = None,
        min_score: float | None = None,
    ) -> None:
        if count is not None and not (isinstance(count, int) and 0 < count <= MAX_OBJECTS):
            raise FollowspotError(f"a count is a whole number from 1 to {MAX_OBJECTS}, not {count}")
        if every is not None and not 0 <= every < math.inf:
            raise FollowspotError(f"the time between looks is 0 seconds or more, not {every}")
        if min_score is not None and not math.isfinite(min_score):
            raise FollowspotError(f"the least score is a number, not {min_score}")
        detector = _detector(source, model, min_score)
        every = detector.every if every is None else every
        vars(self).update(detector=detector, count=count, every=every)

    @classmethod
    def of(cls, source: Any) -> "Finding | None":
        return source if source is None or isinstance(source, Finding) else cls(source)

    def for_plan(self, plan: Plan) -> "Finding":
        """With the plan's marks as its examples, if those are what it goes by."""
        if isinstance(self.detector, Alike):
            return Finding(self.detector.for_plan(plan), self.count, every=self.every)
        return self

    def describe(self) -> dict[str, Any]:
        return {"detector": self.detector.describe(), "count": self.count, "every": self.every}

    @classmethod
    def restored(cls, described: Mapping[str, Any]) -> "Finding":
        """From a run's record, which cannot hold a function or a table."""
        detector = described["detector"]
        if "words" in detector:
            source: Any = ",".join(detector["words"])
        elif "file" in detector:
            source = Path(detector["file"])
        elif "marks" in detector or "like" in detector:
            source = Alike.restored(detector)
        else:
            raise FollowspotError(
                "this run has not finished finding objects, and needs its detector again: "
                "repeat the first command with --resume, or call Job.resume with its request"
            )
        model, min_score = detector.get("model"), detector.get("min_score")
        count, every = described["count"], described["every"]
        return cls(source, count, every=every, model=model, min_score=min_score)


class FileDetector(Detector):
    """Detections in any form that `annotations` reads. Their ids, if they have any, are ignored."""

    def __init__(self, path: Path, min_score: float | None = None) -> None:
        self._path, self._min_score = path.expanduser().resolve(), min_score
        self._table: dict[int, list[Detection]] = {}

    @property
    def frames(self) -> Collection[int]:
        return self._table.keys()

    def describe(self) -> dict[str, Any]:
        return {"file": str(self._path), "min_score": self._min_score}

    def start(self, source: Source, network: "Network") -> None:
        found = read_annotations(self._path, Video.of(source))
        if (
            found.frames
            and not source.live
            and max(found.frames) >= (count := source.exact_count())
        ):
            raise FollowspotError(
                f"{self._path} goes on for {max(found.frames) + 1} frames, and {source.name} "
                f"has {count}"
            )
        scores = [1.0 if each.score is None else each.score for each in found.items]
        least, best = self._min_score, max(scores, default=1.0)
        if least is None:
            least = min(_USUAL_MIN_SCORE, best - abs(best) / 2)
        self._table = {frame: [] for frame in _looked_at(found.frames)}
        for each, score in zip(found.items, scores, strict=True):
            if score >= least:
                label = each.label or DEFAULT_OBJECT
                detection = Detection(each.box, score, label, each.mask)
                self._table.setdefault(each.frame, []).append(detection)

    def detect(self, frame: Frame) -> list[Detection]:
        return self._table[frame.index]


def _looked_at(listed: Collection[int]) -> set[int]:
    """The frames that a file's detector saw. MOT has no row for one on which it found nothing,
    so those are told from the frames that it skipped by the file's usual spacing."""
    frames = sorted(listed)
    gaps = [after - before for before, after in pairwise(frames)]
    usual, looked = median_low(gaps or [1]), set(frames)
    for before, after in pairwise([-usual, *frames]):
        looked.update(range(before + usual, after - usual + 1, usual))
    return looked


def _detector(source: Any, model: str | None, min_score: float | None) -> Detector:
    if isinstance(source, str):
        return WordDetector(source, model, min_score)
    if model is not None:
        raise FollowspotError("a detector's name goes with words to find")
    if isinstance(source, Detector):
        return source
    if isinstance(source, os.PathLike):
        return FileDetector(Path(source), min_score)
    if isinstance(source, Mapping):
        return TableDetector(source, min_score)
    if callable(source):
        return FunctionDetector(source, min_score)
    raise FollowspotError(
        "objects are found from words, a Path, a function of a frame, or detections by frame as "
        f"in {{0: detections}}; not from {type(source).__name__}"
    )
