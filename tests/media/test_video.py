import errno
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import av
import numpy as np
import pytest
from made_media import (
    SIZE,
    assert_same_by_every_route,
    marker,
    marker_in,
    number_of,
    picture,
    plain_decode,
    write_video,
)

from followspot.errors import FollowspotError
from followspot.geometry import Box
from followspot.media import video
from followspot.media.sources import open_source
from followspot.media.timeline import passing_over_damage

B_FRAMES = {"x264-params": "keyint=12:min-keyint=12:scenecut=0:bframes=3:b-adapt=0"}
OPEN_GOP = {"x264-params": "keyint=10:min-keyint=10:scenecut=0:bframes=3:b-adapt=0:open-gop=1"}
NO_B_FRAMES = {"x264-params": "keyint=12:scenecut=0:bframes=0"}
HEVC = {"x265-params": "keyint=10:bframes=3:b-adapt=0:log-level=none:pools=none:frame-threads=1"}
MPEG = {"g": "9", "bf": "2", "b": "2M"}

ENCODINGS = {
    "b-frames.mp4": {"options": B_FRAMES},
    "b-frames.mkv": {"options": B_FRAMES},
    "b-frames.flv": {"options": B_FRAMES},
    "b-frames.ts": {"options": B_FRAMES},
    "b-frames.avi": {"options": B_FRAMES},
    "no-timestamps.h264": {"options": B_FRAMES},
    "open-gop.mp4": {"options": OPEN_GOP},
    "open-gop.ts": {"options": OPEN_GOP},
    "open-gop.avi": {"options": OPEN_GOP},
    "open-gop.h264": {"options": OPEN_GOP},
    "intra-refresh.mp4": {"options": {"x264-params": "keyint=10:intra-refresh=1:bframes=0"}},
    "one-keyframe.mp4": {},
    "fragments.mp4": {"options": B_FRAMES, "container_options": {"movflags": "frag_keyframe"}},
    "interlaced.mts": {"options": {"x264-params": "keyint=12:tff=1"}, "container": "mpegts"},
    "no-count.mkv": {"options": NO_B_FRAMES, "container_options": {"live": "1"}},
    "hevc.mov": {"codec": "libx265", "options": HEVC},
    "hevc-10-bit.mp4": {"codec": "libx265", "options": HEVC, "pixels": "yuv420p10le"},
    "mpeg2.mpg": {"codec": "mpeg2video", "options": MPEG},
    "mpeg2.ts": {"codec": "mpeg2video", "options": MPEG},
    "mpeg4.avi": {"codec": "mpeg4", "options": MPEG},
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"g": "12", "cpu-used": "8"}},
    "wmv.wmv": {"codec": "wmv2", "options": {"g": "12", "b": "2M"}},
    "mjpeg.avi": {"codec": "mjpeg", "pixels": "yuvj422p"},
    "prores.mov": {"codec": "prores_ks", "pixels": "yuv422p10le"},
    "12-bit.mkv": {"codec": "ffv1", "pixels": "yuv444p12le"},
    "grey.mkv": {"codec": "ffv1", "pixels": "gray"},
    "uncompressed.avi": {"codec": "rawvideo", "pixels": "bgr24"},
    "é à 12:30 100%d.MP4": {"container": "mp4"},
}


@pytest.fixture(autouse=True)
def little_room(monkeypatch):
    """So that short clips need several chunks backwards, and real seeks."""
    monkeypatch.setattr(video, "_MAX_HELD_FRAMES", 9)


def remux(source, path, change=lambda packets: packets, **options):
    with av.open(source) as reader, av.open(path, "w", options=options) as writer:
        stream = writer.add_stream_from_template(reader.streams.video[0])
        for packet in change([packet for packet in reader.demux(video=0) if packet.size]):
            packet.stream = stream
            writer.mux(packet)
    return path


