from unittest import mock

import pytest
from run_checks import (
    contents,
    followspot,
    frames_of,
    on,
    read_tracks,
    refusal,
    square_under,
    tables,
    video_frames,
)
from stand_in import make_run, true_box

from followspot.errors import FollowspotError
from followspot.runs.storage.folder import Run


@pytest.fixture
def folder(tmp_path, squares, stand_in):
    return make_run(tmp_path / "run", squares, [on("red", 0), on("blue", 0)], overlay=True).path


def under(folder, name):
    results = Run.open(folder).results()
    return [square_under(one, r.frame) for r in results for one in r if one.object == name]


def test_a_correction_is_tracked_drawn_and_can_be_taken_back(folder, stand_in):
    before, overlay = tables(folder), (folder / "overlay.mp4").read_bytes()
    assert followspot("correct", folder, "--frame", 30, "--box", f"red={true_box('blue', 30)}") == 0
    assert under(folder, "red") == ["red"] * 30 + ["blue"] * 10
    assert {frame for _, frame in stand_in.tracked} == {0, *range(29, 40)}  # blue lost its square
    assert (folder / "overlay.mp4").read_bytes() != overlay
    assert len(video_frames(folder / "overlay.mp4")) == 40
    assert followspot("correct", folder, "--frame", 30, "--unmark", "red", "--no-overlay") == 0
    assert tables(folder) == before
    assert not (folder / "overlay.mp4").exists()


def test_the_only_object_needs_no_name(tmp_path, squares, stand_in):
    make_run(tmp_path, squares, [on("mine", 0, "red")])
    x, y = true_box("blue", 30).centre
    assert followspot("correct", tmp_path, "--frame", 30, "--point", f"{x},{y}") == 0
    assert under(tmp_path, "mine") == ["red"] * 30 + ["blue"] * 10


def test_swap_end_rename_delete_and_add(folder):
    def correct(*words):
        assert followspot("correct", folder, *words, "--no-overlay") == 0
        return Run.open(folder)

    correct("--swap", "red", "blue", "--frames", "10:20")
    assert under(folder, "red") == ["red"] * 10 + ["blue"] * 10 + ["red"] * 20
    assert frames_of(correct("--end", "red", "--frame", 25), "red") == list(range(25))
    assert frames_of(correct("--unmark", "red", "--frame", 25), "red") == list(range(40))
    assert correct("--rename", "red", "A", "--delete", "blue").objects == ["A"]
    assert {row["object"] for row in read_tracks(folder)} == {"A"}
    box = true_box("blue", 30)
    run = correct("--add", "--box", f"B={box}", "--frame", 30, "--direction", "both")
    assert frames_of(run, "B") == list(range(40))
    assert under(folder, "B") == ["blue"] * 40


def test_corrections_from_a_file(folder, tmp_path):
    sheet = tmp_path / "fixes.csv"
    sheet.write_text(f"object,frame,x,y,w,h,end\nred,20,{true_box('red', 20)},\nblue,,,,,,15\n")
    assert followspot("correct", folder, "--prompts", sheet) == 0
    run = Run.open(folder)
    assert (run.result(39)["red"].memories, frames_of(run, "blue")[-1]) == ((0, 20), 14)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "changes nothing"),
        (["--box", "red=1,1,9,9"], "--frame N"),
        (["--box", "rde=1,1,9,9", "--frame", 3], "--add"),
        (["--box", "1,1,9,9", "--frame", 3], "name one of red, blue"),
        (["--box", "red=1,1,9,9", "--frame", 3, "--add"], "already an object"),
        (["--box", "red=1,1,9,9", "--frame", 40], "outside the run's frames 0:40"),
        (["--box", "red=1,1,9,9", "--frames", "3:9"], "goes with --swap"),
        (["--swap", "red", "blue"], "--frame N"),
        (["--swap", "red", "blue", "--frame", 99], "outside the run's frames"),
        (["--end", "red", "--frame", 99], "outside the run's frames"),
        (["--delete", "red", "--rename", "green", "x"], "no object 'green'"),
        (["--box", "red=1,1,9,9", "--frame", 0], "no model"),
    ],
)
def test_a_refused_correction_changes_nothing(folder, capsys, words, message):
    before = contents(folder)
    failure = FollowspotError("no model")
    with mock.patch("followspot.network.loading.load_network", side_effect=failure):
        assert message in refusal(capsys, "correct", folder, *words)
    after = contents(folder)
    del before["followspot.sqlite"], after["followspot.sqlite"]  # whose header counts the openings
    assert after == before
    assert len(list(Run.open(folder).rows())) == 80
