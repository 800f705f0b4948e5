"""The spans of a run that a person should look at, from the risk stored with each result."""

import heapq
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from followspot.runs.planning.timeline import Shown, Timeline
from followspot.runs.storage.entries import Entry, rival_name

RISK_THRESHOLD = 0.5  # a result with at least this risk is listed
SURE_CONFIDENCE = 0.5  # and one with less than this is not believed
MAX_SPANS = 1000
HIDDEN, LOW_CONFIDENCE, SCENE_CUT = "hidden", "low confidence", "scene cut"
_JOIN_SECONDS = 0.5  # findings closer than this are one span


class Span(NamedTuple):
    """Frames `start:stop`. A scene cut has no objects, and a contact may have two."""

    kind: str  # "hidden", or the reason
    start: int
    stop: int
    objects: tuple[str, ...] = ()
    risk: float = 0.0  # the highest on any of its frames
    reason: str = ""  # for that risk
    checked: bool = False  # a person has ticked it off


class PinnedSpan(NamedTuple):
    """A span by its results and not its names: it outlives a swap, but not a correction."""

    kind: str
    start: int
    stop: int
    tracklets: tuple[str, ...]

    @classmethod
    def of(cls, span: Span, timeline: Timeline) -> "PinnedSpan":
        keys = (each.tracklet for each in timeline.at(span.start) if each.name in span.objects)
        return cls(*span[:3], tuple(sorted(keys)))

    def covers(self, other: "PinnedSpan") -> bool:
        is_within = self.start <= other.start and other.stop <= self.stop
        return is_within and (self.kind, self.tracklets) == (other.kind, other.tracklets)

    def span(self, timeline: Timeline) -> Span | None:
        """None once its results are no longer shown."""
        names = tuple(s.name for s in timeline.at(self.start) if s.tracklet in self.tracklets)
        if len(names) < len(self.tracklets):
            return None
        return Span(self.kind, self.start, self.stop, names, RISK_THRESHOLD, self.kind)


def riskiest(spans: Iterable[Span], count: int = MAX_SPANS) -> list[Span]:
    """At most `count`, worst first: by risk, then by length."""
    return heapq.nsmallest(count, spans, key=lambda s: (-s.risk, s.start - s.stop, s.start, s[:4]))


def with_ticks(
    spans: Iterable[Span], ticks: Sequence[PinnedSpan], timeline: Timeline
) -> list[Span]:
    def is_checked(span: Span) -> bool:
        pinned = PinnedSpan.of(span, timeline)
        return any(tick.covers(pinned) for tick in ticks)

    return [span._replace(checked=bool(ticks) and is_checked(span)) for span in spans]


class Reviewer:
    """Takes a run's frames in ascending order, in bounded memory."""

    def __init__(self, fps: float) -> None:
        self._join = max(round(fps * _JOIN_SECONDS), 1)
        self._open: dict[tuple[str, tuple[str, ...]], Span] = {}
        self._closed: list[Span] = []

    def add(self, entries: Sequence[tuple[Shown, Entry]]) -> None:
        for shown, entry in entries:
            if entry.area is None:
                self._extend(HIDDEN, (shown.name,), entry)
            if entry.risk >= RISK_THRESHOLD:
                kind = entry.reason or LOW_CONFIDENCE
                rival = rival_name(entry.rival, (each for each, _ in entries))
                names = (each.name for each, _ in entries if each.name in (shown.name, rival))
                self._extend(kind, () if kind == SCENE_CUT else tuple(names), entry)
        if len(self._closed) > 2 * MAX_SPANS:
            self._closed = riskiest(self._closed)

    def spans(self) -> list[Span]:
        return riskiest([*self._closed, *self._open.values()])

    def _extend(self, kind: str, objects: tuple[str, ...], entry: Entry) -> None:
        frame = entry.frame
        found = Span(kind, frame, frame + 1, objects, entry.risk, entry.reason or kind)
        span = self._open.get((kind, objects), found)
        if frame - span.stop > self._join:
            self._closed.append(span)
            span = found
        worst = found if found.risk > span.risk else span
        self._open[kind, objects] = worst._replace(start=span.start, stop=frame + 1)
