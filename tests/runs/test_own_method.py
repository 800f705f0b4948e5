"""`--method MODULE:NAME`. The module leaves a file behind whenever it is imported."""

import itertools
import sys
from pathlib import Path

import miniatures as mini
import pytest
from run_checks import BOTH, followspot, on, refusal, tables

from followspot import FollowspotError, Job, Plan, Prompt, Request, Run, Settings, Tracker, track

MODULE = """
from pathlib import Path

from followspot.methods.base import MaskPolicy, Score
from followspot.methods.catalogue import Method
from followspot.methods.sam2 import NewestMemories

Path("imported").touch()


class PreferLarge(MaskPolicy):
    def score(self, candidate):
        Path("used").touch()
        return Score(candidate.quality * (candidate.mask.area if candidate.mask else 0))


Large = Method(PreferLarge, NewestMemories)
"""
OWN = "own_method:Large"


def forget():
    sys.modules.pop("own_method", None)
    Path("imported").unlink(missing_ok=True)


@pytest.fixture(autouse=True)
def module(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("own_method.py").write_text(MODULE)
    sys.path_importer_cache.pop("", None)
    yield
    forget()


def test_it_runs_in_track_jobs_and_benchmarks(demo, network):
    settings = Settings(method=OWN, device="cpu")
    request = Request(demo.path, Plan.of([Prompt(box=demo.boxes[0])]), settings, (0, 6))
    found = track(demo.path, demo.boxes[0], settings=settings, frames=(0, 6), network=network)
    masks = [result[0].mask for result in found]
    Path("used").unlink()
    for _ in range(6):
        with Job.resume("run", request, network=network) as job:
            list(itertools.islice(job.track(), 1))
    assert [result[0].mask for result in job.run.results()] == masks
    Path("used").unlink()
    mini.own(Path("data/a"), 3)
    assert followspot("benchmark", "folder", "data", "--out", "results", "--method", OWN) == 0
    assert Path("used").exists()


def test_a_run_folder_never_imports_it_unless_it_is_named_again(squares, stand_in, capsys):
    assert followspot("track", squares, *BOTH, "--method", OWN, "--out", "run") == 0
    forget()
    before, correction = tables(Path("run")), ["--frame", 9, "--box", f"red={on('red', 9).box}"]
    assert followspot("export", "run", "--format", "mot", "--out", "mot.txt") == 0
    assert followspot("render", "run", "--out", "drawn.mp4") == 0
    assert f"--method {OWN}" in refusal(capsys, "correct", "run", *correction)
    assert "began with method" in refusal(capsys, "correct", "run", *correction, "--method", "a:b")
    with pytest.raises(FollowspotError, match="name it again"):
        track(squares, on("red", 0).box, settings=Run.open("run").settings)
    assert (Path("imported").exists(), tables(Path("run"))) == (False, before)
    assert followspot("correct", "run", *correction, "--method", OWN) == 0
    assert Path("imported").exists()


def test_a_tracker_refuses_a_stored_name_too(network):
    with pytest.raises(FollowspotError, match="name it again"):
        Tracker(Settings.from_dict({"method": OWN}), network=network)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent:Large", "No module named 'absent'"),
        ("own_method:large", "has no attribute 'large'"),
        ("own_method:PreferLarge", "is not a followspot.methods.catalogue.Method"),
        ("own_method", "or MODULE:NAME"),
    ],
)
def test_a_wrong_name_is_refused_before_anything_is_written(squares, capsys, name, message):
    assert message in refusal(capsys, "track", squares, *BOTH, "--method", name, "--out", "run")
    assert not Path("run").exists()
