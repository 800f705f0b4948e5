from dataclasses import replace

import pytest
from made_up import candidate, memory, pointer_frames, recall_at, rows, settings_for

from followspot.methods.dam4sam import DistractorAwareMemories

SETTINGS = settings_for("dam4sam")
PIN, HIDDEN = {"pinned": True}, {"box": None}
TARGET, DISTRACTOR = (8, 8, 40, 40), (80, 8, 40, 40)


def recalled(age, special=None):
    return recall_at(age, DistractorAwareMemories, SETTINGS, special)


def test_without_pins_recent_frames_are_strided():
    expected = [(0, 6), (80, 5), (85, 4), (90, 3), (95, 2), (100, 1), (102, 0)]
    assert rows(recalled(103)) == expected


def test_the_three_newest_pins_take_slots_and_pointers():
    recall = recalled(103, dict.fromkeys([20, 50, 70, 95], PIN))
    assert rows(recall) == [(0, 6), (50, 6), (70, 6), (95, 6), (90, 2), (100, 1), (102, 0)]
    assert pointer_frames(recall) == [0, 50, 70, *range(88, 103)]
    assert all(offset == (103 - pointer[0]) / 15 for pointer, offset in recall.pointers)


def test_a_pin_on_the_previous_frame_is_still_a_recent_frame():
    recall = recalled(103, dict.fromkeys([20, 50, 70, 102], PIN))
    assert rows(recall) == [(0, 6), (20, 6), (50, 6), (70, 6), (95, 2), (100, 1), (102, 0)]


def test_hidden_frames_give_neither_memories_nor_pointers():
    recall = recalled(103, dict.fromkeys([90, *range(96, 103)], HIDDEN))
    assert [frame for frame, _ in rows(recall)] == [0, 65, 70, 75, 80, 85, 95]
    assert pointer_frames(recall) == [0, 88, 89, *range(91, 96)]


def test_early_offsets_are_divided_by_the_frames_so_far():
    assert sorted(offset for _, offset in recalled(4).pointers) == [0.25, 0.5, 0.75, 1]


def pinned_ages(frames):
    policy, ages = DistractorAwareMemories(SETTINGS, [memory(0)]), []
    for age, (chosen, *rejected) in enumerate(frames, 1):
        pinned = policy.pins(age, chosen, rejected)
        policy.add(memory(age, pinned=pinned))
        ages += [age] * pinned
    return ages


def test_a_distractor_is_pinned_from_the_second_frame_and_every_sixth():
    frame = [candidate(TARGET), candidate(TARGET), candidate(TARGET, DISTRACTOR)]
    assert pinned_ages([frame] * 15) == [2, 8, 14]


@pytest.mark.parametrize(
    "frame",
    [
        [candidate(TARGET, quality=0.8), candidate(DISTRACTOR)],
        [candidate((8, 8, 40, 52)), candidate(DISTRACTOR)],  # 1.3 times the usual area
        [candidate(TARGET), candidate((8, 8, 56, 40))],  # boxes' IoU 0.714
        [candidate(TARGET), candidate((8, 8, 48, 40), (100, 100, 4, 4))],  # the far piece is small
        [candidate(), candidate(DISTRACTOR)],
    ],
)
def test_each_condition_can_prevent_a_pin(frame):
    calm = [candidate(TARGET), candidate(TARGET)]
    assert pinned_ages([calm] * 5 + [frame]) == []


def test_a_distractor_far_enough_to_be_a_speck_still_pins():
    policy, chosen = DistractorAwareMemories(SETTINGS, [memory(0)]), candidate((4, 4, 16, 16))
    rejected = replace(candidate((4, 4, 16, 16), (112, 112, 12, 12)), keep_specks=False)
    assert rejected.mask == chosen.mask
    assert policy.pins(5, chosen, [rejected])
