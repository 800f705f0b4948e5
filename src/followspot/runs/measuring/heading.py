"""Which end of a body's long axis is its front."""

import numpy as np

from followspot.runs.measuring.smoothing import stretches_of

# Evidence is counted in body lengths travelled forwards.
_FLIP = 4.0  # what it takes to turn a long body end for end between two frames
_SHAPE = 0.03  # what one frame's shape is worth at most
_CLEAR_TAPER, _CLEAR_TRAIL = 0.1, -0.03  # of a body whose front is narrow and whose tail is behind
_LONG = 0.5  # a body this much longer than wide has a certain axis


def headings(samples: np.ndarray, centres_n2: np.ndarray, joined: np.ndarray) -> np.ndarray:
    """Radians in the picture, with no jump of a whole turn within a stretch; NaN where hidden.

    The front is the end that leads while the body moves. What its shape was like then tells the
    front at rest; for one that never moves, it is the narrow end, away from the thin parts.
    """
    axis = samples["axis"].astype(float)
    steps = np.diff(centres_n2, axis=0, append=np.nan) / samples["length"][:, None]
    along = steps[:, 0] * np.cos(axis) + steps[:, 1] * np.sin(axis)
    forwards = np.where(joined, along, 0).clip(-0.5, 0.5)
    evidence = forwards.copy()
    for name, clear in (("taper", _CLEAR_TAPER), ("trail", _CLEAR_TRAIL)):
        cue = np.nan_to_num(samples[name] / clear).clip(-1, 1)
        agreement = (0.5 + cue @ forwards) / (1 + np.abs(forwards).sum())
        evidence += _SHAPE * agreement * cue
    certainty = ((samples["length"] / samples["width"] - 1) / _LONG).clip(0, 1)
    result = axis + np.pi * (evidence < 0)
    for part in stretches_of(joined):
        steady = np.unwrap(axis[part], period=np.pi)
        sides = np.cos(steady - axis[part]).round()
        sure = np.minimum(certainty[part][1:], certainty[part][:-1]) * np.cos(np.diff(steady)) ** 2
        flipped = _best_flips(evidence[part] * sides, _FLIP * sure**2)
        result[part] = np.unwrap(steady + np.pi * flipped)
    return result


def _best_flips(evidence: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Viterbi over two states, in which one number is enough: how far "as it is" leads."""
    leads, limits = evidence.tolist(), costs.tolist()
    for k, limit in enumerate(limits):
        leads[k + 1] += min(max(leads[k], -limit), limit)
    flipped = [leads[-1] < 0]
    for lead, limit in zip(leads[-2::-1], limits[::-1], strict=True):
        flipped.append(lead < 0 if abs(lead) > limit else flipped[-1])
    return np.array(flipped[::-1])
