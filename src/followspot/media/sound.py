"""A video file's sound, on the clock of its frames."""

from collections.abc import Generator, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from followspot.media.timeline import ANY_TAGS, MAX_STREAM_GAP, passing_over_damage

RATE = 48_000  # samples a second
_TOLERANCE = RATE // 50  # timestamps are often rounded; a smaller step is not a gap
_LEAD_SECONDS = 1  # decoded before the start, as the first packets after a seek are not whole


class Soundtrack(NamedTuple):
    """The main audio stream of a file."""

    path: Path
    origin: float  # the first frame's timestamp, in seconds
    layout: str  # mono or stereo

    @classmethod
    def find(cls, path: Path, origin: float) -> "Soundtrack | None":
        with av.open(f"file:{path}", "r", **ANY_TAGS) as container:
            stream = container.streams.best("audio")
            if not isinstance(stream, av.AudioStream) or stream.codec_context is None:
                return None
            return cls(path, origin, "mono" if stream.codec_context.channels == 1 else "stereo")

    def samples(self, start: float) -> Generator[np.ndarray, None, None]:
        """(channels, n) floats without a break, from `start` seconds after the first frame.

        Silence stands in where the file has no sound.
        """
        given = 0
        for seconds, block in self._blocks(start):
            late = round((seconds - start) * RATE) - given
            if abs(late) > _TOLERANCE or not given:
                for left in range(late, 0, -RATE):
                    yield np.zeros((len(block), min(left, RATE)), np.float32)
                given, block = given + max(late, 0), block[:, max(-late, 0) :]
            if block.size:
                given += block.shape[1]
                yield block

    def _blocks(self, start: float) -> Iterator[tuple[float, np.ndarray]]:
        with av.open(f"file:{self.path}", "r", **ANY_TAGS) as container:
            stream = container.streams.best("audio")
            assert isinstance(stream, av.AudioStream)
            may_jump = av.format.Flags.ts_discont in av.format.Flags(container.format.flags)
            if start > _LEAD_SECONDS and not may_jump:
                with passing_over_damage():
                    container.seek(round((self.origin + start - _LEAD_SECONDS) * av.time_base))
            origin, expected = self.origin, None
            kind, resampler = None, av.AudioResampler()
            for frame in _decoded(container, stream):
                seconds = (expected or 0.0) if frame.time is None else frame.time - origin
                if (
                    may_jump
                    and expected is not None
                    and not -1 < seconds - expected < MAX_STREAM_GAP
                ):
                    origin, seconds = origin + seconds - expected, expected  # its clock was reset
                expected = seconds + frame.samples / frame.sample_rate
                if expected < start - _LEAD_SECONDS:
                    continue
                if kind != (kind := (frame.format.name, frame.layout.name, frame.sample_rate)):
                    resampler = av.AudioResampler("fltp", self.layout, RATE)
                frame.pts = None
                for converted in resampler.resample(frame):
                    yield seconds, converted.to_ndarray()
                    seconds += converted.samples / RATE


def _decoded(
    container: av.container.InputContainer, stream: av.AudioStream
) -> Iterator[av.AudioFrame]:
    with suppress(av.InvalidDataError, av.EOFError):  # the file is cut off
        for packet in container.demux(stream):
            with passing_over_damage():  # a damaged packet becomes silence
                yield from stream.decode(packet)
