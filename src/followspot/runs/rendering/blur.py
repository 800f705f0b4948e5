"""What to cover in a video that is to be published: each object, over all of the run's range."""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np

from followspot.errors import FollowspotError
from followspot.geometry import Box
from followspot.media.prefetch import prefetch
from followspot.media.sources import Source
from followspot.prompts import Prompt
from followspot.results import ObjectResult
from followspot.runs.absence import stretches, unaccounted
from followspot.runs.engine import Engine
from followspot.runs.outputs import Progress
from followspot.runs.planning.edits import End, digest
from followspot.runs.rendering.canvas import Effect
from followspot.runs.rendering.coverage import SHORT_LOSS_SECONDS, Observations, cover
from followspot.runs.storage import files
from followspot.runs.storage.folder import Run
from followspot.runs.storage.review import RISK_THRESHOLD, SCENE_CUT, SURE_CONFIDENCE

GapRule = Literal["refuse", "cover", "allow"]

_CELLS = 5  # across an object: too few to recognise a face or read a plate
_TOUCHING = 2  # pixels between two boxes
_EXTENSIONS = ".followspot-blur.json"  # in the run's folder: what the last blur had to track


@dataclass(frozen=True)
class Blur:
    """How objects are made unrecognisable."""

    effect: Effect = "blur"
    strength: float = 1.0  # 2 leaves half as much detail each way
    margin: float = 0.2  # on each side, as a share of the object's width or height
    gaps: GapRule = "refuse"  # where an object's place is not known; "cover" takes the whole frame

    def __post_init__(self) -> None:
        for name, choices in (("effect", get_args(Effect)), ("gaps", get_args(GapRule))):
            if (value := getattr(self, name)) not in choices:
                raise FollowspotError(f"{name} is one of {', '.join(choices)}, not {value!r}")
        if not 0.1 <= self.strength <= 10:
            raise FollowspotError(f"a blur's strength is from 0.1 to 10, not {self.strength}")
        if not 0 <= self.margin <= 5:
            raise FollowspotError(
                f"a blur's margin is a share of the object's size from 0 to 5, not {self.margin}"
            )

    @property
    def cells(self) -> int:
        return max(round(_CELLS / self.strength), 1)


class Gap(NamedTuple):
    """Frames on which an object may be in view and is not covered."""

    object: str
    frames: range
    start: float  # seconds
    end: float

    def __str__(self) -> str:
        start, end = (f"{int(t // 60)}:{t % 60:05.2f}" for t in (self.start, self.end))
        return f"{self.object} {start}-{end} (frames {self.frames.start}:{self.frames.stop})"


class Sighting(NamedTuple):
    """As much of a result as a cover needs."""

    edges: Sequence[float] | None  # left, top, right, bottom
    sure: bool
    risky: bool

    @classmethod
    def of(cls, result: ObjectResult, covered: Sequence[str] = ()) -> "Sighting":
        # Hidden frames are judged by their number. A swap of two covered objects shows neither.
        matters = result.visible or result.reason == SCENE_CUT
        risky = result.risk >= RISK_THRESHOLD and matters and result.rival not in covered
        if (box := result.box) is None:
            return cls(None, False, risky)
        sure = not result.unsure and result.confidence >= SURE_CONFIDENCE
        return cls([float(e) for e in (box.x, box.y, box.right, box.bottom)], bool(sure), risky)


