"""Which results are unfit to train on, and which frames may show an object with no label."""

from array import array
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from followspot.runs.outputs import stretches
from followspot.runs.planning.edits import FOREVER
from followspot.runs.storage.folder import Run
from followspot.runs.storage.review import RISK_THRESHOLD, SURE_CONFIDENCE

_SPEED_SECONDS = 0.3  # over which an object's last speed is taken
_LEAVING_SECONDS = 1.0  # one that would be out of the picture this soon is believed to have left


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


def unaccounted(
    edges_n4: np.ndarray, absent: np.ndarray, size: tuple[int, int], fps: float
) -> np.ndarray:
    """The frames without a box on which the object may be in view all the same.

    It may be, unless a person said that it is `absent`, or it was last seen on its way out of the
    picture and next seen on its way in. Edges are left, top, right and bottom, or NaN.
    """
    is_seen, flags = ~np.isnan(edges_n4[:, 0]), np.zeros(len(absent), bool)
    for part in stretches(~is_seen & ~absent):
        own = flags[part.start : part.stop]
        sides = ((own, edges_n4[: part.start]), (own[::-1], edges_n4[part.stop :][::-1]))
        for nearest_first, course in sides:
            if len(course) and not np.isnan(course[-1, 0]):
                nearest_first[: _frames_in_view(course, size, fps)] = True
    return flags if is_seen.any() else ~absent


def _frames_in_view(course_n4: np.ndarray, size: tuple[int, int], fps: float) -> int:
    """For how many frames after its last a box may show: until its trailing edge is out."""
    recent = course_n4[-max(round(_SPEED_SECONDS * fps), 1) - 1 :]
    recent = recent[stretches(~np.isnan(recent[:, 0]))[-1].start :]
    to_go = np.hstack([size - recent[:, :2], recent[:, 2:]])  # pixels, to each side of the picture
    speeds = (to_go[0] - to_go[-1]) / max(len(recent) - 1, 1)
    least = min(to_go[-1, speeds > 0] / speeds[speeds > 0], default=np.inf)
    return int(least) if least <= _LEAVING_SECONDS * fps else FOREVER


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
