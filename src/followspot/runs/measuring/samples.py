"""Each object's body on every frame, as arrays."""

import itertools
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from followspot.runs.planning.timeline import Piece
from followspot.runs.storage.folder import Run
from followspot.runs.storage.review import SCENE_CUT
from followspot.runs.storage.samples import CUT, SAMPLE, TOUCH, samples_of

_JOIN_FRAMES = 8  # reading this many frames costs about as much as one more query


class Samples(NamedTuple):
    """One object, on the frames that have a result for it."""

    values: np.ndarray  # of `SAMPLE`, ascending
    contact: np.ndarray  # whether it touches another object
    cut: np.ndarray  # whether the scene changes just before or just after
    piece: np.ndarray  # counts its prompts, ends and swaps so far


def read_samples(run: Run) -> dict[str, Samples]:
    timeline = run.record.timeline.pieces
    if run.store.has_bodies():
        values, contact = _stored(run)
        for start, stop in _unsettled(list(values.values())):
            for name, (fresh, touches) in _from_masks(run, start, stop).items():
                part = slice(*(bisect_left(values[name]["frame"], end) for end in (start, stop)))
                # A run that still grows may have gained results since the first reading.
                known = np.isin(fresh["frame"], values[name]["frame"][part])
                values[name][part], contact[name][part] = fresh[known], touches[known]
    else:
        found = _from_masks(run, 0, None)
        values, contact = ({name: pair[k] for name, pair in found.items()} for k in (0, 1))
    cuts = [each["frame"][each["leap"] == CUT] for each in values.values()]
    cuts += [np.arange(s.start, s.stop) for s in run.record.inherited if s.kind == SCENE_CUT]
    return {
        name: Samples(
            own,
            contact[name],
            np.isin(own["frame"], np.concatenate(cuts)),
            _places(timeline[name], own["frame"]),
        )
        for name, own in values.items()
    }


def _places(pieces: Sequence[Piece], frames: np.ndarray) -> np.ndarray:
    return np.searchsorted([piece.start for piece in pieces], frames, "right")


def _stored(run: Run) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    timeline, store = run.record.timeline.pieces, run.store
    shown: dict[str, list[range]] = {}
    for start, stop, key in itertools.chain(*timeline.values()):
        shown.setdefault(key, []).append(range(start, stop))
    values, contact = {}, {}
    for name, pieces in timeline.items():
        parts = [store.samples(key, start, stop) for start, stop, key in pieces]
        values[name] = np.concatenate([np.zeros(0, SAMPLE), *parts])
        touching = [
            frame
            for start, stop, key in pieces
            for frame, other in store.touches(key, start, stop)
            if any(frame in frames for frames in shown.get(other, ()))
        ]
        contact[name] = np.isin(values[name]["frame"], touching)
    return values, contact


def _unsettled(objects: list[np.ndarray]) -> Iterator[tuple[int, int]]:
    """The ranges of frames on which results of different passes lie close.

    What was stored with each knows nothing of the other, which it may touch or lose pixels to.
    """
    count = max((int(own["frame"][-1]) + 1 for own in objects if len(own)), default=0)
    first, mixed, near = np.zeros(count, int), np.zeros(count, bool), np.zeros(count, bool)
    for own in objects:
        first[own["frame"]] = own["propagation"]
    for own in objects:
        mixed[own["frame"]] |= first[own["frame"]] != own["propagation"]
    parts = [part for own in objects if len(part := own[mixed[own["frame"]]])]
    for one, other in itertools.combinations(parts, 2):
        frames, i, j = np.intersect1d(one["frame"], other["frame"], True, return_indices=True)
        a, b = one["box"][i], other["box"][j]
        gaps = np.maximum(a[:, :2] - b[:, :2] - b[:, 2:], b[:, :2] - a[:, :2] - a[:, 2:])
        differ = one["propagation"][i] != other["propagation"][j]
        near[frames] |= differ & (gaps < TOUCH).all(axis=1)
    frames = np.flatnonzero(near)
    for group in np.split(frames, np.flatnonzero(np.diff(frames) > _JOIN_FRAMES) + 1):
        if len(group):
            yield int(group[0]), int(group[-1]) + 1


def _from_masks(run: Run, start: int, stop: int | None) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    packed = {name: bytearray() for name in run.record.timeline.pieces}
    contact: dict[str, list[bool]] = {name: [] for name in packed}
    for shown in run.shown_frames(start, stop):
        entries = {place.name: entry for place, entry in shown.entries}
        for name, (sample, touches) in samples_of(entries, shown.time).items():
            packed[name] += sample
            contact[name].append(bool(touches))
    return {
        name: (np.frombuffer(packed[name], SAMPLE), np.array(contact[name], bool))
        for name in packed
    }
