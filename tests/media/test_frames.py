from fractions import Fraction
from itertools import pairwise

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_media import write_video

from followspot.media.colours import Colours
from followspot.media.decoded import DecodedFrame, Layout
from followspot.media.sources import open_source
from followspot.media.timeline import Clock
from followspot.pictures import as_picture

FORMATS = "yuv420p yuvj420p yuv422p yuv444p yuv420p10le yuv422p10le yuv411p gray gbrp nv12 bgr24"
NOISE = np.random.default_rng(0).integers(0, 256, (131, 163, 3), np.uint8)


def stored_frame(pixels, width, height):
    rgb = av.VideoFrame.from_ndarray(NOISE[:height, :width].copy(), format="rgb24")
    return rgb.reformat(format=pixels)


@pytest.mark.parametrize("pixels", FORMATS.split())
@given(
    size=st.sampled_from([(160, 128), (162, 130), (163, 131)]),
    turn=st.tuples(st.booleans(), st.booleans(), st.booleans()),
    tags=st.sampled_from([(2, 0), (1, 1), (1, 2), (9, 1), (8, 2), (14, 1)]),
    data=st.data(),
)
def test_a_crop_is_that_part_of_the_whole(pixels, size, turn, tags, data):
    stored, layout = stored_frame(pixels, *size), Layout(size, size, *turn)
    if pixels.startswith("yuv"):
        stored.colorspace, stored.color_range = tags
    width, height = layout.size
    x, y = data.draw(st.integers(0, width - 1)), data.draw(st.integers(0, height - 1))
    w, h = data.draw(st.integers(1, width - x)), data.draw(st.integers(1, height - y))
    part = DecodedFrame(0, 0, stored, layout).crop(x, y, w, h)
    assert np.array_equal(part, DecodedFrame(0, 0, stored, layout).rgb()[y : y + h, x : x + w])


def test_a_small_crop_and_a_thumbnail_convert_little(monkeypatch):
    converted, original = [], Colours.to_rgb
    monkeypatch.setattr(Colours, "to_rgb", lambda c, f: converted.append(f) or original(c, f))
    size = 3840, 2160
    frame = DecodedFrame(
        0, 0, av.VideoFrame(*size, "yuv420p"), Layout(size, size, True, True, False)
    )
    assert as_picture(frame).crop(1001, 999, 200, 100).shape == (100, 200, 3)
    assert frame.thumbnail().shape == (24, 32)
    assert sum(part.width * part.height for part in converted) < 3 * 200 * 100


@pytest.mark.parametrize("pixels", ["yuv420p", "yuv420p10le", "gray", "bgr24"])
def test_a_thumbnail_shows_light_and_dark(pixels):
    halves = np.zeros((120, 160, 3), np.uint8)
    halves[:, 80:] = 255
    stored = av.VideoFrame.from_ndarray(halves, format="rgb24").reformat(format=pixels)
    small = DecodedFrame(
        0, 0, stored, Layout((160, 120), (160, 120), False, False, False)
    ).thumbnail()
    assert small.dtype == np.uint8 and small[:, :16].max() < 20 and small[:, 16:].min() > 230


@pytest.mark.parametrize("is_full_range", [False, True])
@pytest.mark.parametrize(
    ("tag", "kr", "kb"), [(1, 0.2126, 0.0722), (6, 0.299, 0.114), (9, 0.2627, 0.0593)]
)
def test_tagged_colour_spaces_and_ranges_are_honoured(tmp_path, tag, kr, kb, is_full_range):
    red, green, blue = colour = np.array([40, 200, 90])
    luma = kr * red + (1 - kr - kb) * green + kb * blue
    yuv = np.array([luma, (blue - luma) / (2 - 2 * kb), (red - luma) / (2 - 2 * kr)])
    yuv = yuv + (0, 128, 128) if is_full_range else yuv * (219, 224, 224) / 255 + (16, 128, 128)  # noqa: RUF005
    planes = np.repeat(yuv.round().astype(np.uint8), [64 * 64, 32 * 32, 32 * 32]).reshape(96, 64)

    def tagged(stream):
        stream.codec_context.height = 64
        stream.codec_context.colorspace = tag
        stream.codec_context.color_range = 2 if is_full_range else 1

    path = write_video(tmp_path / "a.mp4", [planes], given_as="yuv420p", prepare=tagged)
    with open_source(path) as source:
        frame = source.frame(0)
        assert frame.crop(8, 8, 4, 4)[0, 0] == pytest.approx(colour, abs=3)
        assert frame.rgb()[8, 8] == pytest.approx(colour, abs=3)


@given(st.lists(st.none() | st.integers(-(10**6), 10**7), min_size=1), st.booleans())
def test_times_start_at_zero_and_rise_whatever_the_timestamps(ticks, may_jump):
    clock = Clock(Fraction(1, 90_000), Fraction(25), may_jump)
    times = [clock.time(value) for value in ticks]
    assert times[0] == 0 and all(a < b for a, b in pairwise(times))


def test_a_repeated_timestamp_does_not_shift_later_frames():
    clock = Clock(Fraction(1, 25), Fraction(25), False)
    assert [clock.time(ticks) for ticks in (7, 8, 8, 9, 10)][3:] == [0.08, 0.12]
