import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from followspot.evaluation import metrics
from followspot.geometry import Box

BOX, EMPTY, FAR = (10, 10, 20, 20), (0, 0, 0, 0), (200, 200, 20, 20)
boxes = st.tuples(*[st.floats(-50, 50)] * 2, *[st.floats(0.5, 80)] * 2)
bitmaps = arrays(bool, (12, 140), elements=st.booleans(), fill=st.booleans())


def rows(*boxes):
    return np.array(boxes, float)


def values(measures):
    return {name: mean.value for name, mean in measures.items() if np.ndim(mean.value) == 0}


@given(boxes, boxes)
def test_overlaps_agree_with_box_iou(first, second):
    assert metrics.overlaps(rows(first), rows(second))[0] == pytest.approx(
        Box(*first).iou(Box(*second))
    )


@given(st.lists(boxes, min_size=1))
def test_a_perfect_tracker_misses_only_the_last_threshold(track):
    figures = values(metrics.one_pass(rows(*track), rows(*track)))
    assert figures == pytest.approx({"auc": 20 / 21, "precision": 1, "norm_precision": 1})


def test_empty_predictions_repeat_the_last_box_but_missing_rows_do_not():
    truth = rows(BOX, BOX, BOX, BOX)
    assert metrics.one_pass(rows(BOX, EMPTY, EMPTY, BOX), truth)["auc"].value == 20 / 21
    assert metrics.one_pass(rows(BOX, BOX), truth)["auc"].value == 10 / 21
    assert metrics.one_pass(np.empty((0, 4)), truth)["auc"].value == 5 / 21


@pytest.mark.parametrize(
    ("absent", "extension", "norm_precision"), [(1, False, 0.5), (1, True, 1), (0, False, 1)]
)
def test_unscorable_frames(absent, extension, norm_precision):
    measures = metrics.one_pass(
        rows(BOX, BOX), rows(BOX, EMPTY), np.array([0, absent], bool), absent_is_norm_hit=extension
    )
    expected = {"auc": 10 / 21, "precision": 0.5, "norm_precision": norm_precision}
    assert values(measures) == pytest.approx(expected)


def test_trackingnet_rounds_repairs_nothing_and_takes_areas():
    # Row 1 is replaced, row 2 rounds to the truth, row 3 overlaps by half and is 5 px off.
    predicted = rows(FAR, (10.4, 9.6, 20, 20), (10, 10, 10, 20), EMPTY)
    figures = values(metrics.trackingnet(predicted, rows(BOX, BOX, BOX, BOX)))
    assert figures["auc"] == pytest.approx((1 + 1 + 0.525 + 0.025) / 4)
    assert figures["precision"] == pytest.approx((1 + 1 + 0.925 + 0.425) / 4)
    assert figures["norm_precision"] == pytest.approx((1 + 1 + 0.525 + 0) / 4)


def test_got10k_shifts_a_box_at_the_edge_and_pools_frames():
    truth, covered = rows(BOX, (0, 10, 20, 20), BOX), np.array([0, 0, 1], bool)
    long = metrics.got10k(rows(FAR, (-9, 10, 20, 20), FAR), truth, covered, (100, 80))
    assert values(long) == {"ao": 1, "sr50": 1, "sr75": 1}
    lost = metrics.got10k(rows(*[EMPTY] * 4), rows(*[BOX] * 4), np.zeros(4, bool), (100, 80))
    assert metrics.combine([long, lost])["ao"].value == 0.25


def test_absence_allows_five_frames_after_a_return():
    truth = rows(BOX, *[EMPTY] * 4, *[BOX] * 9)
    predicted = rows(BOX, FAR, *[EMPTY] * 8, BOX, BOX, BOX, (10, 10, 10, 20))
    measures = metrics.absence(predicted, truth)
    assert measures == {
        "hidden_when_absent": (0.75, 4),
        "hidden_when_present": (5 / 9, 9),
        "found_after_return": (0.75, 4),
    }
    assert metrics.absence(rows(BOX, BOX), rows(BOX, BOX)).keys() == {"hidden_when_present"}


def test_masks_that_are_empty_shifted_or_apart():
    empty = np.zeros((300, 400), bool)  # the tolerance is 4 pixels
    square = empty.copy()
    square[100:200, 100:200] = True
    for measure in (metrics.region_similarity, metrics.contour_accuracy):
        assert (measure(empty, empty), measure(square, square)) == (1, 1)
        assert measure(empty, square) == measure(np.roll(square, 150, 1), square) == 0
    assert metrics.region_similarity(np.roll(square, 4, 1), square) == 96 / 104
    assert metrics.contour_accuracy(np.roll(square, 4, 1), square) == 1
    assert 0.4 < metrics.contour_accuracy(np.roll(square, 5, 1), square) < 0.6


@given(bitmaps, bitmaps)
def test_contour_accuracy_agrees_with_its_definition(first, second):
    def outline(mask):
        cells = np.ndindex(mask.shape)
        return np.array([(y, x) for y, x in cells if len({*mask[y : y + 2, x : x + 2].flat}) > 1])

    ours, theirs = outline(first), outline(second)
    expected = float(len(ours) == len(theirs) == 0)
    if len(ours) and len(theirs):
        radius = math.ceil(0.008 * math.hypot(*first.shape))
        near = ((ours[:, None] - theirs) ** 2).sum(axis=2) <= radius**2
        precision, recall = near.any(axis=1).mean(), near.any(axis=0).mean()
        expected = 2 * precision * recall / (precision + recall) if near.any() else 0
    assert metrics.contour_accuracy(first, second) == pytest.approx(expected)