class Covers:
    """The boxes to cover. Making it tracks whatever the run leaves out, and changes no result."""

    def __init__(
        self, run: Run, source: Source, names: Sequence[str], blur: Blur, progress: Progress | None
    ) -> None:
        self._run, self._source, self._blur, self._progress = run, source, blur, progress
        self._engine = Engine(run.settings)
        all_times = source.times()
        self.frames = range(len(all_times))[run.record.start : run.record.stop]
        times = np.array(all_times[self.frames.start : self.frames.stop])
        seen = {name: Observations.empty(len(times)) for name in names}
        self._extend(seen, self._read(seen))
        self.gaps: list[Gap] = []
        self._boxes, self._unknown = [], np.zeros(len(times), bool)
        ends = [*times[1:], times[-1] + float(1 / source.fps)]
        for name, observations in seen.items():
            boxes, unknown = cover(observations, times, blur.margin)
            self._boxes.append(boxes)
            self._unknown |= unknown
            for part in stretches(unknown):
                frames = self.frames[part.start : part.stop]
                self.gaps.append(Gap(name, frames, times[part.start], ends[part.stop - 1]))
        self.gaps.sort(key=lambda gap: gap.start)

    def on(self, frame: int) -> list[Box]:
        position, whole = frame - self.frames.start, Box(0, 0, *self._source.size)
        if self._blur.gaps == "cover" and self._unknown[position]:
            return [whole]
        edges = (boxes[position].tolist() for boxes in self._boxes)
        found = (Box(x, y, r - x, b - y) for x, y, r, b in edges if not math.isnan(x))
        return [inside for box in found if (inside := box.intersection(whole))]

    def _read(self, seen: dict[str, Observations]) -> dict[str, np.ndarray]:
        """Enter the run's results, and return the frames on which each object has none."""
        run, first, names = self._run, self.frames.start, list(seen)
        untracked = {name: np.ones(len(self.frames), bool) for name in seen}
        for result in run.results(first, self.frames.stop):
            boxes = [(one.object, box) for one in result if (box := one.box)]
            for one in (one for one in result if one.object in seen):
                position, box = result.frame - first, one.box
                untracked[one.object][position] = False
                others = (other for name, other in boxes if name != one.object)
                is_alone = bool(box) and all(box and box.gap(b) > _TOUCHING for b in others)
                _enter(seen[one.object], position, Sighting.of(one, names), is_alone)
        for name, own in seen.items():
            for start, stop, tracklet in run.plan.layout[name]:
                own.backwards[max(start - first, 0) : max(stop - first, 0)] = tracklet.step < 0
        for prompt in run.prompts:
            if prompt.object in seen and prompt.frame in self.frames:
                own, position = seen[prompt.object], prompt.frame - first
                own.prompted[position] = True
                own.sizes[position] = own.boxes[position, 2:] - own.boxes[position, :2]
                if marked := prompt.box or (prompt.mask and prompt.mask.box):
                    own.sizes[position] = np.fmax(own.sizes[position], (marked.w, marked.h))
        for name, own in seen.items():
            self._excuse_ends(name, own, untracked[name])
        for span in (span for span in run.review if span.checked):
            for name in set(span.objects or names) & set(names):
                seen[name].excused[span.start - first : span.stop - first] = True
        return untracked

    def _excuse_ends(self, name: str, own: Observations, untracked: np.ndarray) -> None:
        """A person's end says that the object is absent. The finder's may only mean that it was
        lost, so that is believed only if the object was on its way out of the picture."""
        plan, fps = self._run.plan, float(self._source.fps)
        in_view = unaccounted(own.boxes, own.excused, self._source.size, fps)
        for frame, edit in plan.tracks[name].endings():
            if frame in self.frames:
                start = frame - self.frames.start
                span = slice(start, start + np.logical_and.accumulate(untracked[start:]).sum())
                end = None if edit is None else plan.edits[edit]
                is_guess = isinstance(end, End) and end.guessed
                own.excused[span] = not is_guess or in_view[span].sum() <= SHORT_LOSS_SECONDS * fps

    def _extend(self, seen: dict[str, Observations], untracked: dict[str, np.ndarray]) -> None:
        """Track into the frames that have no results: backwards if it is seen later."""
        path, first = self._run.path / _EXTENSIONS, self.frames.start
        earlier, kept = {}, {}
        with suppress(OSError, ValueError):
            earlier = json.loads(path.read_bytes())
        for name, own in seen.items():
            sure = np.flatnonzero(own.sure)
            for part in stretches(untracked[name]) if len(sure) else ():
                if (later := np.searchsorted(sure, part.stop)) < len(sure):
                    way = range(sure[later], part.start - 1, -1)
                elif not own.excused[part.start]:
                    way = range(sure[-1], part.stop)
                else:
                    continue
                frames = range(way.start + first, way.stop + first, way.step)
                mask = self._run.result(frames.start)[name].mask
                assert mask is not None
                record = self._run.record
                key = digest(
                    [record.source.fingerprint, record.settings, str(frames), mask.to_rle()]
                )
                kept[key] = earlier.get(key) or list(
                    self._track(Prompt(name, frames.start, mask=mask), frames)
                )
                for position, sighting in zip(way, kept[key], strict=True):
                    if position in part:
                        _enter(own, position, Sighting(*sighting), is_whole=True)
                        own.backwards[position] = way.step < 0
        if kept.keys() - earlier.keys():
            with suppress(OSError), files.replace_atomically(path) as partial:
                partial.write_text(json.dumps(kept))

    def _track(self, prompt: Prompt, frames: range) -> Iterator[Sighting]:
        """The object alone, so that it yields to no other."""
        tracker = self._engine.tracker(fps=float(self._source.fps))
        pictures = self._source.frames(min(frames), max(frames) + 1, reverse=frames.step < 0)
        with closing(prefetch(pictures)) as ahead:
            for done, frame in enumerate(ahead):
                prompts = [] if done else [prompt]
                result = tracker.update(frame, prompts, index=frame.index, elapsed=frame.elapsed)
                yield Sighting.of(result[0])
                if self._progress:
                    self._progress(done + 1, len(frames))


def _enter(own: Observations, position: int, sighting: Sighting, is_whole: bool) -> None:
    own.sure[position], own.risky[position] = sighting.sure, sighting.risky
    if edges := sighting.edges:
        own.boxes[position] = edges
        if is_whole and sighting.sure:
            own.sizes[position] = edges[2] - edges[0], edges[3] - edges[1]
