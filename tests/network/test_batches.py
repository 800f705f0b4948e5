"""The PyTorch backend, on each device that is here. On CUDA it replays recorded graphs."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
import torch

from followspot import Prompt, Settings, Tracker, load_network
from followspot.network import batches
from followspot.network.batches import BatchNetwork
from followspot.network.transfer import Batch, OnDevice, fill
from followspot.network.weights import find_weights
from followspot.settings import METHODS

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
on_each_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
SMALL = Settings(side=128, fine_side=128, prompt_side=128)
OTHERS = [Prompt("rock", box=(400, 200, 90, 90)), Prompt("twin", box=(534, 210, 80, 45))]


@cache
def loaded(device, precision="float32"):
    return BatchNetwork(find_weights("tiny"), device, precision)


def follow(network, demo, count, settings=SMALL, others=()):
    tracker = Tracker(settings, network=network)
    first = tracker.update(demo.frames[0], [Prompt(box=demo.boxes[0]), *others])
    return [first, *map(tracker.update, demo.frames[1:count])]


def assert_agree(ours, theirs, least_iou, confidence_within):
    for frame, other in zip(ours, theirs, strict=True):
        for result in other:
            assert frame[result.object].mask.iou(result.mask) >= least_iou
            assert abs(frame[result.object].confidence - result.confidence) <= confidence_within


@on_each_device
def test_rows_are_filled_from_arrays_outputs_and_lists_of_both(device):
    batch, ones = torch.full((3, 4), 9.0, device=device), np.ones(2, np.float32)
    output = OnDevice(Batch(torch.tensor([[4.0], [5.0]], device=device)), row=1)
    fill(batch, [[ones, output], output])
    assert batch.tolist() == [[1, 1, 5, 9], [5, 9, 9, 9], [9] * 4]
    assert np.asarray(output).tolist() == [5]


@on_each_device
def test_a_batch_equals_its_objects_alone(device, demo):
    together = follow(loaded(device), demo, 4, others=OTHERS)
    assert_agree(together, follow(loaded(device), demo, 4), 0.995, 0.005)


@on_each_device
def test_no_result_depends_on_what_ran_before_or_on_another_thread(device, demo):
    network = loaded(device)
    first = follow(network, demo, 3)
    with ThreadPoolExecutor() as threads:
        longer, *again = threads.map(lambda count: follow(network, demo, count), (6, 3, 3))
    assert again == [first, first]
    assert longer[:3] == first


@on_each_device
def test_shapes_may_be_forgotten(device, demo, monkeypatch):
    monkeypatch.setattr(batches, "MAX_SHAPES", 2)
    assert follow(loaded.__wrapped__(device), demo, 3) == follow(loaded(device), demo, 3)


@on_each_device
def test_memories_on_the_device_are_saved_and_go_on_exactly(device, demo):
    unbroken, resumed = (Tracker(SMALL, network=loaded(device)) for _ in range(2))
    unbroken.start(demo.frames[0], demo.boxes[0])
    for frame in demo.frames[1:4]:
        unbroken.update(frame)
    resumed.load_object("object", unbroken.save_object("object"))
    assert resumed.update(demo.frames[4], index=4) == unbroken.update(demo.frames[4])


@on_each_device
@pytest.mark.parametrize("precision", ["float16", "bfloat16"])
def test_half_precision_stays_close(device, precision, demo):
    half = follow(loaded(device, precision), demo, 3)
    assert_agree(half, follow(loaded(device), demo, 3), 0.95, 0.05)


@needs_cuda
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("view", "count"), [("focus", 12), ("full", 3)])
def test_cuda_agrees_with_the_cpu(method, view, count, demo):
    settings = Settings(method=method, view=view, device="cuda")
    expected = follow(loaded("cpu"), demo, count, settings)
    assert_agree(follow(loaded("cuda"), demo, count, settings), expected, 0.99, 0.01)
    assert_agree(follow(load_network(settings), demo, count, settings), expected, 0.95, 0.05)
