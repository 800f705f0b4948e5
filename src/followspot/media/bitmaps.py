"""An image file as a mask: a data set's labels, or a drawing however a program saved it."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageOps

from followspot.errors import FollowspotError
from followspot.geometry import Bitmap
from followspot.pictures import check_picture_size

_MIXED = ("1", "P", "PA", "LA", "RGBA", "CMYK")  # image modes whose raw values are not brightness
_LOSSY_FORMATS = ("JPEG", "MPO", "WEBP", "AVIF", "HEIF", "JPEG2000")
_MAX_LABELS = 16  # more tones than this come from soft edges, compression or a photograph
_CLEAR_SHARE = 0.75  # of the picture's edge: whatever fills this much is surely the background


class _Layers(NamedTuple):
    values: np.ndarray  # (h, w, channels)
    alpha: np.ndarray  # (h, w), 0 to 255
    may_be_lossy: bool


def read_bitmap(path: Path) -> Bitmap:
    """A data set's mask: the pixels that are neither black nor see-through."""
    values, alpha, may_be_lossy = _load(path)
    if not alpha.all():
        return alpha > 127
    return np.asarray((values > (values.max() / 2 if may_be_lossy else 0)).any(axis=2))


def read_drawing(path: Path) -> Bitmap:
    """A person's mask: what stands out from the background, which lies along the picture's edge."""
    values, alpha, may_be_lossy = _load(path)
    opaque = alpha > alpha.max() / 2  # a layer may be see-through as a whole
    if not opaque.any():
        return opaque
    x, y, w, h = cv2.boundingRect(opaque.view(np.uint8))
    canvas = np.s_[y : y + h, x : x + w]
    # See-through rows or margins around a drawing do not make the whole drawing the object.
    is_canvas = opaque.mean() > 0.5 and _edge(opaque[canvas]).mean() >= _CLEAR_SHARE
    if not is_canvas:
        return opaque
    drawn = np.zeros_like(opaque)
    try:
        drawn[canvas] = _foreground(values[canvas], opaque[canvas], may_be_lossy)
    except FollowspotError as error:
        raise FollowspotError(
            f"the mask {path} is ambiguous: {error}. "
            "Save it as a PNG with the object in one colour and all else transparent"
        ) from None
    if drawn.any() or opaque.all():
        return drawn
    if _edge(opaque).all() or opaque.mean() > 0.9:
        raise FollowspotError(
            f"the mask {path} is ambiguous: nearly all of it is one colour, and the rest is "
            "transparent. Save it with the object white and all else black"
        )
    return opaque


def _foreground(values: np.ndarray, opaque: Bitmap, may_be_lossy: bool) -> Bitmap:
    values = values.astype(np.float32)
    edge = _edge(values)[_edge(opaque)]
    background = np.percentile(edge, 50, axis=0, method="lower")
    contrast = np.abs(values - background).max(axis=2) * opaque
    if not contrast.any():
        return np.zeros_like(opaque)
    level = np.median(contrast[contrast > contrast.max() / 2])
    shape: Bitmap = contrast > level / 2  # soft edges and ringing lie evenly about half the step
    is_exact = not may_be_lossy and (edge == background).all(axis=1).mean() >= 0.5
    is_labels = is_exact and len(np.unique(contrast[contrast > 0])) <= _MAX_LABELS
    if is_labels or not _has_two_tones(contrast / level, shape):
        if not is_exact:
            raise FollowspotError("it has more shades than an object's and a background's")
        shape = contrast > 0
    # Light on dark is the custom, so a light background must leave no doubt.
    is_light = background.sum() > np.median(values[shape].sum(axis=1))
    if is_light and 1 - _edge(shape).mean() < _CLEAR_SHARE:
        raise FollowspotError("light and dark both run along its edge, so either may be the object")
    return shape


def _has_two_tones(contrast: np.ndarray, shape: Bitmap) -> bool:
    """Whether `contrast` is near 0 or 1 everywhere but along the shape's outline."""
    area = np.count_nonzero(shape)
    side = 2 * max(round(area**0.5 / 8), 3) + 1
    smooth = cv2.medianBlur(shape.view(np.uint8), 5)  # or every speck would have an outline
    outline = cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, np.ones((side, side), np.uint8))
    between = (np.abs(contrast - shape) > 0.2) & (outline == 0)
    return bool(np.count_nonzero(between) <= area / 50 and np.median(_edge(contrast)) < 0.2)


def _edge(picture: np.ndarray) -> np.ndarray:
    return np.concatenate([picture[0], picture[-1], picture[:, 0], picture[:, -1]])


def _load(path: Path) -> _Layers:
    try:
        with Image.open(path) as image:
            check_picture_size(*image.size)
            upright = ImageOps.exif_transpose(image)
            if upright.has_transparency_data:
                alpha = np.asarray(upright.convert("RGBA").getchannel("A"))
            else:
                alpha = np.full(upright.size[::-1], 255, np.uint8)
            plain = upright.convert("RGBA").convert("RGB") if upright.mode in _MIXED else upright
            return _Layers(np.atleast_3d(np.asarray(plain)), alpha, image.format in _LOSSY_FORMATS)
    except (OSError, Image.DecompressionBombError) as error:
        raise FollowspotError(f"cannot read the mask {path}: {error}") from None
