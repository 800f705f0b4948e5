"""Windows, cuts and the search, none of which needs weights."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import block, texture

from followspot import Box, Settings
from followspot.geometry import Window
from followspot.pictures import as_picture
from followspot.tracking.appearance import Gallery, Signature
from followspot.tracking.cuts import CutDetector
from followspot.tracking.frames import EncodedFrame, Encoding, coverage, window_pixels
from followspot.tracking.motion import MotionModel
from followspot.tracking.search import Search, _match, tiles
from followspot.tracking.windows import close_window, is_cut_off

FRAME = (1920, 1080)
OBJECT = Box(450, 350, 40, 40)
boxes = st.builds(Box, st.integers(0, 1000), st.integers(0, 500), *[st.integers(1, 500)] * 2)


@given(boxes, st.sampled_from(["fast", "balanced", "best"]))
def test_a_close_window_holds_its_object_with_room(box, preset):
    window = close_window(box.centre, box, FRAME, Settings(preset=preset))
    assert window.box.intersection(box) == box
    assert not is_cut_off(box, window, FRAME)


def test_only_large_objects_get_the_fine_side():
    sides = [
        close_window((900, 500), Box(0, 0, n, n), FRAME, Settings()).side for n in (11, 90, 300)
    ]
    assert sides == [224, 224, 448]


@given(st.integers(20, 3000), st.integers(20, 3000), st.tuples(st.floats(0, 1), st.floats(0, 1)))
def test_tiles_cover_the_frame(w, h, share):
    spot = Box(*np.multiply(share, FRAME), 0, 0)
    assert min(tile.gap(spot) for tile in tiles(FRAME, w, h, 0.85)) < 1e-6


def cuts_in(pictures):
    first, *rest = (as_picture(each).thumbnail() for each in pictures)
    detector = CutDetector(first, Settings().cut_threshold)
    return [index for index, each in enumerate(rest, 1) if detector.is_cut(each)]


def test_a_cut_is_told_from_a_pan_a_flash_and_a_plain_wall():
    scene, other = texture(0, grain=(9, 16)), texture(1, grain=(9, 16))
    assert cuts_in([scene, scene, other, other, other, scene]) == [2, 5]
    assert cuts_in([np.roll(scene, 60 * k, axis=1) for k in range(6)]) == []
    assert cuts_in([scene, scene, scene // 3 + 160, scene]) == []
    assert cuts_in([texture(k) // 64 + 120 for k in range(6)]) == []


def searching(rgb):
    """A search and an identity that have learnt OBJECT in this picture."""
    window, mask = Window(400, 300, 140, 140, 224), block(*OBJECT)
    features = np.ones((14, 14, 256), np.float32)
    seen = Encoding(window, window_pixels(as_picture(rgb), window), features, None, None)
    search, first = Search(Settings()), Signature.of(coverage(mask, window, 56) - 0.5, seen)
    search.learn(seen, OBJECT, 40)
    return search, SimpleNamespace(gallery=Gallery(first, 4), motion=MotionModel(mask, Settings()))


def test_a_proposal_finds_the_template_and_is_not_repeated():
    search, identity = searching(texture(0))
    frame = EncodedFrame(as_picture(np.roll(texture(0), 500, axis=1)), 1)
    assert search.propose(frame, identity, []) == pytest.approx((970, 370), abs=4)
    assert all(
        search.propose(frame, identity, []) != pytest.approx((970, 370), abs=20) for _ in range(2)
    )


def test_colours_find_an_object_that_has_changed_shape_but_not_one_that_is_taken():
    before, after = texture(0) // 4 + 100, texture(1) // 4 + 100
    before[350:390, 450:490] = after[100:120, 900:970] = after[500:540, 200:240] = (200, 20, 20)
    search, identity = searching(before)
    frame, taken = EncodedFrame(as_picture(after), 1), Box(200, 500, 40, 40)
    places = [search.propose(frame, identity, [taken]) for _ in range(2)]
    assert any(place == pytest.approx((935, 110), abs=25) for place in places)
    assert all(taken.gap(Box(*place, 0, 0)) > 0 for place in places)


@pytest.mark.parametrize("fps", [10, 30, 120])
def test_a_long_search_takes_as_many_looks_a_second_at_any_frame_rate(fps):
    search, identity = searching(texture(0))
    frame, looks = EncodedFrame(as_picture(texture(1)[:200, :300]), 1), []
    for _ in range(4 * fps):
        search.advance(1 / fps, was_tracked=False, is_cut=False)
        looks.append(search.looks_home + len(list(search.regions(frame, identity, None, []))))
    assert sum(looks[: fps // 2]) >= min(fps, 30) // 2
    assert 0.7 < sum(looks[fps:]) / 3 * Settings().search_seconds < 1.1


@pytest.mark.parametrize("size", [(1, 1), (3, 30), (17, 13)])
def test_matching_equals_opencvs_two_measures(size):
    picture = texture(0)[:120, :200].copy()
    picture[:40, :60] = 250
    template = picture[50:, 70:][: size[0], : size[1]]
    pattern = cv2.matchTemplate(picture, template, cv2.TM_CCOEFF_NORMED) if size[0] > 1 else 0
    distance = cv2.matchTemplate(picture, template, cv2.TM_SQDIFF).clip(0)
    expected = pattern + 1 - np.sqrt(distance / template.size) / 64
    np.testing.assert_allclose(_match(picture, template), expected, atol=0.02)


@pytest.mark.parametrize("fps", [30, 120])
def test_motion_is_in_seconds(fps):
    motion = MotionModel(block(100, 100, 40, 40), Settings())
    for frame in range(1, fps + 1):
        motion.predict(1 / fps)
        motion.update(block(100 + 240 * frame // fps, 100, 40, 40))
    motion.predict(0.1)
    assert motion.expected.x == pytest.approx(340 + 0.9 * 24, abs=1)
    far = Box(1200, 100, 40, 40)
    assert motion.reach(far) > 1
    motion.predict(2)
    assert motion.reach(far) < 1
