"""Which frames a video file has, and when: read from its packets, without decoding them.

Packets are numbered in file order and frames in the order shown. A group runs from one keyframe's
packet to the next, and its frames are all shown before those of the next group.
"""

import re
import threading
from array import array
from bisect import bisect_right
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import chain, islice, pairwise
from pathlib import Path
from statistics import median_low
from typing import Any, NamedTuple

import av
from av.container import InputContainer

from followspot.errors import FollowspotError
from followspot.media.frames import DEFAULT_FPS
from followspot.pictures import check_picture_size

NO_FRAME = -1
# PyAV 18, the last for Python 3.11, refuses a file whose tags are not UTF-8. 19 has no such option.
ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__[:3] == "18." else {}
_PROBED_PACKETS = 64
_MAX_REORDERED = 17  # a keyframe and the most B-frames that may be shown before it
_PROGRESSIVE = 1  # FFmpeg's AVFieldOrder; higher values are interlaced
# These store the order of decoding only; FFmpeg guesses the order shown, and is often wrong.
_FORMATS_WITHOUT_ORDER = ("avi", "asf", "mpeg")
_TEXT_FORMATS = ("tty", "bin", "xbin", "adf", "idf")  # FFmpeg would draw these as a terminal
MAX_STREAM_GAP = 10  # seconds: a longer step in a transport stream is a new clock, not a pause


class Stamp(NamedTuple):
    """What is kept of a packet."""

    pts: int | None
    dts: int | None
    duration: int
    position: int | None
    size: int
    is_key: bool
    is_shown: bool  # an edit list hides the others
    is_corrupt: bool

    @classmethod
    def of(cls, packet: av.Packet) -> "Stamp":
        flags = packet.is_keyframe, not packet.is_discard, packet.is_corrupt
        return cls(packet.pts, packet.dts, packet.duration or 0, packet.pos, packet.size, *flags)


class Group(NamedTuple):
    first_packet: int
    first_frame: int
    key: Stamp


class Clock:
    """Turns a stream's timestamps into seconds from its first frame, which always rise."""

    def __init__(self, tick: Fraction | None, fps: Fraction, may_jump: bool) -> None:
        """Without a `tick`, frames are evenly spaced."""
        self._tick, self._fps, self._may_jump = tick, fps, may_jump
        self._period = float(1 / fps)
        self._origin: float | None = None  # the timestamp of time 0
        self.start: float | None = None  # the first frame's timestamp in seconds, where it is used
        self._last = -self._period
        self._count = 0

    def time(self, ticks: int | None) -> float:
        expected = self._last + self._period
        if self._tick is None:
            seconds = self._count * self._fps.denominator / self._fps.numerator
        elif ticks is None:
            seconds = expected
        else:
            seconds = (ticks - (self._origin or 0)) * self._tick.numerator / self._tick.denominator
            leaps = self._may_jump and seconds > expected + MAX_STREAM_GAP
            if self._origin is None or leaps or seconds < self._last - 2 * self._period:
                if self._origin is None:
                    self.start = float(ticks * self._tick) - expected
                self._origin, seconds = ticks - expected / self._tick, expected
            elif seconds <= self._last:  # a repeated timestamp must not delay all that follow
                seconds = self._last + self._period / 100
        self._last = seconds
        self._count += 1
        return seconds


def first_known(*ratios: Any) -> Fraction | None:
    """The first of PyAV's ratios that is set. Their type depends on its version."""
    return next((Fraction(each.numerator, each.denominator) for each in ratios if each), None)


@contextmanager
def passing_over_damage() -> Iterator[None]:
    """A lack of memory or of threads is no damage: taken for that, it would lose sound frames."""
    try:
        yield
    except (MemoryError, BlockingIOError) as error:
        raise MemoryError(f"FFmpeg: {error}") from None
    except av.FFmpegError:
        pass


def open_video(path: Path) -> tuple[InputContainer, av.VideoStream]:
    try:
        # The prefix stops FFmpeg from reading a name such as "12:30.mp4" as a protocol.
        container = av.open(f"file:{path}", "r", **ANY_TAGS)
    except MemoryError:
        raise
    except av.FFmpegError as error:
        denied = isinstance(error, PermissionError)
        reason = error.strerror if denied else "it is not a video, or is cut off before its index"
        raise FollowspotError(f"cannot read {path}: {reason}") from None
    try:
        stream = video_stream(container, str(path))
        check_picture_size(stream.codec_context.width, stream.codec_context.height)
        return container, stream
    except FollowspotError:
        container.close()
        raise


