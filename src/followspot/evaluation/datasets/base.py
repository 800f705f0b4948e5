"""A data set, and the base class of its sequences."""

import difflib
import fnmatch
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, NamedTuple

from followspot.errors import FollowspotError
from followspot.evaluation import metrics
from followspot.evaluation.annotations import Numbers, read_boxes
from followspot.evaluation.datasets.footage import Footage
from followspot.geometry import Box


class Start(NamedTuple):
    """All that a tracker is given of a sequence."""

    footage: Footage
    box: Box  # in the annotations' coordinates
    masks: dict[int, str]  # the frames whose masks are scored, and their files' names


@dataclass(frozen=True)
class Clip(ABC):
    """One target in one sequence. Callers add its name to the errors that it raises."""

    name: str
    folder: Path
    annotation: Path

    fps: ClassVar[float | None] = None  # the data set's frame rate, where it has its own
    origin: ClassVar[int] = 0  # the number that the annotations give the first row and column
    marks_hidden: ClassVar[bool] = False  # results say 0,0,0,0, and do not repeat the last box
    needs_every_row: ClassVar[bool] = False  # short results are an error, and not misses
    columns: ClassVar[tuple[int, ...] | None] = (
        None  # the box's four, if a row holds more than that
    )

    @abstractmethod
    def footage(self) -> Footage:
        """The frames that the annotation's rows belong to."""

    @property
    def aliases(self) -> tuple[str, ...]:
        """The names that trackers give its result file, ours first."""
        return (self.name,)

    @property
    def withheld(self) -> bool:
        """Whether only the first box is public."""
        return False

    def boxes(self) -> Numbers:
        boxes_n4 = read_boxes(self.annotation, self.columns)
        if not len(boxes_n4):
            raise FollowspotError(f"{self.annotation} is empty")
        return boxes_n4

    def truth(self, answered: int) -> Numbers:
        """The true boxes. Some data sets choose them by `answered`, the number of result rows."""
        return self.boxes()

    def measure(self, predicted_n4: Numbers, truth_n4: Numbers) -> metrics.Measures:
        return metrics.one_pass(predicted_n4, truth_n4)

    def masks(self) -> list[Path]:
        """Its true masks, in order."""
        return []

    def start(self) -> Start:
        """The tracker's inputs, after checking every file that tracking and scoring will read."""
        footage = self.footage()
        truth_n4 = self.truth(footage.count)
        if not self.withheld:
            check_rows(self.annotation, len(truth_n4), footage.count)
            self.measure(truth_n4, truth_n4)  # reads the flags and labels
        if not metrics.has_area(truth_n4[:1]).all():
            raise FollowspotError(f"the first row of {self.annotation} is empty, so marks nothing")
        return Start(footage, Box.checked(truth_n4[0].tolist()), {})


@dataclass(frozen=True)
class Dataset:
    name: str
    title: str
    clips: Sequence[Clip]
    size: int  # how many sequences a whole run scores; more than `clips` in a partial copy
    notes: Sequence[str] = ()
    lacking: Sequence[str] = ()  # named by its list, but not in this copy
    attributes: dict[str, frozenset[str]] = field(default_factory=dict)  # the sequences of each

    def select(self, patterns: Iterable[str] | None) -> list[Clip]:
        """The sequences with these names or shell patterns, in any letter case; None is all."""
        if patterns is None:
            return list(self.clips)
        chosen: set[str] = set()
        for pattern in patterns:
            matches = {clip.name for clip in self.clips if pattern in clip.aliases} or {
                clip.name
                for clip in self.clips
                if fnmatch.fnmatchcase(clip.name.lower(), pattern.lower())
            }
            if not matches:
                close = difflib.get_close_matches(pattern, [clip.name for clip in self.clips], n=1)
                hint = f": did you mean {close[0]}?" if close else ""
                raise FollowspotError(f"{self.title} has no sequence {pattern!r} here{hint}")
            chosen |= matches
        return [clip for clip in self.clips if clip.name in chosen]


def check_rows(path: Path, rows: int, frames: int) -> None:
    if rows != frames:
        raise FollowspotError(f"{path.name} has {rows} rows for {frames} frames")


def size_notes(title: str, listed: int, published: int) -> list[str]:
    """A caution where a copy's own list of sequences is not the published one."""
    if listed == published:
        return []
    return [f"this copy lists {listed} sequences, and {title} has {published}"]
