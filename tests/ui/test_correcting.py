"""What the page's buttons mean, what its status says, and its ways out of trouble."""

import shutil
import time
from pathlib import Path
from unittest import mock

import pytest
from run_checks import frames_of, on
from stand_in import StandInNetwork, make_run, true_box

from followspot import Run, Settings
from followspot.ui.lanes import UNTRACKED


@pytest.fixture
def client(serve, clip):
    """Both squares, tracked from frame 10."""
    make_run(clip.with_suffix(".run"), clip, [on("red", 10), on("blue", 10)])
    client = serve(clip)
    client.wait(lambda state: state["model"]["state"] == "ready")
    return client


def mark(client, name, frame, square=None):
    return client.edit("box", object=name, frame=frame, box=true_box(square or name, frame))


def sources(client, name):
    """For each frame, the prompted frame that it is tracked from."""
    return [o.memories[-1] for r in client.job.run.results() for o in r if o.object == name]


def test_a_correction_goes_back_alone_and_can_then_go_forwards(client):
    mark(client, "blue", 30)
    client.finish("run/track", direction="backward", frame=30)
    assert sources(client, "blue") == [10] + [30] * 20 + [10] * 9
    assert frames_of(client.job.run, "red") == list(range(10, 40))
    assert client.finish("run/track", direction="forward", frame=30)["task"]["done"] == 10
    assert sources(client, "blue") == [10] + [30] * 29


def test_with_no_correction_a_button_carries_every_object_further(client):
    client.finish("run/track", direction="backward", frame=25)
    assert [frames_of(client.job.run, name) for name in ("red", "blue")] == [list(range(40))] * 2


def test_refining_a_first_prompt_and_going_back_keeps_its_later_frames(client):
    client.edit("point", object="blue", frame=10, point=true_box("blue", 10).centre)
    assert client.finish("run/track", direction="backward", frame=10)["run"]["left"] == 30


def test_a_mark_and_its_direction_are_one_undo(client):
    before = client.job.plan
    mark(client, "blue", 30)
    client.finish("run/track", direction="both", frame=30)
    client.tell("run/history/undo")
    assert (client.job.plan, client.state()["run"]["left"]) == (before, 0)


@pytest.fixture
def running(serve, clip, monkeypatch):
    """One object, being tracked slowly."""
    monkeypatch.setenv("STAND_IN_DELAY", "0.03")
    client = serve(clip)
    mark(client, None, 0, "blue")
    client.tell("run/track")
    client.wait(lambda state: state["task"]["done"] > 2)
    return client


def test_a_pause_outlives_an_export_and_a_renaming_but_not_a_new_mark(running):
    paused = running.finish("run/halt", how="paused")["paused"]
    running.edit("rename", object="object 1", name="blue")
    assert running.finish("run/export", format="tracks")["paused"] == paused
    mark(running, None, 0, "red")
    assert running.state()["paused"] is None


def test_renaming_while_tracking_keeps_the_total(running):
    running.edit("rename", object="object 1", name="blue")
    task = running.wait(lambda state: state["task"]["state"] == "done")["task"]
    assert (task["done"], task["total"]) == (40, 40)


def test_an_undo_while_tracking_leaves_no_false_gap(running):
    running.tell("run/history/undo")
    running.wait(lambda state: state["task"]["state"] == "done")
    running.tell("run/history/redo")
    running.finish("run/track")
    assert UNTRACKED not in running.ask("run/lanes", start=0, stop=40, columns=40).content


def test_a_pause_before_the_first_frame_knows_the_total(serve, clip):
    def slowly(_):
        time.sleep(0.5)
        return StandInNetwork()

    with mock.patch("followspot.network.loading.load_network", slowly):
        client = serve(clip)
        mark(client, None, 0, "red")
        client.tell("run/track")
        assert client.finish("run/halt", how="paused")["task"]["total"] == 40


def test_nothing_is_to_track_outside_the_runs_frames(serve, clip):
    run = make_run(clip.with_name("run"), clip, [on("red", 8)], direction="both", frames=(5, 12))
    assert serve(run.path).state()["run"]["objects"][0]["stretches"] == [[5, 8], [8, 12]]


@pytest.mark.parametrize("name", ["run.json", "followspot.sqlite"])
def test_a_damaged_run_lets_its_video_start_afresh(serve, clip, name):
    folder = make_run(clip.with_suffix(".run"), clip, [on("red", 0)]).path
    (folder / name).write_text("{" * 200)
    run = serve(clip).state()["run"]
    assert (Path(run["folder"]).name, "clip.run is damaged" in run["notes"][0]) == (
        "clip-2.run",
        True,
    )
    assert (folder / name).read_text() == "{" * 200


@pytest.mark.parametrize("renamed", ["clip.mp4", "clip.run"])
def test_a_video_finds_its_run_after_either_is_renamed_while_open(client, clip, renamed):
    old = clip.with_name(renamed)
    new = old.rename(old.with_stem("other"))
    assert renamed in client.state()["lost"]
    client.tell("open", path=new.name if old == clip else clip.name).raise_for_status()
    state = client.state()
    assert (state["lost"], len(state["run"]["objects"])) == (None, 2)


def test_a_copy_of_a_video_does_not_take_its_run(serve, clip):
    make_run(clip.with_suffix(".run"), clip, [on("red", 0)])
    assert serve(shutil.copy(clip, clip.with_name("copy.mp4"))).job.run.path.name == "copy.run"


def test_the_page_imports_a_runs_own_method_only_if_it_is_named(serve, clip):
    method = "followspot_test_method:Own"
    with mock.patch("followspot.methods.catalogue._imported"):
        run = make_run(
            clip.with_name("run"), clip, [on("red", 0)], settings=Settings(method=method)
        )
    with mock.patch("pkgutil.resolve_name", side_effect=ImportError("it was tried")):
        for settings, error in (
            (None, f"--method {method}"),
            (Settings(method=method), "was tried"),
        ):
            client = serve(run.path, settings)
            assert error in client.wait(lambda state: state["model"]["error"])["model"]["error"]
            assert client.ask("run/results/3").json()["results"]
            client.workspace.close()


def test_a_chosen_reading_is_the_prompts_mask_and_clicks_refine_it(client):
    mark(client, "blue", 30)
    marks = client.job.plan.prompts[-1]

    def step(sign):
        answer = client.tell("run/reading", object="blue", frame=30, step=sign)
        return answer.json()["error"] if answer.is_error else client.job.plan.prompts[-1]

    assert (step(1).mask.area, step(1)) == (400, "these marks have no larger reading")
    assert (step(-1), step(-1).mask.area) == (marks, 64)
    client.edit("point", object="blue", frame=30, point=true_box("blue", 30).centre)
    refined = Run.open(client.job.run.path).prompts[-1]
    assert (refined.mask.area, len(refined.points)) == (64, 1)
