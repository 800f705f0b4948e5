"""The SQLite file that holds a run's results: atomic to write, and quick to read at any frame."""

import io
import itertools
import json
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from followspot import __version__
from followspot.errors import FollowspotError
from followspot.results import Workings
from followspot.runs.storage.entries import Entry

_SCHEMA = """
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
BEGIN;
CREATE TABLE IF NOT EXISTS frames (frame INTEGER PRIMARY KEY, time REAL, thumbnail BLOB);
CREATE TABLE IF NOT EXISTS results (
    frame INTEGER, leg TEXT, sweep INTEGER, confidence REAL, "window" TEXT, memories TEXT,
    x INTEGER, y INTEGER, w INTEGER, h INTEGER, cx REAL, cy REAL, area INTEGER,
    bits BLOB, rle TEXT, frame_width INTEGER, frame_height INTEGER, PRIMARY KEY (frame, leg));
CREATE TABLE IF NOT EXISTS workings (
    frame INTEGER, leg TEXT, record TEXT, maps BLOB, PRIMARY KEY (frame, leg));
CREATE TABLE IF NOT EXISTS sweeps (sweep INTEGER PRIMARY KEY);
CREATE TABLE IF NOT EXISTS legs (
    leg TEXT PRIMARY KEY, step INTEGER, reached INTEGER, place INTEGER, displaced TEXT);
CREATE TABLE IF NOT EXISTS states (leg TEXT PRIMARY KEY, version TEXT, state BLOB);
COMMIT;
"""
_COLUMNS = ", ".join(f'"{name}"' for name in Entry._fields)
_PAGE_ROWS = 2048  # a reader holds the file, and memory, for one page at a time


class Progress(NamedTuple):
    """How far a leg had come at the last checkpoint. Results beyond it are provisional."""

    reached: int
    place: int | None = None  # its position in the tracker, if its state was saved
    displaced: tuple[str, ...] = ()  # the legs whose object its prompt took over


class StoredFrame(NamedTuple):
    frame: int
    time: float
    thumbnail: bytes
    entries: dict[str, Entry]  # by leg


