"""Finding by example in a run: which marks are the examples, and cutting them from its video."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from followspot.detections import Detection
from followspot.errors import FollowspotError
from followspot.finding.alike.examples import MAX_EXAMPLES, Example
from followspot.finding.base import Detector
from followspot.masks import Mask
from followspot.media.frames import Frame, Source
from followspot.prompts import DEFAULT_OBJECT, Prompt
from followspot.runs.engine import Engine
from followspot.runs.planning.edits import Mark, digest
from followspot.runs.planning.plan import Plan
from followspot.runs.storage.folder import Run
from followspot.settings import Settings

if TYPE_CHECKING:
    from followspot.finding.alike.search import ExampleSearch
    from followspot.network.base import Network


class Sample(NamedTuple):
    """A mark that is an example, and the class of what looks like it."""

    prompt: Prompt
    label: str


class Alike(Detector):
    """Finds what looks like the marked objects of an earlier `run`, or else of the run itself."""

    every, rest = 2.0, 5.0  # a look costs about as much as two seconds of tracking

    def __init__(self, run: Run | str | Path | None = None, min_score: float | None = None) -> None:
        self.min_score = min_score
        self._samples: list[Sample] = []  # of the run itself
        self._examples: list[Example] = []  # of an earlier one
        self._origin: dict[str, Any] = {}
        self._search: ExampleSearch | None = None
        if run is not None:
            run = run if isinstance(run, Run) else Run.open(Path(run).expanduser())
            samples = _samples_of_run(run)
            self._examples = _examples_of_run(run, samples)
            self._origin = {"like": str(run.path.resolve()), "key": _key(run, samples)}

    @classmethod
    def restored(cls, described: dict[str, Any]) -> "Alike":
        alike = cls(described.get("like"), described["min_score"])
        if marks := described.get("marks"):
            alike._samples = [Sample(Mark.from_dict(each).prompt, each["class"]) for each in marks]
        elif alike.describe() != described:
            raise FollowspotError(f"the marks in {described['like']} have changed since this began")
        return alike

    def for_plan(self, plan: Plan) -> "Alike":
        if self._examples:
            return self
        own = Alike(min_score=self.min_score)
        own._samples = _samples(plan, plan.tracks)
        if not own._samples:
            raise FollowspotError("finding look-alikes needs a marked object, or an earlier run")
        return own

    def describe(self) -> dict[str, Any]:
        marks = [Mark(prompt).to_dict() | {"class": label} for prompt, label in self._samples]
        return (self._origin or {"marks": marks}) | {"min_score": self.min_score}

    def start(self, source: Source, network: "Network") -> None:
        self._engine, self._search = Engine(Settings(), network), None
        if self._examples or not source.live:
            self._prepare(source.frame, source.size)

    def detect(self, frame: Frame) -> list[Detection]:
        if self._search is None:  # a live source has only this frame to give
            if any(prompt.frame != frame.index for prompt, _ in self._samples):
                raise FollowspotError("in a live source, examples are marked on the first frame")
            self._prepare(lambda _: frame, frame.size)
        assert self._search is not None
        return self._search.detect(frame)

    def _prepare(self, frame_at: Callable[[int], Frame], frame_size: tuple[int, int]) -> None:
        from followspot.finding.alike.search import ExampleSearch  # which imports the tracker

        examples = self._examples or [
            _cut(frame_at(sample.prompt.frame), sample, None, self._engine)
            for sample in self._samples
        ]
        self._search = ExampleSearch(self._engine.network(), examples, frame_size, self.min_score)


def label_of(plan: Plan, names: Iterable[str]) -> str:
    """A class for objects that have none: "fly" for fly1 and fly2, and "object" for A and B."""
    stems = {re.sub(r"[\d\s_-]+$", "", name) for name in names if name not in plan.classes}
    return (len(stems) == 1 and stems.pop()) or DEFAULT_OBJECT


def _samples(plan: Plan, names: Iterable[str]) -> list[Sample]:
    """Each object's first mark, as a correction is often of a part. The classes take turns."""
    firsts = {name: each[0].frame for name in names if (each := plan.tracks[name].keyframes)}
    label, counts = label_of(plan, firsts), Counter[str]()
    turns = []
    for prompt in plan.prompts:
        if firsts.get(prompt.object) == prompt.frame:
            sample = Sample(prompt, plan.classes.get(prompt.object, label))
            counts[sample.label] += 1
            turns.append((counts[sample.label], sample))
    return [sample for _, sample in sorted(turns, key=lambda turn: turn[0])[:MAX_EXAMPLES]]


def _samples_of_run(run: Run) -> list[Sample]:
    """In a run that found objects, those that a person drew on count, if there are any."""
    plan = run.plan
    drawn = [p.object for p in plan.prompts if run.record.finding and (p.box or p.points)]
    return _samples(plan, drawn or plan.tracks)


def _key(run: Run, samples: Sequence[Sample]) -> str:
    return digest([run.record.source.fingerprint, [Mark(each.prompt).key for each in samples]])


def _examples_of_run(run: Run, samples: Sequence[Sample]) -> list[Example]:
    if not samples:
        raise FollowspotError(f"{run.path} has no marked object to take as an example")
    try:
        source = run.open_source()
    except FollowspotError as error:
        raise FollowspotError(
            f"the examples of {run.path} are cut from its video: {error}"
        ) from None
    engine = Engine(Settings(model=run.settings.model))  # loaded only for a mark not yet tracked
    with source:
        return [
            _cut(source.frame(each.prompt.frame), each, _tracked_mask(run, each.prompt), engine)
            for each in samples
        ]


def _tracked_mask(run: Run, prompt: Prompt) -> Mask | None:
    return next((r.mask for r in run.result(prompt.frame) if r.object == prompt.object), None)


def _cut(frame: Frame, sample: Sample, mask: Mask | None, engine: Engine) -> Example:
    mask = mask or engine.tracker().preview(frame, sample.prompt).mask
    assert mask is not None  # a mark always gives one
    return Example.cut(frame, mask, sample.label)
