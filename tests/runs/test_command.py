import csv
import json
import shutil
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from run_checks import (
    BOTH,
    contents,
    followspot,
    frames_of,
    on,
    read_masks,
    read_tracks,
    refusal,
    tables,
    video_frames,
)
from stand_in import SIZE, make_run, true_box, write_clip

from followspot.errors import FollowspotError
from followspot.masks import Mask
from followspot.runs.storage.folder import Run
from followspot.runs.storage.tables import guard_cell, unguard_cell

pytestmark = pytest.mark.usefixtures("stand_in")
RED = str(true_box("red", 0))


@pytest.fixture
def no_model(stand_in):
    failure = FollowspotError("the model cannot be fetched")
    with mock.patch("followspot.network.loading.load_network", side_effect=failure):
        yield


def test_a_run_folder_and_its_summary(tmp_path, capsys):
    clip, out = write_clip(tmp_path / "é c.mp4", hidden=range(10, 14), cut=30), tmp_path / "a b/ü"
    assert followspot("track", clip, *BOTH, "--out", out) == 0
    lines = (out / "tracks.csv").read_text().splitlines()
    assert lines[0] == "frame,time,object,visible,confidence,x,y,w,h,cx,cy,area,state,carried"
    assert lines[3] == "1,0.050000,red,1,0.9020,10,16,16,16,18.0,24.0,256,tracked,0"
    assert lines[21] == "10,0.500000,red,0,0.0000,,,,,,,,hidden,0"
    masks = read_masks(out)
    assert masks[20] == {"frame": 10, "object": "red", "segmentation": None}
    assert Mask.from_rle(masks[3]["segmentation"]).box == true_box("blue", 1)
    assert len(video_frames(out / "overlay.mp4")) == 40
    record = json.loads((out / "run.json").read_text())
    assert (record["complete"], record["weights"]["name"]) == (True, "stand-in")
    assert record["prompts"][0]["box"] == list(true_box("red", 0))
    summary, bar = capsys.readouterr()
    assert "40/40" in bar
    assert "red: visible on 36 of 40 frames" in summary
    spans = [line.split()[1:] for line in summary.splitlines() if line.startswith("  frames")]
    assert spans == [["10:14", "at", "0:00.5", "risk", "0.00", "hidden", "red"]]


@pytest.mark.parametrize(
    "words",
    [
        ["--box", "-3,5,40,40"],
        ["--box=-3,5,40,40"],
        ["--box", "-3, 5, 40, 40"],
        ["--box", "-3,", "5,", "40,", "40"],
        ["--box", "-3", "5", "40", "40"],
        ["--box", "object=(-3.0,", "5,", "40,", "40)"],
        ["--box", "[-3;5;40;40]"],
    ],
)
def test_a_box_as_people_type_it(tmp_path, squares, words):
    assert followspot("track", *words, squares, "--out", tmp_path, "--frames", ":1") == 0
    (prompt,) = Run.open(tmp_path).prompts
    assert (prompt.object, prompt.box) == ("object", (-3, 5, 40, 40))


def test_boxes_points_and_masks_with_and_without_names(tmp_path, squares):
    bitmap = np.zeros(SIZE[::-1], np.uint8)
    bitmap[60:76, 136:152] = 1
    Image.fromarray(bitmap).save(tmp_path / "a=b.png")
    marks = ["--box", RED, "--box", f"x=y={RED}", "--box", RED, "--point", "dot=16,24"]
    marks += ["--negative-point", "dot=1,2", "--mask", f"shape={tmp_path / 'a=b.png'}"]
    assert followspot("track", squares, *marks, "--out", tmp_path / "run", "--frames", ":2") == 0
    run = Run.open(tmp_path / "run")
    assert run.objects == ["object1", "x=y", "object3", "shape", "dot"]
    assert run.prompts[3].mask.box == true_box("blue", 0)
    assert (run.prompts[4].points, run.prompts[4].negative_points) == (((16, 24),), ((1, 2),))


