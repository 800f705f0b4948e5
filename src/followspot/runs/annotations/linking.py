"""Identities for annotations that have none, as YOLO's do."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from followspot.runs.annotations.records import Annotation

_REACH, _SPEED = 1.0, 0.25  # in an object's lengths: how far it may be, and more for each frame


def link(items: Sequence[Annotation], labelled: Collection[int]) -> list[list[Annotation]]:
    """Each continues the nearest of its class on the labelled frame before, or starts a track.

    A class that no frame has twice is one object, which gets that name.
    """
    most: Counter[str | None] = Counter()
    by_frame: dict[int, list[Annotation]] = defaultdict(list)
    for item in items:
        by_frame[item.frame].append(item)
    for own in by_frame.values():
        most |= Counter(item.label for item in own)
    tracks: list[list[Annotation]] = []
    sole: dict[str | None, list[Annotation]] = {}
    latest: list[list[Annotation]] = []
    for frame in sorted({*labelled, *by_frame}):
        own, earlier, latest = by_frame[frame], latest, []
        continued = dict(_nearest_pairs(own, [track[-1] for track in earlier]))
        for place, item in enumerate(own):
            if most[item.label] == 1:
                track, item = (
                    sole.setdefault(item.label, []),
                    item._replace(name=item.name or item.label),
                )
            else:
                latest.append(track := earlier[continued[place]] if place in continued else [])
            if not track:
                tracks.append(track)
            track.append(item)
    return tracks


def _nearest_pairs(new: list[Annotation], old: list[Annotation]) -> Iterator[tuple[int, int]]:
    if not (new and old):
        return
    boxes, before = (np.array([item.box for item in items], float) for items in (new, old))
    edges, edges_before = (np.hstack([b[:, :2], b[:, :2] + b[:, 2:]]) for b in (boxes, before))
    lengths = np.maximum(before[:, 2:].max(axis=1), 1)
    distances = abs(edges[:, None] - edges_before).sum(axis=2) / 2 / lengths  # (new, old)
    is_alike = np.array([[a.label == b.label for b in old] for a in new])
    is_near = distances <= _REACH + _SPEED * (new[0].frame - old[0].frame)
    pairs = np.argwhere(is_alike & is_near)
    taken_new, taken_old = set(), set()
    for row, column in pairs[np.argsort(distances[tuple(pairs.T)], kind="stable")].tolist():
        if row not in taken_new and column not in taken_old:
            taken_new.add(row)
            taken_old.add(column)
            yield row, column
