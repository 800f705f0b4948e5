"""An image file as a mask, however a drawing program saved it."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from followspot.errors import FollowspotError
from followspot.geometry import Bitmap
from followspot.pictures import check_picture_size

_MIXED = ("P", "PA", "LA", "RGBA", "CMYK")  # image modes whose raw values are not brightness


def read_bitmap(path: Path) -> Bitmap:
    """The pixels of an image that are neither black nor see-through."""
    try:
        with Image.open(path) as image:
            check_picture_size(*image.size)
            lossy = image.format == "JPEG"  # whose black is never quite black
            upright = ImageOps.exif_transpose(image)
            if upright.has_transparency_data and not (alpha := _alpha(upright)).all():
                bitmap: Any = alpha > 127
            else:
                values = np.asarray(upright.convert("RGB") if upright.mode in _MIXED else upright)
                bitmap = np.atleast_3d(values > (127 if lossy else 0)).any(axis=2)
    except (OSError, Image.DecompressionBombError) as error:
        raise FollowspotError(f"cannot read the mask {path}: {error}") from None
    return np.asarray(bitmap)


def _alpha(image: Image.Image) -> np.ndarray:
    return np.asarray(image.convert("RGBA").getchannel("A"))
