from dataclasses import replace

from made_up import candidate, memory, pointer_frames, recall_at, rows, settings_for

from followspot import Box
from followspot.methods.steady import SteadyShape, TrustedMemories

SETTINGS = settings_for("followspot")
WHOLE, PART = (8, 8, 32, 64), (8, 8, 32, 24)


def test_the_usual_shape_settles_a_close_choice_but_saves_no_poor_mask():
    def total(box, quality):
        known = {"expected": Box(*WHOLE), "usual": Box(0, 0, *WHOLE[2:])}
        return SteadyShape(SETTINGS).score(replace(candidate(box, quality=quality), **known)).total

    assert total(WHOLE, 0.8) > total(PART, 0.9) > total(WHOLE, 0.5)


def test_the_clock_stops_while_hidden():
    special = {age: {"box": None} for age in range(5, 100)}
    recall = recall_at(100, TrustedMemories, SETTINGS, special)
    assert rows(recall) == [(0, 6), (2, 2), (3, 1), (4, 0)]
    assert pointer_frames(recall) == [0, 1, 2, 3, 4]
    assert max(offset for _, offset in recall.pointers) == 5 / 15


def test_a_doubted_memory_serves_for_one_look_and_is_never_kept():
    bank = TrustedMemories(SETTINGS, [memory(0)])

    def recalled():
        return [frame for frame, _ in rows(bank.recall(99))]

    bank.add(memory(1))  # which SAMURAI's rule never keeps
    bank.add(memory(2))
    bank.add(memory(3, trusted=False))
    assert recalled() == [0, 2, 3]
    bank.add(memory(4, trusted=False))
    assert recalled() == [0, 2, 4]
    bank.skip()
    assert recalled() == [0, 2]
    bank.add(memory(6, trusted=False))
    bank.add(memory(7))
    assert recalled() == [0, 2, 7]
    assert pointer_frames(bank.recall(99)) == [0, 1, 2, 7]
