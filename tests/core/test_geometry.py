from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from followspot import Box, FollowspotError
from followspot.geometry import Window, close_pairs

boxes = st.builds(Box, *[st.integers(-50, 200)] * 2, *[st.integers(1, 300)] * 2)
sizes = st.tuples(st.integers(1, 250), st.integers(1, 250))


def test_iou_of_half_overlapping_boxes():
    assert Box(0, 0, 10, 10).iou(Box(5, 0, 10, 10)) == pytest.approx(1 / 3)
    assert Box(0, 0, 10, 10).iou(Box(10, 0, 10, 10)) == 0
    assert Box(0, 0, 10, 10).iou(None) == 0


def test_a_box_covers_whole_pixels():
    bitmap = np.zeros((6, 8), bool)
    assert Box.of(bitmap) is None
    bitmap[2, 3] = bitmap[4, 3] = True
    assert Box.of(bitmap) == (3, 2, 1, 3)


@pytest.mark.parametrize(
    "values", [(1, 2, 3), (1, 2, 3, 4, 5), "1234", (1, 2, "x", 4), (0, 0, float("nan"), 1), None]
)
def test_a_box_is_four_numbers(values):
    with pytest.raises(FollowspotError, match="four numbers"):
        Box.checked(values)


@given(boxes, boxes)
def test_iou_hull_and_gap_agree(a, b):
    assert 0 <= a.iou(b) == b.iou(a) <= 1
    assert a.hull(b).intersection(a) == a
    assert a.gap(b) == b.gap(a)
    assert a.gap(b) == 0 or a.iou(b) == 0


@given(boxes, sizes)
def test_a_window_lies_in_the_frame_and_holds_the_regions_visible_part(region, size):
    frame, window = Box(0, 0, *size), Window.covering(region, size, 224).box
    assert window.intersection(frame) == window
    if visible := region.intersection(frame):
        assert window.intersection(visible) == visible


@given(boxes, sizes)
def test_source_and_grid_coordinates_are_inverse(box, size):
    window = Window(7, 3, *size, 224)
    (x, y), (right, bottom) = window.corners_of(box, 56)
    assert window.to_source(Box(x, y, right - x, bottom - y), 56) == pytest.approx(box, abs=1e-6)


@given(st.lists(st.tuples(boxes, st.integers(0, 40)), max_size=6))
def test_close_pairs_are_those_within_the_larger_reach_on_both_axes(placed):
    def apart(a, b):
        return max(a.x - b.right, b.x - a.right, a.y - b.bottom, b.y - a.bottom)

    expected = [
        (i, j)
        for (i, (a, reach)), (j, (b, other)) in combinations(enumerate(placed), 2)
        if apart(a, b) <= max(reach, other)
    ]
    assert close_pairs([box for box, _ in placed], [reach for _, reach in placed]) == expected
