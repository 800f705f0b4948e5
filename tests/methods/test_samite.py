"""SAMITE by hand, and against a plain, slow transcription of its equations."""

import math

import numpy as np
import pytest
import torch
from made_up import candidate, memory, pointer_frames, recall_at, rows, settings_for
from transformers.models.sam2_video.modeling_sam2_video import Sam2VideoPositionEmbeddingSine

from followspot.methods import samite
from followspot.methods.prototypes import pool_prototypes

CELLS = 8
GRID = [(y, x) for y in range(CELLS) for x in range(CELLS)]


def facing(degrees):
    return {"foreground": np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])}


# The prompt faces 0 degrees and the newest frame 90. Blended, 23 degrees scores best.
LOOKS = {age: facing(180) for age in range(1, 50)} | {49: facing(90), 19: facing(23)}
LOOKS |= {age: facing(0) for age in range(20, 25)} | {age: facing(25) for age in range(30, 35)}
LOOKS |= {age: facing(90) for age in range(40, 45)}


@pytest.mark.parametrize(
    ("changes", "first"),
    [
        ({}, 30),
        ({"position_anchor": False}, 20),
        ({"alpha": 0.0}, 20),
        ({"feature_anchor": False}, 40),
        ({"feature_anchor": False, "position_anchor": False}, 44),
        ({"bank_size": 10}, 40),
    ],
)
def test_the_bank_takes_the_best_five_in_time_order_and_the_newest(changes, first):
    recall = recall_at(50, samite.PrototypicalBank, settings_for("samite", **changes), LOOKS)
    assert rows(recall) == [(0, 6), *((first + k, 5 - k) for k in range(5)), (49, 0)]


def test_a_poor_previous_frame_gives_its_pointer_but_no_memory():
    special = {5: {"quality": 0.3}, 3: {"motion": 0.0}}
    recall = recall_at(6, samite.PrototypicalBank, settings_for("samite"), special)
    assert rows(recall) == [(0, 6), (2, 2), (3, 1), (4, 0)]
    assert pointer_frames(recall) == list(range(6))


def test_an_object_smaller_than_a_cell_still_has_a_prototype():
    assert np.argwhere(candidate((32, 64, 4, 4)).cells).tolist() == [[4, 2]]
    assert not candidate().cells.any()


def cos(a, b):
    return a @ b / (np.linalg.norm(a) * np.linalg.norm(b))


def mean_under(grid, mask):
    return np.mean([grid[cell] for cell in GRID if mask[cell]], axis=0)


def per_cell(function):
    return np.array([function(cell) for cell in GRID]).reshape(CELLS, CELLS, -1).squeeze()


def slow_position(mask):
    waves = (math.sin, math.cos)
    code = per_cell(
        lambda cell: [f(p * 10000 ** (-k / 64)) for p in cell for k in range(64) for f in waves]
    )
    centre = mean_under(code, mask)
    likeness = per_cell(lambda cell: cos(code[cell], centre))
    return (likeness - likeness.min()) / (likeness.max() - likeness.min())


def slow_prior(features, foreground, background, position):
    contrast = per_cell(lambda c: cos(features[c], foreground) - cos(features[c], background))
    prior = np.maximum(contrast, 0) / 2 * position
    return prior / prior.max()


def scene(random, x, y):
    """Noisy features with a 3 x 3 object and, in a corner, a look-alike."""
    mask = np.zeros((CELLS, CELLS), bool)
    mask[y : y + 3, x : x + 3] = True
    features = random.normal(size=(CELLS, CELLS, 256)).astype(np.float32)
    features[mask, :40] += 1
    features[-2:, -2:, :40] += 1
    return features, mask


@pytest.fixture(params=range(3))
def case(request):
    random, memories = np.random.default_rng(request.param), []
    for age in range(4):
        features, mask = scene(random, *random.integers(0, 3, 2))
        inside, outside = pool_prototypes(features, mask)
        memories.append(
            memory(age, features=features, cells=mask, foreground=inside, background=outside)
        )
    return memories, *scene(random, 2, 1)


def test_the_prompt_follows_equations_8_to_13(case):
    memories, features, _ = case
    sine = Sam2VideoPositionEmbeddingSine(128, normalize=True)
    code = sine(torch.Size([1, 256, CELLS, CELLS]), "cpu", torch.float32)
    query = features + 0.1 * code[0].permute(1, 2, 0).numpy()
    position = slow_position(memories[-1].cells)
    priors = [
        slow_prior(
            query, mean_under(m.features, m.cells), mean_under(m.features, ~m.cells), position
        )
        for m in memories
    ]
    logits = torch.tensor(np.mean(priors, axis=0) * 20 - 10)[None, None]
    expected = torch.nn.functional.interpolate(logits, scale_factor=4, mode="bilinear")[0, 0]
    prompt = samite.positional_prompt(features, memories)
    assert prompt.position == pytest.approx(position, abs=1e-5)
    assert prompt.logits == pytest.approx(expected.numpy(), abs=1e-3)


def test_the_check_pools_one_iou_over_the_memories(case):
    memories, features, mask = case
    prototypes = mean_under(features, mask), mean_under(features, ~mask)
    found = np.array(
        [slow_prior(m.features, *prototypes, slow_position(mask)) >= 0.5 for m in memories]
    )
    truth = np.array([m.cells for m in memories])
    expected = (found & truth).sum() / (found | truth).sum()
    assert 0 < expected < 1
    scores = samite.cycle_scores(features, [mask, np.zeros_like(mask)], memories)
    assert scores == pytest.approx([expected, 0])
