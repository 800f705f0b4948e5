"""Objects as Gaussians, fitted to pixels that several of them claim.

The network often gives two look-alikes that touch the same mask. But bodies keep their length,
width and area through a contact, so a mixture in which each may only move and turn says whose
each pixel is.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from followspot.geometry import Floats
from followspot.masks import Mask

ITERATIONS = 5
RIGIDITY = 0.8  # the share of a shape's length and width that the pixels do not change
FIRST_BLUR, BLUR = 0.15, 0.05  # of its size; a prediction is less exact than a fit
MOST_BIAS = 3.0  # logits by which the wish for its usual area may favour an object


class Shapes(NamedTuple):
    """Of k objects, in source pixels."""

    centres: Floats  # (k, 2)
    covariances: Floats  # (k, 2, 2)
    biases: Floats  # (k,), logits

    def claims(self, points: Floats) -> Floats:
        """(k, n) logits that each of (n, 2) points is each object's."""
        offsets = points - self.centres[:, None]
        distances = (offsets @ np.linalg.inv(self.covariances) * offsets).sum(axis=-1)
        return self.biases[:, None] - distances / 2


def covariance_of(mask: Mask) -> Floats:
    moments = cv2.moments(mask.crop.view(np.uint8))
    xx, xy, yy = (moments[name] / mask.area for name in ("mu20", "mu11", "mu02"))
    return np.array([[xx + 1 / 12, xy], [xy, yy + 1 / 12]])  # with a pixel's own


def proportions_of(mask: Mask) -> Floats:
    """Its variances across and along, over its area, which neither turning nor scale changes."""
    (xx, xy), (_, yy) = (covariance_of(mask) / mask.area).tolist()
    mean, spread = (xx + yy) / 2, math.hypot((xx - yy) / 2, xy)
    return np.array([mean - spread, mean + spread])


def fit_shapes(
    points: Floats, priors: Floats, expected: list[Mask], areas: Floats, proportions: Floats
) -> Shapes:
    """Expectation-maximisation from the `expected` masks. `priors` are (k, n) logits."""
    variances, shares = proportions * areas[:, None], areas / areas.sum()
    centres = np.array([mask.centroid for mask in expected])
    centres += points.mean(axis=0) - shares @ centres  # whatever moved them all
    blur = areas[:, None, None] * np.eye(2)
    covariances = np.array([covariance_of(mask) for mask in expected]) + FIRST_BLUR**2 * blur
    shapes = Shapes(centres, covariances, np.zeros(len(areas)))
    for _ in range(ITERATIONS):
        claims, biases = shapes.claims(points) + priors, np.zeros(len(areas))
        for _ in range(3):
            held = _softmax(claims + biases[:, None]).mean(axis=1)
            biases = np.clip(biases + np.log(shares / held), -MOST_BIAS, MOST_BIAS)
        weights = _softmax(claims + biases[:, None])
        weights /= weights.sum(axis=1, keepdims=True)
        centres = weights @ points
        offsets = points - centres[:, None]
        seen, axes = np.linalg.eigh((weights[..., None] * offsets).mT @ offsets)
        kept = RIGIDITY * variances + (1 - RIGIDITY) * seen
        shapes = Shapes(centres, axes * kept[:, None] @ axes.mT + BLUR**2 * blur, 0 * biases)
    return shapes._replace(biases=biases)


def _softmax(logits: Floats) -> Floats:
    weights = np.exp(logits - logits.max(axis=0)) + 1e-9
    return weights / weights.sum(axis=0)
