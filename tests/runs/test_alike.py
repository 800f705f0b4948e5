"""--find-alike, --like and a batch's contact sheet, on the stand-ins."""

import shutil
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from PIL import Image
from run_checks import followspot, frames_of, refusal, tables
from stand_in import StandInSearch, make_run, write_shoal

from followspot import Alike, Finding, FollowspotError, Job, Plan, Prompt, Request, Run, track
from followspot.media.sources import open_source
from followspot.runs import first_masks
from followspot.runs.rendering import contact_sheet

A, B, C = (10, 10, 16, 16), (100, 12, 16, 16), (50, 66, 16, 16)
BLUE = (130, 70, 16, 16)


@pytest.fixture(autouse=True)
def videos(tmp_path, monkeypatch, stand_in):
    monkeypatch.chdir(tmp_path)
    for name, boxes in {"three": (A, B, C), "two": (B, C), "none": ()}.items():
        write_shoal(tmp_path / name, boxes)


def boxes_in(folder):
    return {each.object: each.box for each in Run.open(folder).result(0)}


def marked(folder="first", box=A, name="fly"):
    return make_run(Path(folder), Path("three"), [Prompt(name, 0, box)])


def test_one_mark_gives_all_its_kind_from_the_first_frame():
    words = "track three --box fly=10,10,16,16 --find-alike --no-overlay --out run"
    assert followspot(*words.split()) == 0
    assert boxes_in("run") == {"fly": A, "fly2": B, "fly3": C}
    assert set(Run.open("run").classes.values()) == {"fly"}
    assert frames_of(Run.open("run"), "fly3") == list(range(12))
    assert followspot(*words.split(), "--resume") == 0


def test_an_earlier_run_gives_its_marks_and_follows_its_edits(capsys):
    marked()
    assert followspot("track", "two", "--like", "first", "--out", "run") == 0
    assert boxes_in("run") == {"fly1": B, "fly2": C}
    assert followspot("track", "none", "--like", "run", "--out", "empty") == 0
    assert Run.open("empty").objects == [] and Run.open("empty").complete
    assert "no marked object" in refusal(capsys, "track", "two", "--like", "empty", "--out", "x")

    shutil.move("three", "elsewhere")
    with Job.open("first", "elsewhere") as job:  # marked anew, and not tracked
        job.edit(job.plan.with_prompt(Prompt("fly", 0, BLUE)))
    followspot("track", "two", "--like", "first", "--out", "blue")
    assert boxes_in("blue") == {"fly1": BLUE}
    shutil.rmtree("elsewhere")
    assert "cut from its video" in refusal(capsys, "track", "two", "--like", "first", "--out", "x")


@pytest.mark.parametrize("is_own", [True, False])
def test_a_paused_run_goes_on_with_only_its_folder(is_own):
    plan, run = (Plan.of([Prompt("fly", 0, A)]), None) if is_own else (Plan(), marked())
    request = Request(Path("three"), plan, find=Alike(run))
    make_run(Path("whole"), Path("three"), plan, find=Alike(run))
    with mock.patch("followspot.finding.finder.PERSIST", 99), Job.create("run", request) as job:
        for _ in job.track():
            job.pause()
    assert not Run.open("run").complete
    assert followspot("track", "three", "--out", "run", "--resume") == 0
    assert boxes_in("run") == boxes_in("whole")
    assert len(tables(Path("run"))[0].splitlines()) == 1 + 3 * 12


def test_each_class_is_an_example_and_a_stream_gives_its_own():
    plan = Plan.of([Prompt("a", 0, A), Prompt("b", 0, BLUE)]).with_classes({"b": "ball"})
    with open_source("three") as source:
        frames = (frame.rgb() for frame in source.frames())
        *_, last = track(frames, prompts=plan, find=Alike())
    assert {each.object: each.class_name for each in last} == dict.fromkeys(
        ("a", "a2", "a3"), "a"
    ) | {"b": "ball"}
    with pytest.raises(FollowspotError, match="needs a marked object"):
        track("three", find=Alike())


def test_a_full_count_is_looked_over_less_often(tmp_path):
    long, looks = write_shoal(tmp_path / "long", (B, C), frames=130), {}
    for count in (2, 3):
        with mock.patch.object(
            StandInSearch, "detect", autospec=True, side_effect=StandInSearch.detect
        ) as detect:
            list(track(long, find=Finding(Alike(marked(f"run{count}")), count), fps=10))
        looks[count] = [
            call.args[1].index for call in detect.call_args_list if call.args[1].index > 9
        ]
    assert (len(looks[2]), len(looks[3])) == (1, 6)


def test_a_batch_needs_one_marked_video_and_first_shows_what_it_found(stand_in, capsys):
    marked()
    Path("videos.csv").write_text("video,genotype\ntwo,wt\nabsent,ko\nnone,ko\nthree,wt\n")
    tiles, stand_in.tracked = {}, []

    def tile_of(title, frame, objects, is_amiss):
        assert stand_in.tracked == []
        tiles[title] = [each.mask.box for each in objects], is_amiss
        return contact_sheet.tile_of(title, frame, objects, is_amiss)

    words = "batch videos.csv --like first --count 2 --no-overlay --out runs"
    with mock.patch.multiple(first_masks, tile_of=tile_of, MAX_TILES=3):
        assert followspot(*words.split()) == 1
        assert tiles == {"two": ([B, C], False), "none": ([], True), "three": ([A, B, C], True)}
        followspot(*words.split(), "--resume")  # which has nothing new to show
    assert boxes_in("runs/two") == {"fly1": B, "fly2": C}
    assert capsys.readouterr().out.count("contact-sheet") == 2
    first, second = (np.asarray(Image.open(f"runs/contact-sheet{n}.jpg")) for n in ("", "-2"))
    assert first.shape[1] // second.shape[1] == 2  # three tiles, and one, each with a margin
    assert np.abs(first[8 + 24 + 16 + 3 * 20, 8 + 3 * 108] - np.array([230, 30, 30])).max() < 20
