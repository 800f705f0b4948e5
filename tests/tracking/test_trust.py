"""What a tracklet learns from, and how it goes from one side to the other."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import block, texture

from followspot import Box, Settings, Tracker
from followspot.tracking.motion import MotionModel
from followspot.tracking.windows import close_window, outgrows

FRAME = (1280, 720)


def followed(masks):
    """The motion model after these masks, and whether each but the first was swollen."""
    motion, swollen = MotionModel(masks[0], Settings()), []
    for mask in masks[1:]:
        motion.predict(1 / 30)
        motion.update(mask, swollen=motion.outgrown_by(mask))
        swollen.append(motion.is_swollen)
    return motion, swollen


def test_a_mask_that_leaps_is_swollen_and_hardly_teaches_its_size():
    face, body = block(300, 200, 40, 40), block(280, 200, 80, 160)
    motion, swollen = followed([face, body, body, body, face])
    assert swollen == [True, True, True, False]
    assert motion.extent.h < 50 and motion.usual.h < 50


def test_an_object_that_comes_closer_or_into_view_is_not_swollen():
    closer = [block(300, 200, round(40 * 1.12**k), round(40 * 1.12**k)) for k in range(12)]
    entering = [block(0, 200, 10 * 2**k, 80) for k in range(4)]
    assert not any(followed(closer)[1] + followed(entering)[1])


@given(st.floats(20, 500), st.floats(0.4, 2.5), st.lists(st.floats(0.96, 1.04), max_size=20))
def test_a_size_that_wavers_changes_the_side_at_most_once(size, aspect, wobbles):
    settings, boxes = Settings(), [Box(0, 0, k * size * aspect, k * size) for k in (1, *wobbles)]
    side, changes = close_window(boxes[0].centre, boxes[0], FRAME, settings).side, 0
    for box in boxes:
        if outgrows(side, box, FRAME, settings):
            side, changes = close_window(box.centre, box, FRAME, settings).side, changes + 1
    assert changes <= 1


@pytest.mark.parametrize("direction", [1, -1])
def test_the_newest_memory_is_of_the_side_that_is_looked_at(network, direction, monkeypatch):
    looks, run = [], network.run

    def watched(calls):
        looks.extend((c.cells, len(c.inputs["tokens"][-1])) for c in calls if c.stage == "attend")
        return run(calls)

    monkeypatch.setattr(network, "run", watched)
    ground, skin = texture(0)[:, :960] // 4 + 90, texture(1) // 3 + np.uint8([150, 30, 0])
    tracker, results = (
        Tracker(Settings(key_seconds=0, max_distractors=0), network=network, fps=10),
        [],
    )
    for radius in np.geomspace(32, 85, 14).round().astype(int).tolist()[::direction]:
        frame, box = ground.copy(), Box.around(480, 360, 2 * radius, 2 * radius)
        disc = cv2.circle(np.zeros(frame.shape[:2], np.uint8), (480, 360), radius, 1, -1) > 0
        frame[disc] = skin[:, :960][disc]
        (result,) = tracker.update(frame) if results else tracker.start(frame, box)
        assert box.iou(result.box) > 0.9
        results.append(result)
    sides = [each.window.side for each in results]
    assert sides == sorted(sides)[::direction] and set(sides) == {224, 448}
    assert all(newest == cells**2 for cells, newest in looks) and len(looks) >= 13
