"""One image file as an upright picture, and an animated one as a set of them."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import accumulate
from pathlib import Path
from statistics import median_low

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps, ImageSequence

from followspot.errors import FollowspotError, import_extra
from followspot.media import tiff
from followspot.media.images import ImageSet, one_each, truncation_note
from followspot.pictures import check_picture_size

TIFF_SUFFIXES = frozenset({".tif", ".tiff", ".btf", ".tf8"})
HEIF_SUFFIXES = frozenset({".heic", ".heif", ".hif"})
IMAGE_SUFFIXES = TIFF_SUFFIXES | HEIF_SUFFIXES | {
    ".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".apng", ".bmp", ".webp", ".avif", ".jp2", ".j2k",
    ".pbm", ".pgm", ".ppm", ".pnm", ".tga",
}  # fmt: skip
# What Pillow raises for a file that it cannot parse.
_UNREADABLE = (OSError, SyntaxError, ValueError, EOFError, TypeError, RuntimeError)
_ANIMATED_FORMATS = ("PNG", "WEBP", "AVIF", "GIF")  # a JPEG's or HEIC's others are previews
_BLOCK_BYTES = 96 << 20  # of an animation's decoded frames; two blocks are held
_DEFAULT_DURATION = 100  # milliseconds: what browsers give a frame that states none


def read_still(path: Path, *, alone: bool = True) -> np.ndarray | None:
    """8-bit RGB, or grey or RGB at the file's own depth. None if it is damaged.

    With `alone`, a file that holds further frames is refused, since they would be lost.
    """
    values, has_more = None, False
    if path.suffix.lower() in TIFF_SUFFIXES:
        values, has_more = tiff.read_first(path)
    if values is None:  # such as a JPEG that is named .tif
        with suppress(*_UNREADABLE), _open_image(path) as image:
            has_more = _is_animated(image)
            values = _values(image, path)
    if alone and has_more:
        raise FollowspotError(f"{path} holds several frames: give that file, not its folder")
    return values


def still_size(path: Path) -> tuple[int, int] | None:
    with suppress(*_UNREADABLE), _open_image(path) as image:
        return image.size
    return None


def still_images(paths: Sequence[Path], *, alone: bool = True) -> ImageSet:
    """A frame for each file."""
    files = [path.absolute() for path in paths]
    return ImageSet(files, one_each(len(files)), lambda n: read_still(files[n], alone=alone))


def open_image(path: Path, keeps_times: bool) -> ImageSet:
    """A still as one frame, or all the frames of an animation."""
    with suppress(*_UNREADABLE), _open_image(path) as image:
        if _is_animated(image):
            check_picture_size(*image.size)
            return _Animation(path.absolute()).images(keeps_times)
    return still_images([path], alone=False)


class _Animation:
    """Each frame builds on the one before, so they are decoded in blocks, to go backwards too."""

    def __init__(self, path: Path) -> None:
        self._path, self._image = path, _open_image(path)
        self._first = int(self._image.info.get("default_image", 0))  # a PNG's poster is no frame
        self._block = max(_BLOCK_BYTES // (3 * self._image.width * self._image.height), 1)
        self._held: dict[int, dict[int, np.ndarray]] = {}
        self._lock = threading.Lock()

    def images(self, keeps_times: bool) -> ImageSet:
        durations, notes = [], []
        with _open_image(self._path) as image:
            try:
                for frame in ImageSequence.Iterator(image):
                    frame.load()
                    durations.append(frame.info.get("duration") or _DEFAULT_DURATION)
            except _UNREADABLE:
                notes.append(truncation_note(len(durations) - self._first))
        durations = durations[self._first :]
        period = median_low(durations)
        ticks = [start / period for start in accumulate(durations[:-1], initial=0)]
        return ImageSet(
            [self._path],
            one_each(len(durations)),
            self._read,
            fps=1000 / Fraction(period).limit_denominator(1000),
            ticks=ticks if keeps_times else None,
            notes=notes,
            close=lambda: self._image.close(),
        )

    def _read(self, number: int) -> np.ndarray | None:
        block = number // self._block
        with self._lock, suppress(*_UNREADABLE):
            if block not in self._held and len(self._held) == 2:
                del self._held[max(self._held, key=lambda other: abs(other - block))]
            held = self._held.setdefault(block, {})
            for each in range(block * self._block + len(held), number + 1):
                if each + self._first < self._image.tell():  # Pillow's own rewind garbles PNGs
                    self._image.close()
                    self._image = _open_image(self._path)
                self._image.seek(each + self._first)
                held[each] = _upright(self._image)
            return held[number]
        return None


def _is_animated(image: Image.Image) -> bool:
    return image.format in _ANIMATED_FORMATS and getattr(image, "is_animated", False)


def _open_image(path: Path) -> Image.Image:
    try:
        if path.suffix.lower() in HEIF_SUFFIXES:
            import_extra("pillow_heif", "images").register_heif_opener()
        return Image.open(path)
    except Image.DecompressionBombError as error:
        raise FollowspotError(f"{path} is too large: {error}") from None


def _values(image: Image.Image, path: Path) -> np.ndarray:
    check_picture_size(*image.size)
    if image.format == "PNG" and "RGB" in image.mode and _png_bit_depth(path) == 16:
        # Pillow keeps only the high byte of colour, which is little of a 12-bit camera's.
        flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR
        if (bgr := cv2.imdecode(np.fromfile(path, np.uint8), flags)) is None:
            raise OSError(f"cannot read {path}")
        return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
    return _upright(image)


def _png_bit_depth(path: Path) -> int:
    with path.open("rb") as file:
        return file.read(25)[-1]  # after the signature, and IHDR's length, name, width and height


def _upright(image: Image.Image) -> np.ndarray:
    image.load()
    if image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        image = ImageOps.exif_transpose(image)
    is_ready = image.mode in ("RGB", "F") or image.mode.startswith("I")
    return np.asarray(image if is_ready else image.convert("RGB"))
