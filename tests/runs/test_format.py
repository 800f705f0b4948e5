"""Each `format-N` is a run as a release wrote it, on a generated clip. Never write one again:
every later release must open it as it is."""

import json
import shutil
import sqlite3
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from run_checks import contents, followspot, read_masks, read_tracks, tables, video_frames

from followspot import FollowspotError, Mask, Run
from followspot.runs.job import Job
from followspot.runs.planning.edits import End
from followspot.runs.storage.record import Record
from followspot.runs.storage.review import Span


def copy(name, place):
    return shutil.copytree(Path(__file__).with_name(name), place / "copy") / "run"


@pytest.fixture
def folder(tmp_path):
    return copy("format-1", tmp_path)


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


def as_it_was(folder):
    """Its rows as the store gives them, and as the release that made it wrote them."""
    rows = [(r.frame, r.object, r.area) for r in Run.open(folder).rows()]
    written = [(m["frame"], m["object"], m["segmentation"]) for m in read_masks(folder)]
    return rows, [(frame, name, rle and Mask.from_rle(rle).area) for frame, name, rle in written]


def test_a_read_only_format_1_opens(folder):
    for path in (*folder.iterdir(), folder):
        path.chmod(0o555)
    connect = sqlite3.connect

    def read_only(path, *options, **named):  # as the permissions do not bind the root user
        address = Path(path).as_uri() + ("?mode=ro" if Path(path).parent == folder else "")
        return connect(address, *options, uri=True, **named)

    before = contents(folder)
    with mock.patch("sqlite3.connect", read_only):
        rows, written = as_it_was(folder)
    assert (rows, contents(folder)) == (written, before)
    folder.chmod(0o755)


def test_a_kill_between_the_two_files_of_a_migration_loses_nothing(folder):
    with mock.patch.object(Record, "save", side_effect=OSError), pytest.raises(OSError):
        Job.open(folder)
    rows, written = as_it_was(folder)
    Job.open(folder).close()
    assert rows == written == as_it_was(folder)[0]


def test_format_1s_backward_ends_keep_their_rows_and_its_thefts_are_mended(tmp_path, stand_in):
    folder = copy("format-1-edits", tmp_path)
    rows, written = as_it_was(folder)
    assert rows == written
    again = tmp_path / "again"
    followspot(
        "track", folder.with_name("clip.mp4"), "--prompts", folder / "run.json", "--out", again
    )
    assert [row[:2] for row in as_it_was(again)[0]] == [row[:2] for row in rows]
    with Job.open(folder) as job:
        assert (job.pending(), as_it_was(folder)[0]) == ([], rows)
    assert not all(row.visible for row in Run.open(folder).rows() if row.object == "face")
    assert followspot("correct", folder, "--delete", "oops", "--no-overlay") == 0
    assert all(row.visible for row in Run.open(folder).rows())


def test_format_2_opens_and_can_be_worked_on(tmp_path, stand_in):
    folder = copy("format-2", tmp_path)
    before, run = tables(folder), Run.open(folder)
    assert (run.objects, run.complete, len(run.record.repairs)) == (["red", "blue"], True, 1)
    assert [(s.kind, s.objects, s.risk, s.checked) for s in run.review] == [
        ("contact", ("red", "blue"), 0.8, True),
        ("hidden", ("blue",), 0.8, False),
    ]
    assert run.result(7)["blue"].rival == "red"
    with Job.open(folder) as job:
        plan = job.plan
        job.edit(plan.with_name("red", "other"))
        job.edit(plan)
    assert (tables(folder), Run.open(folder).review, stand_in.tracked) == (before, run.review, [])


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
