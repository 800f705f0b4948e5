"""One definition and one graph serve every side, on any number of threads."""

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import Sam2VideoModel

from followspot import Settings, load_network
from followspot.network.base import Call
from followspot.network.onnx_backend import plan_threads
from followspot.network.stages.encoder import IMAGENET_DEVIATION, IMAGENET_MEAN, Encoder


def encode_call(demo, side):
    return Call("encode", side // 16, {"pixels": cv2.resize(demo.frames[0], (side, side))})


def test_the_encoder_equals_transformers_with_less_one_and_more_than_one_window(network, demo):
    sam = Sam2VideoModel.from_pretrained(network.weights.folder).eval().requires_grad_(False)
    encoder = Encoder(sam)
    for side in (160, 224, 288):
        call = encode_call(demo, side)
        pixels = torch.tensor(call.inputs["pixels"])[None]
        image = (pixels / 255 - torch.tensor(IMAGENET_MEAN)) / torch.tensor(IMAGENET_DEVIATION)
        levels = sam.get_image_features(image.permute(0, 3, 1, 2)).fpn_hidden_states[::-1]
        exact = encoder(pixels, **encoder.constants(call.cells))
        for ours, graphs, theirs in zip(exact, network.run([call])[0], levels, strict=True):
            np.testing.assert_allclose(ours.ravel(), theirs.ravel(), atol=1e-3)
            assert np.corrcoef(graphs.ravel(), theirs.ravel())[0, 1] > 0.97


def test_neither_threads_nor_company_change_a_result(network, demo):
    encode = encode_call(demo, 288)
    ((coarse, middle, fine),) = network.run([encode])
    random = np.random.default_rng(0)

    def floats(*shape):
        return random.random(shape, np.float32)

    attend = {"coarse": coarse, "tokens": floats(777, 64), "places": 18 * floats(777, 2)}
    attend |= {
        "rows": np.zeros(777, np.int64),
        "pointers": floats(1, 256),
        "pointer_ages": floats(1),
    }
    decode = {"features": coarse, "middle": middle, "fine": fine, "unconditioned": np.float32(1)}
    decode |= {"points": floats(2, 2), "labels": np.array([1, -1])}
    decode |= {"mask": floats(72, 72), "has_mask": np.True_}
    memorise = {"coarse": coarse, "mask": floats(288, 288), "occluded": np.float32(0)}
    calls = [Call("memorise", 18, memorise), encode, encode_call(demo, 128)]
    calls += [Call("attend", 18, attend), Call("decode", 18, decode)]
    one, three = (load_network(Settings(device="cpu"), threads=count) for count in (1, 3))
    expected = one.run(calls)
    np.testing.assert_equal(three.run(calls), expected)
    np.testing.assert_equal([three.run([call])[0] for call in calls], expected)


@pytest.mark.parametrize(
    ("calls", "threads", "on_a_team"),
    [
        ("encode:224 encode:224", 2, 0),
        ("encode:224 encode:224 encode:224", 2, 1),
        ("encode:224 attend:224 attend:224 decode:224 memorise:224", 2, 0),
        ("encode:448 encode:224", 2, 2),
        ("encode:1024 encode:1024", 16, 2),
    ],
)
def test_calls_run_side_by_side_unless_threads_would_idle(calls, threads, on_a_team):
    named = (word.split(":") for word in calls.split())
    plan = plan_threads([Call(stage, int(side) // 16, {}) for stage, side in named], threads)
    assert len(plan.in_turn) == on_a_team


calls = st.builds(Call, st.sampled_from(["encode", "decode"]), st.integers(8, 64), st.just({}))


@given(st.lists(calls, max_size=40), st.integers(1, 32))
def test_a_plan_runs_every_call_once(calls, threads):
    in_turn, side_by_side = plan_threads(calls, threads)
    assert sorted(in_turn + side_by_side) == list(range(len(calls)))
