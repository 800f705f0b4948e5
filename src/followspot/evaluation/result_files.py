"""A folder of results in the benchmarks' text formats. It writes ours, and reads any tracker's."""

import re
import zipfile
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock
from PIL import Image

from followspot.errors import FollowspotError
from followspot.evaluation.annotations import Numbers, read_boxes, read_numbers
from followspot.evaluation.datasets import Clip, Dataset
from followspot.evaluation.datasets.got10k import Got10kClip
from followspot.masks import Mask
from followspot.runs.storage.files import LOCK, replace_atomically

SUBMISSION = "submission.zip"


class Answer(NamedTuple):
    """The tracker's results for one sequence of n frames."""

    boxes_n4: Numbers
    seconds_n: Numbers
    confidence_n: Numbers
    masks: dict[str, Mask | tuple[int, int]]  # by file name; the picture's size where hidden


class ResultFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def lock(self) -> FileLock:
        """Several runs may share the folder. They hold this to write the record and the zip."""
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
        """The folder of a sequence's masks: masks/NAME as we write it, or NAME as in DAVIS."""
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


def write_submission(dataset: Dataset, folder: ResultFolder) -> Path | None:
    """The zip that the GOT-10k or TrackingNet server takes.

    None until every test sequence has results, since a server scores the rest as misses.
    """
    clips = [clip for clip in dataset.clips if clip.withheld]
    paths = [folder.boxes_file(clip) for clip in clips]
    if dataset.name == "got10k":
        paths += [folder.seconds_file(clip) for clip in clips]
    if not paths or not all(path.exists() for path in paths):
        return None
    with (
        folder.lock(),
        replace_atomically(folder.path / SUBMISSION) as temporary,
        zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive,
    ):
        for path in sorted(paths):
            archive.write(path, path.relative_to(folder.path))
    return folder.path / SUBMISSION


def _write_rows(path: Path, rows: Numbers, number_format: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replace_atomically(path) as temporary:
        np.savetxt(temporary, rows, fmt=number_format, delimiter=",")
