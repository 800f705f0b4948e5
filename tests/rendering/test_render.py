from unittest import mock

import av
import numpy as np
import pytest
from made_media import plain_decode
from PIL import Image
from stand_in import make_run, standing_in, true_box, write_clip

from followspot.cli.main import main
from followspot.prompts import Prompt
from followspot.runs.rendering.plot import figure
from followspot.runs.rendering.render import render

BLUE = r"_$\blue$ <é>"
HIDDEN = (8, 9)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("render")
    clip = write_clip(folder / "clip.mp4", 20, hidden=HIDDEN)
    prompts = [Prompt("red", 0, true_box("red", 0)), Prompt(BLUE, 0, true_box("blue", 0))]
    return make_run(folder / "run", clip, prompts)


def changes(run, video):
    """By frame and pixel, whether the video differs clearly from the source."""
    source = np.array(plain_decode(run.path.parent / "clip.mp4"), int)
    return abs(source - plain_decode(video)).max(axis=3) > 30


def test_the_command_draws_the_overlay_again_but_not_over_another(run, capsys):
    assert main(["render", str(run.path)]) == 0
    changed = changes(run, run.path / "overlay.mp4")
    assert changed[:, 60:].any(axis=(1, 2)).all()
    assert [frame for frame in range(20) if not changed[frame, :36].any()] == list(HIDDEN)
    assert main(["render", str(run.path)]) == 1
    assert "--overwrite" in capsys.readouterr().err


def test_a_rendering_starts_at_zero_and_lasts_as_long_as_its_source(run, tmp_path):
    with av.open(render(run, tmp_path / "a.mp4")) as file:
        assert file.duration == av.time_base
        assert [frame.time for frame in file.decode(video=0)] == pytest.approx(np.arange(20) / 20)


def test_trails_last_as_long_as_asked_and_break_where_hidden(run, tmp_path):
    parts = {"masks": False, "boxes": False, "labels": False}
    changed = changes(run, render(run, tmp_path / "t.mp4", trails=0.8, objects=["red"], **parts))
    along = changed[19, 22:26].any(axis=0)  # red's centre is at x = 16 + 2 * frame
    assert along[24:29].all() and along[38:45].all()
    assert not along[:19].any() and not along[33] and not changed[:, 40:].any()


@pytest.mark.parametrize("name", ["cut", "cut.mov", "cut.webm"])
def test_a_cut_out_has_the_mask_as_alpha(run, tmp_path, name):
    with standing_in():
        out = render(run, tmp_path / name, cutout=True, objects=["red"])
    if out.is_dir():
        pictures = [np.asarray(Image.open(path)) for path in sorted(out.glob("*.png"))]
    else:
        with av.open(out) as file:
            # FFmpeg's own VP9 decoder ignores alpha.
            vp9 = av.CodecContext.create("libvpx-vp9", "r")
            codec = vp9 if name == "cut.webm" else file.streams.video[0].codec_context
            packets = [packet for packet in file.demux() if packet.size]
            assert float(packets[10].pts * packets[10].time_base) == 0.5
            frames = [frame for packet in [*packets, None] for frame in codec.decode(packet)]
            pictures = [frame.to_ndarray(format="rgba") for frame in frames]
    assert len(pictures) == 20 and pictures[HIDDEN[0]][..., 3].max() < 30
    assert np.array_equal(pictures[5][..., 3] > 128, run.result(5)["red"].mask.to_array())
    assert pictures[5][24, 26].tolist() == pytest.approx((230, 30, 30, 255), abs=12)
    assert int(pictures[5][16, 26, 3]) == pytest.approx(191, abs=25)  # the tracker's soft edge
    assert pictures[5][10, 26].tolist() == pytest.approx((103, 103, 103, 0), abs=12)
    assert pictures[5][56:].max() < 8  # far from the object, the background is not given away


def test_a_hard_cut_out_needs_no_network_and_may_keep_the_background(run, tmp_path):
    words = ["render", str(run.path), "--cutout", "--hard-edge", "--keep-background"]
    with mock.patch("followspot.network.loading.load_network", side_effect=AssertionError):
        assert main([*words, "--object", "red", "--out", str(tmp_path / "cut")]) == 0
    picture = np.asarray(Image.open(tmp_path / "cut" / "000005.png"))
    assert np.array_equal(picture[..., 3], 255 * run.result(5)["red"].mask.to_array())
    with run.open_source() as source:
        assert np.array_equal(picture[..., :3], source.frame(5).rgb())


def test_the_figure_shows_the_runs_values(run):
    drawing = figure(run)
    paths, speed, confidence = drawing.axes
    assert paths.lines[0].get_xydata()[5] == pytest.approx([26, 24]) and paths.yaxis_inverted()
    times, speeds = speed.lines[0].get_data()
    assert times == pytest.approx(np.arange(20) / 20)
    assert np.flatnonzero(np.isnan(speeds)).tolist() == [8, 9]
    assert speeds[~np.isnan(speeds)] == pytest.approx(40)
    expected = [row.confidence for row in run.rows() if row.object == BLUE]
    assert confidence.lines[1].get_ydata() == pytest.approx(expected)
    assert [text.get_text() for text in drawing.legends[0].get_texts()] == ["red", BLUE]


def test_the_plot_command(run, tmp_path):
    assert main(["plot", str(run.path)]) == 0
    assert Image.open(run.path / "plot.png").width > 1000
    assert main(["plot", str(run.path), "--out", str(tmp_path / "a.PDF"), "--object", "red"]) == 0
    assert (tmp_path / "a.PDF").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("render run --out clip.mp4 --overwrite", "the run's source"),
        ("render run --out a.avi", "an .mp4"),
        ("render run --cutout --out a.mp4", "a .mov, a .webm or a folder"),
        ("render run --cutout --blur", "nothing can be drawn"),
        ("render run --hard-edge", "go with --cutout"),
        ("render run --aspect 9:16", "go with --follow"),
        ("render run --follow red", "needs an --aspect"),
        ("render run --follow cat --aspect 1:1", "no object 'cat'"),
        ("render run --follow red --aspect 9:0", "WIDTH:HEIGHT"),
        ("render run --follow red --aspect 1:9999", "too small"),
        ("render run --follow red --zoom 0.5", "from 1 to 20"),
        ("render run --trails -1", "seconds from 0"),
        ("render run --blur --object cat", "no object 'cat'"),
        ("render run --margin 1", "goes with --blur"),
        ("render run --blur --strength 0", "from 0.1 to 10"),
        ("plot run --out a.doc", ".png, .svg, .pdf"),
        ("plot absent", "absent"),
    ],
)
def test_bad_options_get_one_line(run, monkeypatch, capsys, words, message):
    monkeypatch.chdir(run.path.parent)
    assert main(words.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
