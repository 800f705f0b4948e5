from made_up import candidate, pointer_frames, recall_at, rows, settings_for

from followspot.methods.steady import SteadyShape, TrustedMemories

SETTINGS = settings_for("followspot")
WHOLE, PART = (8, 8, 32, 64), (8, 8, 32, 24)


def after(*boxes):
    policy = SteadyShape(SETTINGS)
    for box in boxes:
        policy.observe(candidate(box))
        expected = policy.advance(1)
    return policy, expected


def test_the_usual_shape_settles_a_close_choice_but_saves_no_poor_mask():
    policy, _ = after(WHOLE)
    part = policy.score(candidate(PART, quality=0.9)).total
    assert policy.score(candidate(WHOLE, quality=0.8)).total > part
    assert policy.score(candidate(WHOLE, quality=0.5)).total < part


def test_the_expected_box_moves_on():
    _, expected = after(*((8 + 4 * k, 8, 32, 64) for k in range(15)))
    assert 67.5 < expected.x < 68


def test_the_clock_stops_while_hidden_or_on_probation():
    special = {age: {"box": None} for age in range(5, 90)}
    special |= {age: {"trusted": False} for age in range(90, 100)}
    recall = recall_at(100, TrustedMemories, SETTINGS, special)
    assert rows(recall) == [(0, 6), (2, 2), (3, 1), (4, 0)]
    assert pointer_frames(recall) == [0, 1, 2, 3, 4]
    assert max(offset for _, offset in recall.pointers) == 5 / 15
