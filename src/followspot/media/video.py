"""A video file as a source."""

import sys
import threading
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import av

from followspot.errors import FollowspotError
from followspot.media.decoded import DecodedFrame, Layout, deep_values, is_deep
from followspot.media.decoding import Decoder, Numbered
from followspot.media.frames import Frame, Source, digest_files
from followspot.media.levels import Levels, sampled_frames
from followspot.media.timeline import Timeline
from followspot.pictures import check_picture_size

_HELD_BYTES = 160 << 20  # of decoded pictures, for going backwards
_MAX_HELD_FRAMES = 128
_KEPT_BEFORE_SEEK = 8  # frames, so that the first steps back from a seek cost nothing


class VideoSource(Source):
    def __init__(self, path: Path, fps: Fraction | None = None) -> None:
        super().__init__(str(path))
        self._path = path.resolve()
        self._lock = threading.RLock()
        self._recent: dict[int, av.VideoFrame] = {}  # around the frame last asked for
        self._cursor: Generator[Numbered, None, None] | None = None
        self._cursor_frame = 0  # the one that it yields next
        self._end_is_known = False
        try:
            self._timeline = Timeline(self._path, fps)
            self._decoder = Decoder(self._path, self._timeline)
        except av.FFmpegError as error:
            raise FollowspotError(f"{path} is not a video that can be read: {error.strerror}") from None
        self.fps = self._timeline.fps
        try:
            self._inspect()
        except BaseException:
            self.close()
            raise

    @property
    def count(self) -> int | None:
        if self._end_is_known:
            return len(self._timeline.times)
        return self._timeline.stated_count

    def exact_count(self) -> int:
        with self._lock:
            if not self._end_is_known:
                self._timeline.has_frame(sys.maxsize)
                for _ in self._read(len(self._timeline.times) - 1):
                    pass  # a damaged end shows only when it is decoded
            return len(self._timeline.times)

    def times(self) -> list[float]:
        self.exact_count()
        return self._timeline.times.tolist()

    def fingerprint(self) -> str:
        return digest_files([self._path])

    def frames(
        self, start: int = 0, stop: int | None = None, reverse: bool = False
    ) -> Generator[Frame, None, None]:
        if stop is not None and stop <= start:
            return
        with closing(self._read_back(start, stop) if reverse else self._read(start)) as pictures:
            for index, picture in pictures:
                yield self._frame(index, picture)
                if not reverse and index + 1 == stop and self._timeline.has_frame(stop):
                    return

    def frame(self, index: int) -> Frame:
        with self._lock:
            if index not in self._recent and self._timeline.has_frame(index):
                self._move_to(index)
            if index not in self._recent:
                raise self._no_such_frame(index)
            return self._frame(index, self._recent[index])

    def close(self) -> None:
        with self._lock:
            self._cursor = None
            self._recent.clear()
            self._decoder.close()
            self._timeline.close()

    def _inspect(self) -> None:
        stream = self._decoder.stream
        check_picture_size(stream.width, stream.height)
        first = next(self._decoder.pictures(0), None) if self._timeline.has_frame(0) else None
        if first is None:
            raise FollowspotError(f"{self.name} has no frame that can be decoded")
        self._layout = Layout.of(first[1], self._decoder.stream)
        self.size = self._layout.size
        picture_bytes = sum(plane.buffer_size for plane in first[1].planes)
        self._held_frames = min(max(_HELD_BYTES // picture_bytes, 2), _MAX_HELD_FRAMES)
        if self._layout.scaled_size != self._layout.stored_size:
            width, height = self.size
            self.note(f"its pixels are not square; coordinates are of the {width} x {height} picture that a player shows")
        if is_deep(first[1]):
            chosen = sampled_frames(self.exact_count())
            samples = (deep_values(next(self._decoder.pictures(index))[1]) for index in chosen)
            self._layout = replace(self._layout, levels=Levels.measure(samples))

    def _frame(self, index: int, picture: av.VideoFrame) -> Frame:
        if (picture.width, picture.height) != self._layout.stored_size:
            check_picture_size(picture.width, picture.height)
            self._note_resized()
        return DecodedFrame(index, self._timeline.times[index], picture, self._layout)

    def _move_to(self, index: int) -> None:
        """Decode up to a frame, keeping those that the next steps are likely to want."""
        key = self._timeline.groups[self._timeline.group_of_frame(index)].first_frame
        is_near = key <= self._cursor_frame + 1 and index - self._cursor_frame < self._held_frames
        if self._cursor is None or index < self._cursor_frame or not is_near:
            stepping_back = any(index + step in self._recent for step in range(1, 11))
            kept = self._held_frames - 1 if stepping_back else _KEPT_BEFORE_SEEK
            self._cursor = self._fill_gaps(self._decoder, max(index - kept, key))
        for number, picture in self._cursor:
            self._recent[number], self._cursor_frame = picture, number + 1
            if len(self._recent) > self._held_frames:
                del self._recent[max(self._recent, key=lambda held: abs(held - index))]
            if number >= index:
                return

    def _read(self, start: int) -> Generator[Numbered, None, None]:
        if self._timeline.has_frame(start):
            with closing(Decoder(self._path, self._timeline)) as decoder:
                yield from self._fill_gaps(decoder, start)

    def _read_back(self, start: int, stop: int | None) -> Generator[Numbered, None, None]:
        if stop is None or not self._timeline.has_frame(stop):
            stop = self.exact_count()
        with closing(Decoder(self._path, self._timeline)) as decoder:
            while stop > start:
                key = self._timeline.groups[self._timeline.group_of_frame(stop - 1)].first_frame
                first = max(stop - self._held_frames, start)
                if stop - key >= self._held_frames // 2:
                    first = max(first, key)  # going past a keyframe would decode a group more
                chunk = [held for _, held in zip(range(first, stop), self._fill_gaps(decoder, first))]  # noqa: B905
                while chunk:
                    yield chunk.pop()
                stop = first

    def _fill_gaps(self, decoder: Decoder, start: int) -> Generator[Numbered, None, None]:
        """Every frame from `start`. One that does not decode repeats the one before it."""
        wanted, last = start, None
        for index, picture in decoder.pictures(start):
            if index > wanted or picture.is_corrupt:
                self.note("some frames are damaged; any that cannot be decoded repeats the one before")
            for missing in range(wanted, index):
                yield missing, last[1] if last else picture
            if index >= wanted:
                yield index, picture
                wanted = index + 1
            last = index, picture
        if last:
            self._reached_end(last[0] + 1)

    def _reached_end(self, count: int) -> None:
        timeline = self._timeline
        lost_frames = timeline.has_frame(count)
        timeline.has_frame(sys.maxsize)
        timeline.end_before(count)
        self._end_is_known = True
        if lost_frames or timeline.ends_early:
            self.note(f"the file is truncated or damaged: only its first {count} frames can be read")