@pytest.mark.parametrize("name", ENCODINGS)
def test_frames_times_and_coordinates(tmp_path, name):
    path = write_video(tmp_path / name, **ENCODINGS[name])
    expected = plain_decode(path)
    assert [number_of(rgb) for rgb in expected] == list(range(40))
    with open_source(path) as source:
        assert (source.size, source.fps) == (SIZE, 25)
        assert_same_by_every_route(source, expected)
        assert source.times() == pytest.approx(np.arange(40) / 25, abs=1e-6)
        assert marker_in(source.frame(17).rgb()) == marker(17)
        assert source.notes == []


@pytest.mark.parametrize("name", ["open-gop.mp4", "open-gop.ts", "b-frames.avi"])
def test_a_late_frame_is_right_before_anything_else_was_read(tmp_path, name):
    path = write_video(tmp_path / name, 120, **ENCODINGS[name])
    for index in (99, 119):
        with open_source(path) as source:
            assert number_of(source.frame(index).rgb()) == index


@pytest.mark.parametrize("name", ["b-frames.mp4", "b-frames.mkv", "b-frames.ts", "mpeg2.ts"])
def test_seeking_reads_little_of_the_file(tmp_path, name, monkeypatch):
    from followspot.media import decoding

    read = []
    original = decoding.read_packets
    with open_source(write_video(tmp_path / name, 200, **ENCODINGS[name])) as source:
        spy = lambda *given: (read.append(1) or packet for packet in original(*given))  # noqa: E731
        monkeypatch.setattr(decoding, "read_packets", spy)
        assert number_of(source.frame(150).rgb()) == 150
    assert len(read) < 80


def test_fractional_rate(tmp_path):
    with open_source(write_video(tmp_path / "a.mp4", fps=Fraction(30000, 1001))) as source:
        assert source.fps == Fraction(30000, 1001)
        assert source.frame(30).time == 1.001


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_variable_rate(tmp_path, name):
    times = np.cumsum([0, *np.random.default_rng(1).choice([0.02, 0.04, 0.3], 39)]).tolist()
    path = write_video(tmp_path / name, times=times, options=B_FRAMES)
    with open_source(path) as source:
        assert_same_by_every_route(source, plain_decode(path))
        assert source.times() == pytest.approx(times, abs=1e-6)
        assert source.notes == []


def test_a_given_rate_replaces_the_files_times(tmp_path):
    with open_source(write_video(tmp_path / "a.mp4"), fps=500) as source:
        assert (source.fps, source.frame(10).time) == (500, 0.02)


def test_an_edit_list_hides_frames(tmp_path):
    def shift(packets):
        for packet in packets:
            packet.pts, packet.dts = packet.pts - 5 * 512, packet.dts - 5 * 512
        return packets

    whole = write_video(tmp_path / "whole.mp4", options=B_FRAMES)
    with open_source(remux(whole, tmp_path / "trimmed.mp4", shift)) as source:
        assert_same_by_every_route(source, plain_decode(whole)[5:])
        assert source.notes == []


@pytest.mark.parametrize("name", ["a.mp4", "fragments.mp4", "a.mkv", "a.flv", "a.ts", "wraps.ts"])
def test_a_clock_that_starts_late(tmp_path, name):
    seconds = 2**33 / 90_000 - 0.8 if name == "wraps.ts" else 100

    def delay(packets):
        for packet in packets:
            packet.pts, packet.dts = (t + round(seconds * 12800) for t in (packet.pts, packet.dts))
        return packets

    whole = write_video(tmp_path / "whole.mp4", options=B_FRAMES)
    options = ENCODINGS.get(name, {}).get("container_options", {})
    with open_source(remux(whole, tmp_path / name, delay, **options)) as source:
        assert_same_by_every_route(source, plain_decode(whole))
        assert source.times() == pytest.approx(np.arange(40) / 25)
        assert source.notes == []


