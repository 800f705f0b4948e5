"""Format 1's store as format 2's, with the same rows under the new tracklets' keys."""

import json
import sqlite3
import tempfile
import weakref
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from shutil import rmtree

from followspot.runs.planning.edits import FOREVER
from followspot.runs.planning.timeline import Timeline, Tracklet, frames_by_tracklet
from followspot.runs.storage import files
from followspot.runs.storage.contests import Contender, FrameMasks
from followspot.runs.storage.record import Record
from followspot.runs.storage.store import Store, StoreWriter, connect, insert_contests, reported

_PAGE_FRAMES = 256
_COPY_RESULTS = """INSERT OR IGNORE INTO results SELECT frame, :new, sweep, confidence, "window",
    memories, x, y, w, h, cx, cy, area, bits, rle, frame_width, frame_height, 0, 0, 0.0, '', NULL
    FROM old.results WHERE leg = :old AND frame >= :start AND frame < :stop"""
_COPY_WORKINGS = """INSERT OR IGNORE INTO workings SELECT frame, :new, record, maps
    FROM old.workings WHERE leg = :old AND frame >= :start AND frame < :stop"""


def upgraded_copy(folder: Path, record: Record) -> Store:
    """A store to read, made outside the folder, which may be read-only and stays as it is."""
    if not _is_old(folder / files.STORE):
        return Store(folder / files.STORE)
    scratch = tempfile.mkdtemp(prefix="followspot-")
    store = Store(Path(scratch, files.STORE))
    weakref.finalize(store, rmtree, scratch, ignore_errors=True)
    _convert(folder / files.STORE, store.path, record)
    return store


def upgrade(folder: Path, record: Record) -> None:
    """Replace a locked folder's store. Its record is saved after, so a kill may fall between."""
    path = folder / files.STORE
    if _is_old(path):
        with reported("write", path), closing(connect(path)) as database:
            database.execute("PRAGMA journal_mode = DELETE")  # takes in a killed run's log
        files.partial_path(path).unlink(missing_ok=True)
        with files.replace_atomically(path) as partial:
            _convert(path, partial, record)
            _note_contests(partial, record)


def _is_old(path: Path) -> bool:
    with reported("read", path), closing(connect(path)) as database:
        return bool(database.execute("SELECT 1 FROM sqlite_master WHERE name = 'legs'").fetchall())


def _convert(old: Path, new: Path, record: Record) -> None:
    assert record.old_timeline
    with closing(StoreWriter(new)) as writer, writer.transaction() as database:
        database.execute("ATTACH ? AS old", (str(old),))
        database.execute("INSERT INTO frames SELECT frame, time FROM old.frames")
        database.execute("INSERT INTO propagations SELECT sweep FROM old.sweeps")
        origins = {
            leg: (step, first if step > 0 else last)
            for leg, step, first, last in database.execute(
                "SELECT leg, step, min(frame), max(frame) FROM old.results"
                " JOIN old.legs USING (leg) GROUP BY leg"
            )
        }
        shown = list(_overlaps(record, record.old_timeline))
        # Results that are not shown come too, so that removing an end still needs no tracking.
        unshown = {
            (tracklet, leg, 0, FOREVER): None
            for tracklet, leg, _, _ in shown
            if origins.get(leg) == (tracklet.step, tracklet.start)
        }
        for tracklet, leg, start, stop in (*shown, *unshown):
            values = {"new": tracklet.key, "old": leg, "start": start, "stop": stop}
            database.execute(_COPY_RESULTS, values)
            database.execute(_COPY_WORKINGS, values)
        _enter_progress(database, record)


def _overlaps(record: Record, old: Timeline) -> Iterator[tuple[Tracklet, str, int, int]]:
    """Each stretch on which a new tracklet stands where an old one, a leg, did."""
    for name, stretches in record.plan.layout.items():
        legs, passed = old.pieces.get(name, ()), 0
        for start, stop, tracklet in stretches:
            while passed < len(legs) and legs[passed].stop <= start:
                passed += 1
            for leg in (legs[i] for i in range(passed, len(legs))):
                if leg.start >= stop:
                    break
                yield tracklet, leg.tracklet, max(start, leg.start), min(stop, leg.stop)


def _enter_progress(database: sqlite3.Connection, record: Record) -> None:
    """No tracker state comes along, so a tracklet that lacks frames starts again at its prompt."""
    frames = defaultdict(list)
    for frame, key in database.execute("SELECT frame, tracklet FROM results ORDER BY frame"):
        frames[key].append(frame)
    for tracklet in frames_by_tracklet(record.plan.layout):
        if own := frames[tracklet.key]:
            bounded = sorted([tracklet.start - tracklet.step, *own])
            holes = [(a + 1, b) for a, b in pairwise(bounded) if b - a > 1]
            database.execute(
                "INSERT INTO tracklets (tracklet, step, reached, holes) VALUES (?, ?, ?, ?)",
                (
                    tracklet.key,
                    tracklet.step,
                    own[-1 if tracklet.step > 0 else 0],
                    json.dumps(holes),
                ),
            )


def _note_contests(path: Path, record: Record) -> None:
    """Find where objects lost pixels to each other, so that later edits mend those results too."""
    if len(record.plan.objects) < 2:
        return
    store = Store(path)
    steps = {tracklet.key: tracklet.step for tracklet in frames_by_tracklet(record.plan.layout)}
    contenders: dict[str, Contender] = defaultdict(Contender)
    stop = max((progress.reached for progress in store.progress().values()), default=0) + 1
    stop = max(stop, *(prompt.frame + 1 for prompt in record.plan.prompts), 0)
    with closing(StoreWriter(path)) as writer:
        for step in set(steps.values()):
            for start in range(record.start, stop, _PAGE_FRAMES)[::step]:
                contests = []
                for stored in list(store.frames(start, start + _PAGE_FRAMES))[::step]:
                    shown = (each.tracklet for each in record.timeline.at(stored.frame))
                    results = {k: e.result(k, 0) for k in shown if (e := stored.entries.get(k))}
                    masks = FrameMasks(results)
                    for key in (key for key in results if steps[key] == step):
                        contests += contenders[key].observe(stored.frame, key, results[key], masks)
                with writer.transaction() as database:
                    insert_contests(database, (each for each in contests if not each.won))
