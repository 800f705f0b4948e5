"""`run.json`: everything about a run but its results."""

import json
from dataclasses import asdict, dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    NonNegativeInt,
    TypeAdapter,
    ValidationError,
)

from followspot import __version__
from followspot.errors import FollowspotError
from followspot.finding.scan import Scan
from followspot.runs.planning.edits import FOREVER
from followspot.runs.planning.format1 import plan_of_record
from followspot.runs.planning.plan import Plan
from followspot.runs.planning.timeline import Layout, Piece, Repair, Timeline, with_repairs
from followspot.runs.storage import files
from followspot.runs.storage.origin import Origin
from followspot.runs.storage.review import HIDDEN, RISK_THRESHOLD, PinnedSpan, Span, riskiest

FORMAT = 2
# Nobody reads a longer record, and the JSON encoder is far quicker without indentation.
_INDENTED_EDITS = 100


class DamagedRunError(FollowspotError):
    """A folder's record cannot be read."""


def _checked_source(source: Origin) -> Origin:
    if min(source.width, source.height) <= 0 or Fraction(source.fps) <= 0:
        raise ValueError("its size and frame rate must be above 0")
    return source


def _known_keys(kind: Any) -> BeforeValidator:
    """A later release may add keys. A model ignores those, but a named tuple would not."""
    return BeforeValidator(
        lambda row: {k: row[k] for k in kind._fields if k in row} if isinstance(row, dict) else row
    )


class _Format1(BaseModel):
    """The file's keys, but for the plan's, which `Plan` reads and writes."""

    source: Annotated[Origin, AfterValidator(_checked_source)]
    settings: dict[str, Any]
    request: str
    start: NonNegativeInt
    stop: NonNegativeInt | None
    explain: bool
    weights: dict[str, Any] | None
    complete: bool
    dropped: NonNegativeInt
    notes: list[str]
    timeline: dict[str, list[tuple[NonNegativeInt, NonNegativeInt | None, str]]]
    review: list[Annotated[Span, _known_keys(Span)]]


class _Finding(BaseModel):
    detector: dict[str, Any]
    count: int | None
    every: float


class _Format2(_Format1):
    repairs: tuple[Annotated[Repair, _known_keys(Repair)], ...]
    checked: tuple[Annotated[PinnedSpan, _known_keys(PinnedSpan)], ...]
    inherited: tuple[Annotated[PinnedSpan, _known_keys(PinnedSpan)], ...]
    finding: Annotated[_Finding, AfterValidator(dict)] | None = None
    scan: Scan | None = None


_SCAN = TypeAdapter(Scan)
_LISTS = ("review", "repairs", "checked", "inherited")
_OTHERS = ("source", "timeline", "finding", "scan")
_PLAIN = [name for name in _Format2.model_fields if name not in (*_OTHERS, *_LISTS)]


@dataclass(frozen=True, kw_only=True)
class Record:
    source: Origin
    plan: Plan
    timeline: Timeline  # saved, so that reading never depends on how a release names tracklets
    settings: dict[str, Any]
    request: str  # a digest of the first plan and range, by which --resume knows its command
    start: int = 0
    stop: int | None = None  # None until it is given, or the source's end is met
    explain: bool = False
    weights: dict[str, Any] | None = None
    complete: bool = False  # all is tracked, and the tables and the review are up to date
    dropped: int = 0
    notes: list[str] = field(default_factory=list)
    review: list[Span] = field(default_factory=list)
    repairs: tuple[Repair, ...] = ()
    checked: tuple[PinnedSpan, ...] = ()  # the spans that were ticked off
    inherited: tuple[PinnedSpan, ...] = ()  # format 1's spans, whose results hold no risk
    finding: dict[str, Any] | None = None  # what was asked for, as `Finding` describes it
    scan: Scan | None = None  # how far that has come
    old_timeline: Timeline | None = None  # set while the folder itself still has format 1

    @cached_property
    def layout(self) -> Layout:
        return with_repairs(self.plan.layout, self.repairs)

    @property
    def frames(self) -> range:
        return range(self.start, FOREVER if self.stop is None else self.stop)

    @property
    def unscanned(self) -> range:
        """The frames on which objects are still to be looked for."""
        return range(self.scan.reached + 1, self.frames.stop) if self.scan else range(0)

    def save(self, folder: Path) -> None:
        values = {name: getattr(self, name) for name in _PLAIN} | self.plan.to_dict()
        values["timeline"] = {
            name: [[start, None if stop == FOREVER else stop, key] for start, stop, key in pieces]
            for name, pieces in self.timeline.pieces.items()
        }
        values |= {name: [each._asdict() for each in getattr(self, name)] for name in _LISTS}
        if self.scan:
            values |= {"finding": self.finding, "scan": _SCAN.dump_python(self.scan)}
        head = {"format": FORMAT, "followspot": __version__, "source": asdict(self.source)}
        with files.replace_atomically(folder / files.RECORD) as partial:
            indent = 1 if len(self.plan.edits) <= _INDENTED_EDITS else None
            partial.write_text(json.dumps(head | values, indent=indent) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> "Record":
        path = folder / files.RECORD
        if not path.is_file():
            raise FollowspotError(f"{folder} is not a run folder: it has no {files.RECORD}")
        try:
            values = json.loads(path.read_bytes())
            if values["format"] > FORMAT:
                raise FollowspotError(
                    f"{path} has format {values['format']}, which needs a later Followspot"
                )
            stored = (_Format1 if values["format"] == 1 else _Format2).model_validate(values)
            plan = plan_of_record(values)
            fields: dict[str, Any] = dict(stored) | {"timeline": _timeline(stored.timeline, plan)}
            record = cls(plan=plan, **fields)
            return _upgraded(record) if values["format"] == 1 else record
        except (ValueError, ArithmeticError, KeyError, TypeError, AttributeError) as error:
            raise DamagedRunError(
                f"{path} is damaged, or not a run's record{_fault(error)}: put back a copy, "
                "or start afresh from its video"
            ) from error


def _fault(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return ""
    first = error.errors()[0]
    return f" ({'.'.join(map(str, first['loc']))}: {first['msg'].lower()})"


def _upgraded(old: Record) -> Record:
    timeline = old.plan.timeline
    found = [span for span in old.review if span.kind != HIDDEN]
    review = (
        span._replace(risk=0.0 if span.kind == HIDDEN else RISK_THRESHOLD, reason=span.kind)
        for span in old.review
    )
    # Frames between two prompts that format 1 could not reach are now left to track.
    is_whole = _frame_count(timeline) == _frame_count(old.timeline)
    return replace(
        old,
        timeline=timeline,
        old_timeline=old.timeline,
        complete=old.complete and is_whole,
        review=riskiest(review),
        inherited=tuple(PinnedSpan.of(span, timeline) for span in found),
    )


def _frame_count(timeline: Timeline) -> int:
    return sum(stop - start for pieces in timeline.pieces.values() for start, stop, _ in pieces)


def _timeline(values: dict[str, list[Any]], plan: Plan) -> Timeline:
    return Timeline(
        {
            name: [Piece(start, stop or FOREVER, key) for start, stop, key in pieces]
            for name, pieces in values.items()
        },
        plan.classes,
    )
