"""Open whatever a user names as a source."""

import math
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

from followspot.errors import FollowspotError
from followspot.media.frames import Frame, Source
from followspot.media.images import (
    IMAGE_SUFFIXES,
    TIFF_SUFFIXES,
    ImageSource,
    StackSource,
    open_folder,
)
from followspot.media.video import VideoSource

__all__ = ["Frame", "Source", "open_images", "open_source"]


def open_source(source: str | Path | int, *, fps: float | Fraction | None = None) -> Source:
    """A video, a folder of images, a TIFF stack, a camera's number or a stream's URL.

    `fps` gives images their times, and replaces the times in a video file.
    """
    rate = _checked_rate(fps)
    path = Path(str(source)).expanduser()
    if not str(source) or not path.exists():
        raise FollowspotError(f"there is no file or folder {str(source)!r}")
    if path.is_dir():
        return open_folder(path, rate)
    if path.suffix.lower() in TIFF_SUFFIXES:
        return StackSource(path, rate)
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return ImageSource(str(path), [path], rate)
    return VideoSource(path, rate)


def open_images(paths: Sequence[Path], fps: float | Fraction | None = None) -> Source:
    """Image files, in the order given."""
    if not paths:
        raise FollowspotError("there are no images to open")
    return ImageSource(str(paths[0].parent), paths, _checked_rate(fps))


def _checked_rate(fps: float | Fraction | None) -> Fraction | None:
    if fps is None:
        return None
    if not (math.isfinite(fps) and fps >= 1e-6):
        raise FollowspotError(f"a frame rate is a number above 0, not {fps}")
    return Fraction(fps).limit_denominator(1_000_000)