@pytest.mark.parametrize(
    ("words", "marked", "expected"),
    [
        (["--frames", "5:12"], 5, range(5, 12)),
        (["--frames", "35:99"], 35, range(35, 40)),
        (["--frame", "30"], 30, range(30, 40)),
        (["--direction", "Backwards"], 39, range(40)),
        (["--direction", "backward", "--frames", "5:12"], 11, range(5, 12)),
        (["--direction", "both", "--frame", "9", "--frames", "5:12"], 9, range(5, 12)),
    ],
)
def test_frames_and_directions(tmp_path, squares, words, marked, expected):
    box = true_box("red", marked)
    assert followspot("track", squares, "--box", box, *words, "--out", tmp_path) == 0
    run = Run.open(tmp_path)
    assert run.prompts[0].frame == marked
    assert [(r.frame, r.time, r.x) for r in run.rows()] == [
        (frame, frame / 20, true_box("red", frame).x) for frame in expected
    ]
    assert len(video_frames(tmp_path / "overlay.mp4")) == len(expected)


def test_a_folder_of_images_takes_its_times_from_fps(tmp_path, squares):
    for index, picture in enumerate(video_frames(squares)[:11]):
        Image.fromarray(picture).save(tmp_path / f"{index}.png")
    assert followspot("track", tmp_path, "--box", RED, "--fps", 4, "--out", tmp_path) == 0
    assert [row["time"] for row in read_tracks(tmp_path)][-1] == "2.500000"
    assert followspot("track", tmp_path, "--out", tmp_path, "--resume") == 0


def test_a_truncated_video_is_tracked_as_far_as_it_goes_and_says_so(tmp_path, capsys):
    from made_media import write_video

    clip = tmp_path / "cut.mkv"
    write_video(clip, 40)
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size * 2 // 3])
    assert followspot("track", clip, "--box", RED, "--out", tmp_path / "run") == 0
    run = Run.open(tmp_path / "run")
    assert run.complete
    assert 0 < len(run.frames) < 40
    assert "truncated" in capsys.readouterr().out


@pytest.mark.usefixtures("no_model")
@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "mark what to track"),
        (["--box", "1,2,3"], "four numbers"),
        (["--box", "a,b,c,d"], "four numbers"),
        (["--box", "1,2,nan,4"], "four numbers"),
        (["--box", "1,2,0,4"], "is empty"),
        (["--box", "900,2,5,5"], "outside the 160 x 96 picture"),
        (["--box", f"a={RED}", "--box", f"a={RED}"], "second box"),
        (["--box", f"={RED}"], "name"),
        ([*BOTH, "--point", "3,4"], "whose point"),
        (["--negative-point", "3,4"], "needs a box"),
        (["--mask", "absent.png"], "cannot read the mask"),
        (["--prompts", "absent.csv"], "cannot read absent.csv"),
        ([*BOTH, "--frames", "7"], "A:B"),
        ([*BOTH, "--frames", "7:7"], "7:7"),
        ([*BOTH, "--frames", "40:"], "no frame 40"),
        ([*BOTH, "--frames", "5:9", "--frame", "2"], "outside the run's frames 5:9"),
        ([*BOTH, "--frame", "-1"], "whole number from 0"),
        ([*BOTH, "--model", "huge"], "unknown model"),
        ([*BOTH, "--fps", "0"], "frame rate"),
        ([*BOTH, "--resume", "--overwrite"], "not allowed"),
        (["--resume"], "not a run folder"),
        (BOTH, "the model cannot be fetched"),
    ],
)
def test_bad_input_gets_one_line_before_the_model_loads(tmp_path, squares, capsys, words, message):
    assert message in refusal(capsys, "track", squares, *words, "--out", tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_earlier_results_go_only_when_asked_and_other_files_stay(tmp_path, squares, capsys):
    followspot("track", squares, *BOTH, "--out", tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    before = contents(tmp_path)
    again = ["track", squares, "--box", RED, "--out", tmp_path, "--no-overlay"]
    assert "--overwrite" in refusal(capsys, *again)
    assert "outside" in refusal(capsys, *again, "--overwrite", "--box", "far=900,0,5,5")
    with mock.patch("followspot.network.loading.load_network", side_effect=FollowspotError("no")):
        refusal(capsys, *again, "--overwrite")
    assert contents(tmp_path) == before
    assert followspot(*again, "--overwrite") == 0
    assert set(contents(tmp_path)) == set(before) - {"overlay.mp4"}
    assert {row["object"] for row in read_tracks(tmp_path)} == {"object"}


def test_a_run_never_replaces_its_own_source(tmp_path, squares, capsys):
    source = shutil.copy(squares, tmp_path / "overlay.mp4")
    assert "own source" in refusal(capsys, "track", source, *BOTH, "--out", tmp_path, "--overwrite")
    assert source.read_bytes() == squares.read_bytes()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([*BOTH, "--method", "sam2"], "began with method=followspot, not sam2"),
        ([*BOTH, "--explain"], "explain"),
        ([*BOTH, "--fps", "5"], "--fps has changed"),
        ([*BOTH, "--frames", ":9"], "other prompts, frames or direction"),
        (["--box", RED], "other prompts"),
        (["--preset", "fast"], "whole of the first command"),
    ],
)
def test_resume_refuses_another_command(tmp_path, squares, capsys, words, message):
    make_run(tmp_path, squares, [on("red", 0), on("blue", 0)])
    before = contents(tmp_path)
    assert message in refusal(capsys, "track", squares, *words, "--out", tmp_path, "--resume")
    assert contents(tmp_path) == before


