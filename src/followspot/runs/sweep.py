"""One pass over a source in one direction, which legs join and leave as it reaches them."""

import math
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import NamedTuple

from followspot.errors import FollowspotError
from followspot.media.prefetch import prefetch
from followspot.media.sources import Frame, Source
from followspot.prompts import Prompt
from followspot.results import ObjectResult
from followspot.runs.engine import Engine
from followspot.runs.planning.edits import FOREVER
from followspot.runs.planning.timeline import Timeline
from followspot.runs.schedule import Task
from followspot.runs.storage.entries import Entry, settle
from followspot.runs.storage.store import Progress, Store, StoredFrame

CHECKPOINT_SECONDS = 5.0  # the most work that a kill loses, unless there are many objects:
_WORK_PER_CHECKPOINT = 100  # then they are this many times their own cost apart
_SEEK_FRAMES = 64  # a longer stretch with nothing to track is skipped, not decoded
_DECODED_AHEAD = 3


class Checkpoint(NamedTuple):
    progress: dict[str, Progress]
    states: dict[str, bytes]


class Step(NamedTuple):
    """One frame's work. Each dictionary is by leg."""

    frame: Frame
    results: dict[str, ObjectResult]
    fixed: dict[str, Entry]  # what earlier sweeps found on this frame

    def stored(self, sweep: int) -> StoredFrame:
        frame = self.frame
        entries = {leg: Entry.of(frame.index, leg, sweep, r) for leg, r in self.results.items()}
        return StoredFrame(frame.index, frame.time, frame.thumbnail().tobytes(), entries)


@dataclass
class _Runner:
    task: Task
    alias: str  # its name in the tracker, which a correction keeps
    displaced: tuple[str, ...] = ()


