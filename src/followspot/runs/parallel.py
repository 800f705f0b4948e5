"""Run independent tasks in this process, or over processes, GPUs and machines with Ray."""

import functools
import importlib.util
import itertools
import logging
import math
import os
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar
from unittest import mock
from urllib.parse import urlsplit

from followspot.errors import FORESEEN, FollowspotError, import_extra
from followspot.network.devices import count_gpus
from followspot.settings import Settings

if TYPE_CHECKING:
    from followspot.network.base import Network

Task = TypeVar("Task")
Result = TypeVar("Result")

MAX_WORKERS = 1024
RETRIES = 2  # of a task whose worker died; a task that raises is not tried again
CONNECT_SECONDS = 10
OBJECT_STORE_BYTES = 200 * 2**20  # only tasks and their results pass through it


class _Share(NamedTuple):
    """What one worker gets."""

    threads: int
    gpus: float


class _NoNetwork(NamedTuple):
    """A worker could not load the network, which no other task would change."""

    reason: str


def run_tasks(
    work: Callable[[Task, "Network"], Result],
    tasks: Sequence[Task],
    *,
    settings: Settings,
    workers: int | None = None,
    ray_address: str | None = None,
) -> Iterator[tuple[Task, Result | Exception]]:
    """Start `work(task, network)` in the order given, and yield each outcome as it comes.

    A task that fails yields its exception and the rest go on. Each worker loads the network
    once. `workers` defaults to one for each GPU, or on a cluster to as many as fit. Workers may
    be on other machines, so tasks must hold absolute paths.
    """
    check_workers(workers, ray_address, settings)
    if not tasks:
        return
    count = min(workers or len(tasks), len(tasks))
    if ray_address is None:
        count = min(count, _local_workers(workers, settings))
    if ray_address is None and count == 1:
        network = _load(settings, threads=None)
        yield from ((task, _attempt(work, task, network)) for task in tasks)
        return
    with _join(ray_address, settings) if ray_address else _start(count, settings) as share:
        # Ray's own queue keeps the order and the workers busy. Only a cluster's can be too wide.
        at_once = count if ray_address else len(tasks)
        yield from _spread(work, tasks, settings.portable(), share, at_once)


def check_workers(workers: int | None, ray_address: str | None, settings: Settings) -> None:
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise FollowspotError(f"the number of workers is from 1 to {MAX_WORKERS}, not {workers}")
    # Given either of these, Ray would start a cluster of its own, open to the network.
    if ray_address is not None and ray_address.strip() in ("", "local"):
        raise FollowspotError("a Ray address is HOST:PORT or auto; --workers N needs none")
    if ray_address and settings.device.startswith("cuda:"):
        raise FollowspotError("a Ray cluster assigns the GPUs itself: use --device cuda")


@contextmanager
def private_ray() -> Iterator[None]:
    """A Ray started inside this block listens on loopback alone and contacts nobody."""
    environment = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    ray = import_extra("ray", "ray")
    with (
        mock.patch.dict(os.environ, environment),
        mock.patch.object(ray._private.ray_constants, "ENABLE_RAY_CLUSTER", False),
        # With the dashboard and statistics both off, Ray still starts their server, which asks
        # the cloud providers' metadata addresses where it is running. No option stops that.
        mock.patch.object(ray._private.node.Node, "start_api_server"),
    ):
        yield


def _local_workers(workers: int | None, settings: Settings) -> int:
    wanted = workers or max(_local_gpus(settings), 1)
    if wanted > 1 and importlib.util.find_spec("ray") is None:
        logging.getLogger(__name__).warning(
            "followspot: running in one process; %d workers need `pip install '.[ray]'`", wanted
        )
        return 1
    return wanted


def _local_gpus(settings: Settings) -> int:
    """How many GPUs here are Ray's to hand out."""
    if settings.device not in ("auto", "cuda"):
        return 0
    return count_gpus()


