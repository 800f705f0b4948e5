"""Which frames a video file has, and when: read from its packets, without decoding them.

Packets are numbered in file order and frames in the order shown. A group runs from one keyframe's
packet to the next, and its frames are all shown before those of the next group.
"""

import threading
from array import array
from bisect import bisect_right
from collections.abc import Generator, Iterator
from fractions import Fraction
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import NamedTuple

import av
from av.container import InputContainer

from followspot.errors import FollowspotError
from followspot.media.frames import DEFAULT_FPS

NO_FRAME = -1
_PROBED_PACKETS = 64
# These store the order of decoding only; FFmpeg guesses the order shown, and is often wrong.
_FORMATS_WITHOUT_ORDER = ("avi", "asf", "mpeg")
_MAX_STREAM_GAP = 10  # seconds: a longer step in a transport stream is a new clock, not a pause


class Stamp(NamedTuple):
    """What is kept of a packet."""

    pts: int | None
    dts: int | None
    position: int | None
    size: int
    is_key: bool
    is_shown: bool

    @classmethod
    def of(cls, packet: av.Packet) -> "Stamp":
        shown = not packet.is_discard  # an edit list hides the others
        return cls(packet.pts, packet.dts, packet.pos, packet.size, packet.is_keyframe, shown)


class Group(NamedTuple):
    first_packet: int
    first_frame: int
    key: Stamp


def open_video(path: Path) -> tuple[InputContainer, av.VideoStream]:
    # The prefix stops FFmpeg from reading a name such as "12:30.mp4" as a protocol.
    container = av.open(f"file:{path}", metadata_errors="replace")
    stream = container.streams.best("video")
    if not isinstance(stream, av.VideoStream) or stream.disposition & stream.disposition.attached_pic:
        container.close()
        raise FollowspotError(f"{path} holds no video")
    for other in container.streams:
        if other.index != stream.index:
            other.discard = av.stream.Discard.all
    return container, stream


def read_packets(container: InputContainer, stream: av.VideoStream) -> Iterator[av.Packet]:
    """The packets from the present position up to the end, or up to what cannot be read."""
    try:
        yield from (packet for packet in container.demux(stream) if packet.size)
    except (av.InvalidDataError, av.EOFError):
        return


class Timeline:
    """Reads only as far into the file as it has been asked about. Threads may share it."""

    def __init__(self, path: Path, fps: Fraction | None) -> None:
        self._container, stream = open_video(path)
        self.times = array("d")  # by frame
        self.frame_of_packet = array("q")
        self.groups: list[Group] = []
        self._lock = threading.Lock()
        self._tick = float(stream.time_base or 0)
        self._offset = 0.0  # from the file's clock to ours

        container_format = self._container.format
        flags = av.format.Flags(container_format.flags)
        self._clock_may_jump = av.format.Flags.ts_discont in flags
        stamps = map(Stamp.of, read_packets(self._container, stream))
        probed = list(islice(stamps, _PROBED_PACKETS))
        is_bare = av.format.Flags.no_timestamps in flags
        self._uses_clock = fps is None and not is_bare
        stated = stream.codec_context.framerate if is_bare else stream.average_rate
        own_fps = stated or stream.guessed_rate or DEFAULT_FPS
        self.fps = fps or own_fps
        seconds = (self._container.duration or 0) / av.time_base
        self.stated_count = stream.frames or round(seconds * own_fps) or None
        self.ends_early = False
        self.reorders = bool(stream.codec_context.has_b_frames)
        # Whether a packet's timestamp tells which frame it holds. If not, frames are counted.
        self.knows_order = not self.reorders or (
            not is_bare and container_format.name not in _FORMATS_WITHOUT_ORDER and _ordered(probed)
        )
        self._scan = self._add_groups(chain(probed, stamps))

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

    def end_before(self, frame: int) -> None:
        """Forget frames at the end that turned out not to decode."""
        with self._lock:
            del self.times[frame:]

    def close(self) -> None:
        with self._lock:
            self._scan.close()
            self._container.close()

    def _add_groups(self, stamps: Iterator[Stamp]) -> Generator[bool, None, None]:
        pending: list[Stamp] = []
        for stamp in stamps:
            if stamp.is_key and pending:
                self._add_group(pending, is_last=False)
                pending = []
                yield True
            pending.append(stamp)
        if pending:
            self._add_group(pending, is_last=True)

    def _add_group(self, stamps: list[Stamp], is_last: bool) -> None:
        key = stamps[0]
        shown = [number for number, stamp in enumerate(stamps) if stamp.is_shown]
        if self.reorders and self.knows_order:
            shown = sorted((n for n in shown if stamps[n].pts is not None), key=lambda n: stamps[n].pts or 0)
        if not self.groups:
            if not key.is_key and not is_last:  # the recording began between keyframes
                self.frame_of_packet.extend([NO_FRAME] * len(stamps))
                return
            if 0 in shown:  # frames shown before the first keyframe refer to what is not there
                shown = shown[shown.index(0) :]
        frames = [NO_FRAME] * len(stamps)
        self.groups.append(Group(len(self.frame_of_packet), len(self.times), key))
        for number in shown:
            stamp = stamps[number]
            frames[number] = len(self.times)
            self.times.append(self._next_time(stamp.pts if self.knows_order else stamp.dts))
        self.frame_of_packet.extend(frames)

    def _next_time(self, ticks: int | None) -> float:
        if not self._uses_clock:
            return float(len(self.times) / self.fps)
        last = self.times[-1] if self.times else None
        expected = 0.0 if last is None else last + 1 / self.fps
        if ticks is None:
            return expected
        time = ticks * self._tick + self._offset
        jumps = self._clock_may_jump and time > expected + _MAX_STREAM_GAP
        if last is None or time <= last or jumps:
            self._offset += expected - time
            return expected
        return time


def _ordered(stamps: list[Stamp]) -> bool:
    """Whether the timestamps of a stream that reorders frames are in the order shown.

    Ones that only rise were made up by a tool that wrapped a bare stream.
    """
    times = [stamp.pts for stamp in stamps if stamp.pts is not None]
    return len(times) == len(stamps) and any(a > b for a, b in pairwise(times))
