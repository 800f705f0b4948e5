"""A beep that starts with a known frame must start with it in every rendering."""

from fractions import Fraction

import av
import numpy as np
import pytest
from made_media import marker, picture
from stand_in import make_run

from followspot import Prompt
from followspot.runs.rendering.blur import Blur
from followspot.runs.rendering.cutout import Cutout
from followspot.runs.rendering.render import render

FPS, COUNT, BEEP = 20, 50, 40


def write_with_beep(path, codec="aac", rate=44_100, layout="stereo", video_start=0, silent=()):
    """The file has no sound packets at all during the seconds `silent`."""
    with av.open(str(path), "w") as file:
        video = file.add_stream("libx264", FPS, width=96, height=64)
        audio = file.add_stream(codec, rate, layout=layout)
        for index in range(COUNT):
            frame = av.VideoFrame.from_ndarray(picture(index), format="rgb24")
            frame.pts, frame.time_base = index + video_start, Fraction(1, FPS)
            file.mux(video.encode(frame))
        step = rate // FPS
        for index in range(COUNT + video_start):
            if silent and silent[0] <= index / FPS < silent[1]:
                continue
            wave = np.sin(np.arange(step) / 5, dtype=np.float32) * (index == BEEP + video_start)
            block = np.tile(wave / 2, (audio.layout.nb_channels, 1))
            frame = av.AudioFrame.from_ndarray(block, "fltp", layout)
            frame.sample_rate, frame.time_base, frame.pts = rate, Fraction(1, rate), index * step
            file.mux(audio.encode(frame))
        file.mux([*video.encode(), *audio.encode()])
    return path


def beep_and_end(path):
    """Seconds after the first picture."""
    with av.open(path) as file:
        start = next(file.decode(video=0)).time
    with av.open(path) as file:
        beep = None
        for frame in file.decode(audio=0):
            (plain,) = av.AudioResampler("fltp").resample(frame)
            if beep is None and (loud := np.flatnonzero(abs(plain.to_ndarray()[0]) > 0.1)).size:
                beep = frame.time + loud[0] / frame.sample_rate
        return beep - start, frame.time + frame.samples / frame.sample_rate - start


def tracked(folder, source, first=0, **options):
    prompts = [Prompt("a", first, marker(first))]
    return make_run(folder / "run", source, prompts, frames=(first, 45), **options)


@pytest.mark.parametrize(
    ("name", "first", "options"),
    [
        ("a.mp4", 0, {}),
        ("a.mp4", 33, {"layout": "5.1"}),
        ("late picture.mov", 0, {"codec": "pcm_s16le", "layout": "mono", "video_start": 7}),
        ("broadcast.ts", 25, {"codec": "mp2", "rate": 48_000, "video_start": 3}),
        ("with a gap.mkv", 4, {"codec": "pcm_s16le", "rate": 8000, "silent": (0.5, 1.2)}),
    ],
)
def test_the_sound_stays_with_its_frames(tmp_path, name, first, options):
    source = write_with_beep(tmp_path / name, **options)
    run = tracked(tmp_path, source, first)
    out = render(run, tmp_path / "out.mp4", blur=Blur(gaps="allow", margin=0))
    beep, end = beep_and_end(out)
    assert beep == pytest.approx(beep_and_end(source)[0] - first / FPS, abs=0.003)
    assert (beep, end) == pytest.approx(((BEEP - first) / FPS, (45 - first) / FPS), abs=0.03)


def test_every_kind_of_video_has_it(tmp_path):
    run = tracked(tmp_path, write_with_beep(tmp_path / "a.mp4"), 30, overlay=True)
    cut_outs = [
        render(run, tmp_path / name, cutout=Cutout(soft=False)) for name in ("b.mov", "b.webm")
    ]
    crop = render(run, tmp_path / "c.mp4", follow=run.objects[0], aspect="9:16")
    for out in (run.path / "overlay.mp4", crop, *cut_outs):
        assert beep_and_end(out)[0] == pytest.approx(0.5, abs=0.01)


def test_there_is_none_if_asked_or_if_the_frames_have_another_rate(tmp_path):
    source = write_with_beep(tmp_path / "a.mp4")
    silent = render(tracked(tmp_path / "1", source, 40), tmp_path / "1.mp4", sound=False)
    slowed = render(tracked(tmp_path / "2", source, 40, fps=5), tmp_path / "2.mp4")
    for out in (silent, slowed):
        with av.open(out) as file:
            assert not file.streams.audio
