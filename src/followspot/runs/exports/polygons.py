"""A mask as the single polygon that some formats insist on."""

import cv2
import numpy as np

from followspot.masks import Mask

_TOLERANCE = 0.75  # pixels: just enough to turn a staircase into a line
_FEW_CORNERS = 24


def outline(mask: Mask) -> np.ndarray:
    """(n, 2) pixel corners whose extent is the mask's box.

    Further parts and holes hang on the largest part by bridges of no width.
    """
    # Contours run through pixel centres. At double size those round to the pixels' corners.
    doubled = mask.crop.view(np.uint8).repeat(2, axis=0).repeat(2, axis=1)
    contours, _ = cv2.findContours(doubled, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    rings = [_simplified((contour[:, 0] + 1) // 2) for contour in contours]
    path, *others = sorted(rings, key=cv2.contourArea, reverse=True)
    for ring in others:
        near = _nearest(path, ring[0])
        ring = np.roll(ring, -_nearest(ring, path[near]), axis=0)
        path = np.concatenate([path[: near + 1], ring, ring[:1], path[near:]])
    return path + np.array([mask.x, mask.y])


def _simplified(ring: np.ndarray) -> np.ndarray:
    ring = ring[(ring != np.roll(ring, 1, axis=0)).any(axis=1)]
    if len(ring) <= _FEW_CORNERS:
        return ring
    corners = cv2.approxPolyDP(ring, _TOLERANCE, closed=True)[:, 0]
    as_number = np.array([1 << 16, 1])
    keep = np.isin(ring @ as_number, corners @ as_number)
    keep[ring.argmin(axis=0)] = keep[ring.argmax(axis=0)] = True
    return ring[keep]


def _nearest(points: np.ndarray, point: np.ndarray) -> int:
    return int(np.abs(points - point).sum(axis=1).argmin())
