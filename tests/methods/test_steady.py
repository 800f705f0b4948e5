from dataclasses import replace

from made_up import candidate, pointer_frames, recall_at, rows, settings_for

from followspot import Box
from followspot.methods.steady import SteadyShape, TrustedMemories

SETTINGS = settings_for("followspot")
WHOLE, PART = (8, 8, 32, 64), (8, 8, 32, 24)


def test_the_usual_shape_settles_a_close_choice_but_saves_no_poor_mask():
    def total(box, quality):
        known = {"expected": Box(*WHOLE), "usual": Box(0, 0, *WHOLE[2:])}
        return SteadyShape(SETTINGS).score(replace(candidate(box, quality=quality), **known)).total

    assert total(WHOLE, 0.8) > total(PART, 0.9) > total(WHOLE, 0.5)


def test_the_clock_stops_while_hidden_or_unsure():
    special = {age: {"box": None} for age in range(5, 90)}
    special |= {age: {"trusted": False} for age in range(90, 100)}
    recall = recall_at(100, TrustedMemories, SETTINGS, special)
    assert rows(recall) == [(0, 6), (2, 2), (3, 1), (4, 0)]
    assert pointer_frames(recall) == [0, 1, 2, 3, 4]
    assert max(offset for _, offset in recall.pointers) == 5 / 15
