"""The body in a mask: what is left without legs, wings and a tail."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from followspot.geometry import Floats
from followspot.masks import Mask

# Widths are shares of the mask's radius, which is that of the largest circle inside it.
_THIN = 0.55
_LEGS = 0.4  # what goes before the trunk is found, as a fork is wider than the trunk
_TRUNK = 0.8  # to each side of the trunk's line; it fades out over `_FADE` more
_FADE = 0.3
_BINS, _STRIP_BINS = 4, 5  # to a radius, and in the strip that looks for the trunk
_CROSSED = 3.0  # what it counts against a strip that it leaves something on both its sides
_EMPTY = 2.0  # and that it cuts across a hollow
_SOLID, _BRANCHED = 0.92, 0.84  # shares of the convex hull
_MAX_AREA = 80 * 80  # pixels; a larger mask is thinned out, which bounds the time for any object
_MAX_POINTS = 900
_ANGLES = np.linspace(0, np.pi, 24, endpoint=False)
_NORMALS = np.array([-np.sin(_ANGLES), np.cos(_ANGLES)], np.float32)


class Body(NamedTuple):
    """Lengths are in pixels, and are those of the ellipse with the same moments."""

    x: float
    y: float
    axis: float  # radians, clockwise from the right. Which end is the head is not known here.
    length: float
    width: float
    taper: float  # above 0 if it is narrower at the end that `axis` points to
    trail: float  # how far along `axis` the other parts shift the centre, in lengths
    branched: float  # 0 to 1: how far the trunk had to be told from a branch, which may go wrong

    @classmethod
    def of(cls, mask: Mask) -> "Body":
        step = math.ceil(math.sqrt(mask.area / _MAX_AREA))
        bitmap = mask.crop[step // 2 :: step, step // 2 :: step]
        if not bitmap.any():
            bitmap, step = mask.crop, 1
        padded = cv2.copyMakeBorder(bitmap.astype(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
        weights, radius = _opened(padded, _LEGS)
        hull, branched = _branching(weights)
        if branched:
            weights *= 1 - branched * (1 - _trunk(weights, hull, radius))
        weights *= _opened((weights > 0.5).view(np.uint8), _THIN)[0]
        m = cv2.moments(weights)
        (x, y, axis), count = _line(m), m["m00"]
        xx, xy, yy = m["mu20"] / count + 1 / 12, m["mu11"] / count, m["mu02"] / count + 1 / 12
        spread = math.hypot(xx - yy, 2 * xy)
        along, across = math.sqrt((xx + yy + spread) / 2), math.sqrt((xx + yy - spread) / 2)
        c, s = math.cos(axis), math.sin(axis)
        third = c**3 * m["mu30"] + 3 * c * s * (c * m["mu21"] + s * m["mu12"]) + s**3 * m["mu03"]
        x, y = (at + (v - 1) * step + step // 2 + 0.5 for at, v in ((mask.x, x), (mask.y, y)))
        length, (whole_x, whole_y) = 4 * along * step, mask.centroid
        trail = ((whole_x - x) * c + (whole_y - y) * s) / length
        taper = third / count / along**3
        return cls(x, y, axis, length, 4 * across * step, taper, trail, branched)


def _opened(bitmap: np.ndarray, share: float) -> tuple[Floats, float]:
    """Where a circle of that share of the radius can reach, with a soft edge; and the radius."""
    depth = cv2.distanceTransform(bitmap, cv2.DIST_L2, 5)
    radius = float(depth.max())
    thin = share * radius
    away = cv2.distanceTransform((depth <= thin).view(np.uint8), cv2.DIST_L2, 5)
    return np.asarray((5 - 4 * away / thin).clip(0, 1) * bitmap, np.float32), radius


def _branching(weights: Floats) -> tuple[np.ndarray, float]:
    """The convex hull; and from 0 for a convex shape to 1 for one with a branch, such as a wing."""
    outlines, _ = cv2.findContours(
        (weights > 0.5).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    hull = cv2.convexHull(np.concatenate(outlines))
    solidity = sum(map(cv2.contourArea, outlines)) / area if (area := cv2.contourArea(hull)) else 1
    return hull, min(max((_SOLID - solidity) / (_SOLID - _BRANCHED), 0.0), 1.0)


def _trunk(weights: Floats, hull: np.ndarray, radius: float) -> Floats:
    """1 along the straight strip that holds the most and leaves the rest on one side; else 0.

    A fly's wing is as wide and as long as its body, but it ends at the body and does not cross it.
    """
    rows, columns = cv2.fillConvexPoly(np.zeros(weights.shape, np.uint8), hull, 1).nonzero()
    some = slice(None, None, len(rows) // _MAX_POINTS + 1)
    rows, columns = rows[some], columns[some]
    offsets = np.column_stack([columns, rows]) @ _NORMALS * (_BINS / radius)
    least = offsets.min(axis=0)
    bins = (offsets - least).astype(int) + _STRIP_BINS
    count = int(bins.max()) + _STRIP_BINS
    places = (bins + count * np.arange(len(_ANGLES))).ravel()
    filled = weights[rows, columns].repeat(len(_ANGLES))
    sums, gaps = (
        np.bincount(places, each, count * len(_ANGLES)).reshape(-1, count).cumsum(axis=1)
        for each in (filled, 1 - filled)
    )
    before, through = sums[:, :-_STRIP_BINS], sums[:, _STRIP_BINS:]
    scores = through - before - _CROSSED * np.minimum(before, sums[:, -1:] - through)
    scores -= _EMPTY * (gaps[:, _STRIP_BINS:] - gaps[:, :-_STRIP_BINS])
    best, start = np.unravel_index(scores.argmax(), scores.shape)
    axis, offset = (
        float(_ANGLES[best]),
        (least[best] + start + 1 - _STRIP_BINS / 2) * radius / _BINS,
    )
    x, y = offset * _NORMALS[:, best]
    ys, xs = (each.astype(np.float32) for each in np.ogrid[: len(weights), : weights.shape[1]])
    for _ in range(3):  # each round fits the line to what is near the last one
        away = np.abs((ys - float(y)) * math.cos(axis) - (xs - float(x)) * math.sin(axis))
        near = ((_TRUNK + _FADE - away / radius) / _FADE).clip(1e-6, 1)
        x, y, axis = _line(cv2.moments(weights * near))
    return near


def _line(m: dict[str, float]) -> tuple[float, float, float]:
    """The centre and the long axis that these moments give."""
    axis = math.atan2(2 * m["mu11"], m["mu20"] - m["mu02"]) / 2
    return m["m10"] / m["m00"], m["m01"] / m["m00"], axis
