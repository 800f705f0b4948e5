"""A job mends its results from later frames, and still resumes to the same ones."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from stand_in import StandInTracker, true_box, write_clip

from followspot import Job, Mask, ObjectResult, Plan, Prompt, Request, Settings, track
from followspot.media.sources import open_source
from followspot.runs.hindsight import Hindsight
from followspot.runs.storage.backfills import find_backfills
from followspot.runs.storage.entries import Entry
from followspot.runs.storage.store import Store, StoredFrame, StoreWriter


def test_a_late_rediscovery_is_tracked_back_to_the_return_and_no_further(tmp_path):
    with open_source(write_clip(tmp_path / "clip.mp4", 16, hidden=range(3, 7))) as source:
        frames = list(source.frames())
    tracker, hindsight, mended = StandInTracker(), Hindsight(StandInTracker, 20), []
    for index, frame in enumerate(frames):
        prompts = [] if index else [Prompt("red", box=true_box("red", 0))]
        (found,) = tracker.update(frame, prompts, index=index)
        found = replace(found, risk=0.8, reason="jump") if index == 12 else found
        results = {"key": replace(found, mask=None) if 3 <= index < 12 else found}
        mended += hindsight.add(results, frame, results, {})
    assert [each["key"].box and round(true_box("red", index).iou(each["key"].box))
            for index, each in enumerate(mended)] == [1] * 3 + [None] * 4 + [1] * 9  # fmt: skip
    assert {each["key"].object for each in mended} == {"red"}
    assert {(each["key"].risk, each["key"].reason) for each in mended[7:13]} == {(0.8, "jump")}


def test_the_drift_of_a_carried_mask_is_taken_out_of_its_whole_gap(tmp_path):
    with open_source(write_clip(tmp_path / "clip.mp4", 7)) as source:
        frames = list(source.frames())
    tracker, hindsight, mended, true = StandInTracker(), Hindsight(StandInTracker, 20), [], []
    for index, frame in enumerate(frames):
        prompts = [] if index else [Prompt("red", box=true_box("red", 0))]
        (found,) = tracker.update(frame, prompts, index=index)
        true.append(found.box)
        if 0 < index < 6:  # a pixel further off on each frame
            drifted = found.mask.moved_to(found.box.moved(0, index))
            found = replace(found, mask=drifted, carried=True, key_frame=0)
        mended += hindsight.add(results := {"key": found}, frame, results, {})
    errors = [each["key"].box.y - box.y for each, box in zip(mended, true, strict=True)]
    assert errors[2] < 2 and max(np.abs(errors)) <= 2


def masks_of(folder, demo, network, pauses=(), **settings):
    plan = Plan.of([Prompt(box=demo.boxes[0])])
    request = Request(demo.path, plan, Settings(**settings), (0, 20))
    for pause in (*pauses, None):
        with Job.resume(folder, request, network=network) as job:
            for result in job.track():
                if pause is not None and result.frame >= pause:
                    job.pause()
    return [job.run.result(index)[0] for index in range(20)]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory, demo, network):
    return masks_of(tmp_path_factory.mktemp("hindsight") / "run", demo, network)


def test_only_carried_frames_are_mended_and_the_setting_turns_that_off(
    unbroken, tmp_path, demo, network
):
    causal = [each[0] for each in track(demo.path, demo.boxes[0], frames=(0, 20), network=network)]
    changed = [
        ours for ours, theirs in zip(unbroken, causal, strict=True) if ours.mask != theirs.mask
    ]
    assert changed and all(each.carried for each in changed)
    assert (
        np.mean([box.iou(each.box) for box, each in zip(demo.boxes, unbroken, strict=False)]) > 0.88
    )
    plain = masks_of(tmp_path / "run", demo, network, hindsight=False)
    assert [each.mask for each in plain] == [each.mask for each in causal]


def test_pauses_change_nothing(unbroken, tmp_path, demo, network):
    assert masks_of(tmp_path / "run", demo, network, pauses=(0, 7, 12)) == unbroken


@pytest.mark.parametrize("hindsight", [True, False])
def test_a_prompt_is_tracked_back_over_the_loss_before_it(tmp_path, stand_in, hindsight):
    """The square turns blue on frame 5, which the stand-in takes for its loss."""
    (clip := tmp_path / "clip").mkdir()
    for index in range(12):
        picture = Image.new("RGB", (160, 96), "grey")
        picture.paste("red" if index < 5 else "blue", (20 + index, 20, 36 + index, 36))
        picture.save(clip / f"{index}.png")
    request = Request(clip, Plan.of([Prompt(box=(20, 20, 16, 16))]), Settings(hindsight=hindsight))

    def visible(plan):
        job.edit(plan)
        list(job.track("forward"))
        assert job.run.complete
        return [row.frame for row in job.run.rows() if row.visible]

    with Job.create(tmp_path / "run", request) as job:
        first = job.plan
        assert visible(first) == [0, 1, 2, 3, 4]
        corrected = visible(first.with_prompt(Prompt(frame=9, box=(29, 20, 16, 16))))
        assert corrected == [n for n in range(12) if hindsight or not 5 <= n < 9]
        assert visible(first) == [0, 1, 2, 3, 4]


def test_only_the_loss_just_before_a_sure_prompt_is_tracked_back_over(tmp_path):
    plan = Plan.of([Prompt(frame=n, box=(0, 0, 9, 9)) for n in (0, 10)])
    (_, _, first), (_, _, second) = plan.layout["object"]
    mask = Mask(np.ones((9, 9), bool), 0, 0, (99, 9))

    def backfills(*doubtful, fps=30):
        with closing(StoreWriter(path := tmp_path / f"{doubtful}-{fps}")) as writer:
            for n in range(11):
                key = first.key if n < 10 else second.key
                result = ObjectResult("", mask, 0.3 if n in doubtful else 1.0, 1)
                writer.add([StoredFrame(n, n / 30, {key: Entry.of(n, key, 1, result)})])
        return [each.frame for each in find_backfills(plan.layout, Store(path), fps)]

    assert (backfills(2, 7, 8, 9), backfills(6, 7, 8, 9, fps=1)) == ([7], [8])
    assert backfills(2, 7, 8) == backfills(9, 10) == []