@contextmanager
def _start(workers: int, settings: Settings) -> Iterator[_Share]:
    gpus = _local_gpus(settings)
    # Ray would hide a GPU that the user named from workers that it gave none.
    environment = {} if gpus else {"RAY_EXPERIMENTAL_NOSET_CUDA_VISIBLE_DEVICES": "1"}
    with private_ray(), mock.patch.dict(os.environ, environment):
        ray = import_extra("ray", "ray")
        if ray.is_initialized():
            raise FollowspotError("this program already uses Ray: pass ray_address='auto'")
        ray.init(
            "local",
            num_cpus=workers,
            num_gpus=gpus,
            object_store_memory=OBJECT_STORE_BYTES,
            include_dashboard=False,
            logging_level=logging.ERROR,
        )
        try:
            cores = int(ray._private.utils.get_num_cpus())  # heeds a container's limit
            yield _Share(max(cores // workers, 1), 1 / math.ceil(workers / gpus) if gpus else 0)
        finally:
            ray.shutdown()


@contextmanager
def _join(address: str, settings: Settings) -> Iterator[_Share]:
    ray = import_extra("ray", "ray")
    connected_already = ray.is_initialized()
    try:
        if not connected_already:
            try:
                _knock(address)
                ray.init(address, logging_level=logging.ERROR)
            except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
                raise FollowspotError(f"cannot join the Ray cluster {address}: {error}") from error
        has_gpus = "GPU" in ray.cluster_resources()
        on_gpus = settings.device == "cuda" or (settings.device == "auto" and has_gpus)
        if on_gpus and not has_gpus:
            raise FollowspotError(f"the Ray cluster {address} has no GPU: use --device cpu")
        yield _Share(threads=1, gpus=int(on_gpus))
    finally:
        if not connected_already:
            ray.shutdown()


def _knock(address: str) -> None:
    """Ray would go on trying a mistyped address for many minutes."""
    if address != "auto":
        place = urlsplit(address if "://" in address else f"//{address}")
        if not (place.hostname and place.port):
            raise ValueError("its address must be HOST:PORT")
        socket.create_connection((place.hostname, place.port), CONNECT_SECONDS).close()


def _spread(
    work: Callable[[Task, "Network"], Result],
    tasks: Sequence[Task],
    settings: Settings,
    share: _Share,
    at_once: int,
) -> Iterator[tuple[Task, Result | Exception]]:
    ray = import_extra("ray", "ray")
    # Without max_calls=0, Ray ends a GPU worker, and its network, after every task.
    remote = ray.remote(num_cpus=1, num_gpus=share.gpus, max_retries=RETRIES, max_calls=0)(_serve)
    waiting = iter(tasks)
    running: dict[Any, Task] = {}
    try:
        while True:
            for task in itertools.islice(waiting, at_once - len(running)):
                running[remote.remote(work, task, settings, share.threads)] = task
            if not running:
                return
            (finished,), _ = ray.wait(list(running))
            try:
                outcome = ray.get(finished)
            except ray.exceptions.WorkerCrashedError:
                outcome = FollowspotError(f"its worker died {RETRIES + 1} times")
            except ray.exceptions.RayError as error:
                outcome = FollowspotError(f"Ray failed: {str(error).strip().splitlines()[-1]}")
            if isinstance(outcome, _NoNetwork):
                raise FollowspotError(outcome.reason)
            yield running.pop(finished), outcome
    finally:
        for unfinished in running:
            ray.cancel(unfinished, force=True)


def _serve(work: Any, task: Any, settings: Settings, threads: int) -> Any:
    try:
        network = _load_once(settings, threads)
    except FORESEEN as error:
        return _NoNetwork(str(error))
    return _attempt(work, task, network)


def _attempt(
    work: Callable[[Task, "Network"], Result], task: Task, network: "Network"
) -> Result | Exception:
    try:
        return work(task, network)
    except Exception as error:
        # A traceback would keep the failed task's frames and tensors alive.
        return error.with_traceback(None)


def _load(settings: Settings, threads: int | None) -> "Network":
    from followspot.network.loading import load_network

    return load_network(settings, threads=threads)


_load_once = functools.lru_cache(maxsize=1)(_load)
