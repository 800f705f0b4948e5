"""Boxes and clicks as people make them, with the real weights."""

import cv2
import numpy as np
import pytest
from clips import clips_of, grown
from made_up import texture

from followspot import Box, FollowspotError, Mask, Prompt, Tracker
from followspot.media.sources import open_source


@pytest.fixture(scope="module")
def tracker(network):
    return Tracker(network=network)


@pytest.fixture(scope="module")
def fish(tracker, demo):
    return tracker.preview(demo.frames[0], Prompt(box=demo.boxes[0])).mask


def first_frame(shared, path):
    with open_source(shared / "footage" / path) as source:
        return source.frame(0).rgb()


@pytest.mark.parametrize("margin", [-0.05, 0, 0.1, 0.2])
def test_a_box_may_be_loose_or_cut_a_little_off(tracker, demo, margin):
    found = tracker.preview(demo.frames[0], Prompt(box=grown(demo.boxes[0], [margin] * 4)))
    assert demo.boxes[0].iou(found.box) > 0.85
    assert found.confidence > 0.9 and not found.reason


def test_a_tight_box_on_a_part_means_the_part(tracker, demo):
    body = demo.boxes[0]._replace(x=52, w=52)
    assert body.iou(tracker.preview(demo.frames[0], Prompt(box=body)).box) > 0.7


@pytest.mark.parametrize("radius", [10, 40, 170])
def test_one_click_finds_an_object_of_any_size(tracker, radius):
    shape = np.zeros((720, 1280), np.uint8)
    cv2.ellipse(shape, (700, 400), (radius, radius * 2 // 3), 30, 0, 360, 1, -1)
    picture = np.where(shape[..., None], np.uint8([170, 40, 30]), texture(0) // 8 + 130)
    found = tracker.preview(cv2.GaussianBlur(picture, (3, 3), 0), Prompt(points=[(700, 400)]))
    assert found.mask.iou(Mask.from_array(shape)) > 0.75


def test_one_click_on_a_fly_leaves_out_the_one_that_touches_it(tracker, shared):
    (clip,) = clips_of(shared / "footage", "groups/two_flies_clip")
    found = tracker.preview(clip.frame(clip.starts[1]), clip.prompt(1, "click"))
    assert found.box.iou(Box(*clip.truth[1, clip.starts[1]])) > 0.6


def test_a_click_has_other_readings_from_small_to_large(tracker, demo, fish):
    prompt = Prompt(points=[fish.centroid])
    readings, usual = (
        tracker.readings(demo.frames[0], prompt),
        tracker.preview(demo.frames[0], prompt),
    )
    areas = [each.area for each in readings]
    assert len(areas) > 1 and areas == sorted(areas)
    assert usual in readings and usual.mask.iou(fish) > 0.85


def test_further_clicks_only_add_or_only_remove(tracker, demo, fish):
    other, tail = (574, 232), (32, 160)

    def mask(points=(), negatives=()):
        return tracker.preview(
            demo.frames[0], Prompt("a", 0, demo.boxes[0], points, negatives)
        ).mask

    assert fish.holds(tail)
    assert mask([fish.centroid], [(300, 20)]) == fish
    both, trimmed = mask([other]), mask([other], [tail])
    assert both.overlap(fish) == fish.area and 1.7 < both.area / fish.area < 2.3
    assert trimmed.overlap(both) == trimmed.area and not trimmed.holds(tail)
    assert 0 < both.area - trimmed.area < 0.35 * fish.area


def test_a_box_on_bare_ground_is_doubted_for_as_long_as_it_is_tracked(network, demo):
    tracker = Tracker(network=network)
    marked = tracker.start(demo.frames[0], (420, 140, 70, 45))[0]
    assert marked.confidence < 0.5 < marked.risk and marked.reason == "doubtful mark"
    assert tracker.update(demo.frames[1])[0].confidence < 0.5


@pytest.mark.parametrize("marks", [{"box": (0.3, 0.4, 0.1, 0.2)}, {"points": [(0.5, 0.25)]}])
def test_fractions_of_the_picture_are_refused(tracker, demo, marks):
    with pytest.raises(FollowspotError, match="fractions of the picture"):
        tracker.preview(demo.frames[0], Prompt(**marks))


def test_the_basketball_player_from_a_loose_box_and_from_clicks(tracker, shared):
    frame = first_frame(shared, "long/basketball/video.mp4")

    def mask(**marks):
        return tracker.preview(frame, Prompt(**marks)).mask

    one, two = mask(points=[(356, 246)]), mask(points=[(356, 246), (357, 226)])
    assert mask(box=(318, 217, 60, 125)).area < 0.45 * 60 * 125  # the player, and no floor
    assert two.overlap(one) == one.area and two.holds((357, 226))
    whole = mask(box=(186, 209, 54, 111))
    rest = mask(box=(186, 209, 54, 111), negative_points=[(209, 305)])
    assert rest.area > 0.8 * whole.area and not rest.holds((209, 305))


def test_one_click_finds_the_distant_truck_and_a_fish_in_a_large_tank(tracker, shared):
    truck = Box(812, 167, 11, 8)
    frame = first_frame(shared, "long/truck4_1/video.mp4")
    assert truck.iou(tracker.preview(frame, Prompt(points=[truck.centre])).box) > 0.4
    tank = first_frame(shared, "lab/ten_zfish.mp4")
    assert 400 < tracker.preview(tank, Prompt(points=[(2452.1, 1197.6)])).area < 3000
