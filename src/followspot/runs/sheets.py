"""CSV as people and spreadsheets save it."""

import csv
import difflib
import io
import itertools
import math
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from followspot.errors import FollowspotError
from followspot.runs.storage.tables import unguard_cell

MAX_FILE_BYTES = 64 * 2**20
_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 20  # rows
_SUSPECTS = {
    **dict.fromkeys(("time", "t", "seconds", "timestamp"), "frame"),
    **dict.fromkeys(("id", "name", "animal", "subject", "track", "class"), "object"),
    **dict.fromkeys(("x2", "xmax", "right", "width"), "w"),
}


@dataclass(frozen=True)
class Cells:
    """One row, by column. A cell that is empty or absent is "" or None."""

    values: Mapping[str, str]
    file: Path
    line: int

    @property
    def place(self) -> str:
        return f"{self.file}, line {self.line}"

    def text(self, column: str) -> str:
        return unguard_cell(self.values.get(column, ""))

    def path(self, column: str) -> Path | None:
        """A relative path starts at the file's own folder."""
        text = self.text(column).replace("\\", "/")
        return self.file.parent / Path(text).expanduser() if text else None

    def number(self, column: str) -> float | None:
        if not (text := self.text(column)):
            return None
        if re.fullmatch(r"[1-9]\d?,\d{3}", text):
            raise FollowspotError(f"{column} is {text}: write it with no comma, or a decimal point")
        try:
            if math.isfinite(
                number := float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
            ):
                return number
        except ValueError:
            pass
        raise FollowspotError(f"{column} is a number, not {text!r}")

    def whole(self, column: str) -> int | None:
        number, text = self.number(column), self.text(column)
        if number is not None and (not number.is_integer() or re.fullmatch(r"[1-9]\d*\.000", text)):
            raise FollowspotError(f"{column} is a whole number in plain digits, not {text!r}")
        return None if number is None else int(number)


@contextmanager
def located(place: str) -> Iterator[None]:
    """Say where in a file an error lies."""
    try:
        yield
    except FollowspotError as error:
        raise FollowspotError(f"{place}: {error}") from None


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise FollowspotError(f"{path} is above the limit of {MAX_FILE_BYTES >> 20} MB")
        return data.decode("utf-8-sig")
    except OSError as error:
        raise FollowspotError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise FollowspotError(f"{path} is not UTF-8 text: save it as UTF-8 (CSV UTF-8)") from None


def read_sheet(path: Path, columns: Collection[str], aliases: Mapping[str, str]) -> Iterator[Cells]:
    """The rows below the header, which is the row that names the most of `columns`."""
    text = read_text(path)
    headers = [
        ([aliases.get(name, name) for name in map(_column_name, row)], line, separator)
        for separator in _SEPARATORS
        for line, row in itertools.islice(_rows(text, separator, path), _HEADER_WITHIN)
    ]
    header, header_line, separator = max(
        headers, key=lambda found: len(set(found[0]) & set(columns)), default=([], 0, ",")
    )
    _check_header(path, header, columns)
    for line, row in _rows(text, separator, path):
        if line <= header_line or [aliases.get(n, n) for n in map(_column_name, row)] == header:
            continue
        if any(row[len(header) :]):
            raise FollowspotError(f"{path}, line {line}: there are more cells than columns")
        yield Cells(dict(zip(header, row, strict=False)), path, line)


def _check_header(path: Path, header: list[str], columns: Collection[str]) -> None:
    """Other columns are a person's own notes, unless they seem meant as one that is absent."""
    if not set(header) & set(columns):
        raise FollowspotError(f"{path} needs a header row that names columns: {', '.join(columns)}")
    absent = [column for column in columns if column not in header]
    for name in header:
        if name in columns:
            if header.count(name) > 1:
                raise FollowspotError(f"{path} has two columns named {name}")
            continue
        words = [_SUSPECTS.get(word, word) for word in re.split(r"[\W_]+", name)]
        meant = [w for w in words if w in absent] or difflib.get_close_matches(
            name, absent, 1, 0.75
        )
        if meant:
            raise FollowspotError(
                f"{path} has a column {name!r} and none named {meant[0]}: add that, "
                f"or remove {name!r}. The columns are {', '.join(columns)}"
            )


def _column_name(cell: str) -> str:
    return re.sub(r"\s*[(\[].*[)\]]$", "", cell).lower()  # drops a unit, as in "x (px)"


def _rows(text: str, separator: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise FollowspotError(f"{path}, line {reader.line_num}: {error}") from None
