"""The SQLite file that holds a run's results: atomic to write, and quick to read at any frame."""

import io
import itertools
import json
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from followspot import __version__
from followspot.errors import FollowspotError
from followspot.geometry import Box
from followspot.results import Workings
from followspot.runs.planning.timeline import original
from followspot.runs.storage.entries import Entry
from followspot.runs.storage.samples import SAMPLE, samples_of

# A rollback journal, as a write-ahead log needs shared memory, which network folders lack.
_SCHEMA = """
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = PERSIST;
PRAGMA synchronous = NORMAL;
BEGIN;
CREATE TABLE IF NOT EXISTS frames (frame INTEGER PRIMARY KEY, time REAL);
CREATE TABLE IF NOT EXISTS results (
    frame INTEGER, tracklet TEXT, propagation INTEGER, confidence REAL, "window" TEXT,
    memories TEXT, x INTEGER, y INTEGER, w INTEGER, h INTEGER, cx REAL, cy REAL, area INTEGER,
    bits BLOB, rle TEXT, frame_width INTEGER, frame_height INTEGER, unsure INTEGER,
    carried INTEGER, risk REAL, reason TEXT, rival TEXT, PRIMARY KEY (frame, tracklet));
CREATE TABLE IF NOT EXISTS contests (
    frame INTEGER, tracklet TEXT, other TEXT, won INTEGER, x INTEGER, y INTEGER, w INTEGER,
    h INTEGER, PRIMARY KEY (tracklet, frame, other)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS bodies (
    frame INTEGER, tracklet TEXT, sample BLOB, touches TEXT, PRIMARY KEY (tracklet, frame))
    WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS workings (
    frame INTEGER, tracklet TEXT, record TEXT, maps BLOB, PRIMARY KEY (frame, tracklet));
CREATE TABLE IF NOT EXISTS propagations (propagation INTEGER PRIMARY KEY);
CREATE TABLE IF NOT EXISTS tracklets (
    tracklet TEXT PRIMARY KEY, step INTEGER, reached INTEGER, place INTEGER, contender TEXT,
    holes TEXT);
CREATE TABLE IF NOT EXISTS states (tracklet TEXT PRIMARY KEY, version TEXT, state BLOB);
COMMIT;
"""
_BY_FRAME = ("results", "contests", "bodies", "workings")
_COLUMNS = ", ".join(f'"{name}"' for name in Entry._fields)
_PAGE_ROWS = 2048  # a reader holds the file, and memory, for one page at a time
_WAIT_SECONDS = 60  # for the file, as readers and the writer take turns


class Progress(NamedTuple):
    """How far a tracklet had come at the last checkpoint. Results beyond it are provisional."""

    reached: int
    place: int | None = None  # its position in the tracker, if its state was saved
    contender: str | None = None  # its `Contender`, as JSON
    holes: Sequence[range] = ()  # frames before `reached` that a migration had no results for


class Contest(NamedTuple):
    """On this frame a tracklet took pixels from another, or lost those in `box` to it."""

    frame: int
    tracklet: str
    other: str
    won: bool
    box: Box  # the other's


class StoredFrame(NamedTuple):
    frame: int
    time: float
    entries: dict[str, Entry]  # by tracklet
    contests: Sequence[Contest] = ()  # this and the workings are given only to be written
    workings: Mapping[str, Workings] = {}


