"""How well one sequence was tracked, by each benchmark's own rules.

Boxes are (n, 4) arrays of x, y, w, h. Every measure is a `Mean` between 0 and 1, whose weight
says how it combines over sequences: 1 where sequences count equally, or its frames where pooled.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import cv2
import numpy as np

from followspot.evaluation.annotations import Numbers
from followspot.geometry import Bitmap, Box, Floats

OVERLAPS = np.arange(21) * 0.05
PIXEL_ERRORS = np.arange(51.0)
NORMALISED_ERRORS = np.arange(51) / 100
RETURN_GRACE = 5  # frames that a tracker has to find an object that came back
BOUNDARY_TOLERANCE = 0.008  # of the picture's diagonal, as in DAVIS


class Mean(NamedTuple):
    value: Any  # a number, or a curve as an array
    weight: float = 1


Measures = dict[str, Mean]


def combine(parts: Iterable[Measures]) -> Measures:
    """The weighted mean of each measure over the parts that have it."""
    found: dict[str, list[Mean]] = {}
    for part in parts:
        for name, mean in part.items():
            found.setdefault(name, []).append(mean)
    combined = {}
    for name, means in found.items():
        values, weights = zip(*means, strict=True)
        combined[name] = Mean(np.average(values, axis=0, weights=weights), sum(weights))
    return combined


def has_area(boxes_n4: Numbers) -> Bitmap:
    return (boxes_n4[:, 2] > 0) & (boxes_n4[:, 3] > 0)


def overlaps(first_n4: Numbers, second_n4: Numbers) -> Numbers:
    """IoU of each pair of rows; 0 where either is empty."""
    (x1, y1, w1, h1), (x2, y2, w2, h2) = first_n4.T, second_n4.T
    width = np.maximum(np.minimum(x1 + w1, x2 + w2) - np.maximum(x1, x2), 0)
    height = np.maximum(np.minimum(y1 + h1, y2 + h2) - np.maximum(y1, y2), 0)
    shared = width * height
    union = w1 * h1 + w2 * h2 - shared
    ious = np.divide(shared, union, out=np.zeros(len(shared)), where=shared > 0)
    return np.minimum(ious, 1)  # rounding must not lift a perfect box over the last threshold


def carry_forward(boxes_n4: Numbers) -> Numbers:
    """Each empty box replaced by the last one that was not."""
    rows = np.where(has_area(boxes_n4), np.arange(len(boxes_n4)), 0)
    return boxes_n4[np.maximum.accumulate(rows)]


def one_pass(
    predicted_n4: Numbers,
    truth_n4: Numbers,
    absent_n: Bitmap | None = None,
    *,
    absent_is_norm_hit: bool = False,
) -> Measures:
    """Success AUC, P and Pnorm with their curves, as SAMURAI's evaluator computes them.

    That evaluator marks unscorable frames with an error of -1, which passes every normalised
    threshold; only on LaSOT does it then turn absent frames back into misses.
    """
    boxes_n4 = fit_rows(carry_forward(predicted_n4), len(truth_n4))
    boxes_n4[0] = truth_n4[0]
    absent_n = np.zeros(len(truth_n4), bool) if absent_n is None else absent_n
    scorable = has_area(truth_n4) & ~absent_n
    boxes_n4, visible_n4 = boxes_n4[scorable], truth_n4[scorable]
    pixel_errors, normalised_errors = _centre_errors(boxes_n4, visible_n4)
    free_hits = np.count_nonzero(~scorable if absent_is_norm_hit else ~scorable & ~absent_n)
    frames = len(truth_n4)
    success = (len(boxes_n4) - _at_most(overlaps(boxes_n4, visible_n4), OVERLAPS)) / frames
    precision = _at_most(pixel_errors, PIXEL_ERRORS) / frames
    normalised = (_at_most(normalised_errors, NORMALISED_ERRORS) + free_hits) / frames
    return _with_curves(
        (success.mean(), precision[20], normalised[20]), (success, precision, normalised)
    )


def trackingnet(predicted_n4: Numbers, truth_n4: Numbers) -> Measures:
    """AUC, P and Pnorm as TrackingNet's scorer has them: areas under 21-point curves."""
    truth_n4 = np.round(truth_n4)
    boxes_n4 = np.round(fit_rows(predicted_n4, len(truth_n4)))
    boxes_n4[0] = truth_n4[0]
    steps = np.linspace(0, 1, 21)
    with np.errstate(divide="ignore", invalid="ignore"):
        pixel_errors, normalised_errors = _centre_errors(boxes_n4, truth_n4)
    counts = (
        _at_most(-overlaps(boxes_n4, truth_n4), -steps),
        _at_most(pixel_errors, steps * 50),
        _at_most(normalised_errors, steps / 2),
    )
    curves = [count / len(truth_n4) for count in counts]
    return _with_curves([np.trapezoid(curve, steps) for curve in curves], curves)


