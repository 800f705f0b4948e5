"""`run.json`: everything about a run but its results."""

import json
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from followspot import __version__
from followspot.errors import FollowspotError
from followspot.runs.planning.edits import FOREVER
from followspot.runs.planning.plan import Plan
from followspot.runs.planning.timeline import Piece, Timeline
from followspot.runs.storage import files
from followspot.runs.storage.origin import Origin
from followspot.runs.storage.review import Span

FORMAT = 1


@dataclass(frozen=True, kw_only=True)
class Record:
    source: Origin
    plan: Plan
    timeline: Timeline  # saved, so that reading never depends on how a release names its legs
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

    @property
    def frames(self) -> range:
        return range(self.start, FOREVER if self.stop is None else self.stop)

    def save(self, folder: Path) -> None:
        values = {name: getattr(self, name) for name in _PLAIN} | self.plan.to_dict()
        values["timeline"] = {
            name: [[start, None if stop == FOREVER else stop, leg] for start, stop, leg in pieces]
            for name, pieces in self.timeline.pieces.items()
        }
        values["review"] = [span._asdict() for span in self.review]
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
            return cls(
                source=Origin(**{k: v for k, v in values["source"].items() if k in _OF_ORIGIN}),
                plan=Plan.from_dict(values),
                timeline=_timeline(values["timeline"]),
                review=[Span.from_dict(span) for span in values["review"]],
                **{name: values[name] for name in _PLAIN},
            )
        except (ValueError, KeyError, TypeError) as error:
            raise FollowspotError(f"{path} is not a run's record: {error!r}") from error


_OF_ORIGIN = {f.name for f in fields(Origin)}
_PLAIN = [f.name for f in fields(Record) if f.name not in ("source", "plan", "timeline", "review")]


def _timeline(values: dict[str, list[Any]]) -> Timeline:
    return Timeline(
        {
            name: [Piece(start, stop or FOREVER, leg) for start, stop, leg in pieces]
            for name, pieces in values.items()
        }
    )
