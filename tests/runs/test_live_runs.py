"""Runs on a stream that each test serves on loopback, behind a password."""

import signal
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from made_media import write_video
from run_checks import (
    assert_valid,
    contents,
    followspot,
    launch,
    read_tracks,
    refusal,
    video_frames,
)

from followspot.runs.storage.folder import Run

PASSWORD = "hunter2"
BOX = ["--box", "4,4,8,8"]


@pytest.fixture(scope="module")
def stream(tmp_path_factory):
    path = tmp_path_factory.mktemp("stream") / "a.ts"
    data = write_video(path, 100, options={"tune": "zerolatency", "g": "10"}).read_bytes()

    @contextmanager
    def serve(pace=0.001, falls_silent=False):
        done = threading.Event()

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200)
                self.end_headers()
                with suppress(OSError):
                    for start in range(0, len(data), 376):
                        self.wfile.write(data[start : start + 376])
                        time.sleep(pace)
                done.wait(60 * falls_silent)

            def log_message(self, *ignored):
                pass

        with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            try:
                yield f"http://me:{PASSWORD}@127.0.0.1:{server.server_port}/a?key={PASSWORD}"
            finally:
                done.set()
                server.shutdown()

    return serve


def assert_saved(folder, printed):
    run = Run.open(folder)
    assert run.complete
    assert len(video_frames(folder / "overlay.mp4")) == len(read_tracks(folder)) > 0
    assert f"Dropped {run.record.dropped} frames" in printed
    assert PASSWORD not in printed
    assert not any(PASSWORD.encode() in data for data in contents(folder).values())
    assert_valid(folder)
    return run


def test_a_slow_tracker_drops_frames_and_is_told(stream, tmp_path, stand_in, capsys, monkeypatch):
    monkeypatch.setenv("STAND_IN_DELAY", "0.05")
    with stream() as url:
        assert followspot("track", url, *BOX, "--out", tmp_path, "--explain") == 0
        run = assert_saved(tmp_path, "".join(capsys.readouterr()))
        assert run.record.dropped == 100 - len(run.frames) > 0
        assert run.workings(run.frames[-1])["object"].record["age"] == 100  # the sum of `elapsed`
        for words, message in (
            (["track", url, *BOX, "--out", tmp_path, "--resume"], "cannot be resumed"),
            (["track", url, *BOX, "--out", tmp_path / "b", "--direction", "backward"], "forwards"),
            (["correct", tmp_path, *BOX, "--frame", 1], "was live"),
        ):
            line = refusal(capsys, *words)
            assert (message in line, PASSWORD in line) == (True, False)
    assert followspot("correct", tmp_path, "--rename", "object", "cat") == 0
    assert [row["object"] for row in read_tracks(tmp_path)] == ["cat"] * len(run.frames)


def test_a_dead_source_times_out_with_results_saved(stream, tmp_path, stand_in, capsys):
    with stream(falls_silent=True) as url:
        assert followspot("track", url, *BOX, "--out", tmp_path, "--timeout", 1) == 1
    summary, errors = capsys.readouterr()
    assert "timed out" in errors.splitlines()[-1]
    assert_saved(tmp_path, summary + errors)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_is_the_usual_way_to_end(stream, tmp_path):
    with stream(pace=0.01) as url, launch("track", url, *BOX, "--out", tmp_path) as process:
        while not ((tmp_path / "tracks.csv").exists() and read_tracks(tmp_path)):
            assert process.poll() is None
            time.sleep(0.005)
        process.send_signal(signal.SIGINT)
        printed = "".join(process.communicate())
    assert process.returncode == 0
    assert_saved(tmp_path, printed)