def got10k(
    predicted_n4: Numbers, truth_n4: Numbers, covered_n: Bitmap, resolution: tuple[int, int]
) -> Measures:
    """AO, SR0.5 and SR0.75, pooled over the frames after the first that are not fully covered."""
    ious = overlaps(_clamp(predicted_n4, resolution), _clamp(truth_n4, resolution))
    ious = ious[1:][~covered_n[1:]]
    success = ious[:, None] > np.linspace(0, 1, 101)
    return _pooled(ao=ious, sr50=ious > 0.5, sr75=ious > 0.75, success_curve=success)


def absence(predicted_n4: Numbers, truth_n4: Numbers) -> Measures:
    """How well empty predictions match empty ground truth, pooled over frames."""
    absent = ~has_area(truth_n4)
    hidden = ~has_area(predicted_n4)
    frames = np.arange(len(truth_n4))
    last_absent = np.maximum.accumulate(np.where(absent, frames, -1))
    back = (last_absent >= 0) & (frames - last_absent > RETURN_GRACE)
    return _pooled(
        hidden_when_absent=hidden[absent],
        hidden_when_present=hidden[1:][~absent[1:]],
        found_after_return=overlaps(predicted_n4, truth_n4)[back] > 0.5,
    )


def region_similarity(predicted: Bitmap, truth: Bitmap) -> float:
    """DAVIS's J: the masks' IoU, and 1 where both are empty."""
    union = np.count_nonzero(predicted | truth)
    return float(np.count_nonzero(predicted & truth) / union) if union else 1.0


def contour_accuracy(predicted: Bitmap, truth: Bitmap) -> float:
    """DAVIS's F: the F-measure of boundary pixels that lie near the other mask's boundary."""
    radius = math.ceil(BOUNDARY_TOLERANCE * math.hypot(*truth.shape))
    ours, theirs = _boundary(predicted), _boundary(truth)
    extent = Box.of(ours | theirs)
    if extent is None:
        return 1.0
    if not (ours.any() and theirs.any()):
        return 0.0
    part = np.s_[int(extent.y) : int(extent.bottom), int(extent.x) : int(extent.right)]
    precision = _share_near(ours[part], theirs[part], radius)
    recall = _share_near(theirs[part], ours[part], radius)
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def fit_rows(boxes_n4: Numbers, rows: int) -> Numbers:
    """A copy with surplus rows cut and missing ones empty."""
    return np.pad(boxes_n4[:rows], ((0, max(rows - len(boxes_n4), 0)), (0, 0)))


def _with_curves(figures: Iterable[float], curves: Iterable[Numbers]) -> Measures:
    names = ("auc", "precision", "norm_precision")
    names_of_curves = ("success_curve", "precision_curve", "norm_precision_curve")
    return dict(zip(names + names_of_curves, map(Mean, (*figures, *curves)), strict=True))


def _pooled(**per_frame: np.ndarray) -> Measures:
    return {name: Mean(v.mean(axis=0), len(v)) for name, v in per_frame.items() if len(v)}


def _at_most(values: Numbers, thresholds: Floats) -> np.ndarray:
    return np.searchsorted(np.sort(values), thresholds, side="right")


def _centre_errors(boxes_n4: Numbers, truth_n4: Numbers) -> tuple[Numbers, Numbers]:
    """Distances in pixels and in true sizes. The order of operations decides exact ties."""
    ours, theirs = (boxes[:, :2] + (boxes[:, 2:] - 1) / 2 for boxes in (boxes_n4, truth_n4))
    size = truth_n4[:, 2:]
    return (
        np.linalg.norm(ours - theirs, axis=1),
        np.linalg.norm(ours / size - theirs / size, axis=1),
    )


def _clamp(boxes_n4: Numbers, resolution: tuple[int, int]) -> Numbers:
    """Clamps the corner and then the size, as GOT-10k does: a negative corner shifts the box."""
    corner = np.clip(boxes_n4[:, :2], 0, resolution)
    return np.hstack([corner, np.clip(boxes_n4[:, 2:], 0, resolution - corner)])


def _boundary(mask: Bitmap) -> Bitmap:
    """Pixels that differ from their right, lower or lower-right neighbour."""
    padded = np.pad(mask, ((0, 1), (0, 1)), mode="edge")
    return (mask ^ padded[:-1, 1:]) | (mask ^ padded[1:, :-1]) | (mask ^ padded[1:, 1:])


def _share_near(points: Bitmap, targets: Bitmap, radius: int) -> float:
    distances = cv2.distanceTransform((~targets).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    # Squared distances are whole numbers, so the half only absorbs rounding.
    return float(np.mean(distances[points] ** 2 < radius**2 + 0.5))
