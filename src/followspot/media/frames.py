"""What every source is, and the frames that it yields."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Self

import cv2
import numpy as np

from followspot.errors import FollowspotError
from followspot.geometry import Pixels
from followspot.media.planes import Planes
from followspot.pictures import thumbnail_of

if TYPE_CHECKING:
    from followspot.media.sound import Soundtrack

DEFAULT_FPS = Fraction(30)
_SAMPLE_BYTES = 1 << 16


class Frame:
    """One upright picture of a source. It is a `Picture`, and threads may share it."""

    def __init__(self, index: int, time: float, size: tuple[int, int], rgb: Pixels | None) -> None:
        self.index = index
        self.time = time  # seconds from the source's first frame
        self.elapsed = 1.0  # frame periods since the frame before; above 1 after a live drop
        self.size = size
        self._rgb = rgb

    def rgb(self) -> Pixels:
        """The whole picture as (height, width, 3). Copy it before you draw on it."""
        assert self._rgb is not None
        return self._rgb

    def crop(self, x: int, y: int, w: int, h: int) -> Pixels:
        """That part of `rgb()`."""
        return self.rgb()[y : y + h, x : x + w]

    def thumbnail(self) -> Pixels:
        """A grey (24, 32) likeness, for comparing the frames of one source."""
        return thumbnail_of(self.rgb())

    def yuv(self) -> list[Pixels]:
        """New Y, U and V planes: 4:2:0, limited range, with odd sides padded to even."""
        width, height = self.size
        rgb = self.rgb()
        if width % 2 or height % 2:
            rgb = np.pad(rgb, ((0, height % 2), (0, width % 2), (0, 0)), mode="edge")
        height, width = rgb.shape[:2]
        packed = cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420).view(np.uint8)
        return [packed[:height], *packed[height:].reshape(2, height // 2, width // 2)]

    @property
    def bt709(self) -> bool:
        """Whether `yuv()` uses the BT.709 matrix; otherwise it uses BT.601."""
        return False


class Source(ABC):
    """Numbered frames of one size. Frame N is the same picture however it is reached."""

    live = False
    dropped = 0  # live frames that were passed over for newer ones
    size: tuple[int, int]  # width and height of the upright picture
    fps: Fraction
    planes = Planes()  # what was chosen of a microscope's recording

    def __init__(self, name: str) -> None:
        self.name = name  # never holds a password
        self.notes: list[str] = []  # what a user should know, added as it is found

    @property
    @abstractmethod
    def count(self) -> int | None:
        """A quick estimate of the number of frames."""

    @abstractmethod
    def times(self) -> list[float]:
        """Every frame's seconds from the first."""

    @abstractmethod
    def fingerprint(self) -> str:
        """A cheap digest that changes with the content."""

    @abstractmethod
    def frames(
        self, start: int = 0, stop: int | None = None, reverse: bool = False
    ) -> Generator[Frame, None, None]:
        """Frames `start` to `stop` - 1, or to the end; with `reverse`, the last of them first."""

    def frame(self, index: int) -> Frame:
        for frame in self.frames(index, index + 1) if index >= 0 else ():
            return frame
        raise self._no_such_frame(index)

    @property
    def fps_assumed(self) -> bool:
        """Whether its times rest on the default rate, as nothing stated one."""
        return self.fps is DEFAULT_FPS and not self.live  # a live frame is timed as it comes

    def exact_count(self) -> int:
        return len(self.times())

    def soundtrack(self) -> "Soundtrack | None":
        return None

    def close(self) -> None:  # noqa: B027 (only some sources hold anything open)
        """Release files and devices."""

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def _note_resized(self, size: tuple[int, int]) -> None:
        width, height = size
        self.note(f"the picture changes size; every frame is scaled to {width} x {height}")

    def _no_such_frame(self, index: int) -> FollowspotError:
        last = self.exact_count() - 1
        return FollowspotError(f"{self.name} has frames 0 to {last}, so no frame {index}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def fit(rgb: Pixels, size: tuple[int, int]) -> Pixels:
    """The picture stretched to (width, height)."""
    if rgb.shape[1::-1] == size:
        return rgb
    method = cv2.INTER_AREA if size[0] < rgb.shape[1] else cv2.INTER_LINEAR
    return cv2.resize(rgb, size, interpolation=method).view(np.uint8)


def digest_files(paths: Sequence[Path]) -> str:
    """Every file's size, and up to 64 samples spread through them; a copy has the same digest."""
    sizes = [path.stat().st_size for path in paths]
    digest = hashlib.sha256(str(sizes).encode())
    last = len(paths) - 1
    for share in np.linspace(0, 1, 64):
        position = round(share * last)
        with paths[position].open("rb") as file:
            file.seek(int(share * max(sizes[position] - _SAMPLE_BYTES, 0)))
            digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()[:32]
