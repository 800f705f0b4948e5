"""Smoothing in seconds, which never crosses a break."""

from functools import lru_cache

import numpy as np

_ORDER = 2  # a mean or a Gaussian would cut the corners of a path, and so shorten it


def stretches_of(joined: np.ndarray) -> list[slice]:
    """The unbroken runs of two rows or more. `joined[i]` says that row i leads on to row i + 1."""
    edges = np.flatnonzero(np.diff(joined, prepend=False, append=False)).tolist()
    return [slice(start, stop + 1) for start, stop in zip(edges[::2], edges[1::2], strict=True)]


def smoothed(
    values_nk: np.ndarray, times: np.ndarray, joined: np.ndarray, seconds: float
) -> np.ndarray:
    """Each stretch under two passes of a Savitzky-Golay filter whose window is `seconds` long."""
    result = values_nk.astype(float)
    for part in stretches_of(joined) if seconds else ():
        result[part] = _smoothed(result[part], times[part], seconds)
    return result


def _smoothed(values_nk: np.ndarray, times: np.ndarray, seconds: float) -> np.ndarray:
    count, span = len(times), times[-1] - times[0]
    if count < 3 or span <= 0:
        return values_nk
    # The filter needs even steps, which a phone's video or a stream does not have.
    period = max(float(np.median(np.diff(times))), span / (8 * count))
    even = np.linspace(times[0], times[-1], round(span / period) + 1)
    window = 2 * min(int(seconds / period / 2 + 1e-3), (len(even) - 1) // 2) + 1
    if window <= _ORDER + 1:  # a parabola goes through any three points
        return values_nk
    columns = [np.interp(even, times, column) for column in values_nk.T]
    for _ in range(2):  # one pass lets through enough quick jitter to show in a speed
        columns = [_savitzky_golay(column, window) for column in columns]
    return np.column_stack([np.interp(times, even, column) for column in columns])


def _savitzky_golay(values: np.ndarray, window: int) -> np.ndarray:
    """Each value from a polynomial fitted to the window around it, or at an end, the nearest."""
    powers, fit = _polynomial_fit(window)
    half = window // 2
    first, last = powers @ (fit @ values[:window]), powers @ (fit @ values[-window:])
    return np.concatenate([first[:half], np.correlate(values, powers[half] @ fit), last[-half:]])


@lru_cache
def _polynomial_fit(window: int) -> tuple[np.ndarray, np.ndarray]:
    """The matrices from coefficients to a window's values, and back by least squares."""
    powers = np.vander(np.linspace(-1, 1, window), _ORDER + 1)
    return powers, np.linalg.pinv(powers)


def steps_of(path_n2: np.ndarray, joined: np.ndarray, least: float) -> np.ndarray:
    """The distance from each row to the next, without any wobble that is smaller than `least`.

    The path is measured in straight lines, each of which ends once it is `least` long. A line's
    length is shared among its steps. Or an hour's rest would add up to a walk.
    """
    points = path_n2 @ (1, 1j)
    steps = np.where(joined, np.abs(np.diff(points, append=np.nan)), np.nan)
    for part in stretches_of(joined) if least > 0 else ():
        own, ends = points[part].tolist(), [0]
        anchor = own[0]
        for row, point in enumerate(own[:-1]):
            if abs(point - anchor) >= least:
                anchor = point
                ends.append(row)
        ends.append(len(own) - 1)
        within = steps[part][:-1]
        along, direct = np.add.reduceat(within, ends[:-1]), np.abs(np.diff(points[part][ends]))
        within *= (direct / np.where(along > 0, along, 1)).repeat(np.diff(ends))
    return steps
