"""Finding by example, with the real weights."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from followspot import Mask, Prompt, Tracker
from followspot.finding.alike.examples import SIDE, Example, size_of
from followspot.finding.alike.search import ExampleSearch
from followspot.pictures import as_picture

SIZE = (320, 240)
GROUND = 190


def beetle(x, y, degrees, size=SIZE, length=22):
    bitmap = np.zeros(size[::-1], np.uint8)
    cv2.ellipse(bitmap, (x, y), (length, max(length // 3, 1)), degrees, 0, 360, 1, cv2.FILLED)
    return Mask.from_array(bitmap)


def dish(*beetles):
    """Brown beetles on grey, with a blue ball, a crumb and a wall that are not beetles."""
    rgb = np.full((*SIZE[::-1], 3), GROUND, np.uint8)
    cv2.rectangle(rgb, (4, 4), (315, 235), (90, 90, 90), 3)
    cv2.circle(rgb, (270, 190), 14, (40, 90, 220), cv2.FILLED)
    cv2.circle(rgb, (40, 200), 3, (70, 45, 25), cv2.FILLED)
    for each in beetles:
        rgb[each.to_array()] = (70, 45, 25)
    noise = np.random.default_rng(0).normal(0, 3, rgb.shape)
    return as_picture((cv2.GaussianBlur(rgb, (3, 3), 0) + noise).clip(0, 255).astype(np.uint8))


@pytest.fixture(scope="module")
def search(network):
    own = beetle(60, 60, 10)
    return ExampleSearch(network, [Example.cut(dish(own), own, "beetle")], SIZE)


def test_each_is_found_once_however_it_lies_and_if_they_touch(search):
    beetles = [beetle(250, 60, 80), beetle(110, 150, 30), beetle(146, 153, 130)]
    found = search.detect(dish(*beetles))
    assert [each.label for each in found] == ["beetle"] * 3
    assert all(max(each.mask.iou(true) for each in found) > 0.7 for true in beetles)


def test_nothing_is_found_in_an_empty_dish_or_a_blank_frame(search):
    assert search.detect(dish()) == []
    assert search.detect(as_picture(np.zeros((*SIZE[::-1], 3), np.uint8))) == []


def test_each_find_takes_the_class_of_its_example_at_other_sizes_too(network):
    own, ball = beetle(60, 60, 10), np.zeros(SIZE[::-1], np.uint8)
    ball = Mask.from_array(cv2.circle(ball, (270, 190), 14, 1, cv2.FILLED))
    examples = [Example.cut(dish(own), own, "beetle"), Example.cut(dish(own), ball, "ball")]
    others = dish(beetle(80, 120, 70, length=14), beetle(180, 70, 160, length=36))
    found = ExampleSearch(network, examples, SIZE).detect(others)
    by_place = sorted(found, key=lambda each: each.box.x)
    assert [each.label for each in by_place] == ["beetle", "beetle", "ball"]


def test_one_fish_of_the_demo_finds_the_other_in_dimmer_light(network, demo):
    mask = Tracker(network=network).preview(demo.frames[0], Prompt(box=demo.boxes[0])).mask
    search = ExampleSearch(network, [Example.cut(as_picture(demo.frames[0]), mask)], (640, 360))
    found = search.detect(as_picture((demo.frames[8] * 0.75).astype(np.uint8)))
    left, right = sorted(each.box for each in found)
    assert left.iou(demo.boxes[8]) > 0.7 and right.iou(left._replace(x=522, y=210)) > 0.5


@given(
    st.integers(0, 319),
    st.integers(0, 239),
    st.integers(1, 200),
    st.integers(0, 359),
    st.booleans(),
)
def test_a_view_shows_the_example_under_its_mask_in_the_middle(x, y, length, degrees, mirrored):
    mask = beetle(x, y, 30, length=length)
    rgb = np.dstack([mask.to_array() * np.uint8(255)] * 3)
    example = Example.cut(as_picture(rgb), mask)
    assert example.size == pytest.approx(size_of(mask), rel=0.05)
    pixels, seen = example.view(3 * example.size, degrees, mirrored)
    assert pixels[seen.to_array()].mean() > 200
    assert np.hypot(*np.subtract(seen.box.centre, SIDE / 2)) < SIDE / 8
    assert seen.area == pytest.approx(mask.area * (SIDE / 3 / example.size) ** 2, rel=0.25)