class Store:
    """Reads. It holds nothing open, so any thread or process may use one at any time."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()

    def check(self) -> None:
        """Refuse a file that is no run's store, of either format."""
        self._ask("SELECT frame FROM results LIMIT 1")

    def frames(self, start: int, stop: int) -> Iterator[StoredFrame]:
        """The frames from `start` to before `stop` that have results, ascending."""
        while start < stop:
            edge = "SELECT frame FROM results WHERE frame >= ? ORDER BY frame LIMIT 1 OFFSET ?"
            beyond = self._ask(edge, start, _PAGE_ROWS) if stop - start > 1 else []
            page_stop = min(beyond[0][0] + 1, stop) if beyond else stop
            rows = self._ask(
                f"SELECT time, {_COLUMNS} FROM results JOIN frames USING (frame)"
                " WHERE frame >= ? AND frame < ? ORDER BY frame",
                start,
                page_stop,
            )
            for (time, frame), group in itertools.groupby(rows, lambda row: row[:2]):
                yield StoredFrame(frame, time, {row[2]: Entry._make(row[1:]) for row in group})
            start = page_stop

    def entries(self, frame: int) -> dict[str, Entry]:
        return next((stored.entries for stored in self.frames(frame, frame + 1)), {})

    def boxes(self, start: int, stop: int) -> dict[int, list[tuple[str, Box | None]]]:
        """By frame, each tracklet's box. Far quicker than `frames`, as no mask is read."""
        boxes = defaultdict(list)
        query = "SELECT frame, tracklet, x, y, w, h FROM results WHERE frame >= ? AND frame < ?"
        for frame, tracklet, x, y, w, h in self._ask(query, start, stop):
            boxes[frame].append((tracklet, w and Box(x, y, w, h)))
        return boxes

    def extent(self, tracklet: str, start: int, stop: int) -> range:
        """From the first to the last frame within `start:stop` on which it has a result."""
        query = "SELECT frame FROM results WHERE frame >= ? AND frame < ? AND tracklet = ?"
        first = self._ask(f"{query} ORDER BY frame LIMIT 1", start, stop, tracklet)
        last = first and self._ask(f"{query} ORDER BY frame DESC LIMIT 1", start, stop, tracklet)
        return range(first[0][0], last[0][0] + 1) if last else range(0)

    def samples(self, tracklet: str, start: int, stop: int) -> np.ndarray:
        """Its `SAMPLE` for each frame that has one, ascending. Check `has_bodies` first."""
        query = "SELECT sample FROM bodies WHERE tracklet = ? AND frame >= ? AND frame < ?"
        rows = self._ask(f"{query} ORDER BY frame", tracklet, start, stop)
        return np.frombuffer(b"".join([sample for (sample,) in rows]), SAMPLE)

    def touches(self, tracklet: str, start: int, stop: int) -> list[tuple[int, str]]:
        """Each frame on which it touches a tracklet of its own pass, with that one's key."""
        return self._ask(
            "SELECT frame, value FROM bodies, json_each(touches)"
            " WHERE tracklet = ? AND frame >= ? AND frame < ? AND touches IS NOT NULL",
            tracklet,
            start,
            stop,
        )

    def has_bodies(self) -> bool:
        """Whether every result has its sample. Those tracked by earlier releases have none."""
        counts = "SELECT (SELECT count(*) FROM results) = (SELECT count(*) FROM bodies)"
        exists = self._ask("SELECT 1 FROM sqlite_master WHERE name = 'bodies'")
        return bool(exists and self._ask(counts)[0][0])

    def contenders(self) -> list[tuple[str, str, bool, range]]:
        """Each tracklet, other tracklet and outcome that have contests, and over which frames."""
        rows = self._ask(
            "SELECT tracklet, other, won, min(frame), max(frame) FROM contests"
            " GROUP BY tracklet, other, won"
        )
        return [(key, other, bool(won), range(a, b + 1)) for key, other, won, a, b in rows]

    def contests(self, tracklet: str, other: str, won: bool) -> list[Contest]:
        rows = self._ask(
            "SELECT frame, x, y, w, h FROM contests WHERE tracklet = ? AND other = ? AND won = ?"
            " ORDER BY frame",
            tracklet,
            other,
            won,
        )
        return [Contest(frame, tracklet, other, won, Box(*box)) for frame, *box in rows]

    def last_sound_frame(self, tracklet: str, before: int, step: int) -> int | None:
        """Where it was last seen surely and whole, on its way to frame `before`."""
        side, order = ("<", "DESC") if step > 0 else (">", "ASC")
        rows = self._ask(
            f"SELECT frame FROM results r WHERE frame {side} ? AND tracklet = ?"
            " AND area > 0 AND NOT unsure AND NOT carried AND NOT EXISTS (SELECT 1 FROM contests c"
            " WHERE c.tracklet = r.tracklet AND c.frame = r.frame AND NOT won)"
            f" ORDER BY frame {order} LIMIT 1",
            before,
            tracklet,
        )
        return rows[0][0] if rows else None

    def sureness(self, frames: Collection[int]) -> dict[tuple[int, str], bool]:
        """By frame and tracklet, whether it is surely seen. Earlier releases' are left out."""
        rows = self._ask(
            "SELECT frame, tracklet, confidence >= 0.5 AND NOT unsure FROM results JOIN bodies"
            " USING (frame, tracklet) WHERE frame IN (SELECT value FROM json_each(?))",
            json.dumps(list(frames)),
        )
        return {(frame, key): bool(is_sure) for frame, key, is_sure in rows}

    def workings(self, frame: int) -> dict[str, Workings]:
        rows = self._ask("SELECT tracklet, record, maps FROM workings WHERE frame = ?", frame)
        return {
            tracklet: Workings(json.loads(record), dict(np.load(io.BytesIO(maps))))
            for tracklet, record, maps in rows
        }

    def progress(self) -> dict[str, Progress]:
        """A state that another release saved does not count: its tracklet starts again."""
        rows = self._ask(
            "SELECT tracklet, reached, CASE WHEN version = ? THEN place END, contender, holes"
            " FROM tracklets LEFT JOIN states USING (tracklet) WHERE reached IS NOT NULL",
            __version__,
        )
        return {
            key: Progress(reached, place, contender, [range(*h) for h in json.loads(holes or "[]")])
            for key, reached, place, contender, holes in rows
        }

    def state(self, tracklet: str) -> bytes:
        return bytes(self._ask("SELECT state FROM states WHERE tracklet = ?", tracklet)[0][0])

    def _ask(self, query: str, *values: object) -> list[Any]:
        if not self.path.is_file():  # or SQLite would make an empty one
            raise FollowspotError(f"cannot read {self.path}: it is gone")
        with reported("read", self.path), closing(connect(self.path)) as database:
            return database.execute(query, values).fetchall()


