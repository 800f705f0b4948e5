"""Real Ray and the real network."""

import ipaddress
import os
import secrets
import socket
import tempfile
from pathlib import Path

import dying_worker
import miniatures as mini
import pytest

from followspot.errors import FollowspotError
from followspot.evaluation import benchmark as module
from followspot.evaluation.benchmark import benchmark
from followspot.evaluation.datasets import open_dataset
from followspot.runs.parallel import private_ray, run_tasks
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


@pytest.fixture(scope="module")
def cluster(ray):
    from ray.cluster_utils import Cluster

    with private_ray():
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


def test_local_workers_give_the_same_results_in_private(ray, dataset, single_process, out):
    import psutil  # Ray brings it

    listening, commands = set(), set()

    def look(outcome):
        for process in psutil.Process().children(recursive=True) if outcome.tracked else ():
            try:
                commands.update(process.cmdline())
                listening.update(c.laddr.ip for c in process.net_connections() if not c.raddr)
            except psutil.NoSuchProcess:
                pass

    outcome = benchmark(dataset, out, settings=SETTINGS, workers=2, progress=look)
    assert (outcome.failed, results(out)) == ({}, single_process)
    assert listening
    assert all(ipaddress.ip_address(ip.removeprefix("::ffff:")).is_loopback for ip in listening)
    assert not any(word.endswith("dashboard.py") for word in commands)
    assert not ray.is_initialized()


def test_two_nodes_give_the_same_results_though_a_worker_is_killed(
    cluster, dataset, single_process, out, monkeypatch
):
    monkeypatch.setattr(module, "track_sequence", dying_worker.track_and_die_once)
    folders = {clip.name: clip.folder for clip in dataset.clips}
    (folders["b"] / "doomed").touch()
    outcome = benchmark(dataset, out, settings=SETTINGS, ray_address=cluster.address)
    assert (outcome.failed, results(out)) == ({}, single_process)
    attempts = {name: dying_worker.attempts(folder) for name, folder in folders.items()}
    assert {name: len(each) for name, each in attempts.items()} == {"a": 1, "b": 2, "c": 1, "d": 1}
    workers = {attempt for each in attempts.values() for attempt in each}
    assert len({node for node, _, _ in workers}) == 2
    assert len({process for _, process, _ in workers}) == len(workers)  # one network for each


def test_a_task_that_raises_or_always_dies_stops_nothing(cluster):
    def work(task, network):
        if task == "raises":
            raise FollowspotError("bad input")
        return os._exit(1) if task == "dies" else task.upper()

    tasks = ["dies", "raises", "fine"]
    outcomes = run_tasks(work, tasks, settings=SETTINGS, ray_address=cluster.address)
    assert {task: str(outcome) for task, outcome in outcomes} == {
        "dies": "its worker died 3 times",
        "raises": "bad input",
        "fine": "FINE",
    }


def test_what_no_worker_can_do_ends_the_run(cluster, tmp_path):
    causes = {Settings(device="cuda"): "no GPU", Settings(model=tmp_path): tmp_path.name}
    for settings, cause in causes.items():
        with pytest.raises(FollowspotError, match=cause):
            list(run_tasks(max, [1], settings=settings, ray_address=cluster.address))


def test_an_address_with_no_cluster_is_refused():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{closed.getsockname()[1]}", "127.0.0.1"):
            with pytest.raises(FollowspotError, match="cannot join the Ray cluster"):
                list(run_tasks(max, [1], settings=SETTINGS, ray_address=address))