class Store:
    """Reads. It holds nothing open, so any thread or process may use one at any time."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()

    def frames(self, start: int, stop: int) -> Iterator[StoredFrame]:
        """The frames from `start` to before `stop` that have results, ascending."""
        while start < stop:
            edge = "SELECT frame FROM results WHERE frame >= ? ORDER BY frame LIMIT 1 OFFSET ?"
            beyond = self._ask(edge, start, _PAGE_ROWS) if stop - start > 1 else []
            page_stop = min(beyond[0][0] + 1, stop) if beyond else stop
            rows = self._ask(
                f"SELECT time, thumbnail, {_COLUMNS} FROM results JOIN frames USING (frame)"
                " WHERE frame >= ? AND frame < ? ORDER BY frame",
                start,
                page_stop,
            )
            for (time, thumbnail, frame), group in itertools.groupby(rows, lambda row: row[:3]):
                entries = {row[3]: Entry._make(row[2:]) for row in group}
                yield StoredFrame(frame, time, thumbnail, entries)
            start = page_stop

    def entries(self, frame: int) -> dict[str, Entry]:
        return next((stored.entries for stored in self.frames(frame, frame + 1)), {})

    def extent(self, leg: str, start: int, stop: int) -> range:
        """From the first to the last frame within `start:stop` on which this leg has a result."""
        query = "SELECT frame FROM results WHERE frame >= ? AND frame < ? AND leg = ?"
        first = self._ask(f"{query} ORDER BY frame LIMIT 1", start, stop, leg)
        last = first and self._ask(f"{query} ORDER BY frame DESC LIMIT 1", start, stop, leg)
        return range(first[0][0], last[0][0] + 1) if last else range(0)

    def workings(self, frame: int) -> dict[str, Workings]:
        rows = self._ask("SELECT leg, record, maps FROM workings WHERE frame = ?", frame)
        return {
            leg: Workings(json.loads(record), dict(np.load(io.BytesIO(maps))))
            for leg, record, maps in rows
        }

    def progress(self) -> dict[str, Progress]:
        """A state that another release saved does not count: its leg starts again."""
        rows = self._ask(
            "SELECT leg, reached, CASE WHEN version = ? THEN place END, displaced"
            " FROM legs LEFT JOIN states USING (leg) WHERE reached IS NOT NULL",
            __version__,
        )
        return {
            leg: Progress(reached, place, tuple(json.loads(displaced)))
            for leg, reached, place, displaced in rows
        }

    def state(self, leg: str) -> bytes:
        return bytes(self._ask("SELECT state FROM states WHERE leg = ?", leg)[0][0])

    def _ask(self, query: str, *values: object) -> list[Any]:
        address = f"{self.path.as_uri()}?mode=rw"  # falls back to reading where it may not write
        with _reported("read", self.path), closing(sqlite3.connect(address, uri=True)) as database:
            return database.execute(query, values).fetchall()


class StoreWriter:
    """Writes. Each method is one transaction, so a kill leaves all of it or none."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with _reported("write", path):
            self._database = sqlite3.connect(path, check_same_thread=False)
            self._database.executescript(_SCHEMA)

    def begin_sweep(self, step: int, fresh: Collection[str]) -> int:
        """Number a new sweep, whose `fresh` legs start from their prompts."""
        with self._transaction() as database:
            rows = [(leg, step) for leg in fresh]
            database.executemany("REPLACE INTO legs (leg, step) VALUES (?, ?)", rows)
            return database.execute("INSERT INTO sweeps DEFAULT VALUES").lastrowid or 0

    def add(self, stored: StoredFrame, workings: Mapping[str, Workings]) -> None:
        rows = [
            (stored.frame, leg, json.dumps(working.record), _packed(working.maps))
            for leg, working in workings.items()
        ]
        blanks = ", ".join("?" * len(Entry._fields))
        with self._transaction() as database:
            database.execute("INSERT OR IGNORE INTO frames VALUES (?, ?, ?)", stored[:3])
            database.executemany(
                f"REPLACE INTO results ({_COLUMNS}) VALUES ({blanks})", stored.entries.values()
            )
            database.executemany("REPLACE INTO workings VALUES (?, ?, ?, ?)", rows)

    def checkpoint(self, progress: Mapping[str, Progress], states: Mapping[str, bytes]) -> None:
        with self._transaction() as database:
            for leg, (reached, place, displaced) in progress.items():
                database.execute(
                    "UPDATE legs SET reached = ?, place = ?, displaced = ? WHERE leg = ?",
                    (reached, place, json.dumps(displaced), leg),
                )
                database.execute("DELETE FROM states WHERE leg = ?", (leg,))
            rows = [(leg, __version__, state) for leg, state in states.items()]
            database.executemany("INSERT INTO states VALUES (?, ?, ?)", rows)

    def discard_provisional(self) -> bool:
        """Remove the results that lie beyond their leg's checkpoint. Says if there were any."""
        with self._transaction() as database:
            removed = [
                database.execute(
                    f"DELETE FROM {table} WHERE rowid IN (SELECT t.rowid FROM {table} t"
                    " JOIN legs USING (leg) WHERE reached IS NULL OR (frame - reached) * step > 0)"
                ).rowcount
                for table in ("results", "workings")
            ]
        return any(removed)

    def keep_only(self, legs: Iterable[str], *, states: bool) -> None:
        with self._transaction() as database:
            unused = {leg for (leg,) in database.execute("SELECT leg FROM legs")} - set(legs)
            for table in ("results", "workings", "states", "legs") if unused else ():
                database.execute(
                    f"DELETE FROM {table} WHERE leg IN (SELECT value FROM json_each(?))",
                    (json.dumps(list(unused)),),
                )
            if not states:
                database.execute("DELETE FROM states")

    def close(self) -> None:
        # Out of write-ahead mode it is one file, which opens on read-only media too. A reader or
        # a full disk may prevent the change; the file is valid either way.
        with suppress(sqlite3.OperationalError):
            self._database.execute("PRAGMA journal_mode = DELETE")
        self._database.close()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with _reported("write", self._path), self._database:
            yield self._database


def _packed(maps: Mapping[str, Any]) -> bytes:
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **maps)
    return buffer.getvalue()


@contextmanager
def _reported(action: str, path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        raise FollowspotError(f"cannot {action} {path}: {error}") from error
