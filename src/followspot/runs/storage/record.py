"""`run.json`: everything about a run but its results."""

import json
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from followspot import __version__
from followspot.errors import FollowspotError
from followspot.runs.planning.edits import FOREVER
from followspot.runs.planning.format1 import plan_of_record
from followspot.runs.planning.plan import Plan
from followspot.runs.planning.timeline import Layout, Piece, Repair, Timeline, with_repairs
from followspot.runs.storage import files
from followspot.runs.storage.origin import Origin
from followspot.runs.storage.review import HIDDEN, RISK_THRESHOLD, PinnedSpan, Span, riskiest

FORMAT = 2


class DamagedRunError(FollowspotError):
    """A folder's record cannot be read."""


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
    old_timeline: Timeline | None = None  # set while the folder itself still has format 1

    @cached_property
    def layout(self) -> Layout:
        return with_repairs(self.plan.layout, self.repairs)

    @property
    def frames(self) -> range:
        return range(self.start, FOREVER if self.stop is None else self.stop)

    def save(self, folder: Path) -> None:
        values = {name: getattr(self, name) for name in _PLAIN} | self.plan.to_dict()
        values["timeline"] = {
            name: [[start, None if stop == FOREVER else stop, key] for start, stop, key in pieces]
            for name, pieces in self.timeline.pieces.items()
        }
        values |= {name: [each._asdict() for each in getattr(self, name)] for name in _LISTS}
        head = {"format": FORMAT, "followspot": __version__, "source": asdict(self.source)}
        with files.replace_atomically(folder / files.RECORD) as partial:
            partial.write_text(json.dumps(head | values, indent=1) + "\n", encoding="utf-8")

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
            record = cls(
                source=Origin(**{k: v for k, v in values["source"].items() if k in _OF_ORIGIN}),
                plan=plan_of_record(values),
                timeline=_timeline(values["timeline"]),
                review=[Span.from_dict(span) for span in values["review"]],
                **{name: values[name] for name in _PLAIN},
            )
            if values["format"] == 1:
                return _upgraded(record)
            return replace(
                record,
                repairs=tuple(
                    Repair(*map(r.__getitem__, Repair._fields)) for r in values["repairs"]
                ),
                checked=tuple(map(PinnedSpan.from_dict, values["checked"])),
                inherited=tuple(map(PinnedSpan.from_dict, values["inherited"])),
            )
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise DamagedRunError(
                f"{path} is damaged, or not a run's record: put back a copy, "
                "or start afresh from its video"
            ) from error


_OF_ORIGIN = {f.name for f in fields(Origin)}
_LISTS = ("review", "repairs", "checked", "inherited")
_PLAIN = [
    f.name
    for f in fields(Record)
    if f.name not in ("source", "plan", "timeline", "old_timeline", *_LISTS)
]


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


def _timeline(values: dict[str, list[Any]]) -> Timeline:
    return Timeline(
        {
            name: [Piece(start, stop or FOREVER, key) for start, stop, key in pieces]
            for name, pieces in values.items()
        }
    )
