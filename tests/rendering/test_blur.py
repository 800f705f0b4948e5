"""A blur never shows what it was asked to hide. Here that is the stand-in's red square."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_media import plain_decode
from PIL import Image
from run_checks import followspot, on, refusal, tables
from stand_in import COLOURS, StandInTracker, make_run, standing_in, true_box, write_clip

from followspot import Box, Detection, FollowspotError, Plan, Prompt
from followspot.runs.rendering.blur import Blur
from followspot.runs.rendering.coverage import Observations, cover
from followspot.runs.rendering.render import render


@pytest.fixture(autouse=True)
def network():
    with standing_in() as network:
        yield network


def run_of(folder, plan, hidden=(), **options):
    """Tracked on a clip in which red is missing on the frames `hidden`."""
    return make_run(folder / "run", write_clip(folder / "a.mp4", hidden=hidden), plan, **options)


def covered_frames(video, name="red", first=0):
    """Of a video with solid covers: where the square's true box is all black."""
    boxes = ((n, rgb, true_box(name, n)) for n, rgb in enumerate(plain_decode(video), first))
    return [n for n, rgb, b in boxes if rgb[b.y : b.bottom, b.x : b.right].max() < 30]


def test_it_is_covered_before_its_prompt_and_the_run_stays_as_it_is(tmp_path, network):
    run = run_of(tmp_path, [on("blue", 0), on("red", 25)])
    before = tables(run.path)
    assert followspot("render", run.path, "--solid", "--object", "red") == 0
    assert covered_frames(run.path / "blur.mp4") == list(range(40))
    assert covered_frames(run.path / "blur.mp4", "blue") == [] and tables(run.path) == before
    render(run, tmp_path / "again.mp4", blur=True, objects=["red"])
    assert network.tracked == [("red", frame) for frame in range(25, -1, -1)]  # once for both


def test_a_backward_run_is_covered_to_the_end_of_its_range(tmp_path):
    run = run_of(tmp_path, [on("red", 12)], direction="backward", frames=(5, 30))
    out = render(run, tmp_path / "b.mp4", blur=Blur("solid"))
    assert covered_frames(out, first=5) == list(range(5, 30)) and len(plain_decode(out)) == 25


def test_a_short_loss_is_bridged(tmp_path):
    run = run_of(tmp_path, [on("red", 0)], hidden=range(10, 17))
    assert covered_frames(render(run, tmp_path / "b.mp4", blur=Blur("solid"))) == list(range(40))


def test_a_long_loss_is_listed_and_nothing_is_written_unless_told(tmp_path, capsys, caplog):
    run = run_of(tmp_path, [on("red", 0), on("red", 35)], hidden=range(5, 35))
    words = ["render", run.path, "--solid", "--out", tmp_path / "out" / "b.mp4", "--overwrite"]
    assert "red 0:00.25-0:01.75 (frames 5:35)" in refusal(capsys, *words)
    assert not list((tmp_path / "out").iterdir())
    assert followspot(*words, "--gaps", "cover") == 0
    assert covered_frames(words[4]) == list(range(40))
    assert [n for n, rgb in enumerate(plain_decode(words[4])) if rgb.max() < 30] == [*range(5, 35)]
    assert followspot(*words, "--gaps", "allow") == 0
    assert {*range(14), *range(26, 40)} <= set(covered_frames(words[4])) < set(range(40))
    assert "may show the object: red 0:00.25" in caplog.text


def test_an_end_says_that_it_is_absent(tmp_path):
    run = run_of(tmp_path, Plan.of([on("red", 0)]).with_end("red", 8), hidden=range(8, 40))
    assert plain_decode(render(run, tmp_path / "b.mp4", blur=Blur("solid")))[30].min() > 20


def test_a_found_objects_end_is_believed_only_at_the_edge_or_from_a_person(tmp_path):
    frames = np.full((70, 96, 160, 3), 120, np.uint8)
    for index, frame in enumerate(frames):
        frame[60:76, 100 + 4 * index :][:, :16] = COLOURS["blue"]  # walks out
        frame[16:32, 60:76] = COLOURS["red"] if index < 20 else 120  # is lost in the middle
        Image.fromarray(frame).save(tmp_path / f"{index:02}.png", compress_level=1)

    def detect(rgb):
        boxes = (Box.of((rgb == colour).all(axis=2)) for colour in COLOURS.values())
        return [Detection(box, label=name) for name, box in zip(COLOURS, boxes, strict=True) if box]

    run = make_run(tmp_path / "run", tmp_path, [], find=detect, fps=20)
    assert len(run.plan.ends) == 2
    with pytest.raises(FollowspotError, match=r"covered: red1 [^;]*\(frames 20:70\)\."):
        render(run, run.path / "b.mp4", blur=True)
    words = ["--frame", 20, "--unmark", "red1", "--end", "red1", "--no-overlay"]
    assert followspot("correct", run.path, *words) == 0
    assert followspot("render", run.path, "--blur") == 0


def test_an_object_that_is_not_found_before_its_prompt_is_a_gap(tmp_path):
    run = run_of(tmp_path, [on("red", 20)], hidden=range(20))
    with pytest.raises(FollowspotError, match=r"\(frames 0:20\)"):
        render(run, tmp_path / "b.mp4", blur=True)


