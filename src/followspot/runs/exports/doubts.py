"""Which results are unfit to train on, and which frames may show an object with no label."""

from array import array
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from followspot.runs.absence import unaccounted
from followspot.runs.storage.folder import Run
from followspot.runs.storage.review import RISK_THRESHOLD, SURE_CONFIDENCE


class Doubts(NamedTuple):
    results: set[tuple[int, str]]  # frame and object
    # For each of the run's frames: whether it has any result; and whether it has a doubtful one,
    # or an object that is unaccounted for.
    is_tracked: np.ndarray
    is_doubtful: np.ndarray


def doubts_of(run: Run, frames: range, trusting: bool) -> Doubts:
    """A span that a person has ticked off is believed, and with `trusting` all is."""
    checked = _checked(run)
    doubts = Doubts(set(), np.zeros(len(frames), bool), np.zeros(len(frames), bool))
    seen = {name: array("i") for name, parts in run.plan.layout.items() if parts}
    for shown in run.shown_frames(frames.start, frames.stop):
        doubts.is_tracked[position := shown.frame - frames.start] = True
        for place, entry in () if trusting else shown.entries:
            if box := entry.box:
                seen[place.name].extend(map(int, (position, box.x, box.y, box.right, box.bottom)))
                is_sure = entry.confidence >= SURE_CONFIDENCE and not entry.unsure
                is_sound = is_sure and entry.risk < RISK_THRESHOLD
                if not (is_sound or shown.frame in checked[place.name]):
                    doubts.results.add((shown.frame, place.name))
                    doubts.is_doubtful[position] = True
    for name, own in () if trusting else seen.items():
        rows, edges = np.reshape(own, (-1, 5)), np.full((len(frames), 4), np.nan)
        edges[rows[:, 0].astype(int)] = rows[:, 1:]
        flags = unaccounted(edges, _absent(run, name, frames), run.frame_size, float(run.fps))
        flags[[frames.index(frame) for frame in checked[name] if frame in frames]] = False
        doubts.is_doubtful[flags] = True
    return doubts


def _absent(run: Run, name: str, frames: range) -> np.ndarray:
    """From each of its ends to where it is tracked again."""
    absent, starts = np.zeros(len(frames), bool), [each.start for each in run.plan.layout[name]]
    for end in run.plan.tracks[name].endings():
        stop = min((start for start in starts if start > end.frame), default=frames.stop)
        absent[max(end.frame - frames.start, 0) : max(stop - frames.start, 0)] = True
    return absent


def _checked(run: Run) -> dict[str, set[int]]:
    checked: dict[str, set[int]] = defaultdict(set)
    for span in (span for span in run.review if span.checked):
        for name in span.objects or run.objects:
            checked[name].update(range(span.start, span.stop))
    return checked
