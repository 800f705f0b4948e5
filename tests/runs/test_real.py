"""The run folder on the real weights, whose state is far richer than the stand-in's."""

import itertools

import pytest
from run_checks import assert_valid, followspot, tables

from followspot import Prompt, Run, Settings, load_network
from followspot.media.demo_clip import write_demo_clip
from followspot.runs.job import Job
from followspot.runs.planning.plan import Plan
from followspot.runs.request import Request

SETTINGS = Settings()
LOOK_ALIKE = (530, 208, 82, 46)  # on frame 2


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("real") / "clip.mp4"
    return path, write_demo_clip(path)


def test_a_run_in_parts_equals_the_unbroken_run(clip, tmp_path):
    (path, boxes), network = clip, load_network(SETTINGS)
    prompts = [Prompt("a", 0, boxes[0]), Prompt("b", 2, LOOK_ALIKE), Prompt("a", 8, boxes[8])]
    request = Request(path, Plan.of(prompts), SETTINGS, (0, 12))
    with Job.create(tmp_path / "whole", request, network=network) as job:
        list(job.track())
    for _ in range(12):
        with Job.resume(tmp_path / "parts", request, network=network) as job:
            list(itertools.islice(job.track(), 1))
    assert job.run.complete
    assert tables(tmp_path / "parts") == tables(tmp_path / "whole")
    assert all(result["a"].box.iou(boxes[result.frame]) > 0.6 for result in job.run.results())


def test_the_commands_track_both_ways_explain_and_correct(clip, tmp_path):
    path, boxes = clip
    words = ["--frames", ":7", "--frame", 2, "--direction", "both", "--explain"]
    assert followspot("track", path, "--box", f"fish={LOOK_ALIKE}", *words, "--out", tmp_path) == 0
    assert followspot("correct", tmp_path, "--frame", 4, "--box", boxes[4]) == 0
    run = Run.open(tmp_path)
    on_target = [result["fish"].box.iou(boxes[result.frame]) > 0.5 for result in run.results()]
    assert on_target == [False] * 4 + [True] * 3
    assert run.workings(0)["fish"].record
    assert_valid(tmp_path)


def test_a_further_mark_on_a_frame_encodes_no_window_again(tmp_path, demo, network, monkeypatch):
    stages, run = [], network.run
    monkeypatch.setattr(
        network, "run", lambda calls: stages.extend(c.stage for c in calls) or run(calls)
    )
    with Job.create(tmp_path, Request(demo.path), network=network) as job:
        first = job.preview(Prompt(box=demo.boxes[0]))
        assert "encode" in stages
        stages.clear()
        assert first in job.readings(Prompt(box=demo.boxes[0])) and "encode" not in stages
        later = job.preview(Prompt(frame=9, box=demo.boxes[9]))
    assert demo.boxes[9].iou(later.box) > 0.8


def test_an_expected_click_encodes_no_overview(tmp_path, demo, network, monkeypatch):
    click, sides, run = Prompt(frame=3, points=[demo.boxes[3].centre]), [], network.run
    with Job.create(tmp_path, Request(demo.path), network=network) as job:
        unexpected = job.preview(click)
        job.expect_click(0)
        job.expect_click(3)
        monkeypatch.setattr(
            network,
            "run",
            lambda calls: (
                sides.extend(16 * c.cells for c in calls if c.stage == "encode") or run(calls)
            ),
        )
        assert job.preview(click) == unexpected
    assert set(sides) == {224}