def test_a_bare_stream_wrapped_with_made_up_timestamps(tmp_path):
    def in_file_order(packets):
        for number, packet in enumerate(packets):
            packet.pts = packet.dts = number * 512
        return packets

    whole = write_video(tmp_path / "whole.mp4", options=B_FRAMES)
    with open_source(remux(whole, tmp_path / "wrapped.mp4", in_file_order)) as source:
        assert_same_by_every_route(source, plain_decode(whole))
        assert source.times() == pytest.approx(np.arange(40) / 25)


@pytest.mark.parametrize("name", ["cut.ts", "cut.h264"])
def test_a_recording_that_starts_between_keyframes(tmp_path, name):
    whole = write_video(tmp_path / "whole.ts", options=OPEN_GOP)
    with open_source(remux(whole, tmp_path / name, lambda packets: packets[3:])) as source:
        assert_same_by_every_route(source, plain_decode(whole)[10:])
        assert source.notes == []


@pytest.mark.parametrize("ending", ["ts", "h264"])
def test_size_change_and_clock_reset_mid_stream(tmp_path, ending):
    first = write_video(tmp_path / f"a.{ending}", 20, options=B_FRAMES)
    doubled = [picture(index).repeat(2, 0).repeat(2, 1) for index in range(20, 40)]
    second = write_video(tmp_path / f"b.{ending}", doubled, options=B_FRAMES)
    path = tmp_path / f"both.{ending}"
    path.write_bytes(first.read_bytes() + second.read_bytes())
    with open_source(path) as source:
        pictures = [frame.rgb() for frame in source.frames()]
        assert [number_of(rgb) for rgb in pictures] == list(range(40))
        assert {rgb.shape for rgb in pictures} == {(64, 96, 3)}
        assert marker_in(pictures[30]) == marker(30)
        assert_same_by_every_route(source, pictures)
        assert source.times() == pytest.approx(np.arange(40) / 25)
        assert source.notes == ["the picture changes size; every frame is scaled to 96 x 64"]


def test_tags_need_not_be_utf8(tmp_path):
    titled = lambda stream: stream.metadata.update(title="Zurich")  # noqa: E731
    path = write_video(tmp_path / "old.mkv", 3, prepare=titled)
    before, after = path.read_bytes().split(b"Zurich")
    path.write_bytes(before + "Zürich".encode("latin-1") + after)
    with open_source(path) as source:
        assert [number_of(frame.rgb()) for frame in source.frames()] == [0, 1, 2]
        assert source.fps == 25 and isinstance(source.fps, Fraction)


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_rotation_metadata(tmp_path, turns, mirror):
    upright = [picture(index) for index in range(6)]
    stored = [np.rot90(rgb[:, ::-1] if mirror else rgb, -turns).copy() for rgb in upright]
    turn = lambda stream: stream.set_display_rotation(90 * turns, hflip=mirror)  # noqa: E731
    with open_source(write_video(tmp_path / "phone.mov", stored, prepare=turn)) as source:
        assert source.size == SIZE
        for frame in source.frames():
            part, luma = frame.crop(5, 21, 30, 13), frame.yuv()[0]
            assert np.array_equal(part, frame.rgb()[21:34, 5:35])
            assert number_of(frame.rgb()) == frame.index
            assert marker_in(frame.rgb()) == Box.of(luma > 190) == marker(frame.index)


@pytest.mark.parametrize("turns", [0, 1])
def test_non_square_pixels_are_widened(tmp_path, turns):
    def anamorphic(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)
        stream.set_display_rotation(90 * turns)

    squeezed = [np.rot90(picture(index), -turns)[:, ::2].copy() for index in range(6)]
    with open_source(write_video(tmp_path / "dv.mp4", squeezed, prepare=anamorphic)) as source:
        frame = source.frame(4)
        assert (source.size, frame.time, number_of(frame.rgb())) == (SIZE, 0.16, 4)
        assert Box.of(frame.rgb()[..., 1] > 170) == marker(4)
        assert "not square" in source.notes[0]