def video_stream(container: InputContainer, name: str) -> av.VideoStream:
    """The main video stream. The container skips the others from now on."""
    stream = container.streams.best("video")
    if (
        not isinstance(stream, av.VideoStream)
        or av.stream.Disposition.attached_pic in stream.disposition
        or container.format.name in _TEXT_FORMATS
    ):
        raise FollowspotError(f"{name} holds no video")
    if stream.codec_context is None:
        raise FollowspotError(f"{name} uses a video codec that FFmpeg cannot decode")
    for other in container.streams:
        if other.index != stream.index:
            other.discard = av.stream.Discard.all
    return stream


def read_packets(container: InputContainer, stream: av.VideoStream) -> Iterator[av.Packet]:
    """The packets from the present position up to the end, or up to what cannot be read."""
    try:
        yield from (packet for packet in container.demux(stream) if packet.size)
    except (av.InvalidDataError, av.EOFError):
        return


class Timeline:
    """Reads only as far into the file as it has been asked about. Threads may share it."""

    def __init__(self, path: Path, fps: Fraction | None) -> None:
        self._path = path
        self._container, stream = open_video(path)
        self.times = array("d")  # by frame
        self.frame_of_packet = array("q")
        self.groups: list[Group] = []
        self.ends_early = False  # known once all is read
        self._lock = threading.Lock()
        stamps = _stamps(self._container, stream)
        probed = list(islice(stamps, _PROBED_PACKETS))

        container_format = self._container.format
        flags = av.format.Flags(container_format.flags)
        is_bare = av.format.Flags.no_timestamps in flags
        self._reorders = bool(stream.codec_context.has_b_frames)
        # Whether a packet's timestamp tells which frame it holds. If not, frames are counted.
        self.knows_order = not self._reorders or (
            not is_bare and container_format.name not in _FORMATS_WITHOUT_ORDER and _ordered(probed)
        )
        tick = None if is_bare else first_known(stream.time_base)
        own_fps = _frame_rate(stream, tick, [self._ticks(stamp) for stamp in probed])
        self.fps = fps or own_fps
        is_broadcast = av.format.Flags.ts_discont in flags  # no header: its duration is a guess
        self._clock = Clock(None if fps else tick, self.fps, may_jump=is_broadcast)
        seconds = (self._container.duration or 0) / av.time_base
        self.stated_count = stream.frames or round(seconds * own_fps) or None
        self._stated_end = (
            _stated_end(self._container, stream, tick, own_fps)
            if tick and not is_broadcast
            else None
        )
        self._scan = self._add_groups(chain(probed, stamps))

    @property
    def start(self) -> float | None:
        """Frame 0's timestamp in seconds; None where the frames' times are not the file's own."""
        return self._clock.start if self.has_frame(0) else None

    def has_frame(self, frame: int) -> bool:
        with self._lock:
            while frame >= len(self.times) and next(self._scan, False):
                pass
            return 0 <= frame < len(self.times)

    def has_packet(self, packet: int) -> bool:
        with self._lock:
            while packet >= len(self.frame_of_packet) and next(self._scan, False):
                pass
            return packet < len(self.frame_of_packet)

    def group_of_frame(self, frame: int) -> int:
        return bisect_right(self.groups, frame, key=lambda group: group.first_frame) - 1

    def group_of_packet(self, packet: int) -> int:
        return bisect_right(self.groups, packet, key=lambda group: group.first_packet) - 1

    def keyframe_before(self, frame: int) -> int:
        """The last frame up to `frame` that decoding can start at."""
        group = self.group_of_frame(frame)
        if group > 0 and self._key_frame(group) > frame:
            group -= 1
        return min(self._key_frame(group), frame)

    def end_before(self, frame: int) -> None:
        """Forget frames at the end that turned out not to decode."""
        with self._lock:
            for _ in self._scan:
                pass
            self.ends_early |= frame < len(self.times)
            del self.times[frame:]

    def close(self) -> None:
        with self._lock:
            self._scan.close()
            self._container.close()

    def _key_frame(self, group: int) -> int:
        first_packet, first_frame, _ = self.groups[group]
        return max(self.frame_of_packet[first_packet], first_frame)

    def _ticks(self, stamp: Stamp) -> int | None:
        return stamp.pts if self.knows_order and stamp.pts is not None else stamp.dts

    def _add_groups(self, stamps: Iterator[Stamp]) -> Generator[bool, None, None]:
        pending: list[Stamp] = []
        for stamp in stamps:
            if stamp.is_key and pending:
                self._add_group(pending, is_last=False)
                pending = []
                yield True
            pending.append(stamp)
        if pending:
            end = max(max(stamp.pts or 0, stamp.dts or 0) + stamp.duration for stamp in pending)
            self.ends_early = pending[-1].is_corrupt or end < (self._stated_end or end)
            if pending[-1].is_corrupt:
                pending[-1] = pending[-1]._replace(is_shown=False)
            self._add_group(pending, is_last=True)

    def _add_group(self, stamps: list[Stamp], is_last: bool) -> None:
        key = stamps[0]
        shown = [number for number, stamp in enumerate(stamps) if stamp.is_shown]
        if self._reorders and self.knows_order:
            shown = sorted(
                (n for n in shown if stamps[n].pts is not None), key=lambda n: stamps[n].pts or 0
            )
        if not self.groups:
            if not key.is_key and not is_last:  # the recording began between keyframes
                self.frame_of_packet.extend([NO_FRAME] * len(stamps))
                return
            # Frames shown before the first keyframe refer to what is not there.
            if not self.knows_order:
                lost = _undecodable(self._path, len(self.frame_of_packet))
                shown = [number for number in shown if number not in lost]
            elif 0 in shown:
                shown = shown[shown.index(0) :]
        frames = [NO_FRAME] * len(stamps)
        self.groups.append(Group(len(self.frame_of_packet), len(self.times), key))
        for number in shown:
            frames[number] = len(self.times)
            self.times.append(self._clock.time(self._ticks(stamps[number])))
        self.frame_of_packet.extend(frames)


