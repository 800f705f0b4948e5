"""CSV as people and spreadsheets save it."""

import csv
import difflib
import io
import itertools
import logging
import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from followspot.errors import FollowspotError
from followspot.pictures import MAX_PICTURE_SIDE
from followspot.runs.storage.tables import unguard_cell

MAX_FILE_BYTES = 64 * 2**20
_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 20  # rows
_SUSPECTS = {
    **dict.fromkeys(("time", "t", "seconds", "timestamp"), "frame"),
    **dict.fromkeys(("id", "name", "animal", "subject", "track", "class"), "object"),
    **dict.fromkeys(("x2", "xmax", "right", "width"), "w"),
}
_SUMMARY = re.compile(r"(grand |sub-?)?totals?|sum|average|mean|summe|gesamt", re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # thousands, or three decimals

_log = logging.getLogger(__name__)  # Python prints its warnings, unless a program takes them

Rows = Iterator[tuple[int, list[str]]]  # each with its line's number


@dataclass(frozen=True)
class Cells:
    """One row, by column. A cell that is empty or absent is "" or None."""

    values: Mapping[str, str]
    file: Path
    line: int
    separator: str
    own: Mapping[str, str] = field(default_factory=dict)  # by a person's own headings, as typed

    @property
    def place(self) -> str:
        return f"{self.file}, line {self.line}"

    def text(self, column: str) -> str:
        return unguard_cell(self.values.get(column, ""))

    def path(self, column: str) -> Path | None:
        """A relative path starts at the file's own folder."""
        text = self.text(column).replace("\\", "/")
        return self.file.parent / Path(text).expanduser() if text else None

    def number(self, column: str, limit: float = math.inf) -> float | None:
        """Digits that may be grouped in thousands are refused, unless that is above `limit`."""
        if not (text := self.text(column)):
            return None
        # Semicolons part the cells where a comma is the decimal sign, and a dot groups digits.
        may_group = "," in text or self.separator == ";"
        if may_group and _GROUPED.fullmatch(text) and int(digits := _ungrouped(text)) <= limit:
            decimal = text.replace(",", ".")
            raise FollowspotError(f"{column} is {text}: write it as {digits} or as {decimal}0")
        if (number := _number(text)) is None:
            raise FollowspotError(f"{column} is a number, not {text!r}")
        return number

    def pixels(self, column: str) -> float | None:
        return self.number(column, MAX_PICTURE_SIDE)

    def whole(self, column: str) -> int | None:
        if not (text := self.text(column)):
            return None
        number = _number(text)
        if number is None or not number.is_integer() or _GROUPED.fullmatch(text):
            raise FollowspotError(f"{column} is a whole number in plain digits, not {text!r}")
        return int(number)


def _number(text: str) -> float | None:
    try:
        number = float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _ungrouped(text: str) -> str:
    return re.sub(r"[.,]", "", text)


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


def read_sheet(
    path: Path, columns: Collection[str], aliases: Mapping[str, str], own_use: str = "not used"
) -> Iterator[Cells]:
    """The rows below the header, which is the row that names the most of `columns`.

    `own_use` tells the reader what becomes of any other columns.
    """
    text = read_text(path)
    headers = [
        ([aliases.get(name, name) for name in map(_column_name, row)], line, separator, row)
        for separator in _SEPARATORS
        for line, row in itertools.islice(_rows(text, separator, path), _HEADER_WITHIN)
    ]
    header, header_line, separator, typed = max(
        headers, key=lambda found: len(set(found[0]) & set(columns)), default=([], 0, ",", [])
    )
    _check_header(path, header, columns)
    rows = (
        (line, row)
        for line, row in _rows(text, separator, path)
        if line > header_line and [aliases.get(n, n) for n in map(_column_name, row)] != header
    )
    filled: set[int] = set()
    for line, row in _without_totals(path, rows):
        if any(row[len(header) :]):
            raise FollowspotError(f"{path}, line {line}: there are more cells than columns")
        filled.update(place for place, cell in enumerate(row) if cell)
        own = {
            typed[place] or f"column {place + 1}": unguard_cell(cell)
            for place, cell in enumerate(row)
            if cell and header[place] not in columns
        }
        yield Cells(dict(zip(header, row, strict=False)), path, line, separator, own)
    unused = [header[n] or f"number {n + 1}" for n in sorted(filled) if header[n] not in columns]
    if unused:
        _log.warning(
            "%s: these columns are %s: %s. The ones that are read are %s",
            *(path, own_use, ", ".join(unused), ", ".join(columns)),
        )


def _without_totals(path: Path, rows: Rows) -> Rows:
    """Leave out a row that is called a total, and is one. If it is not, it may be meant."""
    sums: defaultdict[int, float] = defaultdict(float)
    for position, (line, row) in enumerate(rows):
        numbers = {place: n for place, cell in enumerate(row) if (n := _number(cell)) is not None}
        word = next(filter(None, row)).rstrip(":")
        if not (position and _SUMMARY.fullmatch(word)):
            for place, number in numbers.items():
                sums[place] += number
            yield line, row
        elif any(abs(number - sums[place]) > 0.5 for place, number in numbers.items()):
            raise FollowspotError(
                f"{path}, line {line}: {word!r} seems to sum up the rows above: "
                "remove that row, or give it another name"
            )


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


def _rows(text: str, separator: str, path: Path) -> Rows:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise FollowspotError(f"{path}, line {reader.line_num}: {error}") from None
