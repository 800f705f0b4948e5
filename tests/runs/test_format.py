"""`format-1` is a run as the first release wrote it, on a generated clip. Never write it again:
every later release must open it as it is."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from run_checks import contents, followspot, read_masks, read_tracks, video_frames

from followspot import FollowspotError, Mask, Run
from followspot.runs.job import Job
from followspot.runs.planning.edits import End
from followspot.runs.storage.review import Span


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "copy") / "run"


def test_format_1_opens_and_reading_changes_nothing(folder):
    before, run = contents(folder), Run.open(folder)
    assert (run.objects, run.frames, run.fps) == (["red", "=blue é"], range(8), 20)
    assert (run.frame_size, run.complete, run.settings.view) == ((160, 96), True, "focus")
    assert [(prompt.object, prompt.frame) for prompt in run.prompts] == [
        ("red", 2),
        ("red", 6),
        ("=blue é", 0),
    ]
    assert run.plan.ends == (End("=blue é", 7),)
    assert Span("hidden", 4, 5, ("red",), 0, "hidden") in run.review
    assert [(r.frame, r.x) for r in run.rows()] == [
        (int(row["frame"]), int(row["x"]) if row["x"] else None) for row in read_tracks(folder)
    ]
    rles = [line["segmentation"] for line in read_masks(folder)]
    masks = [one.mask for result in run.results() for one in result]
    assert masks == [rle and Mask.from_rle(rle) for rle in rles]
    assert run.result(7)["red"].memories == (2, 6)
    assert np.count_nonzero(run.workings(3)["red"].maps["alike"]) == 256
    assert contents(folder) == before


def test_format_1_can_be_worked_on(folder, stand_in):
    rows, masks, spans = read_tracks(folder), read_masks(folder), Run.open(folder).review
    with Job.open(folder) as job:
        assert job.pending() == []
        plan = job.plan
        job.edit(plan.with_name("red", "other"))
        job.edit(plan)
    assert [dict(list(row.items())[:-2]) for row in read_tracks(folder)] == rows
    assert (read_masks(folder), Run.open(folder).review) == (masks, spans)
    assert (Run.open(folder).complete, stand_in.tracked) == (True, [])
    assert followspot("correct", folder, "--unmark", "=blue é", "--frame", 7) == 0
    assert len(Run.open(folder).result(7)) == 2
    assert len(video_frames(folder / "overlay.mp4")) == 8


def test_keys_that_a_later_release_adds_are_passed_over(folder):
    record = json.loads((folder / "run.json").read_text())
    for part in (record, record["source"], record["objects"][0], record["prompts"][0]):
        part["new"] = 1
    (folder / "run.json").write_text(json.dumps(record))
    assert len(list(Run.open(folder).rows())) == 15


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("run.json", b'{"format": 3}', "needs a later Followspot"),
        ("run.json", b'{"format": 1', "not a run's record"),
        ("run.json", b"[]", "not a run's record"),
        ("run.json", None, "not a run folder"),
        ("followspot.sqlite", b"x" * 999, "cannot read"),
        ("followspot.sqlite", None, "has lost its followspot.sqlite"),
    ],
)
def test_a_folder_that_cannot_be_read_says_why(folder, name, content, message):
    (folder / name).unlink() if content is None else (folder / name).write_bytes(content)
    with pytest.raises(FollowspotError, match=message):
        Run.open(folder).result(0)