def test_a_correction_that_lies_elsewhere_puts_the_frames_before_it_in_doubt(tmp_path):
    run = run_of(tmp_path, [on("red", 0, "blue"), on("red", 9)])
    with pytest.raises(FollowspotError, match=r"red 0:00.05-0:00.45 \(frames 1:9\)\."):
        render(run, tmp_path / "b.mp4", blur=True)


def seen_at(boxes):
    seen = Observations.empty(len(boxes))
    seen.boxes[:] = boxes
    seen.sure[:] = ~np.isnan(seen.boxes[:, 0])
    return seen


def holds(outer, inner):
    return (outer[..., :2] <= inner[..., :2]).all(-1) & (outer[..., 2:] >= inner[..., 2:]).all(-1)


def test_pixels_that_another_object_took_are_still_covered():
    whole = np.array([40.0, 40, 80, 90])
    seen = seen_at([whole] * 5 + [[70, 40, 80, 50]] * 200)  # a corner is left, for ten seconds
    seen.sizes[:5] = 40, 50
    boxes, unknown = cover(seen, np.arange(205) / 20, margin=0)
    assert holds(boxes, whole).all() and not unknown.any()


@pytest.mark.parametrize(("backwards", "gap"), [(False, range(4, 9)), (True, range(5))])
def test_a_risk_of_following_something_else_lasts_until_it_is_checked(backwards, gap):
    seen, times = seen_at([[0.0, 0, 9, 9]] * 9), np.arange(9) / 20
    seen.risky[4], seen.backwards[:] = True, backwards
    assert np.flatnonzero(cover(seen, times, 0)[1]).tolist() == list(gap)
    seen.excused[4] = True
    assert not cover(seen, times, 0)[1].any()


def test_a_track_that_meets_a_later_prompt_was_on_its_object():
    seen = seen_at([[0.0, 0, 9, 9]] * 9)
    seen.risky[2] = seen.prompted[6] = True
    assert np.flatnonzero(cover(seen, np.arange(9) / 20, 0)[1]).tolist() == [2]


@pytest.mark.parametrize(("direction", "marked"), [("forward", 0), ("backward", 39)])
def test_a_track_that_jumps_to_a_look_alike_shows_nothing(tmp_path, monkeypatch, direction, marked):
    find = StandInTracker._find

    def stray(self, picture, name, state, taken):
        if state["age"] == 20:  # from here on it follows blue, and is sure of it
            state |= {"colour": COLOURS["blue"], "lost": True}
            return replace(find(self, picture, name, state, taken), risk=0.6, reason="jump")
        return find(self, picture, name, state, taken)

    monkeypatch.setattr(StandInTracker, "_find", stray)
    run = run_of(tmp_path, [on("red", marked)], direction=direction)
    with pytest.raises(FollowspotError, match="nothing is written"):
        render(run, tmp_path / "b.mp4", blur=True)
    out = render(run, tmp_path / "b.mp4", blur=Blur("solid", gaps="cover"))
    assert covered_frames(out) == list(range(40))
    assert plain_decode(out)[marked].max() > 100  # the frames before the jump are not covered whole


@given(
    st.lists(st.tuples(st.integers(2, 5), st.integers(0, 16)), min_size=1, max_size=4),
    st.floats(-9, 9),
    st.floats(-9, 9),
    st.booleans(),
)
def test_a_steady_mover_is_covered_on_every_frame_that_is_not_listed(spells, dx, dy, backwards):
    lost = np.concatenate([[False] * found + [True] * loss for found, loss in spells])
    lost = lost[::-1] if backwards else lost
    frames = np.arange(len(lost))
    truth = np.array([0, 0, 20, 30]) + frames[:, None] * (dx, dy, dx, dy)
    boxes, unknown = cover(seen_at(np.where(lost[:, None], np.nan, truth)), frames / 20, 0)
    assert (holds(boxes, truth) | unknown).all() and not unknown[~lost].any()


@pytest.fixture
def checks(tmp_path):
    """A run on one picture that is all detail."""
    (tmp_path / "frames").mkdir()
    grey = (np.indices((192, 256)) // 4).sum(axis=0) % 2 * 200 + np.arange(256) // 5
    Image.fromarray(grey.astype(np.uint8)).save(tmp_path / "frames" / "0.png")
    return make_run(tmp_path / "run", tmp_path / "frames", [Prompt("a", 0, (90, 80, 20, 20))]), grey


@pytest.mark.parametrize("effect", ["blur", "pixelate", "solid"])
@pytest.mark.parametrize("margin", [0, 0.5])
def test_detail_goes_from_the_box_and_its_margin_and_nowhere_else(checks, effect, margin):
    run, grey = checks
    box = run.result(0)[0].box
    assert followspot("render", run.path, f"--{effect}", "--margin", margin) == 0
    (rgb,) = plain_decode(run.path / "blur.mp4")
    right = box.right + int(margin * box.w)
    assert rgb[box.y : box.bottom, box.x : right].std() < 15
    assert abs(rgb[:, right + 6 :, 1] - grey[:, right + 6 :]).mean() < 10


def test_strength_sets_the_detail_that_is_left(checks, tmp_path):
    run, _ = checks
    x, y, w, h = run.result(0)[0].box
    outs = (render(run, tmp_path / f"{s}.mp4", blur=Blur("pixelate", s)) for s in (0.2, 1, 5))
    weak, usual, strong = (plain_decode(out)[0][y : y + h, x : x + w].std() for out in outs)
    assert weak > usual > 2 > strong
