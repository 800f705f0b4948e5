"""The frame's one decision, on hypotheses made by hand."""

from dataclasses import replace
from itertools import combinations

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import block

from followspot import Box, Mask
from followspot.masks import lobes_of
from followspot.tracking.assignment import assign
from followspot.tracking.hypotheses import Bid, Hypothesis
from followspot.tracking.shapes import proportions_of

LEFT, RIGHT, BOTH = block(0, 0, 40, 40), block(40, 0, 40, 40), block(0, 0, 80, 40)


def bid(name, *offers, expected=None, area=1600, distractor=False, **options):
    hypotheses = [Hypothesis(mask, score, **options) for mask, score in offers]
    return Bid(name, hypotheses, area, expected, distractor)


def masks(*bids, fixed=()):
    return [award.mask for award in assign(bids, fixed, 0.4).values()]


def test_the_best_total_wins_and_not_the_best_single_claim():
    assert masks(bid("a", (LEFT, 9), (RIGHT, 8)), bid("b", (LEFT, 5))) == [RIGHT, LEFT]


def test_the_loser_of_one_object_gets_no_ring_around_it():
    awards = assign(
        [a := bid("a", (block(10, 10, 40, 40), 9)), b := bid("b", (block(7, 7, 46, 46), 5))],
        [],
        0.4,
    )
    assert awards[b].mask is None
    assert (awards[b].rival, awards[b].host, awards[a].guest) == (a, Box(10, 10, 40, 40), b)
    assert masks(bid("b", (block(7, 7, 46, 46), 5)), fixed=[block(10, 10, 40, 40)]) == [None]


def test_a_mask_of_two_objects_is_divided_by_where_each_was_expected():
    left, right = masks(bid("a", (BOTH, 9), expected=LEFT), bid("b", (BOTH, 3), expected=RIGHT))
    assert min(left.iou(LEFT), right.iou(RIGHT)) > 0.95


def rod(x, y, degrees):
    body = cv2.ellipse(np.zeros((200, 200), np.uint8), (x, y), (40, 7), degrees, 0, 360, 1, -1)
    return Mask.from_array(body)


@pytest.mark.parametrize("seed", range(10))
def test_bodies_that_cross_keep_their_shapes_though_both_have_turned_and_moved(seed):
    random = np.random.default_rng(seed)
    heading = random.uniform(0, 180)
    poses = [(100, 100, heading), (*random.integers(90, 110, 2).tolist(), heading + 70)]
    bodies = [rod(*pose) for pose in poses]
    bids = []
    for name, (x, y, degrees) in enumerate(poses):
        before = rod(x - 8, y + 5, degrees + random.uniform(-20, 20))
        own = bid(str(name), (bodies[0].union(bodies[1]), 9), expected=before, area=before.area)
        bids.append(replace(own, proportions=proportions_of(before)))
    assert all(body.iou(mask) > 0.7 for body, mask in zip(bodies, masks(*bids), strict=True))


def test_a_mask_that_is_one_object_is_never_divided():
    one, other = (bid(name, (BOTH, score), exclusive=True) for name, score in (("a", 9), ("b", 8)))
    assert masks(one, other) == [BOTH, None]


def test_lobes_part_at_a_neck():
    pair = block(0, 0, 30, 30).union(block(30, 13, 20, 4)).union(block(50, 3, 24, 24))
    large, small = lobes_of(pair.crop, 3)
    assert large[:, :30].sum() == 900 and small[:, 50:].sum() == 576
    assert np.array_equal(large ^ small, pair.crop)
    assert len(lobes_of(LEFT.crop, 3)) == 1


def test_a_distractor_bars_only_its_own_object():
    assert masks(bid("a", (LEFT, 3)), bid("a", (LEFT, 8), distractor=True)) == [None, LEFT]
    assert masks(bid("b", (LEFT, 3)), bid("a", (LEFT, 8), distractor=True))[0] == LEFT


def test_a_prompt_beats_any_evidence_and_any_fixed_mask():
    assert masks(bid("a", (LEFT, 30)), bid("b", (LEFT, 0.1), prompted=True)) == [None, LEFT]
    assert masks(bid("b", (LEFT, 0.1), prompted=True), fixed=[BOTH]) == [LEFT]


blocks = st.builds(block, *[st.integers(0, 60)] * 2, *[st.integers(1, 50)] * 2)
offers = st.lists(st.tuples(blocks, st.floats(-3, 12)), max_size=3)


@given(st.lists(st.tuples(offers, st.none() | blocks), max_size=5), st.lists(blocks, max_size=2))
def test_no_pixel_has_two_owners_and_each_mask_was_offered(drawn, fixed):
    bids = [bid(str(k), *own, expected=at, area=600) for k, (own, at) in enumerate(drawn)]
    awards = {own: award for own, award in assign(bids, fixed, 0.4).items() if award.mask}
    for own, award in awards.items():
        assert award.hypothesis in own.hypotheses and award.hypothesis.score > 0
        assert award.mask.overlap(award.hypothesis.mask) == award.mask.area
        assert not any(map(award.mask.overlap, fixed))
    assert not any(a.mask.overlap(b.mask) for a, b in combinations(awards.values(), 2))
