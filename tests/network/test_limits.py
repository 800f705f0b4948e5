"""Threads and memory."""

import os
import subprocess
import sys

import cv2
import loky
import numpy as np
import pytest
import torch
from stand_in import write_clip

from followspot import Settings
from followspot.cli import demo
from followspot.cli.main import main
from followspot.network import loading
from followspot.network.devices import count_threads


def test_threads_reach_the_network_and_opencv_for_one_command(monkeypatch):
    seen, before = [], (count_threads(), cv2.getNumThreads())

    class Network:
        def __init__(self, weights, precision, threads):
            seen.extend([threads, cv2.getNumThreads()])

        def prepare(self, sides):
            pass

    monkeypatch.setattr(loading, "GraphNetwork", Network)
    monkeypatch.setattr(demo, "run", lambda _: not loading.load_network(Settings(device="cpu")))
    assert main(["demo", "--threads", "37"]) == 0
    assert (seen, (count_threads(), cv2.getNumThreads())) == ([37, 37], before)


@pytest.mark.parametrize("command", ["track", "ui", "correct", "batch", "benchmark"])
@pytest.mark.parametrize("count", ["0", "two", "5000"])
def test_a_bad_number_of_threads_is_one_line(command, count, capsys):
    with pytest.raises(SystemExit):
        main([command, "--threads", count])
    (line,) = capsys.readouterr().err.splitlines()
    assert "from 1 to 1024" in line


def test_workers_share_the_cores_that_are_allowed(monkeypatch):
    monkeypatch.setattr(loky, "cpu_count", lambda: 6)
    assert [count_threads(workers) for workers in (1, 2, 4, 9)] == [6, 3, 1, 1]


@pytest.mark.parametrize(
    "allocate",
    [
        lambda: np.empty(2**60, np.uint8),
        lambda: torch.empty(2**60, dtype=torch.uint8),
        lambda: cv2.resize(np.zeros((2, 2)), (2**28, 2**28)),
    ],
)
def test_lack_of_memory_is_one_line(allocate, monkeypatch, capsys):
    monkeypatch.setattr(demo, "run", lambda _: allocate())
    assert main(["demo"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("followspot: out of memory")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce these limits")
@pytest.mark.parametrize("limit", ["-v 400000", "-d 200000"])
def test_a_memory_cap_is_one_line(limit, tmp_path):
    clip = write_clip(tmp_path / "a.mp4", 2)
    words = ["-m", "followspot", "track", clip, "--box", "1,1,9,9", "--out", tmp_path / "run"]
    capped = ["sh", "-c", f'ulimit {limit} && exec "$@"', "sh", sys.executable, *words]
    environment = {name: value for name, value in os.environ.items() if "THREADS" not in name}
    done = subprocess.run(capped, env=environment, capture_output=True, text=True)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1 and line.startswith("followspot: out of memory")
