"""A TIFF page's pixels as a viewer shows them. tifffile gives them as they are stored."""

import logging
import struct
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image
from tifffile import EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffPage

from followspot.errors import FollowspotError
from followspot.media.tiff_codecs import JPEGS, stored_values
from followspot.pictures import check_picture_size

# What tifffile and its codecs raise for a damaged file.
DAMAGED = (OSError, ValueError, LookupError, RuntimeError, TypeError, struct.error)
_GREYS = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.CFA)
_PILLOW_MODES = {PHOTOMETRIC.SEPARATED: "CMYK", PHOTOMETRIC.YCBCR: "YCbCr"}
# By the Orientation tag: whether to transpose, and then the steps through rows and columns.
_ORIENTATIONS = {
    2: (False, 1, -1), 3: (False, -1, -1), 4: (False, -1, 1),
    5: (True, 1, 1), 6: (True, 1, -1), 7: (True, -1, -1), 8: (True, -1, 1),
}  # fmt: skip

# Damage is told in a source's notes. Without a handler, Python would print tifffile's log too.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def read_first(path: Path) -> tuple[np.ndarray | None, bool]:
    """A file's first picture, and whether it holds more. A smaller second page is a thumbnail."""
    with suppress(*DAMAGED), TiffFile(path) as file:
        page = file.pages.first
        check_page(page)
        stated = (file.imagej_metadata or {}).get("images", 1)
        has_second = file.pages.is_multipage and file.pages[1].shape == page.shape
        return shown(page, stored_values(page)), has_second or stated > 1
    return None, False


def check_page(page: TiffPage) -> None:
    check_picture_size(page.imagewidth, page.imagelength)
    known = (*_GREYS, *_PILLOW_MODES, PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE)
    if page.photometric not in known or page.imagedepth > 1:
        raise FollowspotError(
            f"{page.parent.filehandle.path} has a kind of pixel that is not read: "
            "save it as grey or RGB pages"
        )


def channel_count(page: TiffPage) -> int:
    """A grey page's further samples are channels, unless they are alpha."""
    if page.photometric not in _GREYS:
        return 1
    alphas = sum(kind != EXTRASAMPLE.UNSPECIFIED for kind in page.extrasamples)
    return max(page.samplesperpixel - alphas, 1)


def shown(page: TiffPage, stored: np.ndarray, channel: int = 0) -> np.ndarray:
    """Upright grey (h, w) or RGB (h, w, 3), from values in the order that `page` stores them."""
    planar, _, height, width, _ = page.shaped
    values = stored.reshape(planar, height, width, -1).transpose(1, 2, 0, 3)
    values = _colours(page, values.reshape(height, width, -1), channel)
    transposes, down, across = _ORIENTATIONS.get(page.tags.valueof("Orientation"), (False, 1, 1))
    return np.ascontiguousarray((values.swapaxes(0, 1) if transposes else values)[::down, ::across])


def _colours(page: TiffPage, samples: np.ndarray, channel: int) -> np.ndarray:
    kind = page.photometric
    if kind == PHOTOMETRIC.PALETTE and (palette := page.colormap) is not None:
        levels = (palette >> 8 if palette.max() > 255 else palette).astype(np.uint8)
        return np.asarray(levels.T[samples[..., 0].astype(np.intp)])
    if kind == PHOTOMETRIC.RGB or (kind == PHOTOMETRIC.YCBCR and page.compression in JPEGS):
        return samples[..., :3]
    if mode := _PILLOW_MODES.get(PHOTOMETRIC(kind)):
        high_bytes = samples[..., : Image.getmodebands(mode)] >> (8 * samples.itemsize - 8)
        image = Image.frombytes(mode, samples.shape[1::-1], high_bytes.astype(np.uint8).tobytes())
        return np.asarray(image.convert("RGB"))
    grey, top = samples[..., channel], 2**page.bitspersample - 1
    if page.bitspersample < 8:
        grey, top = grey.astype(np.uint8) * np.uint8(255 // top), 255
    if kind == PHOTOMETRIC.MINISWHITE:
        return top - grey if grey.dtype.kind == "u" else -grey
    return grey
