"""From a path to a run folder, and the command itself."""

import re
import shutil
import signal

import httpx
import pytest
from page_driver import launched
from PIL import Image
from stand_in import make_run, true_box, write_clip

from followspot.cli.main import main
from followspot.errors import FollowspotError
from followspot.prompts import Prompt
from followspot.runs.storage.folder import Run
from followspot.settings import Settings
from followspot.ui.server import listen

RED = true_box("red", 0)


def test_a_video_comes_back_with_its_run(serve, clip):
    first = serve(clip)
    first.edit("box", frame=0, box=RED)
    first.workspace.close()
    again = serve(clip).state()["run"]
    assert again["folder"] == str(clip.with_suffix(".run"))
    assert again["objects"][0]["prompts"] == [0]


def test_another_video_or_other_options_get_a_run_of_their_own(serve, clip):
    make_run(clip.with_suffix(".run"), clip, [Prompt("red", 0, RED)])
    assert serve(clip, Settings(preset="fast")).job.run.path.name == "clip-2.run"
    namesake = write_clip(clip.with_name("other.mp4"), 5).rename(clip.with_suffix(".mov"))
    assert serve(namesake).job.run.path.name == "clip-3.run"
    with pytest.raises(FollowspotError, match="began with other options"):
        serve(clip.with_suffix(".run"), Settings(preset="fast"))


def test_looking_at_a_video_leaves_nothing_behind(serve, clip):
    serve(clip).workspace.close()
    assert list(clip.parent.iterdir()) == [clip]


def test_frames_runs_and_videos_are_listed_and_opened(serve, clip):
    frames = clip.with_name("frames")
    frames.mkdir()
    for number in range(3):
        Image.new("RGB", (32, 20)).save(frames / f"{number}.png")
    make_run(clip.with_name("earlier"), clip, [Prompt("red", 0, RED)])
    clip.with_name("notes.txt").touch()
    client = serve(clip.parent)
    kinds = {entry["name"]: entry["kind"] for entry in client.ask("files").json()["entries"]}
    assert kinds == {"clip.mp4": "video", "earlier": "run", "frames": "folder"}
    assert client.ask("files", path="frames").json()["images"] == 3
    for path, count in (("frames", 3), ("earlier", 40)):
        client.tell("open", path=path).raise_for_status()
        assert client.state()["run"]["count"] == count
    assert serve(frames, fps=5).state()["run"]["fps"] == 5


def test_a_failed_opening_keeps_the_open_run_and_a_stale_tab_cannot_edit(serve, clip):
    clip.with_name("broken.mp4").write_bytes(b"not a video")
    shutil.copy(clip, clip.with_name("second.mp4"))
    client = serve(clip)
    key = client.state()["run"]["key"]
    assert "not a video" in client.tell("open", path="broken.mp4").json()["error"]
    assert client.state()["run"]["key"] == key
    client.tell("open", path="second.mp4").raise_for_status()
    assert client.post(f"api/runs/{key}/edit", json={"kind": "new object"}).status_code == 409


def test_bad_input_gets_one_line(serve, clip, capsys):
    serve(clip)
    with listen(0) as taken:
        cases = {
            "no file or folder": [clip.with_name("absent.mp4")],
            "another run is writing": [clip],
            "needs a recording": ["0"],
            "--out goes with": [clip.parent, "--out", clip.with_name("out")],
            "cannot listen on port": [clip, "--port", taken.getsockname()[1]],
        }
        for cause, words in cases.items():
            assert main(["ui", "--no-browser", *map(str, words)]) == 1
            assert re.fullmatch(f"followspot: .*{cause}.*\n", capsys.readouterr().err)


def test_ctrl_c_while_tracking_leaves_a_run_that_the_command_line_finishes(serve, clip):
    with (
        launched(clip, module="stand_in", STAND_IN_DELAY="0.1") as (process, address),
        httpx.Client(base_url=f"{address}api/", trust_env=False, timeout=60) as client,
    ):
        run = f"runs/{client.get('state').json()['run']['key']}"
        client.post(f"{run}/edit", json={"kind": "box", "frame": 0, "box": RED})
        client.post(f"{run}/track", json={})
        while client.get("state").json()["task"]["done"] < 2:
            pass
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0
    folder = clip.with_suffix(".run")
    assert 2 <= len(Run.open(folder).frames) < 40
    assert main(["track", str(clip), "--out", str(folder), "--resume", "--no-overlay"]) == 0
    assert Run.open(folder).frames == range(40)
