"""A pass's finder, whose arrivals and exits become the plan's ordinary prompts and ends."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from followspot.colours import default_colour
from followspot.detections import Detection
from followspot.directions import Direction
from followspot.finding.base import Detector
from followspot.finding.scan import Scan
from followspot.geometry import Box
from followspot.masks import Mask
from followspot.media.sources import Frame, Source
from followspot.prompts import DEFAULT_OBJECT, MAX_NAME_LENGTH, MAX_OBJECTS, Prompt
from followspot.results import ObjectResult
from followspot.runs.detectors import Finding
from followspot.runs.engine import Engine
from followspot.runs.planning.edits import End, Mark, PlannedObject
from followspot.runs.planning.plan import Plan
from followspot.runs.planning.timeline import original
from followspot.runs.schedule import Pass
from followspot.runs.storage.record import Record

if TYPE_CHECKING:
    from followspot.finding.finder import Arrival, Exit


class Discovered(NamedTuple):
    """The plan and the scan after a frame. They are saved together, so they always agree."""

    plan: Plan
    scan: Scan


def first_scan(plan: Plan, frames: range, finding: Finding) -> Scan:
    """A known count includes the marked objects, so its scan starts once they all have."""
    firsts = (track.keyframes[0].frame for track in plan.tracks.values() if track.keyframes)
    return Scan(reached=max([frames.start, *(firsts if finding.count else ())]) - 1)


class Discovery:
    """With a `finding`, for the forward pass that scans the run's `frames`. Without one, for a
    backward pass, where it only ends each found object at the frame on which it entered."""

    def __init__(
        self,
        start: Discovered,
        finding: Finding | None,
        count: int | None,
        frames: range,
        source: Source,
        engine: Engine,
        tracks_back: bool = True,
    ) -> None:
        from followspot.finding.finder import Finder  # which imports the tracker

        self.plan, self.frames = start.plan, frames
        self.unscanned = range(start.scan.reached + 1, frames.stop) if finding else range(0)
        self._finding, self._source, self._engine = finding, source, engine
        self._direction: Direction = "both" if tracks_back and not source.live else "forward"
        self._finder = Finder(
            start.scan.copy(),
            float(source.fps),
            source.size,
            finding.every if finding else Detector.every,
            count,
            engine.settings.max_overlap,
            rest=finding.detector.rest if finding else Detector.rest,
            sure_score=finding.detector.sure_score if finding else 0.0,
            span=_span(finding, frames, source),
        )

    def snapshot(self) -> Discovered:
        return Discovered(self.plan, self._finder.scan.copy())

    def is_watching(self, key: str) -> bool:
        """Whether that tracklet is a found object's, whose end is still to be met."""
        watch = self._finder.scan.watches.get(key)
        return watch is not None and watch.is_found

    def advance(self, frame: Frame, tracked: Mapping[str, ObjectResult]) -> bool:
        """Take in a frame's results, by tracklet. Says whether the plan has changed."""
        index, finder, before = frame.index, self._finder, self.plan
        by_key = {original(key): result for key, result in tracked.items()}
        shown = {each.tracklet: each for each in before.timeline.at(index)}
        results = {
            key: replace(by_key[key], class_name=each.class_name)
            for key, each in shown.items()
            if key in by_key
        }
        names = {key: each.name for key, each in shown.items()}
        if self._finding is None:
            self._end(list(finder.observe(index, results, index == self.frames.start)), names)
        elif index in self.unscanned:
            finder.scan.reached = index
            self._end([*finder.meet(index, results), *finder.observe(index, results)], names)
            covered = self._finding.detector.frames
            if (covered is None or index in covered) and finder.is_due(index, results):
                self._look(self._finding, frame, results, names)
        return self.plan is not before

    def _look(
        self,
        finding: Finding,
        frame: Frame,
        results: Mapping[str, ObjectResult],
        names: Mapping[str, str],
    ) -> None:
        def read(box: Box) -> Mask | None:
            tracker = self._engine.tracker(fps=float(self._source.fps))
            return tracker.preview(frame, Prompt(frame=frame.index, box=box)).mask

        room = finding.count - len(self.plan.tracks) if finding.count else MAX_OBJECTS - len(names)
        if room <= 0 and not finding.count:
            self._source.note(f"no object was added while {MAX_OBJECTS} were in view, the limit")
        detections = list(inside(finding.detector.detect(frame), frame.size))
        arrivals, exits = self._finder.look(frame, detections, results, read, max(room, 0))
        self._end(exits, names)
        self._start(frame.index, arrivals, names)
        watches = self._finder.scan.watches
        if learnt := {
            names[key]: watches[key].label
            for key, result in results.items()
            if key in watches and watches[key].label and not result.class_name
        }:
            self.plan = self.plan.with_classes(learnt)

    def _start(self, index: int, arrivals: Sequence["Arrival"], names: Mapping[str, str]) -> None:
        if not arrivals:
            return
        cast, marks = list(self.plan.cast), []
        for arrival in arrivals:
            if arrival.lost:
                marks.append(Mark(Prompt(names[arrival.lost], index, mask=arrival.mask)))
                continue
            name = new_name(arrival.label, cast)
            cast.append(PlannedObject(name, default_colour(len(cast)), class_name=arrival.label))
            marks.append(Mark(Prompt(name, index, mask=arrival.mask), self._direction))
        self.plan = self.plan.grown(cast[len(self.plan.cast) :], marks)
        for arrival, mark in zip(arrivals, marks, strict=True):
            keyframe = self.plan.tracks[mark.prompt.object].keyframe_at(index)
            assert keyframe is not None
            for step in mark.steps:
                if step > 0 or index > self.frames.start:
                    self._finder.watch(keyframe.tracklet(step).key, index, step, arrival)

    def _end(self, exits: Sequence["Exit"], names: Mapping[str, str]) -> None:
        for key, frame, heir in exits:
            name, plan = names[key], self.plan
            track = plan.tracks[name]
            if self._finding is None:
                end = End(name, track.reach(frame, -1).start, frame + 1, guessed=True)
            else:
                end = End(name, frame, guessed=True)
            self.plan = plan = plan.grown((), [end])
            is_first_mark = heir and plan.tracks[names[heir]].keyframes[0].frame == frame
            if heir and is_first_mark and self._direction == "both":  # the two become one
                self.plan = plan.with_swap(name, names[heir], 0, frame).without_object(name)


