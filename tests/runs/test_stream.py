import threading
from collections import Counter

import miniatures as mini
import pytest
from run_checks import followspot, on
from stand_in import make_run, true_box

from followspot import FollowspotError, track
from followspot.runs.planning.plan import Plan

pytestmark = pytest.mark.usefixtures("stand_in")


def test_a_box_is_followed_with_frames_and_times(squares):
    results = list(track(squares, box=true_box("red", 5), frames=range(5, 9), explain=True))
    assert [(r.frame, r.time, r["object"].box) for r in results] == [
        (frame, frame / 20, true_box("red", frame)) for frame in range(5, 9)
    ]
    assert results[1][0].workings.record == {"age": 2}


def test_backwards_the_box_is_on_the_last_frame(squares):
    results = track(squares, true_box("red", 39), direction="backward")
    assert [r[0].box for r in results] == [true_box("red", frame) for frame in range(39, -1, -1)]


def test_it_finds_what_a_run_does(squares, tmp_path):
    plan = Plan.of([on("red", 9), on("blue", 20), on("red", 30)], "both")
    found = [(r.frame, o.id, o.mask) for r in track(squares, prompts=plan) for o in r]
    run = make_run(tmp_path, squares, plan)
    stored = [(r.frame, o.id, o.mask) for r in run.results() for o in r]
    assert sorted(found, key=lambda each: each[:2]) == stored


def test_going_back_takes_no_pixel_that_was_yielded_going_forwards(squares):
    areas = Counter()
    for result in track(squares, prompts=[on("red", 9), on("twin", 25, "red")], direction="both"):
        areas[result.frame] += sum(one.area or 0 for one in result)
    assert max(areas.values()) == 16 * 16


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "nothing to track"),
        ({"box": (900, 0, 5, 5)}, "outside"),
        ({"box": (1, 1, 5, 5), "frames": range(0, 9, 2)}, "step"),
        ({"box": (1, 1, 5, 5), "frames": "3:9"}, r"\(start, stop\)"),
        ({"box": (1, 1, 5, 5), "frames": (50, None)}, "no frame 50"),
        ({"box": (1, 1, 5, 5), "direction": "up"}, "direction"),
    ],
)
def test_the_call_itself_refuses_bad_input(squares, options, message):
    with pytest.raises(FollowspotError, match=message):
        track(squares, **options)


def test_leaving_early_leaves_no_thread(squares):
    before = set(threading.enumerate())
    results = track(squares, true_box("red", 0))
    next(results)
    results.close()
    assert set(threading.enumerate()) <= before


def test_a_benchmark_gives_the_tracker_its_data_sets_frame_rate(tmp_path, stand_in):
    mini.got10k(tmp_path / "data", "val")
    assert followspot("benchmark", "got10k", tmp_path / "data", "--out", tmp_path / "out") == 0
    assert stand_in.rates == {10}
