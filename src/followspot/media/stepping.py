"""Keep the pictures around a playhead, so that a step either way is at hand."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice

import av

from followspot.media.decoding import Numbered
from followspot.media.timeline import Timeline

Reader = Callable[[int], Iterator[Numbered]]  # every frame from the one given

_KEPT_BEFORE_SEEK = 6  # frames: these steps back hide the time to decode the ones before them
_LONGEST_STEP = 10  # frames


class Playhead:
    def __init__(self, read: Reader, read_behind: Reader, timeline: Timeline, room: int) -> None:
        """The readers work at the same time. `room` is how many pictures may be held."""
        self._read, self._read_behind = read, read_behind
        self._timeline, self._room = timeline, room
        self._held: dict[int, av.VideoFrame] = {}
        self._cursor: Iterator[Numbered] | None = None
        self._cursor_frame = 0  # the one that it yields next
        self._position = 0
        self._lock = threading.Lock()
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="step back")
        self._behind: tuple[range, Future[list[Numbered]]] | None = None

    def picture(self, index: int) -> av.VideoFrame | None:
        with self._lock:
            if not self._timeline.has_frame(index):
                return None
            steps_back = 0 < self._position - index <= _LONGEST_STEP
            self._position = index
            self._collect_behind()
            if index not in self._held:
                self._decode_up_to(index)
            if steps_back and self._behind is None:
                self._look_behind()
            return self._held.get(index)

    def close(self) -> None:
        with self._lock:
            self._worker.shutdown()
            self._cursor = self._behind = None
            self._held.clear()

    def _decode_up_to(self, index: int) -> None:
        key = self._timeline.keyframe_before(index)
        ahead = index - self._cursor_frame
        is_near = ahead <= _LONGEST_STEP or (key <= self._cursor_frame and ahead < self._room)
        if self._cursor is None or ahead < 0 or not is_near:
            self._cursor = self._read(max(index - _KEPT_BEFORE_SEEK, key))
        for number, picture in self._cursor:
            self._hold(number, picture)
            self._cursor_frame = number + 1
            if number >= index:
                return

    def _hold(self, number: int, picture: av.VideoFrame) -> None:
        self._held[number] = picture
        if len(self._held) > self._room:
            del self._held[max(self._held, key=lambda held: abs(held - self._position))]

    def _look_behind(self) -> None:
        """Start on the frames before those held, while there are still some to step through."""
        reach = self._room // 3
        stop = self._position
        while stop - 1 in self._held:
            stop -= 1
        if stop > 0 and self._position - stop < reach:
            wanted = range(max(stop - reach, 0), stop)
            self._behind = wanted, self._worker.submit(self._read_range, wanted)

    def _read_range(self, wanted: range) -> list[Numbered]:
        return list(islice(self._read_behind(wanted.start), len(wanted)))

    def _collect_behind(self) -> None:
        if self._behind and (self._position in self._behind[0] or self._behind[1].done()):
            pending, self._behind = self._behind[1], None
            for number, picture in pending.result():
                self._hold(number, picture)
