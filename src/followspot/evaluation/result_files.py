"""A folder of results in the field's text formats: ours to write, and any tracker's to read."""

import re
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock
from PIL import Image

from followspot.errors import FollowspotError
from followspot.evaluation.annotations import Numbers, read_boxes, read_numbers
from followspot.evaluation.datasets import Clip
from followspot.evaluation.datasets.got10k import Got10kClip
from followspot.masks import Mask
from followspot.runs.storage.files import LOCK, replace_atomically


class Answer(NamedTuple):
    """What the tracker made of one sequence."""

    boxes_n4: Numbers
    seconds_n: Numbers
    confidence_n: Numbers
    masks: dict[str, Mask | tuple[int, int]]  # by file name; the picture's size where hidden


class ResultFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def lock(self) -> FileLock:
        """Held around the files that runs sharing this folder all write."""
        return FileLock(self.path / LOCK)

    def boxes_file(self, clip: Clip) -> Path:
        if isinstance(clip, Got10kClip):
            return self.path / clip.name / f"{clip.name}_001.txt"
        return self.path / f"{clip.name}.txt"

    def seconds_file(self, clip: Clip) -> Path:
        folder = clip.name if isinstance(clip, Got10kClip) else "times"
        return self.path / folder / f"{clip.name}_time.txt"

    def files_of(self, clip: Clip) -> list[Path]:
        """Every file that `write` makes, starting with the one that marks it finished."""
        masks = (self._mask_file(clip, mask.name) for mask in clip.masks())
        return [self.boxes_file(clip), self.seconds_file(clip), self._confidence_file(clip), *masks]

    def write(self, clip: Clip, answer: Answer) -> None:
        """The boxes go last, so a sequence that has them has everything."""
        for name, mask in answer.masks.items():
            bitmap = mask.to_array() if isinstance(mask, Mask) else np.zeros(mask[::-1], bool)
            path = self._mask_file(clip, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            with replace_atomically(path) as temporary:
                Image.fromarray(bitmap.astype(np.uint8) * 255).save(temporary, "PNG")
        _write_rows(self.seconds_file(clip), answer.seconds_n, "%.6f")
        _write_rows(self._confidence_file(clip), answer.confidence_n, "%.4f")
        _write_rows(self.boxes_file(clip), answer.boxes_n4, "%.10g")

    def runs(self, clip: Clip) -> dict[Path, Numbers]:
        """The boxes of each repetition; none where the sequence has no results."""
        runs = {path: read_boxes(path) for path in self._boxes_files(clip)}
        for path, boxes_n4 in runs.items():
            if (negative := np.flatnonzero((boxes_n4[:, 2:] < 0).any(axis=1))).size:
                raise FollowspotError(f"row {negative[0] + 1} of {path} has a negative size")
        return runs

    def seconds(self, clip: Clip) -> Numbers:
        """The tracker's time on each frame of each repetition, where it kept any."""
        for path in (self.seconds_file(clip), self._entry(f"{clip.name}_time.txt")):
            if path and path.is_file():
                seconds = read_numbers(path)
                return seconds[seconds > 0]
        return np.empty(0)

    def mask_folder(self, clip: Clip) -> Path | None:
        """Ours, or one named as the sequence, as DAVIS has it."""
        folders = (self.path / "masks" / clip.name, self.path / clip.name)
        return next((folder for folder in folders if any(folder.glob("*.[pP][nN][gG]"))), None)

    def _boxes_files(self, clip: Clip) -> list[Path]:
        for alias in clip.aliases:
            if (folder := self._entry(alias)) and folder.is_dir():
                repetition = re.compile(rf"{re.escape(alias)}_\d+\.txt", re.I)
                if paths := [path for path in folder.iterdir() if repetition.fullmatch(path.name)]:
                    return sorted(paths)
            if path := self._entry(f"{alias}.txt"):
                return [path]
        return []

    def _entry(self, name: str) -> Path | None:
        """The entry of this name, or else of this name in another letter case."""
        found = self._entries.get(name) or self._entries.get(name.lower())
        return self.path / found if found else None

    @cached_property
    def _entries(self) -> dict[str, str]:
        names = sorted(path.name for path in self.path.iterdir())
        return {name.lower(): name for name in names} | {name: name for name in names}

    def _confidence_file(self, clip: Clip) -> Path:
        return self.path / "confidence" / f"{clip.name}_confidence.txt"

    def _mask_file(self, clip: Clip, name: str) -> Path:
        return self.path / "masks" / clip.name / name


def _write_rows(path: Path, rows: Numbers, number_format: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replace_atomically(path) as temporary:
        np.savetxt(temporary, rows, fmt=number_format, delimiter=",")
