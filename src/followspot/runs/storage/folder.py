"""Reading a run folder."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from followspot import notebook
from followspot.errors import FollowspotError, import_extra
from followspot.media.sources import Source
from followspot.prompts import Prompt
from followspot.results import FrameResult, Workings
from followspot.runs.planning.edits import FOREVER
from followspot.runs.planning.plan import Plan
from followspot.runs.planning.timeline import Shown, Timeline
from followspot.runs.storage import files
from followspot.runs.storage.entries import Entry, Row, rival_name, settle
from followspot.runs.storage.migration import upgraded_copy
from followspot.runs.storage.record import DamagedRunError, Record
from followspot.runs.storage.review import Span
from followspot.runs.storage.store import Store, StoredFrame
from followspot.settings import Settings

_WHOLE, _NUMBER = "Int64", "float64"
_DTYPES = ["int64", _NUMBER, "string", "bool", _NUMBER, *[_WHOLE] * 4, _NUMBER, _NUMBER, _WHOLE]
_DTYPES += ["string", "bool"]


class ShownFrame(NamedTuple):
    """A stored frame as the plan shows it."""

    frame: int
    time: float
    entries: list[tuple[Shown, Entry]]

    @classmethod
    def of(cls, stored: StoredFrame, timeline: Timeline) -> "ShownFrame":
        entries = settle(timeline.at(stored.frame), stored.entries)
        return cls(stored.frame, stored.time, entries)

    def rows(self) -> list[Row]:
        return [entry.row(shown.name, self.time) for shown, entry in self.entries]

    def result(self) -> FrameResult:
        objects = (
            entry._replace(rival=self.rival_of(entry)).result(
                shown.name, shown.id, shown.class_name
            )
            for shown, entry in self.entries
        )
        return FrameResult(self.frame, tuple(objects), self.time)

    def rival_of(self, entry: Entry) -> str | None:
        return entry.rival and rival_name(entry.rival, (shown for shown, _ in self.entries))


def check_run(folder: Path) -> Record:
    """The record of a folder that has all that a run needs."""
    record = Record.load(folder)
    if not (folder / files.STORE).is_file():
        raise DamagedRunError(f"{folder} has lost its {files.STORE}, which holds the results")
    try:
        Store(folder / files.STORE).check()
    except FollowspotError as error:
        raise DamagedRunError(str(error)) from error
    return record


class Run:
    """A run's results under the plan that it had when opened. It may be read while it grows."""

    def __init__(self, path: Path, record: Record, store: Store | None = None) -> None:
        self.path = path
        self.record = record
        self.store = store or Store(path / files.STORE)

    @classmethod
    def open(cls, path: str | Path) -> "Run":
        folder = Path(path)
        record = check_run(folder)
        return cls(folder, record, upgraded_copy(folder, record) if record.old_timeline else None)

    @property
    def name(self) -> str:
        """The source's name."""
        return self.record.source.name

    @property
    def settings(self) -> Settings:
        return Settings.from_dict(self.record.settings)

    @property
    def plan(self) -> Plan:
        return self.record.plan

    @property
    def prompts(self) -> tuple[Prompt, ...]:
        return self.plan.prompts

    @property
    def objects(self) -> list[str]:
        """The names; an object's id is its position + 1."""
        return list(self.colours)

    @property
    def colours(self) -> dict[str, str]:
        return {planned.name: planned.colour for planned in self.plan.objects}

    @property
    def classes(self) -> dict[str, str]:
        """By object, for those that have one."""
        return self.plan.classes

    @property
    def frame_size(self) -> tuple[int, int]:
        return self.record.source.width, self.record.source.height

    @property
    def fps(self) -> Fraction:
        return Fraction(self.record.source.fps)

    @property
    def frames(self) -> range:
        """From the first to the last frame that has a result."""
        pieces = (piece for pieces in self.record.timeline.pieces.values() for piece in pieces)
        extents = [e for p in pieces if (e := self.store.extent(p.tracklet, p.start, p.stop))]
        start = min((extent.start for extent in extents), default=self.record.start)
        return range(start, max((extent.stop for extent in extents), default=start))

    @property
    def complete(self) -> bool:
        return self.record.complete

    @property
    def review(self) -> list[Span]:
        """The spans to look at, riskiest first."""
        return self.record.review

    def open_source(self) -> Source:
        """The source that was tracked. It is refused if it has changed since."""
        return self.record.source.open(self.path)

    def shown_frames(self, start: int = 0, stop: int | None = None) -> Iterator[ShownFrame]:
        for stored in self.store.frames(start, FOREVER if stop is None else stop):
            if (shown := ShownFrame.of(stored, self.record.timeline)).entries:
                yield shown

    def results(self, start: int = 0, stop: int | None = None) -> Iterator[FrameResult]:
        """Each frame on which some object is tracked, ascending."""
        return map(ShownFrame.result, self.shown_frames(start, stop))

    def rows(self, start: int = 0, stop: int | None = None) -> Iterator[Row]:
        """The rows of `tracks.csv`. Quicker than `results`, as no mask is loaded."""
        return (row for shown in self.shown_frames(start, stop) for row in shown.rows())

    def result(self, frame: int) -> FrameResult:
        """One frame's results: none, where nothing is tracked yet."""
        return next(self.results(frame, frame + 1), FrameResult(frame, ()))

    def workings(self, frame: int) -> dict[str, Workings]:
        """What `--explain` recorded on this frame, by object."""
        stored, shown = self.store.workings(frame), self.record.timeline.at(frame)
        return {each.name: stored[each.tracklet] for each in shown if each.tracklet in stored}

    def __repr__(self) -> str:
        frames, state = self.frames, "" if self.complete else ", not finished"
        held = f"frames {frames.start}:{frames.stop}, objects: {len(self.objects)}"
        return f"Run({str(self.path)!r}, {held}{state})"

    def _repr_html_(self) -> str:
        """The objects, and the first, middle and last frames if the source is still there."""
        rows = []
        for name, track in self.plan.tracks.items():
            spans = sum(name in span.objects and not span.checked for span in self.review)
            rows.append((self.colours[name], (name, len(track.keyframes), spans)))
        shown = notebook.table_html(repr(self), ("object", "prompts", "spans to review"), rows)
        frames = self.frames
        with suppress(FollowspotError), self.open_source() as source:
            for frame in sorted({*frames[:1], *frames[len(frames) // 2 :][:1], *frames[-1:]}):
                picture = self.result(frame).draw(source.frame(frame).rgb(), self.colours)
                shown += notebook.picture_html(picture)
        return shown

    def to_dataframe(self) -> Any:
        """The rows as a `pandas.DataFrame`. Names stay text, and hidden geometry is missing."""
        table = import_extra("pandas", "pandas").DataFrame(self.rows(), columns=Row._fields)
        return table.astype(dict(zip(Row._fields, _DTYPES, strict=True)))
