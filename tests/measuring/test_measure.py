import csv
import json
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from unittest import mock

import arena_clip
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from run_checks import followspot, on
from stand_in import make_run, standing_in, true_box, write_clip

from followspot import Arena, Job, Run, measure
from followspot.runs.rendering.plot import figure

TESTS = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def slanted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slanted")
    clip = arena_clip.write_arena_clip(folder / "clip.mp4")
    run = make_run(folder / "run", clip, arena_clip.prompts())
    Arena.from_dict(arena_clip.ARENA).save(run.path)
    return run


@pytest.fixture
def clip(tmp_path, monkeypatch):
    """Each square goes 2 pixels a frame, at 20 frames a second."""
    monkeypatch.chdir(tmp_path)
    return write_clip(tmp_path / "clip.mp4", 20)


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text(encoding="utf-8").splitlines()))


@pytest.mark.parametrize("name", ["red", "blue"])
def test_each_figure_of_a_known_scene_is_within_two_percent(slanted, name):
    row = measure(slanted, moving=arena_clip.MOVING).set_index("object").loc[name]
    truth = arena_clip.truth(name)
    assert row[list(truth)].to_dict() == pytest.approx(truth, rel=0.02, nan_ok=True)
    assert (row["length_unit"], row["time_unit"], row["smoothing"]) == ("cm", "s", 0.5)


def test_position_and_heading_ignore_a_tail_and_a_wing(slanted):
    for name, frames in measure(slanted, per_frame=True).query("visible == 1").groupby("object"):
        x, y, heading = arena_clip.pose(name, frames["time"].to_numpy())
        assert np.hypot(frames["x"] - x, frames["y"] - y).max() < 0.3  # cm, of a body of 6
        assert abs((frames["heading"] - np.degrees(heading) + 180) % 360 - 180).max() < 5


def test_bins_add_up_to_the_whole(slanted):
    whole, bins = measure(slanted).set_index("object"), measure(slanted, bin=5)
    assert bins[["start", "stop"]][:3].to_numpy() == pytest.approx(
        np.array([[0, 5], [5, 10], [10, 12]])
    )
    totals = ["distance", "time_moving", "time_in_contact", "zone_nest_time", "zone_nest_entries"]
    sums = bins.groupby("object", sort=False)[totals].sum()
    assert sums.to_numpy() == pytest.approx(whole[totals].to_numpy())
    assert len(measure(slanted, bin=4)) == 6  # and no empty bin at the end


def test_the_command_needs_no_network_pandas_or_masks(slanted, tmp_path):
    with (
        mock.patch.dict(sys.modules, {"pandas": None, "followspot.network.loading": None}),
        mock.patch("followspot.runs.storage.entries.Entry.mask", side_effect=AssertionError),
    ):
        assert followspot("measure", slanted.path, "--out", tmp_path / "a.csv") == 0
    written = pd.read_csv(tmp_path / "a.csv")
    pd.testing.assert_frame_equal(written, measure(slanted), check_dtype=False)


def test_figures_are_of_the_floor_with_its_zones(slanted):
    red, _, _ = figure(slanted, kind="occupancy").axes
    assert red.collections[0].get_array().sum() == pytest.approx(11.5)
    assert (red.get_xlabel(), red.get_xlim()) == ("x (cm)", pytest.approx((0, 60), abs=0.01))
    assert [text.get_text() for text in red.texts] == ["right", "nest"]
    (paths,) = figure(slanted, ["red"], kind="paths").axes
    frames = measure(slanted, per_frame=True, objects=["red"])
    np.testing.assert_allclose(paths.lines[0].get_xydata(), frames[["x", "y"]])
    assert figure(slanted, kind="speed").axes[0].get_ylabel() == "speed (cm/s)"


def test_deeplabcut_rows_are_the_videos_frames(clip):
    make_run("run", clip, [on("red", 5), on("blue", 8)])
    assert followspot("export", "run", "--format", "dlc", "--out", "a.csv") == 0
    table = pd.read_csv("a.csv", header=[0, 1, 2, 3], index_col=0)["followspot"]
    assert table.columns.names == ["individuals", "bodyparts", "coords"] and len(table) == 20
    centre = table["blue"]["centre"]
    assert centre["x"].isna().tolist() == [True] * 8 + [False] * 12
    assert centre.loc[9, ["x", "y"]].tolist() == pytest.approx(true_box("blue", 9).centre)
    assert centre["likelihood"][7] == 0 and centre["likelihood"][8] > 0.8


def test_results_without_stored_bodies_measure_the_same(clip):
    run = make_run("run", clip, [on("red", 0), on("blue", 0)])
    before = measure(run, per_frame=True)
    with closing(sqlite3.connect(run.store.path)) as database:
        database.execute("DROP TABLE bodies")
    pd.testing.assert_frame_equal(measure(run, per_frame=True), before)


@pytest.mark.parametrize("fixture", ["format-1", "format-1-edits", "format-2"])
def test_stored_runs_are_measured(fixture, tmp_path):
    run = Run.open(shutil.copytree(TESTS / "runs" / fixture, tmp_path / "copy") / "run")
    frames = measure(run, per_frame=True)
    shown = {(row.object, row.frame, row.visible) for row in run.rows()}
    assert set(zip(frames["object"], frames["frame"], frames["visible"], strict=True)) == shown


