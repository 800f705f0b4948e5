"""Mend the frames on which a wing was taken for the trunk, or a tail for a part of it."""

from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from followspot.runs.measuring.smoothing import stretches_of

_ASTRAY = np.radians(25)
_TOO_LONG = 1.2
_REACH = 15  # frames to each side; a mistake that lasts longer is not mended


def mended(samples: np.ndarray, joined: np.ndarray) -> np.ndarray:
    """A copy in which a body that briefly points elsewhere, or is too long, is as its neighbours.

    Only its shape and its place within the mask are borrowed, so no real movement is lost.
    """
    result = samples.copy()
    for part in stretches_of(joined):
        own = result[part]
        is_wrong = own["length"] > _TOO_LONG * _usual(own["length"])
        doubled = np.exp(2j * own["axis"])  # on which an axis's two ends are one point
        if (is_branched := own["branched"] > 0).any():
            turn = np.angle(doubled * (_usual(doubled.real) - 1j * _usual(doubled.imag))) / 2
            is_wrong |= is_branched & (np.abs(turn) > _ASTRAY)
        wrong, right = np.flatnonzero(is_wrong), np.flatnonzero(~is_wrong)
        if len(wrong) and len(right):
            borrowed = partial(np.interp, wrong, right)
            for name, whole in zip("xy", own["centroid"].T, strict=True):
                own[name][wrong] = whole[wrong] + borrowed((own[name] - whole)[right])
            own["axis"][wrong] = np.angle(borrowed(doubled[right])) / 2
            own["length"][wrong] = borrowed(own["length"][right])
            own["taper"][wrong] = own["trail"][wrong] = 0
    return result


def _usual(values: np.ndarray) -> np.ndarray:
    """The running median."""
    windows = sliding_window_view(np.pad(values, _REACH, "reflect"), 2 * _REACH + 1)
    return np.sort(windows)[:, _REACH]
