"""Editing, tracking and exporting through the HTTP interface."""

import io
import json
import shlex
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest
from made_media import plain_decode
from PIL import Image
from stand_in import StandInNetwork, make_run, true_box

from followspot.cli.main import main
from followspot.errors import FollowspotError
from followspot.prompts import Prompt
from followspot.runs.storage.folder import Run
from followspot.settings import Settings
from followspot.ui.downloads import KINDS
from followspot.ui.lanes import HIDDEN, UNTRACKED


@pytest.fixture
def client(serve, clip):
    client = serve(clip)
    client.wait(lambda state: state["model"]["state"] == "ready")
    return client


def mark(client, colour, frame=0, name=None):
    return client.edit("box", object=name, frame=frame, box=true_box(colour, frame))


def boxes(client, frame):
    results = client.ask(f"run/results/{frame}", wait=True).json()["results"]
    return {result["object"]: result["box"] and tuple(result["box"]) for result in results}


def test_a_region_has_the_exact_pixels_of_that_frame(client, clip):
    answer = client.ask("run/frames/7", region="10,5,400,30")
    assert np.array_equal(Image.open(io.BytesIO(answer.content)), plain_decode(clip)[7][5:35, 10:])
    assert Image.open(io.BytesIO(client.ask("run/frames/7", shrink=2).content)).size == (80, 48)


def test_a_mark_is_saved_and_previewed_before_any_tracking(client):
    name = mark(client, "red", 5)
    assert Run.open(client.job.run.path).prompts == (Prompt(name, 5, true_box("red", 5)),)
    assert client.ask("run/results/5").json()["awaited"] == [name]
    assert boxes(client, 5) == {name: true_box("red", 5)}


def test_points_from_many_tabs_at_once_all_count(client):
    name = mark(client, "red")
    points = [(9.5 + k, 20.5) for k in range(12)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda at: client.edit("point", object=name, frame=0, point=at), points))
    client.edit("remove point", object=name, frame=0, point=points.pop())
    assert sorted(client.job.plan.prompts[0].points) == points


def test_removing_the_last_point_removes_the_prompt(client):
    name = client.edit("point", frame=3, point=(20, 20))
    client.edit("remove point", object=name, frame=3, point=(20, 20))
    assert client.job.plan.prompts == ()


def test_every_edit_can_be_undone_and_redone(client):
    steps = [
        ("box", {"frame": 0, "box": true_box("red", 0)}),
        ("new object", {}),
        ("rename", {"object": "object 1", "name": " red "}),
        ("colour", {"object": "red", "colour": "#102030"}),
        ("point", {"object": "red", "frame": 0, "point": (1, 1), "negative": True}),
        ("end", {"object": "red", "frame": 30}),
        ("remove end", {"object": "red", "frame": 30}),
        ("swap", {"object": "red", "other": "object 2", "start": 10}),
        ("remove prompt", {"object": "red", "frame": 0}),
        ("delete object", {"object": "red"}),
    ]
    plans = [client.job.plan]
    for kind, fields in steps:
        client.edit(kind, **fields)
        assert client.job.plan != plans[-1], kind
        plans.append(client.job.plan)
    for step, expected in (("undo", plans[-2::-1]), ("redo", plans[1:])):
        for plan in [*expected, expected[-1]]:
            client.tell(f"run/history/{step}")
            assert Run.open(client.job.run.path).plan == plan


def test_a_bad_request_gets_its_cause_and_changes_nothing(client):
    name = mark(client, "red")
    client.edit("new object")
    before = client.job.plan
    cases = {
        "outside the 160 x 96": {"kind": "box", "frame": 0, "box": [500, 0, 5, 5]},
        "frame 40": {"kind": "box", "frame": 40, "box": [0, 0, 5, 5]},
        "no mask here": {"kind": "point", "frame": 1, "point": [5, 5], "negative": True},
        "already an object": {"kind": "rename", "object": name, "name": "object 2"},
        "one line of text": {"kind": "rename", "object": name, "name": "a\nb"},
        "#RRGGBB": {"kind": "colour", "object": name, "colour": "url(x)"},
        "no object 'gone'": {"kind": "box", "object": "gone", "frame": 0, "box": [0, 0, 5, 5]},
        "frame: ": {"kind": "end", "object": name, "frame": -1},
    }
    for cause, body in cases.items():
        assert cause in client.tell("run/edit", **body).json()["error"]
    assert client.job.plan == before
    assert "no frame 40" in client.ask("run/frames/40").json()["error"]
    assert "no results yet" in client.finish("run/export", format="coco")["task"]["error"]


@pytest.mark.parametrize(
    ("direction", "frames"),
    [("forward", range(10, 40)), ("backward", range(11)), ("both", range(40))],
)
def test_each_direction_tracks_its_side_and_leaves_nothing_to_do(client, direction, frames):
    mark(client, "blue", 10)
    state = client.finish("run/track", direction=direction, frame=10)
    assert (state["task"]["state"], state["task"]["total"]) == ("done", len(frames))
    assert (client.job.run.frames, state["run"]["left"]) == (frames, 0)