def _stamps(container: InputContainer, stream: av.VideoStream) -> Iterator[Stamp]:
    """Camcorders put each field of interlaced H.264 in its own packet; two make a frame."""
    codec = stream.codec_context
    field_ticks = 0.0
    if (
        codec.name == "h264"
        and codec.field_order > _PROGRESSIVE
        and codec.framerate
        and stream.time_base
    ):
        field_ticks = float(1 / (2 * codec.framerate * stream.time_base))
    is_second_field = False
    for stamp in map(Stamp.of, read_packets(container, stream)):
        yield stamp._replace(is_key=False, is_shown=False) if is_second_field else stamp
        is_second_field = not is_second_field and 0 < stamp.duration < 1.2 * field_ticks


def _undecodable(path: Path, key_packet: int) -> set[int]:
    """Which of the first packets from a keyframe give no picture, counting from it."""
    container, stream = open_video(path)
    with container:
        packets = islice(read_packets(container, stream), key_packet, key_packet + _MAX_REORDERED)
        lost: set[int] = set()
        for number, packet in enumerate(chain(packets, [None])):
            if packet is not None:
                lost.add(number)
                packet.pts, packet.dts = number, None
            with passing_over_damage():
                lost -= {picture.pts for picture in stream.codec_context.decode(packet)}
    return lost


def _frame_rate(stream: av.VideoStream, tick: Fraction | None, ticks: list[int | None]) -> Fraction:
    if tick is None:
        return first_known(stream.codec_context.framerate, stream.average_rate) or DEFAULT_FPS
    stated = first_known(stream.average_rate, stream.guessed_rate)
    known = sorted({value for value in ticks if value is not None})
    if len(known) > 1:
        measured = 1 / (median_low(b - a for a, b in pairwise(known)) * tick)
        if not stated or stated > 1.9 * measured:  # it states a clock's rate, or the fields'
            return measured
    return stated or DEFAULT_FPS


def _stated_end(
    container: InputContainer, stream: av.VideoStream, tick: Fraction, fps: Fraction
) -> float | None:
    """The timestamp that the header promises to reach, less some slack; None if it makes none."""
    if container.format.name == "avi":
        end = float(stream.frames)
    elif stream.duration:
        end = (stream.start_time or 0) + stream.duration
    elif tag := re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", "")):
        end = (int(tag[1]) * 3600 + int(tag[2]) * 60 + float(tag[3])) / tick
    elif container.duration and len(container.streams) == 1:
        end = container.duration / av.time_base / tick
    else:
        return None
    return end - 2.5 / (fps * tick)


def _ordered(stamps: list[Stamp]) -> bool:
    """Whether the timestamps of a stream that reorders frames are in the order shown.

    Ones that only rise were made up by a tool that wrapped a bare stream.
    """
    times = [stamp.pts for stamp in stamps if stamp.pts is not None]
    is_complete = all(stamp.pts is not None for stamp in stamps if stamp.is_shown)
    return is_complete and any(a > b for a, b in pairwise(times))