def test_contact_follows_edits(slanted, tmp_path):
    """Blue is tracked again in a pass of its own, and ends early."""
    folder = shutil.copytree(slanted.path, tmp_path / "run")
    again = arena_clip.prompt_on("blue", 200)
    with standing_in(), Job.open(folder) as job:
        job.edit(job.plan.with_end("blue", 230).with_prompt(again))
        list(job.track())
        frames = measure(job.run, per_frame=True, objects="red")
        before = measure(slanted, per_frame=True, objects="red")
        assert frames["in_contact"][190:230].all() and not frames["in_contact"][230:].any()
        assert before["in_contact"][230:260].all()


def test_the_leap_to_a_correction_is_not_travelled(clip):
    make_run("run", clip, [on("a", 0, "red"), on("a", 10, "blue")])
    assert measure("run")["distance"].tolist() == pytest.approx([2 * 18])


def test_a_batch_brings_its_manifests_columns_and_arenas(clip, caplog):
    scale = {"points": [[0, 0], [100, 0]], "length": 10, "unit": "mm"}
    Path("near.json").write_text(json.dumps({"scale": scale}))
    red, blue = true_box("red", 0), true_box("blue", 0)
    manifest = (
        "video,run,object,x,y,w,h,arena,Genotype,Dose (mg),distance\n"
        f"clip.mp4,day1/a,red,{red},near.json,wt,-5,=1+1\n"
        f"clip.mp4,day1/a,blue,{blue},,ko,,\n"
        f"clip.mp4,b,,{red},,het,2,\n"
        f"absent.mp4,c,,{red},,wt,,\n"
    )
    for text in (manifest.replace("het", "typo"), manifest):
        Path("videos.csv").write_text(text)
        with standing_in():
            followspot("batch", "videos.csv", "--out", "runs", "--no-overlay", "--resume")
    assert followspot("measure", "runs") == 0
    columns = "run", "object", "Genotype", "Dose (mg)", "manifest_distance", "distance"
    assert [[row[c] for c in columns] for row in rows_of("runs/measurements.csv")] == [
        ["day1/a", "red", "wt", "-5", "'=1+1", "3.8"],
        ["day1/a", "blue", "ko", "", "", "3.8"],
        ["b", "object", "het", "2", "", "38"],
    ]
    assert "has no results" in caplog.text and "Lengths are in mm and px" in caplog.text
    assert followspot("measure", "runs", "--arena", "runs/day1/a", "--overwrite") == 0
    assert measure("runs/b")["length_unit"][0] == "px"
    assert followspot("measure", "runs", "--arena", "near.json", "--save-arena", "--overwrite") == 0
    assert measure("runs/b")["length_unit"][0] == "mm"


def test_an_arena_stays_only_while_the_video_is_the_same(clip):
    words = "--box", true_box("red", 0), "--out", "run", "--overwrite", "--no-overlay"
    with standing_in():
        followspot("track", clip, *words)
        Arena.from_dict({"zones": {"a": {"centre": [5, 5], "radius": 3}}}).save(Path("run"))
        followspot("track", clip, *words)
        assert "zone_a_time" in measure("run")
        followspot("track", write_clip("other.mp4", 3), *words)
        assert "zone_a_time" not in measure("run")


@pytest.mark.parametrize("is_noted", [True, False])
def test_a_default_frame_rate_is_never_taken_for_seconds(clip, capsys, is_noted):
    Path("stills").mkdir()
    with make_run("video", clip, [on("red", 0)]).open_source() as source:
        for frame in source.frames(0, 10):
            Image.fromarray(frame.rgb()).save(f"stills/{frame.index}.png")
    make_run("run", "stills", [on("red", 0)])
    if not is_noted:
        record = json.loads(Path("run/run.json").read_text())
        del record["source"]["fps_assumed"]
        Path("run/run.json").write_text(json.dumps(record))
    shown = ["time_unit", "time_visible", "mean_speed"]
    assert measure("run")[shown].iloc[0].tolist() == ["frame", 10, pytest.approx(2)]
    assert measure("run", fps=5)[shown].iloc[0].tolist() == pytest.approx(["s", 2, 10])
    assert figure(Run.open("run"), kind="speed").axes[0].get_xlabel() == "time (frames)"
    assert followspot("measure", "run", "--bin", 1) == 1
    assert "give --fps" in capsys.readouterr().err
    assert measure(make_run("given", "stills", [on("red", 0)], fps=30))["time_unit"][0] == "s"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run run", "--out FILE.csv"),
        ("absent", "not a run folder"),
        ("run --out a.xlsx", "a .csv file"),
        ("run --out run/tracks.csv --overwrite", "part of a run"),
        ("run --bin 0", "above 0"),
        ("run --bin 0.001", "too short"),
        ("run --bin 1 --per-frame", "not for --per-frame"),
        ("run --smooth nan", "seconds from 0"),
        ("run --fps 0", "above 0"),
        ("run --object cat", "no object 'cat'"),
        ("run --save-arena", "goes with --arena"),
        ("run --arena absent.json", "cannot read"),
        ("run --arena wide.json", "drawn on a picture of 999 x 96, not 160 x 96"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(clip, capsys, words, message):
    make_run("run", clip, [on("red", 17)])
    Path("wide.json").write_text('{"size": [999, 96]}')
    assert followspot("measure", *words.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line and not Path("run/measurements.csv").exists()
