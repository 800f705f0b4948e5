"""Write H.264 that plays in a browser."""

from collections.abc import Generator, Sequence
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange

from followspot.geometry import Pixels
from followspot.media.colours import plane_bytes
from followspot.media.decoded import BT601, BT709
from followspot.media.sound import RATE, Soundtrack

_TICK = Fraction(1, 90_000)
_FRAGMENTED = {"movflags": "hybrid_fragmented+frag_keyframe+delay_moov", "flush_packets": "1"}
_SOUND_CODECS = {"mp4": "aac", "mov": "pcm_s16le", "webm": "libopus"}
QUICK = {"preset": "ultrafast", "crf": "25"}  # while the tracker needs the processor
FINE = {"preset": "veryfast", "crf": "18"}


class VideoWriter:
    """Encodes pictures at the times given. The first of them is shown at 0, with its sound."""

    def __init__(
        self,
        path: Path,
        fps: Fraction,
        options: dict[str, str] = QUICK,
        codec: str = "libx264",
        container: str = "mp4",
        sound: Soundtrack | None = None,
    ) -> None:
        # Fragments keep the file playable if the process is killed; closing makes it ordinary.
        flags = _FRAGMENTED if container == "mp4" else {}
        self._container = av.open(f"file:{path}", "w", format=container, options=flags)
        rate = fps.limit_denominator(100_000) or Fraction(1)
        stream = self._container.add_stream(codec, rate, dict(options))
        assert isinstance(stream, av.VideoStream)
        self._stream = stream
        stream.time_base = stream.codec_context.time_base = _TICK
        stream.codec_context.gop_size = min(max(round(2 * fps), 12), 120)  # to seek quickly
        stream.codec_context.thread_type = "FRAME"
        self._period = max(round(1 / (fps * _TICK)), 1)
        self._first_time: float | None = None
        self._last_tick = -1
        self._sound = sound and _SoundWriter(self._container, _SOUND_CODECS[container], sound)

    def add_planes(self, planes: Sequence[Pixels], time: float, bt709: bool = False) -> None:
        """Add what `Frame.yuv` gives."""
        height, width = planes[0].shape
        picture = av.VideoFrame(width, height, "yuv420p")
        for plane, values in zip(picture.planes, planes, strict=True):
            plane_bytes(plane)[:, : plane.width] = values
        picture.colorspace, picture.color_range = BT709 if bt709 else BT601, ColorRange.MPEG
        self.add(picture, time)

    def add(self, picture: av.VideoFrame, time: float) -> None:
        if self._first_time is None:
            self._first_time = time
            codec = self._stream.codec_context
            codec.width, codec.height = picture.width, picture.height
            codec.pix_fmt = picture.format.name
            codec.colorspace, codec.color_range = picture.colorspace, picture.color_range
            codec.color_primaries = codec.color_trc = BT709
        self._last_tick = max(round((time - self._first_time) / _TICK), self._last_tick + 1)
        picture.pts, picture.time_base = self._last_tick, _TICK
        self._write(picture)
        if self._sound:
            self._sound.keep_up(self._first_time, (self._last_tick + self._period) * _TICK)

    def close(self) -> None:
        try:
            if self._first_time is not None:
                self._write(None)
                if self._sound:
                    self._sound.close()
        finally:
            self._container.close()

    def _write(self, picture: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(picture):
            packet.duration = self._period  # a container needs it for the last frame only
            self._container.mux(packet)


class _SoundWriter:
    """Encodes a soundtrack only as far as the pictures have come, so both end together."""

    def __init__(
        self, container: av.container.OutputContainer, codec: str, sound: Soundtrack
    ) -> None:
        self._container, self._sound = container, sound
        stream = container.add_stream(codec, RATE, layout=sound.layout)
        assert isinstance(stream, av.AudioStream)
        self._channels = stream.codec_context.layout.nb_channels
        stream.codec_context.bit_rate = 96_000 * self._channels
        self._stream = stream
        self._blocks: Generator[np.ndarray, None, None] | None = None
        self._held = np.zeros((0, 0), np.float32)
        self._written = 0  # samples

    def keep_up(self, start: float, seconds: Fraction) -> None:
        """Write up to `seconds` after `start`, which is the first picture's time in the source."""
        self._blocks = self._blocks or self._sound.samples(start)
        while (wanted := round(seconds * RATE) - self._written) > 0:
            if not self._held.size:  # after its end, the muxer still waits for sound
                silence = np.zeros((self._channels, wanted), np.float32)
                self._held = next(self._blocks, silence)
            block, self._held = self._held[:, :wanted], self._held[:, wanted:]
            frame = av.AudioFrame.from_ndarray(block.copy(), "fltp", self._sound.layout)
            frame.sample_rate, frame.time_base, frame.pts = RATE, Fraction(1, RATE), self._written
            self._written += frame.samples
            self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        if self._blocks:
            self._blocks.close()
        self._container.mux(self._stream.encode(None))


def write_image(path: Path, pixels: Pixels) -> None:
    """RGB or RGBA, in the format that the path's ending names."""
    order = cv2.COLOR_RGB2BGR if pixels.shape[2] == 3 else cv2.COLOR_RGBA2BGRA
    path.write_bytes(cv2.imencode(path.suffix, cv2.cvtColor(pixels, order))[1].tobytes())