@dataclass
class Search:
    """A job's `Finding`. It is restored from the record, and started, only when it is needed."""

    finding: Finding | None = None
    is_started: bool = False

    def discovery(
        self, record: Record, work: Pass, source: Source, engine: Engine
    ) -> Discovery | None:
        """None for a pass in which nothing is to be found or ended."""
        if not (record.scan and record.finding):
            return None
        if work.scanned:
            self.finding = self.finding or Finding.restored(record.finding)
            if not self.is_started:
                self.finding.detector.start(source, engine.network())
                self.is_started = True
        elif not any(p.tracklet.step < 0 and p.key in record.scan.watches for p in work.pending):
            return None
        start = Discovered(record.plan, record.scan)
        finding = self.finding if work.scanned else None
        return Discovery(start, finding, record.finding["count"], record.frames, source, engine)


def _span(finding: Finding | None, frames: range, source: Source) -> float:
    """Frames from the first that its detector can see to the last. A short one hurries it."""
    listed = finding and finding.detector.frames
    first, last = (min(listed), max(listed)) if listed else (0, math.inf)
    return min(last, frames.stop - 1, (source.count or math.inf) - 1) - max(first, frames.start)


def inside(detections: Sequence[Detection], frame_size: tuple[int, int]) -> Iterator[Detection]:
    """Each cut to the picture. One that cannot be meant for this picture is refused."""
    for each in detections:
        if box := each.box.intersection(Box(0, 0, *frame_size)):
            Prompt(box=each.box, mask=each.mask).check_inside(frame_size)
            yield Detection(box, each.score, each.label, each.mask)


def new_name(label: str, cast: Sequence[PlannedObject]) -> str:
    """Such as person3, for the third of its class."""
    stem = (DEFAULT_OBJECT if label.isdecimal() else label)[: MAX_NAME_LENGTH - 10]
    stem += "-" * stem[-1].isdecimal()
    taken = {each.name for each in cast}
    numbers = itertools.count(1 + sum(each.class_name == label for each in cast))
    return next(name for number in numbers if (name := f"{stem}{number}") not in taken)
