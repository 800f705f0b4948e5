import csv
import shutil

import pytest
from run_checks import followspot, frames_of, refusal, tables
from stand_in import true_box, write_clip

from followspot.runs.storage.folder import Run

RED, BLUE = true_box("red", 0), true_box("blue", 0)


@pytest.fixture
def manifest(tmp_path, squares):
    for day in ("day1", "day2"):
        (tmp_path / day).mkdir()
        shutil.copy(squares, tmp_path / day / "cage.mp4")
    (tmp_path / "broken.mp4").write_text("not a video")
    (tmp_path / "marks.json").write_text('[{"object": "late", "frame": 5, "points": [[26, 24]]}]')
    path = tmp_path / "videos.csv"
    path.write_text(
        "video,object,x,y,w,h,stop,prompts,genotype\n"
        f"day1/cage.mp4,red,{RED},,,wild\n"
        f"broken.mp4,red,{RED},,,\n"
        f"day1/cage.mp4,blue,{BLUE},,,\n"
        f"absent.mp4,red,{RED},,,\n"
        "day2\\cage.mp4,,,,,,12,marks.json,\n"
    )
    return path


def statuses(out):
    with (out / "batch.csv").open(newline="") as file:
        return {row["run"]: (row["status"], row["frames"]) for row in csv.DictReader(file)}


def test_a_batch_survives_bad_videos_and_resumes(manifest, tmp_path, stand_in, capsys):
    out = tmp_path / "out"
    assert followspot("batch", manifest, "--out", out) == 1
    assert statuses(out) == {
        "day1/cage": ("done", "40"),
        "broken": ("failed", ""),
        "absent": ("failed", ""),
        "day2/cage": ("done", "7"),
    }
    assert len(capsys.readouterr().err.splitlines()) == 2
    assert Run.open(out / "day1/cage").objects == ["red", "blue"]
    assert frames_of(Run.open(out / "day2/cage"), "late") == list(range(5, 12))
    assert (out / "day2/cage/overlay.mp4").exists()

    assert "--resume" in refusal(capsys, "batch", manifest, "--out", out)
    followspot("correct", out / "day1/cage", "--swap", "red", "blue", "--frame", 9)
    corrected = tables(out / "day1/cage")
    for name in ("broken.mp4", "absent.mp4"):
        write_clip(tmp_path / name, 3)
    stand_in.tracked.clear()
    assert followspot("batch", manifest, "--out", out, "--resume") == 0
    assert len(stand_in.tracked) == 6
    assert tables(out / "day1/cage") == corrected
    assert followspot("batch", manifest, "--out", out, "--overwrite", "--no-overlay") == 0
    assert tables(out / "day1/cage") != corrected


def test_a_failure_while_tracking_costs_only_that_video(manifest, tmp_path, stand_in, monkeypatch):
    from stand_in import StandInTracker

    def update(self, frame, prompts=(), *, index, **options):
        if index == 20:
            raise RuntimeError("out of memory")
        return real(self, frame, prompts, index=index, **options)

    real, out = StandInTracker.update, tmp_path / "out"
    with monkeypatch.context() as patch:
        patch.setattr(StandInTracker, "update", update)
        followspot("batch", manifest, "--out", out)
    assert [statuses(out)[name][0] for name in ("day1/cage", "day2/cage")] == ["failed", "done"]
    assert frames_of(Run.open(out / "day1/cage"), "red") == list(range(20))
    followspot("batch", manifest, "--out", out, "--resume")
    assert statuses(out)["day1/cage"] == ("done", "40")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("video,x,y,w,h\n", "lists no video"),
        (f"a.mp4,{RED}\n", "needs a header row"),
        (f"video,x,y,w,h\n,{RED}\n", "line 2: the column `video` is empty"),
        ("video,x,y,w,h\na.mp4,1,2,3,\n", "line 2: a box needs"),
        (f"video,x,y,w,h\na.mp4,{RED}\na.mp4,{BLUE}\n", "line 3: 'object' has a second box"),
        (f"video,x,y,w,h\na.mp4,{RED}\nA.mov,{RED}\n", "would share the folder"),
        (f"video,run,x,y,w,h\na.mp4,../up,{RED}\n", "inside --out"),
        (f"video,stop,x,y,w,h\na.mp4,5,{RED}\na.mp4,6,,,,\n", "another stop"),
        (f"video,strat,x,y,w,h\na.mp4,5,{RED}\n", "none named start"),
        (f"video,x,y,w,h\nrtsp://me:hunter2@127.0.0.1/a,{RED}\n", "takes files and folders"),
    ],
)
def test_a_bad_manifest_is_refused_before_any_work(tmp_path, capsys, text, message):
    (tmp_path / "videos.csv").write_text(text)
    line = refusal(capsys, "batch", tmp_path / "videos.csv", "--out", tmp_path / "out")
    assert message in line
    assert "hunter2" not in line
    assert not (tmp_path / "out").exists()
