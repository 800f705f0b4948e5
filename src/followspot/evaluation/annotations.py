"""Reads benchmarks' text files, whatever their separators, line ends and blank lines."""

import re
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from followspot.errors import FollowspotError
from followspot.runs.sheets import read_text

Numbers = NDArray[np.float64]

_SEPARATORS = str.maketrans(',;|"', "    ")
_BOX_HEADER = re.compile(r"[\s#]*(x|left)\s+(y|top)\s+(w|width)\s+(h|height)\s*", re.IGNORECASE)
_TITLE_LINES = 20  # the most lines that may come before a header


def read_boxes(path: Path, columns: tuple[int, ...] | None = None) -> Numbers:
    """Finite rows of four numbers as (n, 4); `columns` picks the four from wider rows."""
    text = read_text(path)
    lines = text.translate(_SEPARATORS).splitlines()
    first = _count_heading_lines(lines)
    if not any(map(str.strip, lines[first:])):
        return np.empty((0, 4))
    with suppress(ValueError):
        boxes_n4 = np.loadtxt(lines[first:], usecols=columns, ndmin=2, comments=None)
        if boxes_n4.shape[1] == 4 and np.isfinite(boxes_n4).all():
            return boxes_n4
    filled = (n for n in range(first, len(lines)) if lines[n].strip())
    bad = next(n for n in filled if not _is_box(lines[n], columns))
    wanted = "a row of this data set" if columns else "four finite numbers x,y,w,h"
    raise FollowspotError(
        f"{path}, line {bad + 1}: {text.splitlines()[bad][:80]!r} is not {wanted}"
    )


def read_numbers(path: Path) -> Numbers:
    """Every number in the file, whether they stand on one line or on many."""
    try:
        return np.array(read_text(path).translate(_SEPARATORS).split(), dtype=float)
    except ValueError as error:
        raise FollowspotError(f"{path} must hold only numbers: {error}") from None


def read_flags(path: Path) -> NDArray[np.bool_]:
    numbers = read_numbers(path)
    if not np.isin(numbers, (0, 1)).all():
        raise FollowspotError(f"{path} must hold only 0 and 1")
    return numbers == 1


def read_words(path: Path) -> list[list[str]]:
    """The words of each line that has any."""
    lines = read_text(path).translate(_SEPARATORS).splitlines()
    return [words for line in lines if (words := line.split())]


def read_names(path: Path) -> list[str]:
    """A list of sequences. The names become file names, so one with a path in it is refused."""
    names = list(dict.fromkeys(map(" ".join, read_words(path))))
    for name in names:
        if not re.fullmatch(r"[\w-][\w.-]*", name):
            raise FollowspotError(f"{path}: {name[:60]!r} is not the name of a sequence")
    return names


def _count_heading_lines(lines: list[str]) -> int:
    """The lines to skip, up to an x,y,w,h header. Any other header may mean other columns, and
    so is left to fail as a bad row."""
    for count, line in enumerate(lines[:_TITLE_LINES], 1):
        if _BOX_HEADER.fullmatch(line):
            return count
        if _is_box(line, None):
            break
    return 0


def _is_box(line: str, columns: tuple[int, ...] | None) -> bool:
    words = line.split()
    try:
        picked = [words[column] for column in columns] if columns else words
        return len(picked) == 4 and bool(np.isfinite(np.loadtxt(picked, comments=None)).all())
    except (ValueError, IndexError):
        return False
