import numpy as np
import pytest
from made_up import candidate, pointer_frames, recall_at, rows, settings_for

from followspot import Box
from followspot.methods.catalogue import method_for
from followspot.methods.kalman import BoxFilter
from followspot.methods.sam2 import BestQuality, NewestMemories
from followspot.methods.samurai import GoodMemories, MotionAwareChoice

SAMURAI = settings_for("samurai")
HERE, THERE = (8, 8, 16, 32), (80, 80, 16, 32)


def test_sam2_rates_by_quality():
    assert BestQuality(settings_for("sam2")).score(candidate(HERE, quality=0.7)) == (0.7, None)


def test_sam2_remembers_the_prompt_and_six_newest_frames_however_poor():
    recall = recall_at(40, NewestMemories, settings_for("sam2"), {38: {"quality": 0, "box": None}})
    assert rows(recall) == [(0, 6), (34, 5), (35, 4), (36, 3), (37, 2), (38, 1), (39, 0)]
    assert pointer_frames(recall) == [0, *range(25, 40)]
    assert all(offset == (40 - pointer[0]) / 15 for pointer, offset in recall.pointers)


def test_one_kalman_step_by_hand():
    # h = 160: variances 16² and 10² at first, 8² of process noise and 8² of measurement noise.
    kalman = BoxFilter(Box(0, 0, 80, 160), 1 / 20, 1 / 160)
    kalman.predict()
    assert np.diag(kalman.covariance)[[0, 2, 4]] == pytest.approx([420, 2e-4, 101], rel=1e-5)
    kalman.update(Box(48.4, 0, 80, 160))
    assert kalman.mean[[0, 4]] == pytest.approx([40 + 42, 10])
    kalman.predict(elapsed=3)
    assert kalman.box == pytest.approx((72, 0, 80, 160))


def followed(frames, settings=SAMURAI):
    policy = MotionAwareChoice(settings)
    policy.observe(candidate(THERE))  # the prompt, which must not start the filter
    for chosen in frames:
        policy.advance(1)
        policy.observe(chosen)
    policy.advance(1)
    return policy


def test_motion_counts_only_after_fifteen_steady_frames():
    near, far = candidate(HERE, quality=0.7), candidate(THERE, quality=0.9)
    assert followed([near] * 14).score(near) == (0.7, None)
    policy = followed([near] * 15)
    assert policy.score(near) == pytest.approx((0.25 + 0.75 * 0.7, 1))
    assert policy.score(far) == pytest.approx((0.75 * 0.9, 0))


@pytest.mark.parametrize("upset", [candidate(HERE, quality=0.2), candidate(quality=0.9)])
def test_a_poor_or_empty_mask_restarts_the_filter(upset):
    steady, moved = [candidate(HERE)] * 20, candidate(THERE)
    assert followed([*steady, upset, *[moved] * 14]).score(moved).motion is None
    assert followed([*steady, upset, *[moved] * 15]).score(moved).motion == pytest.approx(1)


def test_samurai_keeps_good_frames_and_forces_in_the_previous_one():
    poor = {19: {"quality": 0.5}, 18: {"quality": 0.4}, 16: {"presence": -0.5}, 14: {"motion": 0.0}}
    recall = recall_at(20, GoodMemories, SAMURAI, poor)
    assert rows(recall) == [(0, 6), (11, 5), (12, 4), (13, 3), (15, 2), (17, 1), (19, 0)]
    assert pointer_frames(recall) == [0, *range(5, 20)]


def test_frame_one_serves_only_as_the_previous_frame():
    assert rows(recall_at(1, GoodMemories, SAMURAI)) == [(0, 6)]
    assert rows(recall_at(2, GoodMemories, SAMURAI)) == [(0, 6), (1, 0)]
    assert rows(recall_at(4, GoodMemories, SAMURAI)) == [(0, 6), (2, 1), (3, 0)]


def test_each_switch_of_the_ablation_swaps_one_policy():
    no_motion = method_for(settings_for("samurai", motion_choice=False))
    no_memory = method_for(settings_for("samurai", memory_choice=False))
    assert (no_motion.masks, no_motion.memories) == (BestQuality, GoodMemories)
    assert (no_memory.masks, no_memory.memories) == (MotionAwareChoice, NewestMemories)
