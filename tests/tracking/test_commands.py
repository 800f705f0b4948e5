"""`demo` and `explain`, with the real weights."""

import pytest
from PIL import Image

from followspot import Run
from followspot.cli.main import main
from followspot.media.demo_clip import DEMO_BOX


def test_the_demo_runs_and_a_second_one_changes_nothing(demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["demo"]) == 0
    run = Run.open("followspot-demo")
    assert demo.boxes[-1].iou(run.result(len(demo.boxes) - 1)["fish"].box) > 0.8
    assert "hidden" in [span.kind for span in run.review]
    overlay = (run.path / "overlay.mp4").read_bytes()
    assert main(["demo"]) == 0
    assert (run.path / "overlay.mp4").read_bytes() == overlay


def tracked(demo, folder, *options):
    words = ["track", demo.path, "--box", DEMO_BOX, "--frames", "0:5", "--out", folder, *options]
    assert main([*map(str, words), "--no-overlay"]) == 0
    return str(folder)


@pytest.mark.parametrize("method", ["samite", "dam4sam"])
def test_explain_records_and_draws_a_frame(demo, tmp_path, method):
    folder = tracked(demo, tmp_path / "run", "--method", method, "--explain")
    workings = Run.open(folder).workings(4)["object"]
    assert len(workings.record["candidates"]) == 3
    assert workings.record["memories"][-1]["frame"] == 3
    assert ("prior" in workings.maps) == (method == "samite")
    for frame in ("0", "4"):
        assert main(["explain", folder, "--frame", frame]) == 0
        assert Image.open(tmp_path / f"run/explain-{frame}-object-1.png").width > 1000
    assert main(["explain", folder, "--frame", "4"]) == 1
    assert main(["explain", folder, "--frame", "9"]) == 1


def test_explain_needs_the_workings(demo, tmp_path, capsys):
    assert main(["explain", tracked(demo, tmp_path / "run"), "--frame", "1"]) == 1
    assert "track again with --explain" in capsys.readouterr().err
