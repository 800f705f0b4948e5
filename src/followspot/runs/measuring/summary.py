"""One object's figures, over its whole time or in bins."""

import math
from collections.abc import Iterator

import numpy as np
import shapely

from followspot.errors import FollowspotError
from followspot.runs.measuring.trajectories import FRAMES, Trajectory

MOVING = 0.25  # body lengths a second: 2 cm/s for a mouse
LEAVING = 0.05  # body lengths outside a zone, before coming back counts as another entry
MAX_BINS = 1_000_000

Figures = dict[str, float | int | str | None]


def bin_edges(paths: list[Trajectory], width: float | None) -> np.ndarray:
    """From the start of a run's first frame to the end of its last. The last bin may be short."""
    paths = [path for path in paths if len(path.time)]
    start = min(path.time[0] for path in paths)
    stop = max(path.time[-1] + path.duration[-1] for path in paths)
    if width is None:
        return np.array([start, stop])
    if width < (period := paths[0].clock.period) * 0.999 or (stop - start) / width > MAX_BINS:
        raise FollowspotError(f"a bin of {width:g} s is too short: a frame lasts {period:.3g} s")
    last = max(path.time[-1] for path in paths)
    count = math.floor((last - start + period / 100) / width) + 1
    return np.append(start + width * np.arange(count), stop)


def summarise(
    path: Trajectory, edges: np.ndarray, moving: float | None, assumed_fps: float
) -> Iterator[Figures]:
    """A row for each bin. A frame, and its step to the next, count in the bin where it starts."""
    clock, count = path.clock, len(edges) - 1
    bins = np.searchsorted(edges[1:-1], path.time + clock.period / 100, "right")

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(bins, np.nan_to_num(values), count).astype(float)

    def time_of(flags: np.ndarray) -> np.ndarray:
        return total(path.duration * flags)

    if moving is None:
        moving = MOVING * path.body_length / (assumed_fps if clock.unit == FRAMES else 1)
    seen, stepping, distance = time_of(path.visible), time_of(path.joined), total(path.step)
    fastest = np.full(count, np.nan)
    np.fmax.at(fastest, bins, path.speed)
    columns = {
        "start": edges[:-1],
        "stop": edges[1:],
        "distance": np.where(seen > 0, distance, np.nan),
        "mean_speed": distance / np.where(stepping > 0, stepping, np.nan),
        "max_speed": fastest,
        "time_visible": seen,
        "time_hidden": time_of(~path.visible),
        "time_moving": time_of(path.speed > moving),
        "time_in_contact": time_of(path.contact),
    }
    for name, shape in path.arena.shapes().items():
        inside, entries = visits(path, shape)
        first = np.full(count, np.nan)
        np.fmin.at(first, bins[inside], path.time[inside])
        columns[f"zone_{name}_time"] = time_of(inside)
        columns[f"zone_{name}_entries"] = total(entries).astype(int)
        columns[f"zone_{name}_latency"] = np.maximum(first - edges[:-1], 0)
    stated = path.stated | {"moving_above": moving}
    for values in zip(*(column.tolist() for column in columns.values()), strict=True):
        yield dict(zip(columns, values, strict=True)) | stated


def is_inside(path: Trajectory, shape: shapely.Polygon) -> np.ndarray:
    shapely.prepare(shape)
    return np.asarray(shapely.intersects_xy(shape, *path.position.T))


def visits(path: Trajectory, shape: shapely.Polygon) -> tuple[np.ndarray, np.ndarray]:
    """By frame, whether the body's centre is in the zone, and whether it has just entered.

    Trembling on the edge is not leaving, and nor is being hidden.
    """
    inside = is_inside(path, shape)
    near = is_inside(path, shape.buffer(LEAVING * np.nan_to_num(path.body_length)))
    known = np.flatnonzero(inside | (path.visible & ~near))
    entries = np.zeros_like(inside)
    entries[known] = np.diff(inside[known].astype(int), prepend=0) > 0
    return inside, entries