@pytest.mark.parametrize(("codec", "pixels"), [("libx264", "yuv444p"), ("ffv1", "yuv420p")])
def test_odd_sizes(tmp_path, codec, pixels):
    pictures = [picture(index, (97, 65)) for index in range(8)]
    path = write_video(tmp_path / "odd.mkv", pictures, codec=codec, pixels=pixels)
    with open_source(path) as source:
        assert source.size == (97, 65)
        assert_same_by_every_route(source, plain_decode(path))
        assert marker_in(source.frame(5).rgb()) == marker(5)


@pytest.mark.parametrize(
    ("pixels", "scale"), [("gray10le", 257), ("gray16le", 16), ("gray16le", 1)]
)
def test_deep_grey_is_usable_and_steady(tmp_path, pixels, scale):
    deep = [picture(index)[..., 1].astype(np.uint16) * scale for index in range(12)]
    deep[0] //= 8  # the lamp is not yet on
    path = write_video(tmp_path / "a.mkv", deep, codec="ffv1", pixels=pixels, given_as="gray16le")
    with open_source(path) as source:
        pictures = [frame.rgb() for frame in source.frames()]
        assert [number_of(rgb) for rgb in pictures[1:]] == list(range(1, 12))
        assert marker_in(pictures[7]) == marker(7)
        assert pictures[0].max() < 40 and len({rgb.max() for rgb in pictures[1:]}) == 1
        assert_same_by_every_route(source, pictures)


def test_a_wrong_frame_count_in_the_header(tmp_path):
    path = write_video(tmp_path / "a.avi", codec="mjpeg", pixels="yuvj420p")
    expected, data = plain_decode(path), bytearray(path.read_bytes())
    for claimed in (7, 900):
        for offset in (data.index(b"avih") + 24, data.index(b"strh") + 40):
            data[offset : offset + 4] = claimed.to_bytes(4, "little")
        path.write_bytes(data)
        with open_source(path) as source:
            assert source.count == claimed
            assert_same_by_every_route(source, expected)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.ts", "a.flv"])
def test_a_truncated_file_keeps_what_decodes_and_says_so(tmp_path, name):
    index_first = {"movflags": "faststart"} if name == "a.mp4" else None
    options = NO_B_FRAMES | {"crf": "10"}
    path = write_video(tmp_path / name, options=options, container_options=index_first)
    whole = plain_decode(path)
    with av.open(path) as file:
        cut = list(file.demux(video=0))[24]
    path.write_bytes(path.read_bytes()[: cut.pos + cut.size // 2])
    with open_source(path) as source:
        pictures = [frame.rgb() for frame in source.frames()]
        assert len(pictures) in (24, 25) and np.array_equal(pictures[:24], whole[:24])
        assert f"the file seems truncated: only {len(pictures)} frames can be read" in source.notes
    with open_source(path) as source:
        assert source.exact_count() == len(pictures)
        assert_same_by_every_route(source, pictures)


def test_a_download_that_stopped_in_a_preallocated_file(tmp_path):
    path = write_video(
        tmp_path / "a.mp4", options=NO_B_FRAMES, container_options={"movflags": "faststart"}
    )
    whole, data = plain_decode(path), path.read_bytes()
    with av.open(path) as file:
        end = list(file.demux(video=0))[15].pos
    path.write_bytes(data[:end].ljust(len(data), b"\0"))
    with open_source(path) as source:
        assert source.exact_count() == 15
        assert_same_by_every_route(source, whole[:15])
        assert source.notes == ["the file seems truncated: only 15 frames can be read"]


def test_a_lost_frame_repeats_the_one_before_and_keeps_the_numbering(tmp_path):
    path = write_video(tmp_path / "a.mp4", options=NO_B_FRAMES)
    expected, data = plain_decode(path), bytearray(path.read_bytes())
    with av.open(path) as file:
        lost = list(file.demux(video=0))[23]
    data[lost.pos : lost.pos + lost.size] = bytes(lost.size)
    path.write_bytes(data)
    expected[23] = expected[22]
    with open_source(path) as source:
        assert_same_by_every_route(source, expected)
        assert "damaged" in source.notes[0]


@pytest.mark.parametrize("number", [errno.ENOMEM, errno.EAGAIN])
def test_a_lack_of_memory_or_threads_is_not_taken_for_damage(number):
    with pytest.raises(MemoryError), passing_over_damage():
        av.error.err_check(-number)


def test_a_video_that_stops_decoding_does_not_pass_for_an_empty_one(tmp_path, monkeypatch):
    with open_source(write_video(tmp_path / "a.mp4")) as source:
        monkeypatch.setattr(video.Decoder, "_run_codec", lambda *_: iter(()))
        with pytest.raises(FollowspotError, match="can no longer be decoded"):
            list(source.frames())


def test_sound_that_outlasts_the_picture_is_no_truncation(tmp_path):
    def add_sound(stream):
        sound = stream.container.add_stream("aac", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 40000), np.float32), "fltp", "mono")
        silence.sample_rate, silence.pts = 8000, 0
        stream.container.mux(sound.encode(silence) + sound.encode())

    for name in ("a.mp4", "a.mkv", "a.ts", "a.flv"):
        with open_source(write_video(tmp_path / name, prepare=add_sound)) as source:
            assert [number_of(frame.rgb()) for frame in source.frames()] == list(range(40))
            assert source.notes == []


