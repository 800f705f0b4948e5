"""Each stage against transformers' own, with the real tiny weights at 1024."""

import numpy as np
import pytest
import torch
from transformers import Sam2VideoModel

from followspot.network.base import Call
from followspot.network.batches import BatchNetwork
from followspot.network.stages.encoder import IMAGENET_DEVIATION, IMAGENET_MEAN
from followspot.network.stages.layers import cell_places
from followspot.tracking.frames import Encoding, shrunk
from followspot.tracking.segmenter import decode_call


@pytest.fixture(scope="module", autouse=True)
def without_gradients():
    with torch.no_grad():
        yield


@pytest.fixture(scope="module")
def exact(network):
    """The PyTorch definition itself, as a GPU runs it. test_full_view.py covers its export."""
    return BatchNetwork(network.weights, "cpu", "float32")


@pytest.fixture(scope="module")
def sam(exact):
    return Sam2VideoModel.from_pretrained(exact.weights.folder).eval()


def run(network, call):
    return [np.asarray(output) for output in network.run([call])[0]]


def encode(network, rgb, side):
    pixels = shrunk(rgb, side, side)
    levels = run(network, Call("encode", side // 16, {"pixels": pixels}))
    return Encoding(None, pixels, *levels)


@pytest.fixture(scope="module")
def encoding(exact, demo):
    return encode(exact, demo.frames[0], 1024)


def channels_first(grid):
    return torch.as_tensor(grid).permute(2, 0, 1)[None].contiguous()


def assert_close(ours, theirs, tolerance=1e-3):
    ours = np.asarray(ours)
    np.testing.assert_allclose(ours, theirs.float().reshape(ours.shape), atol=tolerance, rtol=1e-2)


def test_encoder(sam, encoding):
    image = (encoding.pixels / 255 - IMAGENET_MEAN) / IMAGENET_DEVIATION
    levels = sam.get_image_features(channels_first(image).float()).fpn_hidden_states
    for ours, theirs in zip(encoding[:1:-1], levels, strict=True):
        assert_close(ours, theirs)


@pytest.mark.parametrize("prompt", ["box", "mask", "none"])
def test_decoder(exact, sam, encoding, prompt):
    corners = np.array([[100.0, 300.0], [400.0, 600.0]])
    mask = np.random.default_rng(0).normal(size=(256, 256)).astype(np.float32) * 5
    ours, theirs = {
        "box": (
            {"points": (corners + 0.5) / 1024, "labels": [2, 3]},
            {
                "input_points": torch.tensor(corners).float()[None, None],
                "input_labels": torch.tensor([[[2, 3]]]),
            },
        ),
        "mask": ({"mask": mask}, {"input_masks": torch.tensor(mask)[None, None]}),
        "none": ({}, {}),
    }[prompt]
    logits, quality, presence, pointers = run(exact, decode_call(encoding, **ours))
    levels = [channels_first(level) for level in encoding[:1:-1]]
    levels[2] = levels[2] + sam.no_memory_embedding.reshape(-1, 1, 1)
    expected = sam._single_frame_forward(image_embeddings=levels, **theirs)
    assert_close(quality[1:], expected.iou_scores)
    assert_close(presence, expected.object_score_logits)
    if presence > 0:
        best = 1 + quality[1:].argmax()
        assert_close(logits[best], expected.pred_masks)
        assert_close(pointers[best], expected.object_pointer)
    else:
        assert prompt != "box"
        assert_close(exact.no_object_pointer, expected.object_pointer)


def test_a_given_mask_is_shrunk_as_sam_does(exact, sam):
    mask = torch.rand(1, 1, 64, 64, generator=torch.Generator().manual_seed(0))
    assert_close(exact.dense_prompt(mask[0, 0].numpy()), sam.mask_downsample(mask))


@pytest.mark.parametrize("presence", [5.0, -5.0])
def test_memory_encoder(exact, sam, encoding, presence):
    logits = torch.linspace(-8, 8, 1024).expand(1, 1, 1024, 1024)
    inputs = {"coarse": encoding.coarse, "mask": logits[0, 0].sigmoid().numpy()}
    inputs["occluded"] = np.float32(presence < 0)
    (tokens,) = run(exact, Call("memorise", 64, inputs))
    features = torch.tensor(encoding.coarse).reshape(-1, 1, 256)
    expected, _ = sam._encode_new_memory(features, logits, torch.tensor([[presence]]), False)
    assert_close(tokens, expected)


def attend_call(coarse, rows, ages, seed=0):
    cells, random = len(coarse), np.random.default_rng(seed)
    inputs = {
        "coarse": coarse,
        "tokens": random.normal(size=(len(rows) * cells**2, 64)).astype(np.float32),
        "places": cell_places(cells, "cpu").tile(len(rows), 1).numpy(),
        "rows": np.repeat(rows, cells**2),
        "pointers": random.normal(size=(len(ages), 256)).astype(np.float32),
        "pointer_ages": np.array(ages, np.float32) / 15,
    }
    return Call("attend", cells, inputs)


def test_memory_attention(exact, sam, encoding):
    rows, ages = [6, 0], [40, 1, 2]
    call = attend_call(encoding.coarse, rows, ages)
    (conditioned,) = run(exact, call)

    def sine(module):
        return module(torch.Size([1, 1, 64, 64]), "cpu", torch.float32).flatten(2).permute(2, 0, 1)

    pointers, pointer_places = sam._process_object_pointers(
        ages, list(torch.tensor(call.inputs["pointers"])[:, None]), 16, 1, 256, "cpu"
    )
    places = sine(sam.memory_encoder.position_encoding)
    places = [places + sam.memory_temporal_positional_encoding[row] for row in rows]
    expected = sam.memory_attention(
        torch.tensor(encoding.coarse).reshape(-1, 1, 256),
        torch.cat([torch.tensor(call.inputs["tokens"])[:, None], pointers]),
        sine(sam.vision_encoder.neck.position_encoding),
        torch.cat([*places, pointer_places]),
        len(pointers),
    )
    assert_close(conditioned, expected)


def test_a_batch_of_unequal_memories_equals_its_calls_alone(exact, demo):
    coarse = encode(exact, demo.frames[0], 160).coarse
    calls = [attend_call(coarse, [6], [1, 2, 3]), attend_call(coarse, [6, 1, 0], [4], seed=1)]
    for (batched,), call in zip(exact.run(calls), calls, strict=True):
        np.testing.assert_allclose(batched, run(exact, call)[0], atol=1e-3)


def test_eight_bit_graphs_stay_close_to_the_definition(exact, network, demo):
    fast, slow = (encode(each, demo.frames[0], 224).coarse for each in (network, exact))
    assert np.corrcoef(fast.ravel(), slow.ravel())[0, 1] > 0.97
    call = attend_call(slow, [6, 0], [3, 1])
    fast, slow = (run(each, call)[0] for each in (network, exact))
    assert np.corrcoef(fast.ravel(), slow.ravel())[0, 1] > 0.99
