"""The focus view's parts that need no weights."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from followspot import Box, Settings
from followspot.geometry import Window
from followspot.methods.base import Candidate, Score
from followspot.pictures import as_picture
from followspot.tracking.batching import run_together
from followspot.tracking.course import Course
from followspot.tracking.focus import FocusView
from followspot.tracking.framing import close_window, is_cut_off
from followspot.tracking.looks import Eye, Look
from followspot.tracking.scene import Encoding, Scene, window_pixels
from followspot.tracking.search import Search, _match, tiles
from followspot.tracking.surroundings import Surroundings
from followspot.tracking.twins import Twins

FRAME = (1920, 1080)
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


def texture(seed):
    return cv2.resize(
        np.random.default_rng(seed).integers(0, 256, (45, 80, 3), np.uint8), (1280, 720)
    )


def seen(rgb, window):
    return Encoding(window, window_pixels(as_picture(rgb), window), None, None, None)


def test_surroundings_tell_a_pan_from_a_cut():
    before = texture(0)
    surroundings = Surroundings(seen(before, Window(400, 300, 140, 140, 224)))
    panned = np.roll(before, (-20, 35), axis=(0, 1))
    assert not surroundings.are_gone(Scene(as_picture(panned), 1))
    assert surroundings.are_gone(Scene(as_picture(texture(1)), 1))


def test_a_proposal_finds_the_template_and_is_not_repeated():
    before, search = texture(0), Search()
    search.learn(seen(before, Window(400, 300, 140, 140, 224)), Box(450, 350, 40, 40), 40)
    scene = Scene(as_picture(np.roll(before, 500, axis=1)), 1)
    assert search.propose(scene, None) == pytest.approx((970, 370), abs=4)
    assert search.propose(scene, None) != pytest.approx((970, 370), abs=40)


@pytest.mark.parametrize("size", [(1, 1), (3, 30), (17, 13)])
def test_matching_equals_opencvs_two_measures(size):
    picture = texture(0)[:120, :200].copy()
    picture[:40, :60] = 250
    template = picture[50:, 70:][: size[0], : size[1]]
    pattern = cv2.matchTemplate(picture, template, cv2.TM_CCOEFF_NORMED) if size[0] > 1 else 0
    distance = cv2.matchTemplate(picture, template, cv2.TM_SQDIFF).clip(0)
    expected = pattern + 1 - np.sqrt(distance / template.size) / 64
    np.testing.assert_allclose(_match(picture, template), expected, atol=0.02)


def lost(frames, faded):
    course = Course(Box(100, 100, 40, 40))
    if faded:
        course.unseen = 1
        course.arrive(Box(115, 100, 10, 40))
    course.unseen = frames
    return course


def test_what_is_far_off_as_the_object_goes_stays_a_twin():
    twins, far = Twins(), Box(900, 100, 40, 40)
    assert twins.claim(far, lost(2, faded=True))
    for frames in range(10, 200, 10):
        twins.advance(10)
        assert twins.claim(far.moved(-frames, 0), lost(frames, faded=True))
    assert not twins.claim(Box(200, 100, 40, 40), lost(200, faded=True))


def test_an_object_may_return_anywhere_later_or_after_a_jump():
    far = Box(900, 100, 40, 40)
    assert not Twins().claim(far, lost(11, faded=True))
    assert not Twins().claim(far, lost(4, faded=False))
    twins = Twins()
    assert twins.claim(far, lost(1, faded=False))
    assert not twins.claim(far, lost(31, faded=False))


@pytest.mark.parametrize("is_known", [True, False])
def test_an_object_lost_on_probation_does_not_jump_to_a_known_twin(is_known):
    rgb, other = texture(0), Box(900, 400, 40, 40)

    def look_at(window):
        """Sees the look-alike wherever it is in view, and nothing else."""
        yield []
        logits = np.full((56, 56), -10, np.float32)
        if other.intersection(window.box):
            (left, top), (right, bottom) = window.corners_of(other, 56).round().astype(int)
            logits[top:bottom, left:right] = 10
        chosen = Candidate(logits, 0.9, 5.0, None, window, (1280, 720))
        return Look(seen(rgb, window), chosen, Score(0.9))

    view, start = FocusView(Settings()), seen(rgb, Window(860, 360, 120, 120, 224))
    view.course, view.probation = lost(1, faded=True), 10
    view.surroundings, view.appearance = Surroundings(start), SimpleNamespace(evidence=lambda _: 7)
    view.search.learn(start, other, 40)
    view.twins.courses = [Course(other)] if is_known else []
    network = SimpleNamespace(run=list, no_object_pointer=None)
    finding = view.find(Eye(network, Settings(), None), Scene(as_picture(rgb), 1), look_at)
    (look,) = run_together(network, [finding])
    assert look.box is None if is_known else other.iou(look.box) > 0.8
