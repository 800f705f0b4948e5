"""The one loop that drives the tracker: a pass over a source in one direction.

Tracklets join the tracker as the pass reaches their prompts, and leave after their last frames.
`track()`, jobs and `benchmark` differ only in what they do with the frames that it yields.
"""

import math
import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, takewhile
from typing import TYPE_CHECKING, NamedTuple, Protocol, SupportsFloat

from followspot.errors import FollowspotError
from followspot.media.prefetch import prefetch
from followspot.media.sources import Frame
from followspot.prompts import Prompt
from followspot.results import ObjectResult
from followspot.runs.discovery import Discovered, Discovery
from followspot.runs.engine import Engine
from followspot.runs.hindsight import Hindsight
from followspot.runs.planning.edits import FOREVER
from followspot.runs.planning.timeline import (
    Layout,
    Repair,
    Timeline,
    frames_by_tracklet,
    original,
    with_repairs,
)
from followspot.runs.schedule import PendingTracklet, schedule
from followspot.runs.storage.contests import Contender, FrameMasks
from followspot.runs.storage.entries import Entry, settle
from followspot.runs.storage.store import Contest, Progress, Store, StoredFrame

if TYPE_CHECKING:
    from followspot.tracking.tracker import Tracker

CHECKPOINT_SECONDS = 5.0  # the most work that a kill loses, unless there are many objects:
_WORK_PER_CHECKPOINT = 100  # then they are this many times their own cost apart
_SEEK_FRAMES = 64  # a longer stretch with nothing to track is skipped, not decoded
_DECODED_AHEAD = 3


class FrameSource(Protocol):
    """The part of a `Source` that a pass needs."""

    name: str
    live: bool

    @property
    def fps(self) -> SupportsFloat: ...

    def frames(
        self, start: int = 0, stop: int | None = None, reverse: bool = False
    ) -> Generator[Frame, None, None]: ...


class Checkpoint(NamedTuple):
    progress: dict[str, Progress]
    states: dict[str, bytes]
    discovered: Discovered | None


class TrackedFrame(NamedTuple):
    """One frame's work. Each dictionary is by tracklet, and a result's `rival` names one."""

    frame: Frame
    results: dict[str, ObjectResult]
    fixed: dict[str, Entry]  # what earlier passes found on this frame
    others: dict[str, ObjectResult]  # those of them that other objects show
    contests: list[Contest]
    seconds: float  # that the tracker took
    discovered: Discovered | None = None  # if the finder changed the plan on this frame

    def stored(self, propagation: int) -> StoredFrame:
        index, results = self.frame.index, self.results.items()
        entries = {key: Entry.of(index, key, propagation, result) for key, result in results}
        workings = {key: result.workings for key, result in results if result.workings}
        return StoredFrame(index, self.frame.time, entries, self.contests, workings)


@dataclass
class _Active:
    pending: PendingTracklet
    alias: str  # its name in the tracker
    contender: Contender = field(default_factory=Contender)