def test_a_correction_runs_again_from_its_frame_and_an_undo_needs_no_tracking(client):
    name = mark(client, "red")
    client.finish("run/track")
    mark(client, "blue", 30, name)
    assert client.finish("run/track")["task"]["done"] == 10
    assert [boxes(client, n)[name] for n in (10, 35)] == [true_box("red", 10), true_box("blue", 35)]
    client.tell("run/history/undo")
    assert boxes(client, 35)[name] == true_box("red", 35)


def test_pause_resume_and_cancel(client, monkeypatch):
    monkeypatch.setenv("STAND_IN_DELAY", "0.1")
    mark(client, "blue", 39)
    client.tell("run/track", direction="backward", frame=39)
    client.wait(lambda state: state["task"]["rate"])
    assert "wait for the tracking" in client.tell("run/export", format="mot").json()["error"]
    paused = client.finish("run/halt", how="paused")
    assert paused["task"]["state"] == "paused"
    assert paused["task"]["done"] == 40 - paused["run"]["left"] < 40
    client.tell("run/track")
    client.wait(lambda state: state["task"]["done"] > paused["task"]["done"])
    assert client.finish("run/halt", how="cancelled")["task"]["state"] == "cancelled"
    monkeypatch.delenv("STAND_IN_DELAY")
    client.finish("run/track")
    assert client.job.run.frames == range(40)


def test_the_lanes_show_what_was_just_tracked_in_both_directions(serve, clip):
    client = serve(clip)
    client.edit("box", frame=10, box=true_box("red", 10))
    client.finish("run/track", direction="both", frame=10)
    levels = list(client.ask("run/lanes", start=0, stop=40, columns=40).content)
    assert [n for n, level in enumerate(levels) if level in (HIDDEN, UNTRACKED)] == [20, 21, 22, 23]


def test_the_lanes_of_an_earlier_run_follow_the_edits(serve, clip):
    prompts = [Prompt(name, 0, true_box(name, 0)) for name in ("red", "blue")]
    client = serve(make_run(clip.with_name("run"), clip, prompts).path)
    client.wait(lambda state: not state["reading"])
    client.edit("swap", object="red", other="blue", start=22)
    client.edit("end", object="red", frame=30)

    def lanes(columns):
        data = client.ask("run/lanes", start=0, stop=40, columns=columns).content
        return np.frombuffer(data, np.uint8).reshape(2, columns)

    assert np.argwhere(lanes(40) == HIDDEN).tolist() == [[0, 20], [0, 21], [1, 22], [1, 23]]
    assert np.argwhere(lanes(40) == UNTRACKED).tolist() == [[0, n] for n in range(30, 40)]
    assert np.array_equal(lanes(4), lanes(40).reshape(2, 4, 10).min(axis=2))
    state = client.wait(lambda state: state["run"]["reviewed"])
    hidden = [span for span in state["run"]["review"] if span["kind"] == "hidden"]
    assert [(span["start"], *span["objects"]) for span in hidden] == [(20, "red"), (22, "blue")]


def test_marks_are_kept_while_the_model_loads_fails_and_is_tried_again(serve, clip):
    may_end, outcomes = threading.Event(), [FollowspotError("no weights"), StandInNetwork()]

    def load(_):
        may_end.wait(60)
        if isinstance(outcome := outcomes.pop(0), Exception):
            raise outcome
        return outcome

    with mock.patch("followspot.network.loading.load_network", load):
        client = serve(clip)
        mark(client, "red")
        assert (client.state()["model"]["state"], boxes(client, 0)) == ("loading", {})
        may_end.set()
        assert client.wait(lambda state: state["model"]["error"])["model"]["error"] == "no weights"
        assert client.finish("run/track")["task"]["done"] == 40


def test_every_download_is_made(client):
    mark(client, "red")
    client.finish("run/track")
    made = {}
    for kind in KINDS:
        task = client.finish("run/export", format=kind)["task"]
        assert task["state"] == "done", task
        made[task["name"]] = client.ask("run/download").content
    assert len(made) == len(KINDS) and all(made.values())
    assert made["clip-tracks.csv"] == (client.job.run.path / "tracks.csv").read_bytes()
    assert len(json.loads(made["clip-coco.json"])["annotations"]) == 36
    notes = client.finish("run/export", format="yolo", images=True)["task"]["notes"]
    assert any("left out 4 of 40 frames" in note for note in notes)
    names = zipfile.ZipFile(io.BytesIO(client.ask("run/download").content)).namelist()
    assert sum(name.endswith(".jpg") for name in names) == 36  # red is lost on the rest


def test_the_commands_do_what_the_page_did(serve, clip):
    clip = clip.rename(clip.with_name("it's $(a) clip.mp4"))
    client = serve(clip, Settings(preset="fast", context=4.0), fps=10)
    first, second = mark(client, "red", 5), mark(client, "blue", 5)
    client.finish("run/track", direction="both", frame=5)
    client.edit("swap", object=first, other=second, start=10, stop=15)
    client.edit("end", object=second, frame=33)
    commands = client.finish("run/export", format="mot")["run"]["commands"]
    for kind in ("track", "mot alone", "yolo alone", "davis", "blur", "overlay"):
        assert main(shlex.split(commands[kind])[1:]) == 0, kind
    run = client.job.run
    again = Run.open(f"{run.path}-again")
    assert (list(again.rows()), again.settings) == (list(run.rows()), run.settings)
    assert (run.path / "mot.txt").read_bytes() == client.ask("run/download").content
