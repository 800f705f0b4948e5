"""A mask as the single polygon that some formats insist on."""

import cv2
import numpy as np

from followspot.masks import Mask

_TOLERANCE = 0.75  # pixels: just enough to turn a staircase into a line
_FEW_CORNERS = 24
_JOINED_SINGLY = 16
_MAX_ANCHORS = 256


def outline(mask: Mask) -> np.ndarray:
    """(n, 2) pixel corners whose extent is the mask's box.

    Further parts and holes hang on the largest part by bridges of no width.
    """
    # Contours run through pixel centres. At double size those round to the pixels' corners.
    doubled = mask.crop.view(np.uint8).repeat(2, axis=0).repeat(2, axis=1)
    contours, _ = cv2.findContours(doubled, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    rings = [_simplified((contour[:, 0] + 1) // 2) for contour in contours]
    path, *others = sorted(rings, key=cv2.contourArea, reverse=True)
    # One by one gives the shortest bridges, but a cost that grows with the square of their number.
    for ring in others[:_JOINED_SINGLY]:
        path = _joined(path, [ring])
    return _joined(path, others[_JOINED_SINGLY:]) + np.array([mask.x, mask.y])


def _joined(path: np.ndarray, rings: list[np.ndarray]) -> np.ndarray:
    stride = len(path) // _MAX_ANCHORS + 1
    anchors = [stride * _nearest(path[::stride], ring[0]) for ring in rings]
    pieces, done = [], 0
    for anchor, ring in sorted(zip(anchors, rings, strict=True), key=lambda pair: pair[0]):
        start = _nearest(ring, path[anchor])
        pieces += [path[done : anchor + 1], ring[start:], ring[: start + 1]]
        done = anchor
    return np.concatenate([*pieces, path[done:]])


def _simplified(ring: np.ndarray) -> np.ndarray:
    if len(ring) <= _FEW_CORNERS:
        return ring
    ring = ring[(ring != np.roll(ring, 1, axis=0)).any(axis=1)]
    corners = cv2.approxPolyDP(ring, _TOLERANCE, closed=True)[:, 0]
    as_number = np.array([1 << 16, 1])
    keep = np.isin(ring @ as_number, corners @ as_number)
    keep[ring.argmin(axis=0)] = keep[ring.argmax(axis=0)] = True
    return ring[keep]


def _nearest(points: np.ndarray, point: np.ndarray) -> int:
    return int(np.abs(points - point).sum(axis=1).argmin())
