"""The timeline's data: a byte for each object and frame, thinned to the screen's width."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from followspot.runs.planning.timeline import Piece
from followspot.runs.storage.store import Store, StoredFrame

# Between these lies the confidence. The order makes the least of a group the one worth seeing.
HIDDEN, UNTRACKED = 0, 255
_MOST_UNREAD = 64


class Lanes:
    """Kept by tracklet, as results are stored, so that no edit makes it read the store again."""

    def __init__(self, store: Store, frame_count: int) -> None:
        # Inverted, so that the memory of frames that it never reaches is never touched.
        self._tracklets: dict[str, np.ndarray] = defaultdict(
            lambda: np.zeros(frame_count, np.uint8)
        )
        self.result_count = 0
        self._store, self._unread, self._reading = store, range(0), threading.RLock()

    def note(self, frame: int) -> None:
        """This frame has new results. Neighbours are read together, when they are wanted."""
        with self._reading:
            unread = self._unread
            if len(unread) >= _MOST_UNREAD or frame not in (unread.start - 1, unread.stop):
                self._catch_up()
                unread = range(frame, frame)
            self._unread = range(min(unread.start, frame), max(unread.stop, frame + 1))

    def add(self, frames: Iterable[StoredFrame]) -> None:
        for stored in frames:
            self.result_count += len(stored.entries)
            for key, entry in stored.entries.items():
                level = 1 + round(253 * entry.confidence) if entry.area else HIDDEN
                self._tracklets[key][stored.frame] = UNTRACKED - level

    def levels(self, pieces: Sequence[Piece], frames: range, columns: int) -> bytes:
        """One object's least level in each of `columns` equal parts of `frames`."""
        self._catch_up()
        inverted = np.zeros(len(frames), np.uint8)
        for piece in pieces:
            start, stop = max(piece.start, frames.start), min(piece.stop, frames.stop)
            if start < stop and piece.tracklet in self._tracklets:
                part = self._tracklets[piece.tracklet][start:stop]
                inverted[start - frames.start : stop - frames.start] = part
        edges = np.arange(columns) * len(frames) // columns
        return (UNTRACKED - np.maximum.reduceat(inverted, edges)).astype(np.uint8).tobytes()

    def _catch_up(self) -> None:
        with self._reading:
            self.add(self._store.frames(self._unread.start, self._unread.stop))
            self._unread = range(0)
