"""Real processes, real Ray and the real network."""

import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest import mock

import dying_worker
import miniatures as mini
import psutil
import pytest

from followspot.errors import FollowspotError
from followspot.evaluation import benchmark as module
from followspot.evaluation.benchmark import benchmark
from followspot.evaluation.datasets import open_dataset
from followspot.network.devices import thread_limit
from followspot.runs import parallel
from followspot.runs.parallel import run_tasks
from followspot.settings import Settings

SETTINGS = Settings(device="cpu")


@pytest.fixture(scope="module", autouse=True)
def ray():
    """Ray with a token and a folder of its own. Its sockets need a short path."""
    with (
        tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("RAY_TMPDIR", folder)
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())
        patch.setenv("PYTHONPATH", str(Path(dying_worker.__file__).parent), prepend=os.pathsep)
        # On a busy machine, slow is not dead.
        patch.setenv("RAY_worker_register_timeout_seconds", "300")
        patch.setenv("RAY_raylet_start_wait_time_s", "300")
        patch.setenv("RAY_health_check_failure_threshold", "100")
        patch.setenv("RAY_memory_monitor_refresh_ms", "0")
        yield pytest.importorskip("ray")


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    root = tmp_path_factory.mktemp("data")
    for name, frames in zip("abcd", (4, 7, 5, 6), strict=True):
        mini.own(root / name, frames, hidden=(3,))
    return open_dataset("folder", root)


@pytest.fixture(scope="module")
def single_process(dataset, tmp_path_factory):
    out = tmp_path_factory.mktemp("single")
    assert not benchmark(dataset, out, settings=SETTINGS, workers=1).failed
    return results(out)


@contextmanager
def private(ray):
    """A Ray started inside this block listens on loopback alone and contacts nobody."""
    environment = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    with (
        mock.patch.dict(os.environ, environment),
        mock.patch.object(ray._private.ray_constants, "ENABLE_RAY_CLUSTER", False),
        # With the dashboard and statistics both off, Ray still starts their server, which asks
        # the cloud providers' metadata addresses where it is running. No option stops that.
        mock.patch.object(ray._private.node.Node, "start_api_server"),
    ):
        yield


@pytest.fixture(scope="module")
def cluster(ray):
    from ray.cluster_utils import Cluster

    with private(ray):
        cluster = Cluster()
        try:
            for _ in range(2):
                cluster.add_node(
                    wait=False, num_cpus=1, object_store_memory=80 << 20, include_dashboard=False
                )
            cluster.wait_for_nodes(timeout=300)
            yield cluster
        finally:
            cluster.shutdown()


def results(out):
    paths = (*out.glob("*.txt"), *out.glob("confidence/*.txt"))
    return {path.name: path.read_text() for path in paths}


def survive_a_death(dataset, expected, out, monkeypatch, **where):
    monkeypatch.setattr(module, "track_sequence", dying_worker.track_and_die_once)
    folders = {clip.name: clip.folder for clip in dataset.clips}
    for folder in folders.values():
        (folder / "attempts").unlink(missing_ok=True)
    (folders["b"] / "doomed").touch()
    outcome = benchmark(dataset, out, settings=SETTINGS, **where)
    assert (outcome.failed, results(out)) == ({}, expected)
    attempts = {name: dying_worker.attempts(folder) for name, folder in folders.items()}
    assert {name: len(each) for name, each in attempts.items()} == {"a": 1, "b": 2, "c": 1, "d": 1}
    workers = {attempt for each in attempts.values() for attempt in each}
    assert len({process for _, process, _ in workers}) == len(workers)  # one network for each
    return workers


@pytest.fixture(params=["processes", "cluster"])
def where(request):
    if request.param == "processes":
        return {"workers": 2}
    return {"ray_address": request.getfixturevalue("cluster").address}


def test_local_workers_give_the_same_results_though_one_is_killed(
    dataset, single_process, out, monkeypatch
):
    workers = survive_a_death(dataset, single_process, out, monkeypatch, workers=2)
    assert {node for node, _, _ in workers} == {"None"}  # Ray was not even imported


def test_two_nodes_give_the_same_results_though_a_worker_is_killed(
    cluster, dataset, single_process, out, monkeypatch
):
    workers = survive_a_death(
        dataset, single_process, out, monkeypatch, ray_address=cluster.address
    )
    assert len({node for node, _, _ in workers}) == 2


def test_a_task_that_raises_or_always_dies_stops_nothing(where):
    def work(task, network):
        if task == "raises":
            raise FollowspotError("bad input")
        return os._exit(1) if task == "dies" else task.upper()

    tasks = ["dies", "raises", "fine"]
    outcomes = run_tasks(work, tasks, settings=SETTINGS, **where)
    assert {task: str(outcome) for task, outcome in outcomes} == {
        "dies": "its worker died 3 times",
        "raises": "bad input",
        "fine": "FINE",
    }


def test_weights_that_no_worker_can_load_end_the_run(where, tmp_path):
    with pytest.raises(FollowspotError, match=tmp_path.name):
        list(run_tasks(max, [1, 2], settings=Settings(model=tmp_path), **where))


def test_what_the_cluster_lacks_is_refused(cluster):
    with pytest.raises(FollowspotError, match="no GPU"):
        list(run_tasks(max, [1], settings=Settings(device="cuda"), ray_address=cluster.address))
    with thread_limit(2), pytest.raises(FollowspotError, match="has 2 cores"):
        list(run_tasks(max, [1], settings=SETTINGS, ray_address=cluster.address))


def test_workers_share_the_gpus_that_are_visible(monkeypatch):
    monkeypatch.setattr(parallel, "count_gpus", lambda: 2)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,3")
    monkeypatch.setattr(parallel, "_serve", lambda *_: os.environ["CUDA_VISIBLE_DEVICES"])
    assert sorted(gpu for _, gpu in run_tasks(max, [1, 2], settings=Settings())) == ["3", "5"]


def test_workers_end_when_the_command_is_killed():
    script = """
import os, time
from followspot.runs import parallel
parallel._serve = lambda *_: os.write(1, b"%d\\n" % os.getpid()) and time.sleep(600)
list(parallel.run_tasks(max, [1, 2], settings=parallel.Settings(device="cpu"), workers=2))
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as command:
        workers = [psutil.Process(int(command.stdout.readline())) for _ in range(2)]
        command.kill()
    for worker in workers:
        with suppress(psutil.NoSuchProcess):
            while worker.status() != psutil.STATUS_ZOMBIE:  # in a container, nobody may reap it
                assert time.time() < worker.create_time() + 300
                time.sleep(0.05)


def test_an_address_with_no_cluster_is_refused():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{closed.getsockname()[1]}", "127.0.0.1"):
            with pytest.raises(FollowspotError, match="cannot join the Ray cluster"):
                list(run_tasks(max, [1], settings=SETTINGS, ray_address=address))


def test_a_batch_on_workers_prints_only_its_results(demo, tmp_path):
    rows = [f"{name},{demo.path},fish,{','.join(map(str, demo.boxes[0]))},2" for name in "ab"]
    (tmp_path / "list.csv").write_text("\n".join(["run,video,object,x,y,w,h,stop", *rows]))
    words = ["batch", "list.csv", "--out", "runs", "--workers", "2", "--device", "cpu"]
    command = [sys.executable, "-m", "followspot", *words]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "2 done, 0 failed" in done.stdout
