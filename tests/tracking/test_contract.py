"""What runs rely on, which holds of the real tracker and of the stand-in that their tests use."""

from functools import partial

import pytest
from stand_in import StandInTracker, true_box, write_clip

from followspot import Prompt, Tracker
from followspot.media.sources import open_source


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    path = write_clip(tmp_path_factory.mktemp("contract") / "clip.mp4", 8, hidden=(4, 5))
    with open_source(path) as source:
        return list(source.frames())


@pytest.fixture(params=["real", "stand-in"])
def new(request):
    if request.param == "stand-in":
        return StandInTracker
    return partial(Tracker, network=request.getfixturevalue("network"), fps=20)


def started(new, frames, *names):
    tracker = new()
    tracker.update(frames[0], [Prompt(name, box=true_box(name, 0)) for name in names], index=0)
    return tracker


def test_each_object_has_a_result_in_order_and_a_hidden_one_has_no_geometry(new, frames):
    tracker = started(new, frames, "red", "blue")
    for index, frame in enumerate(frames[1:], 1):
        red, blue = result = tracker.update(frame, index=index)
        assert (result.frame, red.object, blue.object) == (index, "red", "blue")
        assert true_box("blue", index).iou(blue.box) > 0.6 and 0.5 < blue.confidence <= 1
        if index in (4, 5):
            assert (red.state, red.box, red.confidence) == ("hidden", None, 0)
        else:
            assert true_box("red", index).iou(red.box) > 0.6
    tracker.end("red")
    assert tracker.objects == ("blue",)


def test_only_a_prompt_takes_pixels_from_others(new, frames):
    settled = started(new, frames, "red").update(frames[1], index=1)[0]
    tracker = started(new, frames, "red")
    assert not tracker.update(frames[1], index=1, others=[settled])[0].visible
    again = [Prompt("red", 1, true_box("red", 1))]
    assert (
        tracker.update(frames[1], again, index=1, others=[settled])[0].mask.iou(settled.mask) > 0.7
    )


def test_a_saved_object_goes_on_exactly_and_a_preview_changes_nothing(new, frames):
    tracker, resumed = started(new, frames, "red"), new()
    tracker.update(frames[1], index=1)
    resumed.load_object("red", tracker.save_object("red"))
    prompt = Prompt("blue", 1, true_box("blue", 1))
    assert tracker.preview(frames[1], prompt) in tracker.readings(frames[1], prompt)
    for index in range(2, 7):
        assert resumed.update(frames[index], index=index) == tracker.update(
            frames[index], index=index
        )