def test_threads_share_a_source(tmp_path):
    with open_source(write_video(tmp_path / "a.mp4", 100, options=OPEN_GOP)) as source:
        with ThreadPoolExecutor(4) as pool:
            walk = pool.submit(lambda: [number_of(frame.rgb()) for frame in source.frames()])
            order = np.random.default_rng(0).permutation(100).tolist()
            assert [number_of(frame.rgb()) for frame in pool.map(source.frame, order)] == order
        assert walk.result() == list(range(100))


def test_a_frame_that_is_not_there(tmp_path):
    with open_source(write_video(tmp_path / "a.mp4", 5)) as source:
        for index in (-1, 5):
            with pytest.raises(FollowspotError, match=f"frames 0 to 4, so no frame {index}"):
                source.frame(index)


def test_the_fingerprint_follows_content_not_place(tmp_path):
    def fingerprint(name, pictures):
        with open_source(write_video(tmp_path / name, pictures)) as source:
            return source.fingerprint()

    assert fingerprint("a.mp4", 5) == fingerprint("b.mp4", 5)
    assert fingerprint("a.mp4", 5) != fingerprint("a.mp4", map(picture, range(1, 6)))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("absent.mp4", None, "there is no file or folder"),
        ("empty.mp4", b"", "not a video"),
        ("noise.mp4", bytes(range(256)) * 40, "not a video"),
        ("notes.txt", b"some notes\n" * 400, "no video|not a video"),
        ("broken.png", b"not a picture", "not an image"),
        ("huge.y4m", b"YUV4MPEG2 W20000 H16 F25:1 Cmono\nFRAME\n", "the limit is 16384"),
    ],
)
def test_what_cannot_be_read_gets_one_clear_line(tmp_path, name, content, message, capfd):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(FollowspotError, match=message):
        open_source(tmp_path / name)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("fps", [0, -1, float("nan"), float("inf")])
def test_a_bad_rate_is_refused(tmp_path, fps):
    with pytest.raises(FollowspotError, match="frame rate"):
        open_source(tmp_path, fps=fps)


def test_seeking_in_444_from_an_old_x264_gives_the_same_picture(shared):
    with open_source(shared / "footage/lab/openfield.mp4") as source:
        *_, played = source.frames(0, 201)
        assert np.array_equal(next(source.frames(200)).rgb(), played.rgb())
        assert source.notes == []
