"""Frames and masks in the forms that a browser draws."""

import cv2
import numpy as np

from followspot.geometry import Pixels
from followspot.masks import Mask

_JPEG = [cv2.IMWRITE_JPEG_QUALITY, 88]


def encode(rgb: Pixels, shrink: int, lossless: bool) -> bytes:
    """A PNG or a JPEG, `shrink` times smaller each way."""
    height, width = rgb.shape[:2]
    size = max(width // shrink, 1), max(height // shrink, 1)
    small = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA) if shrink > 1 else rgb
    bgr = cv2.cvtColor(small, cv2.COLOR_RGB2BGR)
    _, data = cv2.imencode(".png", bgr) if lossless else cv2.imencode(".jpg", bgr, _JPEG)
    return data.tobytes()


def outline(mask: Mask) -> list[list[int]]:
    """Polygons, as x0, y0, x1, ..., along the pixels' edges. Filled even-odd they are the mask."""
    # Contours run through the centres of border pixels. At twice the size, each such pixel
    # touches just one corner of the original grid.
    doubled = cv2.resize(
        mask.crop.view(np.uint8), None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST
    )
    contours, _ = cv2.findContours(doubled, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return [((contour + 1) // 2 + (mask.x, mask.y)).ravel().tolist() for contour in contours]
