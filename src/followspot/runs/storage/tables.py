"""`tracks.csv` and `masks.jsonl`: plain copies of the store, for other programs to read."""

import csv
import io
import json
import re
from collections.abc import Iterable
from pathlib import Path

from followspot.runs.storage import files
from followspot.runs.storage.entries import Row
from followspot.runs.storage.folder import ShownFrame

# Spreadsheets run a cell that starts with one of these. Guarding a guard keeps it reversible.
_FORMULA = r"'*\s*[=+\-@]"


def guard_cell(text: str) -> str:
    """Text that a spreadsheet will not take for a formula."""
    return f"'{text}" if re.match(_FORMULA, text) else text


def unguard_cell(cell: str) -> str:
    return cell[1:] if re.match(f"'{_FORMULA}", cell) else cell


def write_tables(folder: Path, frames: Iterable[ShownFrame]) -> None:
    with (
        files.replace_atomically(folder / files.TRACKS) as tracks_path,
        files.replace_atomically(folder / files.MASKS) as masks_path,
        tracks_path.open("wb") as tracks,
        masks_path.open("wb") as masks,
    ):
        tracks.write(",".join(Row._fields).encode() + b"\n")
        for shown in frames:
            tracks.write(_track_lines(shown))
            masks.write(_mask_lines(shown))


def append_to_tables(folder: Path, shown: ShownFrame) -> None:
    _append(folder / files.MASKS, _mask_lines(shown))
    _append(folder / files.TRACKS, _track_lines(shown))


def _append(path: Path, lines: bytes) -> None:
    """All the lines or none, also when the disk fills."""
    with path.open("ab", buffering=0) as file:
        size = file.tell()
        try:
            while lines:
                lines = lines[file.write(lines) :]
        except OSError as error:
            file.truncate(size)
            raise OSError(error.errno, error.strerror, str(path)) from error


def _track_lines(shown: ShownFrame) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        (
            row.frame,
            f"{row.time:.6f}",
            guard_cell(row.object),
            int(row.visible),
            f"{row.confidence:.4f}",
            *row[5:-1],
            int(row.carried),
        )
        for row in shown.rows()
    )
    return text.getvalue().encode()


def _mask_lines(shown: ShownFrame) -> bytes:
    return "".join(
        f'{{"frame":{shown.frame},"object":{json.dumps(place.name)},'
        f'"segmentation":{entry.rle or "null"}}}\n'
        for place, entry in shown.entries
    ).encode()
