"""Decode a video file from any frame, giving each picture its number on the timeline."""

from collections.abc import Generator, Iterator
from itertools import chain, islice
from pathlib import Path

import av
from av.container import InputContainer

from followspot.media.timeline import (
    NO_FRAME,
    Group,
    Timeline,
    open_video,
    passing_over_damage,
    read_packets,
)

Numbered = tuple[int, av.VideoFrame]

# In these, nothing is predicted from a frame that is marked as no reference.
_CODECS_THAT_SKIP = ("h264", "mpeg2video", "mpeg4")


class Decoder:
    """One file and its decoder, for one reader at a time.

    Reuse it: its pictures share a pool of memory, all of which stays while any of them does.
    """

    def __init__(self, path: Path, timeline: Timeline, threaded: bool = True) -> None:
        self._path, self._timeline, self._threaded = path, timeline, threaded
        self._container: InputContainer | None = None

    def close(self) -> None:
        if self._container:
            self._container.close()

    def pictures(self, start: int) -> Generator[Numbered, None, None]:
        """The last picture that decodes up to frame `start`, then all later ones that decode."""
        timeline = self._timeline
        group = timeline.group_of_frame(start)
        # Counting needs a whole group, and a group's first frames may lean on the one before.
        group -= not timeline.knows_order
        back, hurry = 1, True
        while True:
            group = max(group, 0)
            pictures = self._decode(group, start if hurry else 0)
            before, after = _around(pictures, start)
            if (before and (before[0] == start or not hurry)) or (group == 0 and not hurry):
                yield from filter(None, (before, after))
                del before, after
                yield from pictures
                return
            group, back, hurry = group - back, back * 2, False

    def _open(self) -> InputContainer:
        self.close()
        self._container, self.stream = open_video(self._path)
        self.stream.codec_context.thread_type = "AUTO" if self._threaded else "SLICE"
        return self._container

    def _open_primed(self) -> InputContainer:
        """Only the first packet names the version of x264 that wrote a file. Without that, the
        decoder does not allow for the faults of old versions, and turns their 4:4:4 to noise."""
        container, codec = self._open(), self.stream.codec_context
        if codec.name == "h264" and "444" in (codec.pix_fmt or ""):
            for packet in islice(read_packets(container, self.stream), 1):
                with passing_over_damage():
                    codec.decode(packet)
        return container

    def _decode(self, group: int, needed_from: int) -> Iterator[Numbered]:
        timeline = self._timeline
        entry, last = timeline.groups[group], NO_FRAME
        for picture in self._run_codec(entry, self._packets_from(group), needed_from):
            if picture.pts is None or not timeline.has_packet(picture.pts):
                continue
            if picture.is_corrupt and not timeline.has_packet(picture.pts + 1):
                timeline.ends_early = True  # the file ends inside this frame
                continue
            if timeline.knows_order:
                frame = timeline.frame_of_packet[picture.pts]
            else:
                home = timeline.group_of_packet(picture.pts)
                if home == group > 0:
                    continue
                frame = max(timeline.groups[home].first_frame, last + 1)
            if frame > last and timeline.has_frame(frame):
                last = frame
                yield frame, picture

    def _run_codec(
        self, entry: Group, packets: Iterator[av.Packet], needed_from: int
    ) -> Iterator[av.VideoFrame]:
        """Pictures in the order shown, each with its packet's number in place of `pts`."""
        timeline, codec = self._timeline, self.stream.codec_context
        may_skip = timeline.knows_order and codec.name in _CODECS_THAT_SKIP
        for number, packet in enumerate(packets, entry.first_packet):
            if not timeline.has_packet(number):
                break
            if may_skip:
                unwanted = NO_FRAME < timeline.frame_of_packet[number] < needed_from
                codec.skip_frame = "NONREF" if unwanted else "DEFAULT"
            packet.pts, packet.dts = number, None
            with passing_over_damage():  # a damaged packet costs its own frame only
                yield from codec.decode(packet)
        with passing_over_damage():
            yield from codec.decode(None)

    def _packets_from(self, group: int) -> Iterator[av.Packet]:
        entry = self._timeline.groups[group]
        # Some containers land late, so the second try aims at an earlier keyframe.
        for aim in (group, max(group - 2, 0)) if group > 0 else ():
            if (packets := self._seek(self._timeline.groups[aim], entry)) is not None:
                return packets
        container = self._open()
        return islice(read_packets(container, self.stream), entry.first_packet, None)

    def _seek(self, aim: Group, entry: Group) -> Iterator[av.Packet] | None:
        """The packets from `entry`'s keyframe, if seeking to `aim` leads to it."""
        key = entry.key
        ticks = aim.key.pts if aim.key.pts is not None else aim.key.dts
        if ticks is None or key.position is None:
            return None
        container = self._container or self._open_primed()
        try:
            container.seek(ticks, stream=self.stream)
        except av.FFmpegError:
            return None
        packets = read_packets(container, self.stream)
        for packet in packets:
            same_place = (packet.pos, packet.size) == (key.position, key.size)
            # An edit list may show one packet twice, at different times.
            if same_place and (packet.pts == key.pts or not self._timeline.knows_order):
                return chain([packet], packets)
            if (packet.pos or 0) > key.position:
                break
        return None


def _around(pictures: Iterator[Numbered], start: int) -> tuple[Numbered | None, Numbered | None]:
    """The last picture up to `start`, and the one after it if that had to be read."""
    before = None
    for numbered in pictures:
        if numbered[0] > start:
            return before, numbered
        before = numbered
        if numbered[0] == start:
            break
    return before, None
