"""A video file as a source."""

import sys
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import islice
from pathlib import Path

import av

from followspot.errors import FollowspotError
from followspot.media.colours import Colours
from followspot.media.decoded import DecodedFrame, Layout, deep_values, is_deep
from followspot.media.decoding import Decoder, Numbered
from followspot.media.frames import Frame, Source, digest_files
from followspot.media.levels import Extent, Levels
from followspot.media.sound import Soundtrack
from followspot.media.stepping import Playhead
from followspot.media.timeline import Timeline
from followspot.pictures import check_picture_size

_HELD_BYTES = 192 << 20  # of decoded pictures, for going backwards
_MAX_HELD_FRAMES = 128


class VideoSource(Source):
    def __init__(self, path: Path, fps: Fraction | None = None) -> None:
        super().__init__(str(path))
        self._path = path.resolve()
        self._end_is_known = False
        with ExitStack() as resources:
            self._timeline = resources.enter_context(closing(Timeline(self._path, fps)))
            self.fps = self._timeline.fps
            self._inspect()
            ahead, behind = (
                partial(self._read_with, resources.enter_context(self._decoder())) for _ in range(2)
            )
            playhead = Playhead(ahead, behind, self._timeline, self._room)
            self._playhead = resources.enter_context(closing(playhead))
            self._resources = resources.pop_all()

    @property
    def count(self) -> int | None:
        if self._end_is_known:
            return len(self._timeline.times)
        return self._timeline.stated_count

    def exact_count(self) -> int:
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
        if (picture := self._playhead.picture(index)) is None:
            raise self._no_such_frame(index)
        return self._frame(index, picture)

    def soundtrack(self) -> Soundtrack | None:
        """None too where a given frame rate replaces the file's times, which the sound is on."""
        start = self._timeline.start
        return None if start is None else Soundtrack.find(self._path, start)

    def close(self) -> None:
        self._resources.close()

    def _inspect(self) -> None:
        with self._decoder(threaded=False) as decoder:
            first = next(decoder.pictures(0), None) if self._timeline.has_frame(0) else None
            if first is None:
                raise FollowspotError(f"{self.name} has no frame that can be decoded")
            self._layout = Layout.of(first[1], decoder.stream)
        self.size = width, height = self._layout.size
        picture_bytes = sum(plane.buffer_size for plane in first[1].planes)
        self._room = min(max(_HELD_BYTES // picture_bytes, 3), _MAX_HELD_FRAMES)
        if self._layout.scaled_size != self._layout.stored_size:
            self.note(
                f"its pixels are not square; coordinates are of it shown at {width} x {height}"
            )
        Colours.of(first[1])  # which refuses those that are not read
        self._is_deep = is_deep(first[1])

    def _frame(self, index: int, picture: av.VideoFrame) -> Frame:
        if self._is_deep and not self._layout.levels:
            extents = (Extent.of(deep_values(each)) for _, each in self._read(0))
            self._layout = replace(self._layout, levels=Levels.covering(extents))
        if (picture.width, picture.height) != self._layout.stored_size:
            check_picture_size(picture.width, picture.height)
            self._note_resized(self.size)
        return DecodedFrame(index, self._timeline.times[index], picture, self._layout)

    def _decoder(self, threaded: bool = True) -> "closing[Decoder]":
        return closing(Decoder(self._path, self._timeline, threaded))

    def _read(self, start: int) -> Generator[Numbered, None, None]:
        with self._decoder() as decoder:
            yield from self._read_with(decoder, start)

    def _read_with(self, decoder: Decoder, start: int) -> Iterator[Numbered]:
        """Every frame from `start`. One that does not decode repeats the one before it."""
        if not self._timeline.has_frame(start):
            return
        wanted, last = start, None
        for index, picture in decoder.pictures(start):
            if index > wanted or picture.is_corrupt:
                self.note("some frames are damaged; one that is lost repeats the one before")
            for missing in range(wanted, index):
                yield missing, last[1] if last else picture
            if index >= wanted:
                yield index, picture
                wanted = index + 1
            last = index, picture
        if last is None:  # though its first frame did decode when it was opened
            raise FollowspotError(f"{self.name} can no longer be decoded: is memory short?")
        self._reached_end(last[0] + 1)

    def _read_back(self, start: int, stop: int | None) -> Generator[Numbered, None, None]:
        if stop is None or not self._timeline.has_frame(stop):
            stop = self.exact_count()
        with self._decoder() as decoder:
            while stop > start:
                first = max(stop - self._room, start)
                # Starting at a keyframe saves decoding the group before it for a few frames.
                keys = map(self._timeline.keyframe_before, range(first, stop))
                first = next((key for key in keys if key >= first), first)
                chunk = list(islice(self._read_with(decoder, first), stop - first))
                while chunk:
                    yield chunk.pop()
                stop = first

    def _reached_end(self, count: int) -> None:
        self._timeline.end_before(count)
        self._end_is_known = True
        if self._timeline.ends_early:
            self.note(f"the file seems truncated: only {count} frames can be read")