def test_resume_takes_a_moved_source_and_refuses_a_changed_one(tmp_path, squares, capsys, stand_in):
    out, moved = tmp_path / "run", shutil.copy(squares, tmp_path / "moved.mp4")
    assert followspot("track", squares, *BOTH, "--out", out, "--resume", "--no-overlay") == 0
    assert followspot("track", moved, "--out", out, "--resume") == 0
    assert len(stand_in.tracked) == 80
    assert len(video_frames(out / "overlay.mp4")) == 40
    assert Run.open(out).record.source.path == str(moved)
    write_clip(moved, hidden=[3])
    for marks in (BOTH, []):
        assert "source has changed" in refusal(
            capsys, "track", moved, *marks, "--out", out, "--resume"
        )


def test_a_record_repeats_its_run(tmp_path, squares):
    first, second = tmp_path / "first", tmp_path / "second"
    followspot("track", squares, *BOTH, "--out", first, "--no-overlay")
    followspot("correct", first, "--swap", "red", "blue", "--end", "red", "--frame", 20)
    followspot("track", squares, "--prompts", first / "run.json", "--out", second)
    assert tables(second) == tables(first)
    assert frames_of(Run.open(second), "red") == list(range(20))


def test_names_stay_text(tmp_path, squares):
    names = ["=1+1", "-x", "@a", "'=q", "'", 'a,"b"', "007", "NA", "é 猫", "<b>", " pad "]
    run = make_run(tmp_path, squares, [on(name, 0, "red") for name in names], frames=(0, 1))
    with (tmp_path / "tracks.csv").open(encoding="utf-8", newline="") as file:
        cells = [row[2] for row in csv.reader(file)][1:]
    assert cells[:5] == ["'=1+1", "'-x", "'@a", "''=q", "'"]
    assert [unguard_cell(cell) for cell in cells] == names
    assert [line["object"] for line in read_masks(tmp_path)] == names
    assert run.to_dataframe()["object"].tolist() == names


@given(st.text("'=+-@ a1"))
def test_guarding_a_cell_is_reversible(text):
    assert unguard_cell(guard_cell(text)) == text
    assert not guard_cell(text).lstrip().startswith(tuple("=+-@"))


def test_a_dataframe_holds_what_the_csv_does(tmp_path):
    import pandas

    clip = write_clip(tmp_path / "clip.mp4", 6, hidden=[2])
    table = make_run(tmp_path, clip, [on("red", 0)]).to_dataframe()
    written = pandas.read_csv(tmp_path / "tracks.csv").astype(table.dtypes)
    pandas.testing.assert_frame_equal(table, written)
    assert table["x"].isna().tolist() == [False, False, True, False, False, False]
