"""Folders of images, and TIFF stacks, as sources."""

import re
import threading
import warnings
from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
from natsort import natsorted, ns
from PIL import ExifTags, Image, ImageOps
from PIL.PngImagePlugin import PngImageFile
from PIL.TiffImagePlugin import TiffImageFile

from followspot.errors import FollowspotError
from followspot.media.frames import DEFAULT_FPS, Frame, Source, digest_files, fit
from followspot.media.levels import Levels, sampled_frames
from followspot.media.prefetch import map_ahead
from followspot.pictures import check_picture_size

TIFF_SUFFIXES = frozenset({".tif", ".tiff"})
IMAGE_SUFFIXES = TIFF_SUFFIXES | {
    ".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".webp", ".avif", ".jp2", ".pgm", ".ppm", ".pnm",
}  # fmt: skip
# What Pillow raises for a file that it cannot parse.
_UNREADABLE = (OSError, SyntaxError, ValueError, EOFError, TypeError)


class ImageSource(Source):
    """One frame for each file."""

    def __init__(self, name: str, paths: Sequence[Path], fps: Fraction | None = None) -> None:
        super().__init__(name)
        self.paths = [path.absolute() for path in paths]
        self.fps = fps or DEFAULT_FPS
        self._count = self._find_count()
        self._levels: Levels | None = None
        self._has_gaps = False
        first = self._read(0)
        if first is None:
            raise FollowspotError(f"{paths[0]} is not an image that can be read")
        self.size = first.shape[1], first.shape[0]
        while self._count > 1 and self._read(self._count - 1) is None:
            self._count -= 1
            self.notes[:] = [_truncated(self._count)]

    @property
    def count(self) -> int:
        return self._count

    def times(self) -> list[float]:
        return [self._time(index) for index in range(self._count)]

    def fingerprint(self) -> str:
        return digest_files(self.paths)

    def frames(
        self, start: int = 0, stop: int | None = None, reverse: bool = False
    ) -> Generator[Frame, None, None]:
        indices = range(self._count)[start:stop][:: -1 if reverse else 1]
        with closing(map_ahead(self._read, indices)) as pictures:
            for index, read in zip(indices, pictures, strict=True):
                values = self._read_or_earlier(index) if read is None else read
                if values.shape[1::-1] != self.size:
                    self._note_resized(self.size)
                if values.dtype != np.uint8:
                    values = self._measured_levels().to_rgb(values)
                yield Frame(index, self._time(index), self.size, fit(values, self.size))

    def _time(self, index: int) -> float:
        return index * self.fps.denominator / self.fps.numerator

    def _find_count(self) -> int:
        return len(self.paths)

    def _read(self, index: int) -> np.ndarray | None:
        with suppress(*_UNREADABLE), _open_image(self.paths[index]) as image:
            return _values(image, self.paths[index])
        return None

    def _read_or_earlier(self, index: int) -> np.ndarray:
        for earlier in range(index, -1, -1):
            if (values := self._read(earlier)) is not None:
                return values
            if not self._has_gaps:
                self._has_gaps = True
                file = self.paths[min(earlier, len(self.paths) - 1)].name  # a stack has one
                self.note(f"frame {earlier} ({file}) is damaged; such frames repeat the one before")
        raise FollowspotError(f"{self.name} can no longer be read")

    def _measured_levels(self) -> Levels:
        if self._levels is None:
            self._levels = Levels.measure(map(self._read_or_earlier, sampled_frames(self._count)))
        return self._levels


class StackSource(ImageSource):
    """One frame for each page of a TIFF file."""

    def __init__(self, path: Path, fps: Fraction | None = None) -> None:
        try:
            self._stack = _open_image(path)
        except _UNREADABLE:
            raise FollowspotError(f"{path} is not an image that can be read") from None
        self._lock = threading.Lock()
        try:
            header = _imagej_header(self._stack)
            _check_plain_stack(path, header)
            interval = header.get("finterval")
            super().__init__(str(path), [path], fps or (1 / interval if interval else None))
            if header.get("images", 0) > self._count:
                self.notes[:] = [_truncated(self._count)]
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._stack.close()

    def _find_count(self) -> int:
        count = 1
        with warnings.catch_warnings(action="ignore"):
            try:
                while True:
                    self._stack.seek(count)
                    count += 1
            except EOFError:
                pass
            except _UNREADABLE:
                self.note(_truncated(count))
        return count

    def _read(self, index: int) -> np.ndarray | None:
        with self._lock, suppress(*_UNREADABLE):
            self._stack.seek(index)
            return _values(self._stack, self.paths[0])
        return None


