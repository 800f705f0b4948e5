"""Look-alikes that cross, and strangers after a cut, with the real weights."""

import cv2
import numpy as np
import pytest
from clips import clips_of
from made_up import texture

from followspot import Box, Prompt, Tracker

FRAMES = 34


@pytest.fixture(scope="module")
def crossing():
    """Two identical beetles. The second passes over the first, and hides most of it."""
    ground, frames, boxes = texture(0)[:240, :400] // 6 + 150, [], []
    for index in range(FRAMES):
        frame, centres = ground.copy(), [(100 + 6 * index, 120), (300 - 6 * index, 110 + index)]
        for x, y in centres:
            cv2.ellipse(frame, (x, y), (24, 13), 0, 0, 360, (110, 50, 20), -1, cv2.LINE_AA)
            cv2.ellipse(frame, (x, y), (24, 13), 0, 0, 360, (30, 20, 10), 1, cv2.LINE_AA)
            cv2.line(frame, (x - 18, y), (x + 18, y), (200, 140, 40), 2, cv2.LINE_AA)
        frames.append(frame)
        boxes.append([Box.around(x + 0.5, y + 0.5, 50, 28) for x, y in centres])
    return frames, boxes


@pytest.mark.parametrize("marked", [(0,), (1,), (0, 1)])
def test_look_alikes_cross_and_keep_their_names(network, crossing, marked):
    (first, *frames), boxes = crossing
    tracker = Tracker(network=network)
    tracker.update(first, [Prompt(str(k), box=boxes[0][k]) for k in marked])
    for frame, truth in zip(frames, boxes[1:], strict=True):
        results = tracker.update(frame)
        if truth[0].gap(truth[1]) > 25:
            assert all(truth[int(each.object)].iou(each.box) > 0.7 for each in results)
        masks = [each.mask for each in results if each.mask]
        assert len(masks) < 2 or not masks[0].overlap(masks[1])


def test_a_distractor_beside_its_object_costs_no_encoding(network, crossing, monkeypatch):
    (first, *frames), boxes = crossing
    tracker = Tracker(network=network)
    tracker.start(first, boxes[0][0])
    for frame in frames[:13]:
        tracker.update(frame)
    stages, run = [], network.run
    monkeypatch.setattr(
        network, "run", lambda calls: stages.extend(c.stage for c in calls) or run(calls)
    )
    for frame in frames[13:16]:
        tracker.update(frame)
    assert stages.count("encode") < stages.count("attend")


@pytest.mark.parametrize("pair", ["Jogging-1+Woman", "Girl2+Human7"])
def test_a_stranger_after_a_cut_is_not_the_object(network, shared, pair):
    clip = next(c for c in clips_of(shared / "footage", "strangers") if c.name.endswith(pair))
    tracker = Tracker(network=network)
    results = [
        tracker.update(frame, [] if index else [clip.prompt(0, "box")])[0]
        for index, frame in zip(range(25), clip.frames(), strict=False)
    ]
    assert [each.visible for each in results] == [True] * 15 + [False] * 10
    assert np.flatnonzero([each.reason == "scene cut" for each in results]).tolist() == [15]


def last_overlap(network, shared, name, mark, frames):
    """The IoU with the true box, after tracking a clip's first frames from that kind of mark."""
    (clip,) = clips_of(shared / "footage", name)
    tracker = Tracker(network=network, fps=clip.fps)
    for index, frame in zip(range(frames), clip.frames(), strict=False):
        (result,) = tracker.update(frame, [] if index else [clip.prompt(0, mark)])
    return Box(*clip.truth[0, index]).iou(result.box)


def test_an_object_that_left_by_the_edge_is_found_in_the_middle_of_a_window(network, shared):
    assert last_overlap(network, shared, "returns/person9", "box", 36) > 0.5


def test_a_distractor_does_not_keep_a_share_of_an_object_that_grows(network, shared):
    assert last_overlap(network, shared, "varied/Vase", "loose", 141) > 0.65


@pytest.mark.parametrize(
    ("name", "frames"),
    [("long/MotorRolling", 50), ("long/Skiing", 30), ("long/Freeman1", 175)],
    ids=["shrinks to the usual side", "leaves the snow", "a face beside its body"],
)
def test_an_object_that_changes_is_kept_from_a_loose_box(network, shared, name, frames):
    assert last_overlap(network, shared, name, "loose", frames) > 0.4
