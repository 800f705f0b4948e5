"""The field's text files, read alike whatever their separators, line ends and blank lines."""

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from followspot.errors import FollowspotError

Numbers = NDArray[np.float64]

MAX_FILE_BYTES = 256 * 2**20  # some three million frames
_SEPARATORS = str.maketrans(',;|"', "    ")
_BOX_HEADER = re.compile(
    r"^[ \t#]*(x|left)[ \t]+(y|top)[ \t]+(w|width)[ \t]+(h|height)[ \t]*$", re.I | re.M
)
_HEADER_REACH = 1000  # characters


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise FollowspotError(f"{path} is above the limit of {MAX_FILE_BYTES >> 20} MB")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise FollowspotError(f"{path} is not UTF-8 text") from None
    except OSError as error:
        raise FollowspotError(f"cannot read {path}: {error.strerror}") from None


def read_boxes(path: Path, columns: tuple[int, ...] | None = None) -> Numbers:
    """Finite rows of four numbers as (n, 4); `columns` picks the four from wider rows."""
    text = read_text(path).translate(_SEPARATORS)
    if header := _BOX_HEADER.search(text, 0, _HEADER_REACH):
        above = text[: header.start()].split("\n")
        if not any(_is_box(line.split(), None) for line in above):
            text = "\n" * (len(above) - 1) + text[header.end() :]
    if not text.strip():
        return np.empty((0, 4))
    lines = text.split("\n")
    try:
        boxes_n4 = np.loadtxt(lines, usecols=columns, ndmin=2, comments=None)
        if boxes_n4.shape[1] == 4 and np.isfinite(boxes_n4).all():
            return boxes_n4
    except ValueError:
        pass
    rows = ((number, line.split()) for number, line in enumerate(lines, 1))
    number, words = next(row for row in rows if row[1] and not _is_box(row[1], columns))
    wanted = "a row of this data set" if columns else "four finite numbers x,y,w,h"
    raise FollowspotError(f"{path}, line {number}: {' '.join(words)[:60]!r} is not {wanted}")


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
    lines = read_text(path).translate(_SEPARATORS).split("\n")
    return [words for line in lines if (words := line.split())]


def read_names(path: Path) -> list[str]:
    """A list of sequences. The names become file names, so none may lead elsewhere."""
    names = list(dict.fromkeys(name for words in read_words(path) for name in words))
    for name in names:
        if not re.fullmatch(r"[\w-][\w.-]*", name):
            raise FollowspotError(f"{path}: {name[:60]!r} is not the name of a sequence")
    return names


def _is_box(words: list[str], columns: tuple[int, ...] | None) -> bool:
    try:
        picked = [words[column] for column in columns] if columns else words
        return len(picked) == 4 and bool(np.isfinite(np.loadtxt(picked, comments=None)).all())
    except (ValueError, IndexError):
        return False
