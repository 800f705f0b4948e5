"""The folder that the page was opened on: what is in it, and that nothing beyond it is read."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from natsort import natsorted, ns

from followspot.errors import FollowspotError
from followspot.media.stills import IMAGE_SUFFIXES, TIFF_SUFFIXES
from followspot.runs.storage import files
from followspot.runs.storage.origin import LostSourceError
from followspot.runs.storage.record import Record

_VIDEO_SUFFIXES = TIFF_SUFFIXES | {
    ".3gp", ".asf", ".avi", ".dv", ".flv", ".gif", ".h264", ".h265", ".hevc", ".m2ts", ".m4v",
    ".mjpeg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".vob",
    ".webm", ".wmv", ".y4m",
}  # fmt: skip


class OutsideError(FollowspotError):
    """A path that leads out of the library."""


def is_run(path: Path) -> bool:
    return os.path.isfile(path / files.RECORD)  # noqa: PTH113 (Path.is_file raises if denied)


def is_frames(folder: Path) -> bool:
    """Whether a folder is one source, and not a place where videos are kept."""
    suffixes = [path.suffix.lower() for path in folder.iterdir() if not path.name.startswith(".")]
    images = sum(suffix in IMAGE_SUFFIXES for suffix in suffixes)
    return 2 * images > len(suffixes) and (_VIDEO_SUFFIXES - TIFF_SUFFIXES).isdisjoint(suffixes)


class Library:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()

    def holds(self, path: Path) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(self.root)

    def locate(self, relative: str) -> Path:
        if "\0" in relative or not self.holds(self.root / relative):
            raise self._outside(relative)
        if not (self.root / relative).exists():
            raise FollowspotError(f"there is no file or folder {relative!r}")
        return (self.root / relative).resolve()

    def check_openable(self, path: Path) -> None:
        """Refuse what would be read through a link, or a run's record, that leads outside."""
        if not path.is_dir():
            # Playlists, which FFmpeg would follow anywhere, are not among these.
            if path.suffix.lower() not in _VIDEO_SUFFIXES | IMAGE_SUFFIXES or not path.is_file():
                raise FollowspotError(f"{path.name} is not a video or an image")
            return
        for link in filter(Path.is_symlink, path.iterdir()):
            if not link.is_dir() and not self.holds(link):
                raise self._outside(f"{path.name}/{link.name}")

    def source_of(self, run: Path) -> Path:
        """Where the source of a run lies, if that is inside."""
        origin = Record.load(run).source
        if origin.path is None:
            raise FollowspotError(f"{origin.name} was a live source: its frames are gone")
        places = origin.places(run)
        for place in filter(self.holds, places):
            self.check_openable(place)
            if origin.is_at(place):
                return place
        if all(map(self.holds, places)):
            raise LostSourceError(f"the source of {run.name} has moved or changed: choose it here")
        raise OutsideError(
            f"the source of {run.name} is not under {self.root}: open it with `followspot ui {run}`"
        )

    def listing(self, relative: str) -> dict[str, Any]:
        folder = self.locate(relative)
        paths = (path for path in folder.iterdir() if _is_listed(path.name))
        entries: list[dict[str, Any]] = []
        images = 0
        for path in natsorted(paths, key=lambda path: path.name, alg=ns.IGNORECASE):
            if path.is_symlink() and not self.holds(path):
                continue
            images += path.suffix.lower() in IMAGE_SUFFIXES
            with suppress(OSError):  # a broken link, or a file that has just gone
                if path.is_dir():
                    entries.append({"name": path.name, "kind": "run" if is_run(path) else "folder"})
                elif path.suffix.lower() in _VIDEO_SUFFIXES and path.is_file():
                    size = path.stat().st_size
                    entries.append({"name": path.name, "kind": "video", "bytes": size})
        return {"parts": folder.relative_to(self.root).parts, "entries": entries, "images": images}

    def _outside(self, name: str) -> OutsideError:
        return OutsideError(f"{name} is outside {self.root}, the folder that this page may read")


def _is_listed(name: str) -> bool:
    return not name.startswith(".") and name.isprintable()