def open_folder(folder: Path, fps: Fraction | None = None) -> ImageSource:
    """The folder's images in natural order, whatever the letter case."""
    images = [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in IMAGE_SUFFIXES
        and not path.name.startswith(".")
        and path.is_file()
    ]
    if not images:
        raise FollowspotError(f"the folder {folder} holds no images")
    images = natsorted(sorted(images), key=lambda path: path.stem, alg=ns.IGNORECASE)
    strays = _strays(images)
    paths = [path for path in images if path not in strays]
    _refuse_twins(folder, paths)
    if paths[0].suffix.lower() in TIFF_SUFFIXES and _is_stack(paths[0]):
        raise FollowspotError(f"{paths[0]} is a stack of frames: give that file, not its folder")
    source = ImageSource(str(folder), paths, fps)
    if strays:
        names = ", ".join(sorted(path.name for path in strays)[:5])
        source.note(f"images that are not named like the frames are left out: {names}")
    return source


def _strays(images: list[Path]) -> set[Path]:
    """Such as "preview.png" among numbered frames, which would shift every frame's number."""
    prefixes = {path: _split_name(path)[0] for path in images}
    usual, uses = Counter(prefixes.values()).most_common(1)[0]
    if 2 * uses <= len(images):
        return set()
    model = next(path for path in images if prefixes[path] == usual)
    if not _split_name(model)[1]:
        return set()
    others = (path for path in images if prefixes[path] != usual or not _split_name(path)[1])
    return {path for path in others if not _split_name(path)[1] or _size(path) != _size(model)}


def _refuse_twins(folder: Path, paths: list[Path]) -> None:
    """Such as "7.jpg" with "7.png" or "7_mask.png": which of them is the frame?"""
    for path, following in pairwise(paths):
        # More digits would make it the next of a sequence, as "1.5" is after "1".
        variant = re.escape(path.stem) + (r"\D*" if path.stem[-1].isdigit() else "")
        if following.stem.startswith(path.stem) and re.fullmatch(variant, following.stem):
            raise FollowspotError(
                f"{folder} holds {path.name} and {following.name}: "
                "keep one image for each frame there"
            )


def _split_name(path: Path) -> tuple[str, str]:
    """What stands before the name's first digit, and the rest."""
    prefix = re.split(r"\d", path.stem, maxsplit=1)[0]
    return prefix.casefold(), path.stem[len(prefix) :]


def _size(path: Path) -> tuple[int, int] | None:
    with suppress(*_UNREADABLE), _open_image(path) as image:
        return image.size
    return None


def _truncated(count: int) -> str:
    return f"the images are truncated or damaged: only the first {count} can be read"


def _open_image(path: Path) -> Image.Image:
    try:
        return Image.open(path)
    except Image.DecompressionBombError as error:
        raise FollowspotError(f"{path} is too large: {error}") from None


def _values(image: Image.Image, path: Path) -> np.ndarray:
    """The upright picture: 8-bit RGB, or grey or RGB at the file's own depth."""
    check_picture_size(*image.size)
    if _is_deep_colour(image):
        # Pillow keeps only the high byte of colour, which is little of a 12-bit camera's.
        flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR
        _, pages = cv2.imreadmulti(str(path), image.tell(), 1, flags=flags)
        if not pages:
            raise OSError(f"cannot read {path}")
        return cv2.cvtColor(pages[0], cv2.COLOR_BGR2RGB)
    image.load()
    if image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        image = ImageOps.exif_transpose(image)
    is_ready = image.mode in ("RGB", "F") or image.mode.startswith("I")
    return np.asarray(image if is_ready else image.convert("RGB"))


def _is_deep_colour(image: Image.Image) -> bool:
    if isinstance(image, TiffImageFile):
        return image.mode.startswith("RGB") and image.tag_v2[ExifTags.Base.BitsPerSample][0] > 8
    return (
        isinstance(image, PngImageFile)
        and image.mode.startswith("RGB")
        and ";16" in str(image.tile)
    )


def _is_stack(path: Path) -> bool:
    with suppress(*_UNREADABLE), _open_image(path) as image:
        size = image.size
        image.seek(1)
        return image.size == size  # a smaller second page is a thumbnail
    return False


def _imagej_header(stack: Image.Image) -> dict[str, Fraction]:
    """The numbers that ImageJ and Fiji keep in a stack's description."""
    description = str(stack.getexif().get(ExifTags.Base.ImageDescription, ""))
    entries = re.findall(r"^(\w+)=(\d+\.?\d*)$", description, re.MULTILINE)
    return {name: Fraction(value).limit_denominator(100_000) for name, value in entries}


def _check_plain_stack(path: Path, header: dict[str, Fraction]) -> None:
    axes = [axis for axis in ("channels", "slices", "frames") if header.get(axis, 1) > 1]
    if len(axes) > 1:
        raise FollowspotError(
            f"{path} mixes {' and '.join(axes)} in its pages: save one plane over time as a stack"
        )
