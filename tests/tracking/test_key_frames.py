"""Masks carried by optical flow, and when the network is called instead."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import block, texture

from followspot import Mask, Settings, Tracker, load_network
from followspot.pictures import as_picture
from followspot.tracking.flow import FlowTemplate

GROUND, SKIN = texture(0)[:360, :480], texture(1, grain=(90, 160))[:360, :480]
LIMIT = Settings().resolved().max_residual


def scene(radius, shift=(0, 0), degrees=0, zoom=1):
    """A patterned ellipse over still ground, and its mask."""
    shape = cv2.ellipse(
        np.zeros((360, 480), np.uint8), (240, 180), (radius, radius // 2), 0, 0, 360, 1, -1
    )
    warp = cv2.getRotationMatrix2D((240, 180), degrees, zoom) + np.c_[np.zeros((2, 2)), shift]
    shape, skin = (cv2.warpAffine(each, warp, (480, 360)) for each in (shape, SKIN))
    return as_picture(np.where(shape[..., None], skin, GROUND)), Mask.from_array(shape)


def assert_follows(radius, shift, degrees, zoom):
    before, mask = scene(radius)
    after, truth = scene(radius, np.multiply(shift, radius), degrees, zoom)
    carried = FlowTemplate(before, mask).carry(after, mask.box)
    assert carried.mask.iou(truth) > 0.88
    assert carried.residual < LIMIT


@pytest.mark.parametrize(("radius", "turn"), [(24, 6), (110, 2)])
def test_a_mask_follows_its_object_and_not_the_ground(radius, turn):
    random = np.random.default_rng(0)
    for _ in range(40):
        shift, zoom = random.uniform(-0.3, 0.3, 2), random.uniform(0.95, 1.05)
        assert_follows(radius, shift, random.uniform(-turn, turn), zoom)


@pytest.mark.xfail(reason="a large, finely patterned object that turns fast is carried too wide")
def test_a_large_mask_follows_a_fast_turn():
    assert_follows(110, (0, -0.3), 6, 1)


def test_an_object_that_has_gone_is_noticed():
    before, mask = scene(30)
    assert FlowTemplate(before, mask).carry(as_picture(GROUND), mask.box).residual > LIMIT


@given(st.integers(0, 479), st.integers(0, 359), st.integers(1, 480), st.integers(1, 360))
def test_any_mask_can_be_carried_and_stays_in_the_picture(x, y, w, h):
    mask = block(x, y, min(w, 480 - x), min(h, 360 - y), (480, 360))
    carried = FlowTemplate(as_picture(GROUND), mask).carry(as_picture(SKIN), mask.box.moved(9, -9))
    assert carried is None or carried.mask.overlap(block(0, 0, 480, 360)) == carried.mask.area


def results(network, demo, frames, **settings):
    tracker = Tracker(Settings(**settings), network=network)
    tracker.start(demo.frames[0], demo.boxes[0])
    return [tracker.update(frame)[0] for frame in frames]


def test_most_frames_are_carried_and_stay_on_the_object(network, demo):
    found = results(network, demo, demo.frames[1:15])
    assert sum(each.carried for each in found) >= 8
    assert all(box.iou(each.box) > 0.85 for box, each in zip(demo.boxes[1:], found, strict=False))


@pytest.mark.parametrize("settings", [{"preset": "best"}, {"method": "samurai"}])
def test_best_and_the_published_methods_look_at_every_frame(network, demo, settings):
    assert not any(
        each.carried for each in results(network, demo, [demo.frames[0]] * 3, **settings)
    )


def test_a_resting_object_is_hardly_looked_at_but_one_frame_away_is_not_missed(network, demo):
    still, gone = demo.frames[0], demo.frames[55]
    found = results(network, demo, [still] * 45 + [gone] + [still] * 2)
    assert sum(not each.carried for each in found[:45]) <= 2
    assert demo.boxes[0].iou(found[45].box) == 0
    assert demo.boxes[0].iou(found[-1].box) > 0.85


def test_threads_change_no_result(network, demo):
    alone = load_network(Settings(device="cpu"), threads=1)
    assert results(alone, demo, demo.frames[1:8]) == results(network, demo, demo.frames[1:8])
