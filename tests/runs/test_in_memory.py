"""Frames that a program holds, and results as a notebook shows them."""

import itertools

import numpy as np
import pytest
from made_media import plain_decode
from PIL import Image
from run_checks import on
from stand_in import make_run, true_box

from followspot import FollowspotError, Job, Request, track

pytestmark = pytest.mark.usefixtures("stand_in")
BOX = true_box("red", 0)


@pytest.fixture(scope="module")
def frames(squares):
    return np.array(plain_decode(squares))[:8]


@pytest.mark.parametrize(
    "form",
    [
        np.asarray,
        list,
        iter,
        lambda frames: map(Image.fromarray, frames),
        lambda frames: np.pad(frames, [(0, 0)] * 3 + [(0, 1)]),
        lambda frames: frames[..., 0],
    ],
)
def test_frames_in_any_form_are_tracked(frames, form):
    results = [(r.frame, r.time, r[0].box) for r in track(form(frames), BOX, fps=10)]
    assert results == [(n, n / 10, true_box("red", n)) for n in range(8)]


def test_an_array_goes_any_way(frames):
    results = track(frames, true_box("red", 5), frames=(2, 6), direction="backward")
    assert [r[0].box for r in results] == [true_box("red", n) for n in (5, 4, 3, 2)]


def test_an_endless_iterator_is_read_only_as_far_as_needed(frames):
    count = itertools.count()
    endless = (frames[next(count) % 8] for _ in itertools.repeat(None))
    assert [r.frame for r in track(endless, true_box("red", 2), frames=(2, 5))] == [2, 3, 4]
    assert next(count) == 5


@pytest.mark.parametrize(
    ("form", "message"),
    [
        (lambda frames: frames[0], r"frames are \(count"),
        (lambda frames: frames / 255, "frame 0 is float64"),
        (lambda frames: [], "no frames"),
        (lambda frames: None, "not NoneType"),
        (lambda frames: ["a.png"], "frame 0 is str"),
        (lambda frames: [frames[0], frames[1, :50]], "frame 1 is 160 x 50"),
    ],
)
def test_other_things_get_a_short_message(frames, form, message):
    with pytest.raises(FollowspotError, match=message) as caught:
        list(track(form(frames), BOX))
    assert len(str(caught.value)) < 100


def test_what_needs_frames_twice_is_refused(frames, tmp_path):
    with pytest.raises(FollowspotError, match="only be tracked forwards"):
        track(iter(frames), prompts=[on("red", 4)], direction="both")
    with pytest.raises(FollowspotError, match="needs a file"):
        Job.create(tmp_path / "run", Request(frames))
    assert not (tmp_path / "run").exists()


def test_results_and_runs_are_short_as_text_and_rich_in_a_notebook(squares, frames, tmp_path):
    run = make_run(tmp_path / "run", squares, [on("<b>", 0, "red")], frames=(0, 8))
    result = run.result(3)
    assert repr(result) == "FrameResult(frame 3; '<b>': 14,16,16,16)"
    assert all(len(repr(each)) < 100 for each in (result[0], result[0].mask))
    assert repr(run).endswith("frames 0:8, objects: 1)")
    for each, pictures in ((result, 1), (result[0], 1), (run, 3)):
        shown = each._repr_html_()
        assert shown.count("<img") == pictures and "<td>&lt;b&gt;</td>" in shown
    before = frames[3].copy()
    changed = (np.asarray(result.draw(frames[3])) != before).any(axis=2)
    assert np.array_equal(changed, result[0].mask.to_array())
    assert np.array_equal(frames[3], before)