class Propagation:
    """Iterate over it for tracked frames.

    The `store` holds what earlier passes found. With `durable` it is a run's: the pass then notes
    contests, lets a prompt take its object from a stored track, mends its results in hindsight,
    and yields a checkpoint now and then and at the end. A `discovery` starts and ends objects on
    the way, in the plan whose layout, with `repairs`, is `layout`.
    """

    def __init__(
        self,
        pending: Sequence[PendingTracklet],
        layout: Layout,
        source: FrameSource,
        engine: Engine,
        store: Store | None = None,
        *,
        explain: bool = False,
        durable: bool = False,
        discovery: Discovery | None = None,
        repairs: Sequence[Repair] = (),
    ) -> None:
        self.step = pending[0].tracklet.step if pending else 1
        self.source_stop: int | None = None  # set if the source ends before the tracklets do
        self._source, self._engine, self._store, self._durable = source, engine, store, durable
        self._discovery, self._repairs, self._explain = discovery, repairs, explain
        self._unscanned = discovery.unscanned if discovery else range(0)
        self._show(layout)
        self._tracker = engine.tracker(explain, float(source.fps))
        self._saved = store.progress() if store else {}
        self._waiting = sorted(pending, key=self._entry_order)[::-1]  # the next is last
        self._active: dict[str, _Active] = {}  # by tracklet, in the tracker's order
        self._finished: dict[str, Progress] = {}  # since the last checkpoint
        self._reached = pending[0].first if pending else self._unscanned.start
        self._stopping = False

    def stop(self) -> None:
        """End after the frame in hand. Any thread may call this."""
        self._stopping = True

    def __iter__(self) -> Generator[TrackedFrame | Checkpoint, None, None]:
        with closing(self._frames()) as frames:
            if self._durable and not self._source.live:
                yield from self._with_checkpoints(frames)
                return
            for frame in frames:
                yield self._track(frame)
                if self._stopping:
                    break

    def _with_checkpoints(self, frames: Iterator[Frame]) -> Iterator[TrackedFrame | Checkpoint]:
        fps, mends = float(self._source.fps), self._engine.settings.uses_hindsight
        hindsight: Hindsight[TrackedFrame | Checkpoint] = Hindsight(
            partial(self._engine.tracker, fps=fps), fps
        )

        def advance(frame: Frame) -> Iterator[TrackedFrame | Checkpoint]:
            tracked = self._track(frame)
            return hindsight.add(tracked, frame, tracked.results if mends else {}, tracked.others)

        due = time.monotonic() + CHECKPOINT_SECONDS
        for frame in frames:
            yield from advance(frame)
            if self._stopping:
                break
            if (began := time.monotonic()) >= due:
                checkpoint = self._checkpoint()
                cost = time.monotonic() - began
                due = began + max(CHECKPOINT_SECONDS, _WORK_PER_CHECKPOINT * cost)
                yield from hindsight.follow(checkpoint)
        # After a stop, the frames that still wait are mended by tracking on a little, unsaved.
        last = self._checkpoint()
        rest = chain([hindsight.follow(last)], map(advance, frames))
        yield from takewhile(
            lambda item: item is not last, chain(chain.from_iterable(rest), hindsight.flush())
        )
        yield last

    def _show(self, layout: Layout) -> None:
        self._timeline = Timeline.of(layout)
        self._prompt_frames = {each.key: each.prompt.frame for each in frames_by_tracklet(layout)}

    def _track(self, frame: Frame) -> TrackedFrame:
        tracked, discovery = self._update(frame), self._discovery
        if discovery and discovery.advance(frame, tracked.others | tracked.results):
            self._follow(discovery, tracked)
            return tracked._replace(discovered=discovery.snapshot())
        return tracked

    def _follow(self, discovery: Discovery, tracked: TrackedFrame) -> None:
        """Take on the finder's new plan, and add the objects that start here to the results."""
        index, known = tracked.frame.index, self._prompt_frames
        before = {each.name: each.tracklet for each in self._timeline.at(index)}
        self._show(layout := with_repairs(discovery.plan.layout, self._repairs))
        # Objects that have left need no schedule, and may be thousands.
        present = {
            name: stretches
            for name, stretches in layout.items()
            if stretches
            and (stretches[-1].stop > index if self.step > 0 else stretches[0].start <= index)
        }
        passes = schedule(present, discovery.frames, {})
        wanted = {each.key: each for each in chain.from_iterable(passes)}
        self._waiting = [
            each._replace(last=wanted[each.key].last)
            for each in self._waiting
            if each.key in wanted
        ]
        for key, active in self._active.items():
            active.pending = active.pending._replace(
                last=wanted[key].last if key in wanted else index
            )
        for key, pending in wanted.items():
            if key in known or pending.tracklet.step < 0:
                continue
            # The tracker has done this frame, so the object starts in another and moves over.
            active = self._active[key] = _Active(pending, key)
            starter = self._engine.tracker(self._explain, float(self._source.fps))
            (result,) = starter.update(tracked.frame, [self._start(active, starter)], index=index)
            self._tracker.load_object(key, starter.save_object(key))
            tracked.results[key] = result
            if (lost := before.get(pending.name)) in tracked.results:
                self._tracker.end(self._active.pop(lost).alias)
                self._finished[lost] = Progress(index)

    def _update(self, frame: Frame) -> TrackedFrame:
        prompts = self._admit(frame.index)
        self._reached = frame.index
        if not (self._active or frame.index in self._unscanned):
            return TrackedFrame(frame, {}, {}, {}, [], 0.0)
        fixed, others = self._stored(frame.index)
        displaced = self._displace(frame.index, others) if self._durable else set()
        began = time.perf_counter()
        answer = self._tracker.update(
            frame,
            prompts,
            index=frame.index,
            elapsed=frame.elapsed,
            others=[other for key, other in others.items() if key not in displaced],
        )
        seconds = time.perf_counter() - began
        keys = {active.alias: key for key, active in self._active.items()} | {k: k for k in others}
        results = {
            keys[each.object]: replace(each, rival=original(keys.get(each.rival or "", "")) or None)
            for each in answer
        }
        contests = self._contests(frame.index, results, others) if self._durable else []
        return TrackedFrame(frame, results, fixed, others, contests, seconds)

    def _stored(self, index: int) -> tuple[dict[str, Entry], dict[str, ObjectResult]]:
        """This frame's entries, and those of them that other objects show."""
        shown = list(self._timeline.at(index))
        keys = {each.tracklet for each in shown}
        # A tracklet that is not shown here must not yield to the one that its object shows.
        passing = [active.pending for key, active in self._active.items() if key not in keys]
        names, originals = {each.name for each in passing}, {original(p.key) for p in passing}
        shown = [each for each in shown if each.tracklet not in self._active]
        fixed = self._store.entries(index) if self._store and shown else {}
        return fixed, {
            place.tracklet: entry.result(place.tracklet, place.id)
            for place, entry in settle(shown, fixed)
            if place.name not in names and original(place.tracklet) not in originals
        }

    def _displace(self, index: int, others: dict[str, ObjectResult]) -> set[str]:
        """The stored tracks that lie on an active object, and are further from their prompts."""
        displaced: set[str] = set()
        for key, active in self._active.items():
            is_found = self._discovery and self._discovery.is_watching(key)  # on nobody's word
            if others and not (active.pending.tracklet.is_repair or is_found):
                distance = abs(index - self._prompt_frames[key])
                further = {
                    other: result.mask
                    for other, result in others.items()
                    if result.mask and abs(index - self._prompt_frames[other]) >= distance
                }
                active.contender.displace(further)
                displaced.update(active.contender.displaced)
        return {key for key in displaced if self._prompt_frames.get(key) != index}

    def _contests(
        self, index: int, results: dict[str, ObjectResult], others: dict[str, ObjectResult]
    ) -> list[Contest]:
        masks = FrameMasks(others | results)
        return [
            contest
            for key, active in self._active.items()
            for contest in active.contender.observe(index, key, results[key], masks)
        ]

    def _admit(self, index: int) -> list[Prompt]:
        """Bring the tracker's objects up to this frame. Gives its prompts."""
        due = list(takewhile(lambda p: (index - p.first) * self.step >= 0, reversed(self._waiting)))
        del self._waiting[len(self._waiting) - len(due) :]
        wanted = {tuple(mark.key for mark in each.tracklet.remembered) for each in due}
        states = {}  # of the tracklets that end, by the marks that their corrections remember
        for key, active in list(self._active.items()):
            if (index - active.pending.last) * self.step > 0:
                tracklet = active.pending.tracklet
                marks = tuple(each.key for each in (*tracklet.remembered[:1], tracklet.mark))
                if marks in wanted and not tracklet.seed:
                    states[marks] = self._tracker.save_object(active.alias)
                self._finished[key] = Progress(self._reached)
                self._tracker.end(self._active.pop(key).alias)
        prompts = []
        for pending in due:
            taken = {active.alias for active in self._active.values()}
            active = _Active(pending, pending.key if pending.name in taken else pending.name)
            self._active[pending.key] = active
            if self._store and pending.resumes:
                self._tracker.load_object(active.alias, self._store.state(pending.key))
                active.contender = Contender.from_json(self._saved[pending.key].contender or "")
            else:
                prompts.append(self._start(active, self._tracker, states))
        return prompts

    def _start(
        self, active: _Active, tracker: "Tracker", states: Mapping[tuple[str, ...], bytes] = {}
    ) -> Prompt:
        """Give the tracker the prompts that a new tracklet remembers, and return its own.

        One of `states` may hold them already, which saves reading them again.
        """
        tracklet, alias = active.pending.tracklet, active.alias
        prompts = [replace(mark.prompt, object=alias) for mark in tracklet.remembered]
        prompts.append(replace(tracklet.prompt, object=alias))
        if self._store and tracklet.seed:
            key, frame = tracklet.seed
            prompts = [each for each in prompts if each.frame != frame]
            prompts.append(Prompt(alias, frame, mask=self._store.entries(frame)[key].mask()))
        elif state := states.get(tuple(mark.key for mark in tracklet.remembered)):
            tracker.load_object(alias, state)
            return prompts[-1]
        if len(prompts) > 1 and not self._source.live:
            scratch = self._engine.tracker(fps=float(self._source.fps))
            for prompt in prompts[:-1]:
                with closing(self._source.frames(prompt.frame, prompt.frame + 1)) as frames:
                    scratch.update(next(frames), [prompt], index=prompt.frame)
            tracker.load_object(alias, scratch.save_object(alias))
        return prompts[-1]

    def _frames(self) -> Generator[Frame, None, None]:
        lasts = [*(each.last for each in self._waiting), *self._unscanned[-1:]]
        furthest = max(lasts, key=lambda last: last * self.step)
        firsts = [*(each.first for each in self._waiting[-1:]), *self._unscanned[:1]]
        while firsts:
            first = min(firsts)
            with closing(self._read(first, furthest)) as frames:
                stop = first
                for frame in frames:
                    yield frame
                    stop = frame.index + 1
                    if self._is_idle():
                        break
                else:
                    if self.step < 0:
                        raise FollowspotError(f"{self._source.name} cannot be read backwards")
                    self.source_stop = stop
                    return
            firsts = [each.first for each in self._waiting[-1:]]

    def _read(self, first: int, last: int) -> Generator[Frame, None, None]:
        stop = None if last + 1 == FOREVER else last + 1
        if self._source.live:  # frames that waited in a queue would no longer be the newest
            return self._source.frames(0, stop)
        if self.step > 0:
            return prefetch(self._source.frames(first, stop), _DECODED_AHEAD)
        return prefetch(self._source.frames(last, first + 1, reverse=True), _DECODED_AHEAD)

    def _is_idle(self) -> bool:
        if self._unscanned and self._reached < self._unscanned[-1]:
            return False
        if any((a.pending.last - self._reached) * self.step > 0 for a in self._active.values()):
            return False
        gap = abs(self._waiting[-1].first - self._reached) if self._waiting else math.inf
        return gap > (FOREVER if self._source.live else _SEEK_FRAMES)

    def _entry_order(self, pending: PendingTracklet) -> tuple[int, float]:
        """Resumed objects take their old places, on which the last bits of a result may depend."""
        place = (self._saved[pending.key].place or 0) if pending.resumes else math.inf
        return pending.first * self.step, place

    def _checkpoint(self) -> Checkpoint:
        progress, self._finished = self._finished, {}
        states = {}
        for place, (key, active) in enumerate(self._active.items()):
            progress[key] = Progress(self._reached, place, active.contender.to_json())
            states[key] = self._tracker.save_object(active.alias)
        return Checkpoint(progress, states, self._discovery.snapshot() if self._discovery else None)