class Sweep:
    """Iterate over it for steps, with a checkpoint now and then and one at the end."""

    def __init__(
        self,
        tasks: Sequence[Task],
        timeline: Timeline,
        source: Source,
        engine: Engine,
        store: Store | None,
        explain: bool = False,
        revises: bool = True,
    ) -> None:
        """With `revises`, a prompt may take its object from a track that an earlier sweep made."""
        self.step = tasks[0].leg.step
        self.source_stop: int | None = None  # set if the source ends before the tasks do
        self._timeline, self._source, self._engine, self._store = timeline, source, engine, store
        self._tracker = engine.tracker(explain)
        self._saved = store.progress() if store else {}
        self._waiting = sorted(tasks, key=self._entry_order)[::-1]  # the next is last
        self._running: dict[str, _Runner] = {}  # by leg, in the tracker's order
        self._finished: dict[str, Progress] = {}  # since the last checkpoint
        self._reached = tasks[0].first
        self._revises, self._stopping = revises, False

    def stop(self) -> None:
        """End after the frame in hand. Any thread may call this."""
        self._stopping = True

    def __iter__(self) -> Generator[Step | Checkpoint, None, None]:
        saves = self._store is not None and not self._source.live
        due = time.monotonic() + CHECKPOINT_SECONDS
        with closing(self._frames()) as frames:
            for frame in frames:
                yield self._advance(frame)
                if self._stopping:
                    break
                if saves and (began := time.monotonic()) >= due:
                    checkpoint = self._checkpoint()
                    cost = time.monotonic() - began
                    due = began + max(CHECKPOINT_SECONDS, _WORK_PER_CHECKPOINT * cost)
                    yield checkpoint
        if saves:
            yield self._checkpoint()

    def _frames(self) -> Generator[Frame, None, None]:
        furthest = max((task.last for task in self._waiting), key=lambda last: last * self.step)
        while self._waiting:
            first = self._waiting[-1].first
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

    def _read(self, first: int, last: int) -> Generator[Frame, None, None]:
        stop = None if last + 1 == FOREVER else last + 1
        if self._source.live:  # frames that waited in a queue would no longer be the newest
            return self._source.frames(0, stop)
        if self.step > 0:
            return prefetch(self._source.frames(first, stop), _DECODED_AHEAD)
        return prefetch(self._source.frames(last, first + 1, reverse=True), _DECODED_AHEAD)

    def _is_idle(self) -> bool:
        if any((r.task.last - self._reached) * self.step > 0 for r in self._running.values()):
            return False
        gap = abs(self._waiting[-1].first - self._reached) if self._waiting else math.inf
        return gap > (FOREVER if self._source.live else _SEEK_FRAMES)

    def _advance(self, frame: Frame) -> Step:
        prompts = self._change_runners(frame.index)
        self._reached = frame.index
        if not self._running:
            return Step(frame, {}, {})
        shown = [
            place for place in self._timeline.at(frame.index) if place.leg not in self._running
        ]
        fixed = self._store.entries(frame.index) if self._store and shown else {}
        others = {p.leg: entry.result(p.name, p.id) for p, entry in settle(shown, fixed)}
        displaced = {leg for runner in self._running.values() for leg in runner.displaced}
        answer = self._tracker.update(
            frame,
            list(prompts.values()),
            index=frame.index,
            elapsed=frame.elapsed,
            others=[other for leg, other in others.items() if leg not in displaced],
        )
        by_alias = {result.object: result for result in answer}
        results = {leg: by_alias[runner.alias] for leg, runner in self._running.items()}
        for leg, runner in self._running.items():
            if leg in prompts and self._revises:
                runner.displaced = tuple(_taken_over(results[leg], others))
            else:
                runner.displaced = tuple(
                    key for key in runner.displaced if not _apart(results[leg], others.get(key))
                )
                rivals = [other for key, other in others.items() if key not in runner.displaced]
                results[leg] = _yield_pixels(results[leg], rivals)
        return Step(frame, results, fixed)

    def _change_runners(self, index: int) -> dict[str, Prompt]:
        """Bring the tracker's objects up to this frame. Gives its prompts, by leg."""
        over = {key for key, r in self._running.items() if (index - r.task.last) * self.step > 0}
        for key in over:
            self._finished[key] = Progress(self._reached, None, self._running[key].displaced)
        due = []
        while self._waiting and (index - self._waiting[-1].first) * self.step >= 0:
            due.append(self._waiting.pop())
        if not (over or due):
            return {}
        # A correction goes to the object that it corrects, if that is in the tracker.
        heirs = {t.leg.previous.key: t for t in due if t.leg.previous and not t.resumes}
        runners, self._running = self._running, {}
        for key, runner in runners.items():
            if key not in over:
                self._running[key] = runner
            elif (heir := heirs.get(key)) and heir.first == runner.task.last + self.step:
                self._running[heir.leg.key] = _Runner(heir, runner.alias)
            else:
                self._tracker.end(runner.alias)
        for task in due:
            if task.leg.key not in self._running:
                self._join(task)
        return {
            task.leg.key: replace(task.leg.prompt, object=self._running[task.leg.key].alias)
            for task in due
            if not task.resumes
        }

    def _join(self, task: Task) -> None:
        taken = {runner.alias for runner in self._running.values()}
        runner = _Runner(task, task.leg.key if task.name in taken else task.name)
        if self._store and (key := self._saved_state(task)):
            self._tracker.load_object(runner.alias, self._store.state(key))
            runner.displaced = self._saved[key].displaced if task.resumes else ()
        elif task.leg.previous and not self._source.live:
            scratch = self._engine.tracker()
            for prompt in task.leg.earlier_prompts():
                frame = self._source.frame(prompt.frame)
                scratch.update(frame, [replace(prompt, object=runner.alias)], index=prompt.frame)
            self._tracker.load_object(runner.alias, scratch.save_object(runner.alias))
        self._running[task.leg.key] = runner

    def _saved_state(self, task: Task) -> str | None:
        """The leg whose state was saved on the frame before the task's first, if any was."""
        leg = task.leg if task.resumes else task.leg.previous
        saved = self._saved.get(leg.key) if leg else None
        fits = saved and saved.place is not None and saved.reached + self.step == task.first
        return leg.key if leg and fits else None

    def _entry_order(self, task: Task) -> tuple[int, float]:
        """Resumed objects take their old places, on which the last bits of a result may depend."""
        key = self._saved_state(task)
        return task.first * self.step, (self._saved[key].place or 0) if key else math.inf

    def _checkpoint(self) -> Checkpoint:
        progress, self._finished = self._finished, {}
        states = {}
        for place, (key, runner) in enumerate(self._running.items()):
            progress[key] = Progress(self._reached, place, runner.displaced)
            states[key] = self._tracker.save_object(runner.alias)
        return Checkpoint(progress, states)


def _taken_over(prompted: ObjectResult, others: dict[str, ObjectResult]) -> Iterator[str]:
    """A prompt that lies mostly on another track says that the other is wrong, until they part."""
    for leg, other in others.items():
        mask = prompted.mask
        if mask and other.mask and mask.overlap(other.mask) > mask.area / 2:
            yield leg


def _apart(result: ObjectResult, other: ObjectResult | None) -> bool:
    return bool(other and other.mask and result.mask and not result.mask.overlap(other.mask))


def _yield_pixels(result: ObjectResult, rivals: Sequence[ObjectResult]) -> ObjectResult:
    mask = result.mask
    for rival in rivals:
        if mask and rival.mask:
            mask = mask.without(rival.mask)
    if mask is result.mask:
        return result
    return replace(result, mask=mask, confidence=result.confidence if mask else 0.0)
