"""Open whatever a user names as a source."""

import math
import re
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
from followspot.media.live import (
    DEFAULT_TIMEOUT,
    CameraSource,
    StreamSource,
    is_url,
    without_secrets,
)
from followspot.media.video import VideoSource

__all__ = ["Frame", "Source", "is_live", "open_images", "open_source", "source_name"]


def open_source(
    source: str | Path | int,
    *,
    fps: float | Fraction | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Source:
    """A video, a folder of images, a TIFF stack, a camera's number or a stream's URL.

    `fps` gives images their times, and replaces the times in a video file. A live source that
    is silent for `timeout` seconds raises an error.
    """
    rate = _checked_rate(fps)
    if not 0 < timeout < 1e6:
        raise FollowspotError(f"a timeout is a number of seconds above 0, not {timeout}")
    if is_url(source):
        return StreamSource(str(source), rate, timeout)
    if is_live(source):
        return CameraSource(int(source), rate, timeout)  # type: ignore[arg-type]
    path = Path(str(source)).expanduser()
    if not str(source) or not path.exists():
        raise FollowspotError(f"there is no file or folder {source_name(source)!r}")
    if path.is_dir():
        return open_folder(path, rate)
    if path.suffix.lower() in TIFF_SUFFIXES:
        return StackSource(path, rate)
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return ImageSource(str(path), [path], rate)
    return VideoSource(path, rate)


def is_live(source: str | Path | int) -> bool:
    """Whether it names a stream or a camera. A file or folder named "0" comes before camera 0."""
    if isinstance(source, str) and re.fullmatch(r"[0-9]{1,3}", source):
        return not Path(source).exists()
    return isinstance(source, int) or is_url(source)


def source_name(source: str | Path | int) -> str:
    """The source as it may be shown or saved: without a URL's password."""
    return without_secrets(str(source)) if is_url(source) else str(source)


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
