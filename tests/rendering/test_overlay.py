from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_media import marker, number_of, picture, plain_decode, write_video
from PIL import Image

from followspot.masks import Mask
from followspot.media.frames import Frame
from followspot.media.sources import open_source
from followspot.results import FrameResult, ObjectResult
from followspot.runs.rendering.canvas import Canvas
from followspot.runs.rendering.labels import label_ink
from followspot.runs.rendering.overlay import OverlayWriter, Style

GREEN = (40, 200, 90)


def result_at(index, box, size, name="a"):
    x, y, w, h = box
    return FrameResult(
        index, (ObjectResult(name, Mask.from_array(np.ones((h, w)), x, y, size), 1),)
    )


def write_overlay(source_path, out, box_of=marker, start=0, style=None):
    colours = {"a": "#" + bytes(GREEN).hex()}
    with open_source(source_path) as source, OverlayWriter(out, source, colours, style) as writer:
        for frame in source.frames(start):
            writer.add(frame, result_at(frame.index, box_of(frame.index), source.size))
            untouched = frame
        assert np.array_equal(untouched.rgb(), source.frame(untouched.index).rgb())
    return out


@pytest.mark.parametrize("start", [0, 3])
def test_it_is_browser_h264_at_the_sources_timing(tmp_path, start):
    times = [0, 0.04, 0.05, 0.3, 0.34, 1.5, 1.54, 1.6]
    clip = write_video(tmp_path / "a.mkv", len(times), times=times, pixels="yuv444p10le")
    out = write_overlay(clip, tmp_path / "o.mp4", start=start, style=Style(labels=False))
    with av.open(out) as file:
        stream = file.streams.video[0]
        assert (stream.codec_context.name, stream.codec_context.format.name) == ("h264", "yuv420p")
        assert stream.frames == len(times) - start
        shown = [frame.time + times[start] for frame in file.decode(stream)]
    assert shown == pytest.approx(times[start:])
    assert [number_of(rgb) for rgb in plain_decode(out)] == list(range(start, len(times)))


def test_a_fractional_rate_is_kept(tmp_path):
    clip = write_video(tmp_path / "a.mp4", fps=Fraction(30000, 1001))
    with open_source(write_overlay(clip, tmp_path / "o.mp4")) as overlay:
        assert (overlay.fps, overlay.frame(30).time) == (Fraction(30000, 1001), 1.001)


def test_an_odd_size_gains_an_edge_and_nothing_moves(tmp_path):
    Image.fromarray(picture(5, (97, 65))).save(tmp_path / "0.png")
    (rgb,) = plain_decode(write_overlay(tmp_path, tmp_path / "o.mp4", style=Style(labels=False)))
    assert rgb.shape == (66, 98, 3) and number_of(rgb) == 5


@pytest.mark.parametrize("tags", [(2, 0), (1, 1), (1, 2), (9, 1)])
def test_mask_box_and_label_have_the_objects_colour(tmp_path, tags):
    def tagged(stream):
        stream.codec_context.colorspace, stream.codec_context.color_range = tags

    brown = np.full((1080, 1280, 3), (150, 60, 40), np.uint8)
    clip = write_video(tmp_path / "a.mp4", [brown], prepare=tagged)
    (rgb,) = plain_decode(write_overlay(clip, tmp_path / "o.mp4", lambda _: (200, 300, 120, 80)))
    rgb, plain = rgb.astype(int), plain_decode(clip)[0][0, 0].astype(int)
    assert rgb[20, 20] == pytest.approx(plain, abs=5)
    assert rgb[340, 260] == pytest.approx(0.65 * plain + 0.35 * np.array(GREEN), abs=8)
    assert rgb[380, 260] == pytest.approx(GREEN, abs=25)
    assert rgb[271, 201] == pytest.approx(GREEN, abs=25)
    assert rgb[275:292, 204:218].sum(axis=2).min() < 150  # the label's dark letter


def test_labels_beyond_ascii_have_their_own_letters():
    inks = [label_ink(name, 20).tobytes() for name in ("e", "é", "ж", "λ", "?", "\U0010ffff")]
    assert len(set(inks)) == len(inks)
    assert label_ink("x" * 200, 20).shape[1] < 400


@given(*[st.integers(-12, 24)] * 2, *[st.integers(1, 30)] * 2)
def test_paint_lands_on_its_pixels_and_is_cut_at_the_edges(x, y, w, h):
    canvas = Canvas(Frame(0, 0, (20, 14), np.zeros((14, 20, 3), np.uint8)))
    canvas.paint(np.full((h, w), 255, np.uint8), x, y, "white")
    rows, columns = np.mgrid[:14, :20]
    inside = (x <= columns) & (columns < x + w) & (y <= rows) & (rows < y + h)
    assert np.array_equal(canvas.planes[0], np.where(inside, 235, 16))


def test_what_a_kill_would_leave_plays(tmp_path):
    clip, out = write_video(tmp_path / "a.mp4", 200), tmp_path / "o.mp4"
    with open_source(clip) as source, OverlayWriter(out, source) as writer:
        for frame in source.frames():
            writer.add(frame, FrameResult(frame.index, ()))
        (tmp_path / "left.mp4").write_bytes(out.read_bytes())
    left = [number_of(rgb) for rgb in plain_decode(tmp_path / "left.mp4")]
    assert len(left) >= 100 and left == list(range(len(left)))


def test_a_failed_write_is_raised(tmp_path):
    with pytest.raises(OSError):
        write_overlay(write_video(tmp_path / "a.mp4"), tmp_path / "absent" / "o.mp4")
