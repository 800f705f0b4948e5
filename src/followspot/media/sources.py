"""Open whatever a user names as a source."""

import math
import os
import re
from collections.abc import Iterable, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

from followspot.errors import FollowspotError
from followspot.media.arrays import ArraySource, can_index
from followspot.media.folders import list_images, open_folder
from followspot.media.frames import DEFAULT_FPS, Frame, Source, digest_files
from followspot.media.images import CONTENT_DIGEST, ImageSource
from followspot.media.live import (
    DEFAULT_TIMEOUT,
    CameraSource,
    StreamSource,
)
from followspot.media.planes import Planes
from followspot.media.stacks import open_pages, open_stack
from followspot.media.stills import IMAGE_SUFFIXES, TIFF_SUFFIXES, open_image, still_images
from followspot.media.urls import is_url, without_secrets
from followspot.media.video import VideoSource

__all__ = [
    "Frame",
    "Planes",
    "Source",
    "is_live",
    "open_images",
    "open_source",
    "reopen_source",
    "source_name",
]

_NAMES = (str, os.PathLike, int)
_FIRST_SUFFIXES = {
    ".tif", ".tiff", ".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".webp", ".avif", ".jp2", ".pgm",
    ".ppm", ".pnm",
}  # fmt: skip


def open_source(
    source: str | Path | int | Iterable[Any],
    *,
    fps: float | Fraction | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    planes: Planes | None = None,
) -> Source:
    """A video, a folder of images, a TIFF stack, a camera's number, a stream's URL, or frames.

    `fps` gives images their times, and replaces the times in a video file. A live source that
    is silent for `timeout` seconds raises an error. `planes` chooses within a microscope's files.
    """
    rate, planes = _checked_rate(fps), planes or Planes()
    if not 0 < timeout < 1e6:
        raise FollowspotError(f"a timeout is a number of seconds above 0, not {timeout}")
    if not isinstance(source, _NAMES):
        planes.check("an array")
        return ArraySource(source, rate)
    path = Path(str(source)).expanduser()
    if is_live(source) or not (path.suffix.lower() in TIFF_SUFFIXES or path.is_dir()):
        planes.check(source_name(source))
    if is_url(source):
        return StreamSource(str(source), rate, timeout)
    if is_live(source):
        return CameraSource(int(source), rate, timeout)  # type: ignore[arg-type]
    if not str(source) or not path.exists():
        raise FollowspotError(f"there is no file or folder {source_name(source)!r}")
    if path.is_dir():
        return ImageSource(str(path), open_folder(path, planes), rate)
    if path.suffix.lower() in TIFF_SUFFIXES:
        return ImageSource(str(path), open_stack(path, planes, keeps_times=not rate), rate)
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return ImageSource(str(path), open_image(path, keeps_times=not rate), rate)
    return VideoSource(path, rate)


def reopen_source(
    source: str | Path | int, fingerprint: str, rate: Fraction, fps: float | None, planes: Planes
) -> Source:
    """A source with the frames that it had when its `fingerprint` and `rate` were noted.

    Runs of release 0.2.0 have a sampled fingerprint, and rest on its numbering of images: a
    frame for each file or page, evenly spaced.
    """
    path = Path(str(source)).expanduser()
    is_images = path.is_dir() or (path.suffix.lower() in _FIRST_SUFFIXES and path.exists())
    if fingerprint.startswith(CONTENT_DIGEST) or is_live(source) or not is_images:
        return open_source(source, fps=fps, planes=planes)
    if path.is_dir():
        images = still_images(list_images(path, _FIRST_SUFFIXES)[0], alone=False)
    elif path.suffix.lower() in TIFF_SUFFIXES:
        images = open_pages(path)
    else:
        images = still_images([path], alone=False)
    images.fingerprint = digest_files(images.files)
    return ImageSource(str(path), images, rate if fps or rate != DEFAULT_FPS else None)


def is_live(source: str | Path | int | Iterable[Any]) -> bool:
    """Whether it names a stream or a camera. A file or folder named "0" comes before camera 0."""
    if not isinstance(source, _NAMES):
        return not can_index(source)
    if isinstance(source, str) and re.fullmatch(r"[0-9]{1,3}", source):
        return not Path(source).exists()
    return isinstance(source, int) or is_url(source)


def source_name(source: str | Path | int) -> str:
    """The source as it may be shown or saved: of a URL, the host alone."""
    return without_secrets(str(source)) if is_url(source) else str(source)


def open_images(paths: Sequence[Path], fps: float | Fraction | None = None) -> Source:
    """Image files, in the order given."""
    if not paths:
        raise FollowspotError("there are no images to open")
    return ImageSource(str(paths[0].parent), still_images(paths), _checked_rate(fps))


def _checked_rate(fps: float | Fraction | None) -> Fraction | None:
    if fps is None:
        return None
    if not (math.isfinite(fps) and fps >= 1e-6):
        raise FollowspotError(f"a frame rate is a number above 0, not {fps}")
    return Fraction(fps).limit_denominator(1_000_000)
