"""Run the tracker over a data set."""

import time
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from followspot.errors import FollowspotError, one_line
from followspot.evaluation.datasets import Clip, Dataset
from followspot.evaluation.datasets.base import Start
from followspot.evaluation.metrics import carry_forward
from followspot.evaluation.record import claim
from followspot.evaluation.result_files import Answer, ResultFolder
from followspot.evaluation.submission import write_submission
from followspot.geometry import Box
from followspot.masks import Mask
from followspot.media.prefetch import prefetch
from followspot.pictures import as_picture
from followspot.prompts import Prompt
from followspot.runs.parallel import check_workers, run_tasks
from followspot.settings import Settings

if TYPE_CHECKING:
    from followspot.network.base import Network

_FRAMES_AHEAD = 4


class Assignment(NamedTuple):
    clip: Clip
    start: Start
    settings: Settings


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
    """One pass from the first box, by a tracker that has seen nothing else."""
    from followspot.tracking.tracker import Tracker

    clip, start, settings = task
    tracker = Tracker(settings, network=network)
    boxes, seconds, confidence = [], [], []
    masks: dict[str, Mask | tuple[int, int]] = {}
    with closing(prefetch(start.footage.frames(), _FRAMES_AHEAD)) as frames:
        for index, frame in enumerate(frames):
            began = time.perf_counter()
            (found,) = tracker.update(frame, [] if index else [_prompt(clip, start)], index=index)
            seconds.append(time.perf_counter() - began)
            boxes.append(shifted(found.box, clip.origin) if found.box else Box(0, 0, 0, 0))
            confidence.append(found.confidence)
            if index in start.masks:
                masks[start.masks[index]] = found.mask or as_picture(frame).size
    if len(boxes) != start.footage.count:
        raise FollowspotError(f"{len(boxes)} of its {start.footage.count} frames could be read")
    boxes_n4 = np.array([start.box, *boxes[1:]], float)
    # The GOT-10k and TrackingNet scorers would count an empty box as a miss.
    boxes_n4 = boxes_n4 if clip.marks_hidden else carry_forward(boxes_n4)
    return Answer(boxes_n4, np.array(seconds), np.array(confidence), masks)


def shifted(box: Box, pixels: int) -> Box:
    """Between our coordinates, which count from 0, and annotations that count from 1."""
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