class StoreWriter:
    """Writes. Each method is one transaction, so a kill leaves all of it or none."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with reported("write", path):
            self._database = connect(path)
            self._database.executescript(_SCHEMA)

    def begin_propagation(self, step: int, fresh: Collection[str]) -> int:
        """Number a new pass, whose `fresh` tracklets start from their prompts."""
        with self.transaction() as database:
            _start_afresh(database, step, fresh)
            return database.execute("INSERT INTO propagations DEFAULT VALUES").lastrowid or 0

    def join_propagation(self, fresh: Collection[str]) -> None:
        """These tracklets start from their prompts in the forward pass that is under way."""
        with self.transaction() as database:
            _start_afresh(database, 1, fresh)

    def add(self, frames: Iterable[StoredFrame]) -> None:
        blanks = ", ".join("?" * len(Entry._fields))
        with self.transaction() as database:
            for frame, time, entries, contests, workings in frames:
                database.execute("INSERT OR IGNORE INTO frames VALUES (?, ?)", (frame, time))
                database.executemany(
                    f"REPLACE INTO results ({_COLUMNS}) VALUES ({blanks})", entries.values()
                )
                database.executemany(
                    "REPLACE INTO bodies VALUES (?, ?, ?, ?)",
                    [
                        (frame, key, sample, json.dumps(touches) if touches else None)
                        for key, (sample, touches) in samples_of(entries, time).items()
                    ],
                )
                insert_contests(database, contests)
                database.executemany(
                    "REPLACE INTO workings VALUES (?, ?, ?, ?)",
                    [
                        (frame, k, json.dumps(w.record), _packed(w.maps))
                        for k, w in workings.items()
                    ],
                )

    def checkpoint(self, progress: Mapping[str, Progress], states: Mapping[str, bytes]) -> None:
        with self.transaction() as database:
            for tracklet, (reached, place, contender, _) in progress.items():
                database.execute(
                    "UPDATE tracklets SET reached = ?, place = ?, contender = ? WHERE tracklet = ?",
                    (reached, place, contender, tracklet),
                )
                database.execute("DELETE FROM states WHERE tracklet = ?", (tracklet,))
            rows = [(tracklet, __version__, state) for tracklet, state in states.items()]
            database.executemany("INSERT INTO states VALUES (?, ?, ?)", rows)

    def discard_provisional(self) -> bool:
        """Remove the results that lie beyond their checkpoint. Says if there were any."""
        with self.transaction() as database:
            removed = [
                database.execute(
                    f"DELETE FROM {table} AS t WHERE EXISTS (SELECT 1 FROM tracklets k"
                    " WHERE k.tracklet = t.tracklet"
                    " AND (reached IS NULL OR (frame - reached) * step > 0))"
                ).rowcount
                for table in _BY_FRAME
            ]
        return any(removed)

    def keep_only(self, tracklets: Collection[str], *, states: bool) -> None:
        """Drop all but these tracklets and their repairs."""
        with self.transaction() as database:
            stored = database.execute("SELECT tracklet FROM tracklets")
            unused = [key for (key,) in stored if original(key) not in tracklets]
            for table in (*_BY_FRAME, "states", "tracklets") if unused else ():
                database.execute(
                    f"DELETE FROM {table} WHERE tracklet IN (SELECT value FROM json_each(?))",
                    (json.dumps(unused),),
                )
            if not states:
                database.execute("DELETE FROM states")

    def close(self) -> None:
        # This removes the spent journal. A full disk may prevent it; the file is valid either way.
        with suppress(sqlite3.OperationalError):
            self._database.execute("PRAGMA journal_mode = DELETE")
        self._database.close()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with reported("write", self._path), self._database:
            yield self._database


def connect(path: Path) -> sqlite3.Connection:
    """By its path and not a URI, which cannot name a Windows share. Read-only files open too."""
    return sqlite3.connect(path, _WAIT_SECONDS, check_same_thread=False)


def _start_afresh(database: sqlite3.Connection, step: int, tracklets: Iterable[str]) -> None:
    rows = [(tracklet, step) for tracklet in tracklets]
    database.executemany("REPLACE INTO tracklets (tracklet, step) VALUES (?, ?)", rows)


def insert_contests(database: sqlite3.Connection, contests: Iterable[Contest]) -> None:
    rows = [(*contest[:4], *map(int, contest.box)) for contest in contests]
    database.executemany("REPLACE INTO contests VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)


@contextmanager
def reported(action: str, path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        raise FollowspotError(f"cannot {action} {path}: {error}") from error


def _packed(maps: Mapping[str, Any]) -> bytes:
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **maps)
    return buffer.getvalue()
