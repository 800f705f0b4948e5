"""Who may talk to the server, and what it may read."""

import shutil
from unittest import mock

import pytest
from PIL import Image
from stand_in import make_run, true_box

from followspot.prompts import Prompt
from followspot.ui.server import listen


def test_it_listens_on_loopback_only():
    with listen(0) as listener:
        assert listener.getsockname()[0] == "127.0.0.1"


def test_nothing_is_served_without_the_token(serve, clip):
    client, other = serve(clip), serve(clip.parent)
    origin, token, _ = client.address.rsplit("/", 2)
    key, other_token = client.workspace.session.key, other.address.split("/")[-2]
    for start in ("", f"/{token[:-1]}", f"/{token}x", f"/{other_token}", "/é"):
        for path in ("/", "/js/main.js", "/api/state", f"/api/runs/{key}/frames/0"):
            answer = client.get(origin + start + path)
            assert answer.status_code == 403 and token not in answer.text
        edit = client.post(f"{origin}{start}/api/runs/{key}/edit", json={"kind": "new object"})
        assert edit.status_code == 403
    assert client.job.plan.objects == ()
    assert client.get(f"{origin}/{token}", follow_redirects=True).status_code == 200


def test_the_address_given_to_the_browser_works_once(serve, clip):
    client = serve(clip.parent)
    with mock.patch("threading.Thread") as thread:
        client.server.open_browser()
    (address,) = thread.call_args.kwargs["args"]
    assert client.address not in address
    assert client.get(address, follow_redirects=True).url == client.address
    assert client.get(address).status_code == 403


def test_a_foreign_host_or_origin_is_refused(serve, clip):
    client = serve(clip.parent)
    port = client.base_url.port
    hosts = ("example.test", f"example.test:{port}", f"127.0.0.1.example.test:{port}")
    origins = ("http://example.test", "null", f"http://127.0.0.1:{port + 1}")
    for headers in [{"host": host} for host in hosts] + [{"origin": one} for one in origins]:
        assert client.get("api/state", headers=headers).status_code == 403
        opening = client.post("api/open", json={"path": "clip.mp4"}, headers=headers)
        assert opening.status_code == 403
    assert client.workspace.session is None
    own = {"host": f"localhost:{port}", "origin": f"http://localhost:{port}"}
    assert client.get("api/state", headers=own).status_code == 200


def test_the_page_may_load_only_its_own_files(serve, clip):
    headers = serve(clip.parent).get("").headers
    assert headers["content-security-policy"].startswith("default-src 'self';")
    assert "unsafe" not in headers["content-security-policy"]
    assert headers["cache-control"] == "no-store"


@pytest.fixture
def outside(tmp_path, clip):
    """A folder beside the one that is opened, whose name starts the same."""
    folder = tmp_path / "videos-private"
    folder.mkdir()
    shutil.copy(clip, folder / "private.mp4")
    Image.new("RGB", (16, 16)).save(folder / "1.png")
    return folder


def test_a_path_outside_the_folder_is_refused(serve, clip, outside):
    (clip.parent / "link").symlink_to(outside)
    (clip.parent / "link.mp4").symlink_to(outside / "private.mp4")
    client = serve(clip.parent)
    paths = ["..", "../videos-private", "../absent", str(outside), "link", "link.mp4", "a\0b"]
    for path in [*paths, "../videos-private/private.mp4", "link/private.mp4"]:
        assert client.ask("files", path=path).status_code == 403, path
        assert client.tell("open", path=path).status_code == 403, path
    assert [entry["name"] for entry in client.ask("files").json()["entries"]] == ["clip.mp4"]
    assert client.get("%2e%2e/server.py").status_code == 404
    assert sorted(path.name for path in outside.iterdir()) == ["1.png", "private.mp4"]


def test_frames_and_runs_cannot_lead_outside(serve, clip, outside):
    (clip.parent / "frames").mkdir()
    (clip.parent / "frames" / "1.png").symlink_to(outside / "1.png")
    (clip.parent / "list.m3u8").write_text("#EXTM3U\n")
    run = make_run(
        clip.parent / "run", outside / "private.mp4", [Prompt("a", 0, true_box("red", 0))]
    )
    client = serve(clip.parent)
    assert client.tell("open", path="frames").status_code == 403
    assert "not a video" in client.tell("open", path="list.m3u8").json()["error"]
    refusal = client.tell("open", path="run")
    assert refusal.status_code == 403 and f"followspot ui {run.path}" in refusal.json()["error"]
    assert serve(run.path).state()["run"]["name"] == "private.mp4"
