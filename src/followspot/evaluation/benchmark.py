"""Run the tracker over a data set."""

from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from followspot.errors import FollowspotError, one_line
from followspot.evaluation.datasets import Clip, Dataset
from followspot.evaluation.datasets.base import Start
from followspot.evaluation.datasets.footage import Footage
from followspot.evaluation.metrics import carry_forward
from followspot.evaluation.record import claim
from followspot.evaluation.result_files import Answer, ResultFolder, write_submission
from followspot.geometry import Box
from followspot.masks import Mask
from followspot.media.sources import Frame
from followspot.pictures import as_picture
from followspot.prompts import Prompt
from followspot.runs.engine import Engine, check_method
from followspot.runs.parallel import check_workers, run_tasks
from followspot.runs.planning.edits import FOREVER
from followspot.runs.planning.plan import Plan
from followspot.runs.propagation import Propagation, TrackedFrame
from followspot.runs.schedule import schedule
from followspot.settings import Settings

if TYPE_CHECKING:
    from followspot.network.base import Network


class Assignment(NamedTuple):
    clip: Clip
    start: Start
    settings: Settings


@dataclass
class _FootageSource:
    """A sequence as a source that can only be read from its start, so no later frame is seen."""

    name: str
    footage: Footage
    fps: float
    live: bool = False

    def frames(
        self, start: int = 0, stop: int | None = None, reverse: bool = False
    ) -> Generator[Frame, None, None]:
        assert (start, stop, reverse) == (0, None, False)
        with closing(self.footage.frames()) as pictures:
            for index, picture in enumerate(pictures):
                if isinstance(picture, np.ndarray):
                    picture = Frame(index, index / self.fps, as_picture(picture).size, picture)
                assert isinstance(picture, Frame)
                yield picture


@dataclass
class Outcome:
    """What became of each sequence."""

    tracked: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # finished by an earlier run
    failed: dict[str, str] = field(default_factory=dict)  # with the reason
    frames: int = 0  # to track in this run
    frames_done: int = 0
    submission: Path | None = None


def benchmark(
    dataset: Dataset,
    out: str | Path,
    *,
    settings: Settings | None = None,
    sequences: Iterable[str] | None = None,
    workers: int | None = None,
    ray_address: str | None = None,
    overwrite: bool = False,
    progress: Callable[[Outcome], None] = lambda outcome: None,
) -> Outcome:
    """Track the sequences that `out` does not hold yet, longest first.

    `progress` is called once all are checked, and again after each one.
    """
    settings = (settings or Settings()).portable()
    check_workers(workers, ray_address, settings)
    check_method(settings)
    lacking = dataset.lacking if sequences is None else ()
    outcome = Outcome(failed=dict.fromkeys(lacking, "it is listed, but its folder is missing"))
    starts = _check(dataset.select(sequences), outcome)
    folder = ResultFolder(Path(out).expanduser())
    finished = claim(folder, dataset, starts, settings, overwrite=overwrite) if starts else []
    outcome.skipped = [clip.name for clip in finished]
    tasks = [
        Assignment(clip, start, settings) for clip, start in starts.items() if clip not in finished
    ]
    tasks.sort(key=lambda task: -task.start.footage.count)
    outcome.frames = sum(task.start.footage.count for task in tasks)
    progress(outcome)
    for task, answer in run_tasks(
        track_sequence, tasks, settings=settings, workers=workers, ray_address=ray_address
    ):
        if isinstance(answer, Exception):
            outcome.failed[task.clip.name] = one_line(answer)
        else:
            folder.write(task.clip, answer)
            outcome.tracked.append(task.clip.name)
        outcome.frames_done += task.start.footage.count
        progress(outcome)
    outcome.submission = write_submission(dataset, folder) if starts else None
    return outcome


def track_sequence(task: Assignment, network: "Network") -> Answer:
    """One-pass evaluation: a new tracker gets the first box, and is never corrected."""
    clip, start, settings = task
    source = _FootageSource(clip.name, start.footage, clip.fps or start.footage.fps)
    layout = Plan.of([_prompt(clip, start)]).layout
    (pending,) = schedule(layout, range(FOREVER), {})
    boxes, seconds, confidence = [], [], []
    masks: dict[str, Mask | tuple[int, int]] = {}
    with closing(iter(Propagation(pending, layout, source, Engine(settings, network)))) as frames:
        for tracked in frames:
            assert isinstance(tracked, TrackedFrame)
            (found,), index = tracked.results.values(), tracked.frame.index
            seconds.append(tracked.seconds)
            boxes.append(shifted(found.box, clip.origin) if found.box else Box(0, 0, 0, 0))
            confidence.append(found.confidence)
            if index in start.masks:
                masks[start.masks[index]] = found.mask or tracked.frame.size
    if len(boxes) != start.footage.count:
        raise FollowspotError(f"{len(boxes)} of its {start.footage.count} frames could be read")
    boxes_n4 = np.array([start.box, *boxes[1:]], float)
    # The GOT-10k and TrackingNet scorers would count an empty box as a miss.
    boxes_n4 = boxes_n4 if clip.marks_hidden else carry_forward(boxes_n4)
    return Answer(boxes_n4, np.array(seconds), np.array(confidence), masks)


def shifted(box: Box, pixels: int) -> Box:
    """Move a box between our coordinates, which count from 0, and those that count from 1."""
    return box._replace(x=box.x + pixels, y=box.y + pixels)


def _prompt(clip: Clip, start: Start) -> Prompt:
    return Prompt(box=shifted(start.box, -clip.origin))


def _check(clips: Iterable[Clip], outcome: Outcome) -> dict[Clip, Start]:
    starts = {}
    for clip in clips:
        try:
            start = clip.start()
            with closing(start.footage.frames()) as frames:
                _prompt(clip, start).check_inside(as_picture(next(frames)).size)
            starts[clip] = start
        except Exception as error:
            outcome.failed[clip.name] = one_line(error)
    return starts
