"""The tracker with the real tiny weights, on the demo clip."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from followspot import Box, FollowspotError, Prompt, Settings, Tracker
from followspot.methods.base import MaskPolicy, MemoryPolicy, Score
from followspot.settings import METHODS


def follow(tracker, demo, stop, start=0):
    first = tracker.start(demo.frames[start], demo.boxes[start])
    return [first[0], *(tracker.update(frame)[0] for frame in demo.frames[start + 1 : stop])]


@pytest.fixture(scope="module")
def whole_run(network, demo):
    return follow(Tracker(network=network), demo, None)


def test_the_demo_is_tracked_past_the_occluder_and_the_look_alike(whole_run, demo):
    pairs = list(zip(whole_run, demo.boxes, strict=True))
    assert np.mean([truth.iou(result.box) for result, truth in pairs if truth]) > 0.8
    assert all(truth.iou(result.box) > 0.7 for result, truth in pairs[-15:])
    hidden = [result for result, truth in pairs if truth is None]
    assert hidden
    assert all(not result.visible and result.confidence == 0 for result in hidden)
    assert min(result.confidence for result in whole_run[:10]) > 0.7


@pytest.mark.parametrize("method", METHODS)
def test_a_saved_object_goes_on_exactly_and_trackers_share_a_network(network, demo, method):
    settings = Settings(method=method)
    unbroken, other, resumed = (Tracker(settings, network=network) for _ in range(3))
    follow(unbroken, demo, 5)
    resumed.load_object("object", unbroken.save_object("object"))
    other.start(demo.frames[0], (400, 200, 90, 90))
    for index in range(5, 8):
        expected = unbroken.update(demo.frames[index])
        other.update(demo.frames[index])
        assert resumed.update(demo.frames[index], index=index) == expected
        assert demo.boxes[index].iou(expected[0].box) > 0.8


@pytest.mark.parametrize("method", METHODS)
def test_state_stays_bounded_seen_or_hidden(network, demo, method):
    small = {"bank_size": 4, "recent_pointers": 4, "memory_slots": 3, "memory_stride": 2}
    tracker = Tracker(Settings(method=method, key_seconds=0, **small), network=network)
    tracker.start(demo.frames[0], demo.boxes[0])
    sizes = []
    for frame in [demo.frames[1]] * 22 + [np.zeros_like(demo.frames[0])] * 8:
        tracker.update(frame)
        sizes.append(len(tracker.save_object("object")))
    assert max(sizes[11:]) < 1.35 * sizes[10]
    assert sizes[-1] < 1.01 * sizes[-4]


@pytest.mark.parametrize("kind", ["points", "mask", "refined"])
def test_every_kind_of_prompt_finds_the_object(network, demo, whole_run, kind):
    mask = whole_run[0].mask
    marks = {
        "points": {"points": [mask.centroid, (mask.x + 8, mask.centroid[1])]},
        "mask": {"mask": mask.to_array()},
        "refined": {"mask": mask, "points": [mask.centroid], "negative_points": [(630, 5)]},
    }[kind]
    tracker = Tracker(network=network)
    preview = tracker.preview(demo.frames[0], Prompt(**marks))
    assert tracker.objects == ()
    marked = tracker.start(demo.frames[0], **marks)[0]
    assert marked.mask == preview.mask
    assert marked.mask.iou(mask) == 1 if kind == "mask" else marked.mask.iou(mask) > 0.8
    assert demo.boxes[1].iou(tracker.update(demo.frames[1])[0].box) > 0.8


def test_a_correction_keeps_only_the_prompted_frames(network, demo):
    correction = Prompt(box=demo.boxes[6])
    corrected, replayed = Tracker(network=network), Tracker(network=network)
    follow(corrected, demo, 6)
    follow(replayed, demo, 1)
    for tracker in (corrected, replayed):
        tracker.update(demo.frames[6], [correction], index=6)
    after = corrected.update(demo.frames[7])
    assert after[0].memories == (0, 6)
    assert after == replayed.update(demo.frames[7])


def test_two_tracks_do_not_share_an_object_or_a_pixel(network, demo):
    first = Tracker(network=network)
    follow(first, demo, 3)
    first.load_object("twin", first.save_object("object"))
    assert [result.visible for result in first.update(demo.frames[3])] == [True, False]
    box = demo.boxes[0]
    halves = [Prompt("all", box=box), Prompt("front", box=box._replace(x=box.x + box.w / 2))]
    masks = [result.mask for result in Tracker(network=network).update(demo.frames[0], halves)]
    assert not all(masks) or masks[0].overlap(masks[1]) == 0


def test_a_track_keeps_off_objects_that_are_settled(network, demo, whole_run):
    tracker = Tracker(network=network)
    follow(tracker, demo, 2)
    assert not tracker.update(demo.frames[2], others=[whole_run[2]])[0].visible


def test_objects_start_late_and_end(network, demo):
    tracker = Tracker(network=network)
    follow(tracker, demo, 2)
    result = tracker.update(demo.frames[2], [Prompt("rock", box=(400, 200, 90, 90))])
    assert [(each.object, each.id) for each in result] == [("object", 1), ("rock", 2)]
    tracker.end("object")
    assert [(each.object, each.id) for each in tracker.update(demo.frames[3])] == [("rock", 2)]


@pytest.mark.parametrize("shape", [(200, 300), (9, 7), (1, 1)])
def test_the_picture_may_shrink_and_return(network, demo, shape):
    tracker = Tracker(network=network)
    follow(tracker, demo, 2)
    for _ in range(3):
        assert not tracker.update(np.zeros((*shape, 3), np.uint8))[0].visible
    results = [tracker.update(demo.frames[2])[0] for _ in range(3)]
    assert demo.boxes[2].iou(results[-1].box) > 0.8


@pytest.mark.parametrize("box", [(0, 0, 640, 360), (-30, -30, 31, 31), (100.2, 50.2, 0.3, 0.3)])
def test_extreme_boxes_give_a_mask(network, demo, box):
    tracker = Tracker(network=network)
    assert tracker.start(demo.frames[0], box)[0].visible
    assert 0 <= tracker.update(demo.frames[0])[0].confidence <= 1


@pytest.mark.parametrize("size", [11, 200])
def test_a_lost_object_is_reported_hidden_and_found_again_far_away(network, demo, whole_run, size):
    mask = whole_run[0].mask
    fish = np.dstack([demo.frames[0], mask.to_array() * np.uint8(255)])
    sprite = Image.fromarray(fish).crop((mask.x, mask.y, mask.box.right, mask.box.bottom))
    sprite = sprite.resize((size, round(size * mask.box.h / mask.box.w)))
    noise = np.random.default_rng(0).integers(40, 140, (18, 32, 3), np.uint8)
    empty = Image.fromarray(noise).resize((1280, 720))

    def shown_at(x, y):
        picture = empty.copy()
        picture.paste(sprite, (x, y), sprite)
        return np.array(picture), Box(x, y, *sprite.size)

    tracker, (before, box), (after, truth) = (
        Tracker(network=network),
        shown_at(90, 80),
        shown_at(1000, 500),
    )
    tracker.start(before, box)
    assert all(tracker.update(before)[0].visible for _ in range(2))
    assert not any(tracker.update(np.array(empty))[0].visible for _ in range(4))
    assert [truth.iou(tracker.update(after)[0].box) > 0.5 for _ in range(5)][-1]


def test_a_users_policies_replace_the_methods(network, demo):
    class Worst(MaskPolicy):
        def score(self, candidate):
            return Score(-candidate.quality)

    class PromptOnly(MemoryPolicy):
        def add(self, memory):
            pass

        def recall(self, age):
            return self.standard_recall(age, [])

    tracker = Tracker(network=network, explain=True, mask_policy=Worst, memory_policy=PromptOnly)
    result = follow(tracker, demo, 4)[-1]
    record = result.workings.record
    assert result.memories == (0,)
    assert record["chosen"]["quality"] == min(each["quality"] for each in record["candidates"])


@pytest.mark.parametrize("beta", [0.0, 0.7])
def test_samites_prompt_wins_only_by_both_tests(network, demo, beta):
    settings = Settings(method="samite", beta=beta)
    for result in follow(Tracker(settings, network=network, explain=True), demo, 5)[1:]:
        record = result.workings.record
        check = record["check"]
        assert check["prompt_won"] == (check["prompted"] >= max(beta, check["plain"]))
        assert any(each["chosen"] for each in record["candidates"]) != check["prompt_won"]
    unchecked = Tracker(replace(settings, cycle_check=False), network=network, explain=True)
    assert follow(unchecked, demo, 2)[1].workings.record["check"] == {"prompt_won": True}


def test_misuse_is_refused_and_loses_nothing(network, demo):
    tracker, frame = Tracker(network=network), demo.frames[0]
    tracker.start(frame, demo.boxes[0])
    state = tracker.save_object("object")
    for message, misuse in {
        "uint8 RGB": lambda: tracker.update(frame[..., 0]),
        "not Image": lambda: tracker.update(Image.fromarray(frame)),
        "outside": lambda: tracker.start(frame, (900, 0, 5, 5)),
        "two prompts": lambda: tracker.update(frame, [Prompt(points=[(1, 1)])] * 2),
        "frames a second": lambda: Tracker(network=network, fps=0),
        "above 0": lambda: tracker.update(frame, elapsed=0),
        "limit is 256": lambda: tracker.update(
            frame, [Prompt(str(k), 0, (0, 0, 5, 5)) for k in range(256)]
        ),
        "no object named": lambda: tracker.end("cat"),
        "cannot be read": lambda: tracker.load_object("object", state[:100]),
    }.items():
        with pytest.raises(FollowspotError, match=message):
            misuse()
    assert tracker.save_object("object") == state


def test_the_gpu_backend_tracks_objects_in_batches(demo):
    """Run here on the CPU, in the half precision that a GPU would use."""
    tracker = Tracker(Settings(method="samite", device="cpu", precision="bfloat16"))
    tracker.start(demo.frames[0], demo.boxes[0])
    tracker.update(demo.frames[1])
    tracker.update(demo.frames[2], [Prompt("other", box=(534, 210, 80, 45))])
    result = tracker.update(demo.frames[3])
    assert demo.boxes[3].iou(result["object"].box) > 0.8
    assert result["other"].box.iou(Box(532, 210, 80, 45)) > 0.6
