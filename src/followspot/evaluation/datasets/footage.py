"""A sequence's frames. Listing them opens no image, and a listing can be sent to a worker."""

import os
import zipfile
import zlib
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Protocol

import numpy as np
from natsort import natsorted
from PIL import Image

from followspot.errors import FollowspotError
from followspot.geometry import Pixels
from followspot.media.prefetch import map_ahead
from followspot.pictures import Picture, check_picture_size


class Footage(Protocol):
    @property
    def count(self) -> int: ...

    @property
    def fps(self) -> float: ...

    def fingerprint(self) -> str:
        """A cheap value that tells this footage from other footage of the same name."""

    def frames(self) -> Generator[Pixels | Picture, None, None]: ...


@dataclass(frozen=True)
class NumberedImages:
    """The public data sets' frames, in a folder or a zip, each at its own size as annotated."""

    place: Path
    names: tuple[str, ...]
    fps: float = 30.0

    @classmethod
    def at(cls, place: Path, numbers: range | None = None) -> "NumberedImages":
        """The images named by a number, or by one of `numbers`, in the order of those."""
        if not place.exists():
            raise FollowspotError(f"its frames are missing: there is no {place}")
        if place.is_dir():
            found = _by_number(os.listdir(place))  # noqa: PTH208 (LaSOT has 685,360 of them)
        else:
            with _opened_zip(place) as archive:
                found = _by_number(archive.namelist())
        kept = sorted(number for number in found if numbers is None or number in numbers)
        if not kept:
            raise FollowspotError(f"{place} holds no numbered images")
        return cls(place, tuple(found[number] for number in kept))

    @property
    def count(self) -> int:
        return len(self.names)

    def without_gaps(self) -> "NumberedImages":
        """Refuse missing frames, in a sequence that has no annotation to count them against."""
        first = int(PurePosixPath(self.names[0]).stem)
        for expected, name in enumerate(self.names, min(first, 1)):
            if int(PurePosixPath(name).stem) != expected:
                raise FollowspotError(f"image {expected} is missing from {self.place}")
        return self

    def fingerprint(self) -> str:
        return f"{self.names[0]} to {self.names[-1]}"

    def frames(self) -> Generator[Pixels, None, None]:
        if self.place.is_dir():
            yield from map_ahead(lambda name: read_image(self.place / name), self.names)
            return
        with _opened_zip(self.place) as archive:
            for name in self.names:
                with archive.open(name) as file:
                    yield read_image(file)


def read_image(file: Path | IO[bytes]) -> Pixels:
    """RGB as stored, which is what the field's toolkits annotate and score."""
    try:
        with Image.open(file) as image:
            check_picture_size(*image.size)
            return np.asarray(image.convert("RGB"))
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise FollowspotError(f"the image {file.name} cannot be read: {error}") from None


def visible_entries(folder: Path, pattern: str = "*") -> list[Path]:
    """Matches in natural order, without the hidden files that archivers and editors leave."""
    paths = (path for path in folder.glob(pattern) if not path.name.startswith((".", "__MACOSX")))
    return natsorted(paths, key=str)


def _by_number(names: Iterable[str]) -> dict[int, str]:
    found: dict[int, str] = {}
    for name in sorted(names):
        stem, _, suffix = name.rpartition("/")[2].partition(".")
        if stem.isdecimal() and suffix.lower() in ("jpg", "jpeg", "png"):
            found.setdefault(int(stem), name)
    return found


@contextmanager
def _opened_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error) as error:
        raise FollowspotError(f"{path} is damaged: {error}") from None
