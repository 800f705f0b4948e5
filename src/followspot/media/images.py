"""Any set of images as a source: a folder, a TIFF stack or an animation."""

import hashlib
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from fractions import Fraction
from functools import reduce
from itertools import chain
from pathlib import Path

import cv2
import numpy as np

from followspot.errors import FollowspotError
from followspot.geometry import Pixels
from followspot.media.frames import DEFAULT_FPS, Frame, Source, fit
from followspot.media.levels import Extent, Levels
from followspot.media.planes import Planes, composite
from followspot.media.prefetch import map_ahead

MISSING = -1
CONTENT_DIGEST = "content-"  # starts a fingerprint of every byte

Channels = list[np.ndarray | None]  # a frame's, at the files' own depth; None where one is lost


@dataclass
class ImageSet:
    """Numbered images, and which of them make each frame."""

    files: Sequence[Path]
    grid: np.ndarray  # (frames, channels, slices): the images' numbers, or MISSING
    read: Callable[[int], np.ndarray | None]  # grey or RGB; None if damaged. Threads share it.
    planes: Planes = field(default_factory=Planes)  # that the grid was chosen by
    fps: Fraction | None = None  # where the files state it
    ticks: Sequence[float] | None = None  # each frame's time in frame periods, if they are uneven
    notes: list[str] = field(default_factory=list)
    close: Callable[[], None] = lambda: None
    fingerprint: str | None = None  # by default, a digest of the files and this layout


def one_each(count: int) -> np.ndarray:
    """The grid in which each image is a frame."""
    return np.arange(count).reshape(-1, 1, 1)


class ImageSource(Source):
    def __init__(self, name: str, images: ImageSet, fps: Fraction | None = None) -> None:
        super().__init__(name)
        self._images, self._count = images, len(images.grid)
        self.paths, self.planes = images.files, images.planes
        self.fps = fps or images.fps or DEFAULT_FPS
        self._ticks = images.ticks or range(self._count)
        self._levels: list[Levels] = []
        self._has_losses = False
        try:
            first = next((values for values in self._read(0) if values is not None), None)
            if first is None:
                raise FollowspotError(f"{self._file(0)} is not an image that can be read")
            self.size = first.shape[1], first.shape[0]
            while self._count > 1 and not self._is_whole(self._count - 1):
                self._count -= 1
        except BaseException:
            self.close()
            raise
        if self._count < len(images.grid):
            self.note(truncation_note(self._count))
        self.notes += images.notes

    @property
    def count(self) -> int:
        return self._count

    def times(self) -> list[float]:
        return [self._time(index) for index in range(self._count)]

    def fingerprint(self) -> str:
        images = self._images
        if images.fingerprint is None:
            digest = hashlib.sha256(str(images.grid.shape).encode())
            digest.update(images.grid.astype("<i8").tobytes())
            for part in map_ahead(_digest_file, images.files):
                digest.update(part)
            if len(images.files) > 1:  # a folder's times are in its names
                digest.update(np.asarray(self._ticks, "<f8").tobytes())
            images.fingerprint = CONTENT_DIGEST + digest.hexdigest()[:32]
        return images.fingerprint

    def frames(
        self, start: int = 0, stop: int | None = None, reverse: bool = False
    ) -> Generator[Frame, None, None]:
        indices = range(self._count)[start:stop][:: -1 if reverse else 1]
        with closing(map_ahead(self._read, indices)) as pictures:
            for index, channels in zip(indices, pictures, strict=True):
                rgb = composite([self._rgb(index, *each) for each in enumerate(channels)])
                frame = Frame(index, self._time(index), self.size, rgb)
                if 0 <= (before := index - indices.step) < self._count:
                    frame.elapsed = float(
                        max(round(abs(self._ticks[index] - self._ticks[before])), 1)
                    )
                yield frame

    def frames_by_stem(self) -> dict[str, int]:
        """The frame that each file of a folder is part of, by its name without the ending."""
        if len(self.paths) == 1:
            return {}
        places = np.ndenumerate(self._images.grid[: self._count])
        return {self.paths[n].stem: at[0] for at, n in places if 0 <= n < len(self.paths)}

    def close(self) -> None:
        self._images.close()

    def _time(self, index: int) -> float:
        return self._ticks[index] * self.fps.denominator / self.fps.numerator

    def _file(self, index: int) -> Path:
        return self.paths[int(np.clip(self._images.grid[index].max(), 0, len(self.paths) - 1))]

    def _is_whole(self, index: int) -> bool:
        numbers = [int(number) for number in self._images.grid[index].flat if number != MISSING]
        return bool(numbers) and all(self._images.read(number) is not None for number in numbers)

    def _read(self, index: int) -> Channels:
        return [self._projection(slices) for slices in self._images.grid[index]]

    def _projection(self, slices: np.ndarray) -> np.ndarray | None:
        read = (self._images.read(int(number)) for number in slices if number != MISSING)
        found = (values for values in read if values is not None)
        first = next(found, None)
        try:
            return None if first is None else reduce(np.maximum, found, first)
        except ValueError:
            raise FollowspotError(f"the slices of {self.name} differ in size") from None

    def _rgb(self, index: int, channel: int, values: np.ndarray | None) -> Pixels:
        if values is None:
            values = self._substitute(index, channel)
        if values.shape[1::-1] != self.size:
            self._note_resized(self.size)
        if values.dtype != np.uint8:
            self._levels = self._levels or self._measure_levels()
            values = self._levels[channel].to_rgb(values)
        elif values.ndim == 2:
            values = cv2.cvtColor(values, cv2.COLOR_GRAY2RGB)
        return fit(values.view(np.uint8), self.size)

    def _substitute(self, index: int, channel: int) -> np.ndarray:
        if not self._has_losses:
            self._has_losses = True
            self.note(
                f"frame {index} ({self._file(index).name}) is damaged or lacks an image; "
                "what is lost repeats the one before"
            )
        for other in chain(range(index - 1, -1, -1), range(index + 1, self._count)):
            if (values := self._projection(self._images.grid[other, channel])) is not None:
                return values
        raise FollowspotError(
            f"{self.name} has no image of channel {channel} that can be read: is a file missing?"
        )

    def _measure_levels(self) -> list[Levels]:
        def extents(index: int) -> list[Extent | None]:
            return [
                None if values is None or values.dtype == np.uint8 else Extent.of(values)
                for values in self._read(index)
            ]

        by_channel = zip(*map_ahead(extents, range(self._count)), strict=True)
        return [Levels.covering(filter(None, channel)) for channel in by_channel]


def truncation_note(count: int) -> str:
    return f"the images are truncated or damaged: only the first {count} can be read"


def _digest_file(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
