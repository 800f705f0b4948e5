"""Run independent tasks in this process, in several on this machine, or on a Ray cluster."""

import functools
import itertools
import logging
import os
import signal
import socket
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

from followspot.errors import FORESEEN, FollowspotError, import_extra
from followspot.network.devices import chosen_threads, count_gpus, count_threads, thread_limit
from followspot.settings import Settings

if TYPE_CHECKING:
    from followspot.network.base import Network

Task = TypeVar("Task")
Result = TypeVar("Result")

MAX_WORKERS = 1024
RETRIES = 2  # of a task whose worker died; a task that raises is not tried again
CONNECT_SECONDS = 10
_DIED = f"its worker died {RETRIES + 1} times"
_WORKER_ENVIRONMENT = {
    "TQDM_DELAY": "inf",  # the workers' progress bars would overwrite each other
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",  # the network's buffers grow with the largest object
}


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
    if ray_address:
        yield from _on_cluster(work, tasks, settings.portable(), ray_address, workers or len(tasks))
        return
    gpus = _local_gpus(settings)
    count = min(workers or len(gpus) or 1, len(tasks))
    if count == 1:
        network = _load(settings, threads=None)
        yield from ((task, _attempt(work, task, network)) for task in tasks)
        return
    serve = functools.partial(_serve, work, settings.portable(), count_threads(count))
    with ExitStack() as cleanup:
        pool = [_Worker(gpus[k % len(gpus)] if gpus else None) for k in range(count)]
        for worker in pool:
            cleanup.callback(worker.stop)
        yield from _in_processes(serve, tasks, pool)


def check_workers(workers: int | None, ray_address: str | None, settings: Settings) -> None:
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise FollowspotError(f"the number of workers is from 1 to {MAX_WORKERS}, not {workers}")
    # Given either of these, Ray would start a cluster of its own, open to the network.
    if ray_address is not None and ray_address.strip() in ("", "local"):
        raise FollowspotError("a Ray address is HOST:PORT or auto; --workers N needs none")
    if ray_address and settings.device.startswith("cuda:"):
        raise FollowspotError("a Ray cluster assigns the GPUs itself: use --device cuda")


def _local_gpus(settings: Settings) -> list[str]:
    """The GPUs to share out, as CUDA_VISIBLE_DEVICES names them."""
    count = count_gpus() if settings.device in ("auto", "cuda") else 0
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return visible.split(",")[:count] if visible else [str(number) for number in range(count)]


class _Worker:
    """A pool of one process, since a pool fails all of its tasks when any process dies."""

    def __init__(self, gpu: str | None) -> None:
        self._environment = _WORKER_ENVIRONMENT | ({"CUDA_VISIBLE_DEVICES": gpu} if gpu else {})
        self._pool: Any = None

    def submit(self, serve: Callable[[Task], Any], task: Task) -> Future[Any]:
        from loky import ProcessPoolExecutor

        if self._pool is not None:
            try:
                return self._pool.submit(serve, task)
            except BrokenExecutor:
                self.stop()
        self._pool = ProcessPoolExecutor(
            1, initializer=_follow_parent, initargs=(os.getpid(),), env=self._environment
        )
        return self._pool.submit(serve, task)

    def stop(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(kill_workers=True)


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end if it is killed, or the runs would stay locked."""
    import psutil
    from tqdm import tqdm

    def watch(process: psutil.Process) -> None:
        process.wait()
        os._exit(1)

    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a stopped worker would leak
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, args=(psutil.Process(parent),), daemon=True).start()


def _in_processes(
    serve: Callable[[Task], Any], tasks: Sequence[Task], idle: list[_Worker]
) -> Iterator[tuple[Task, Any]]:
    waiting = deque((task, 0) for task in tasks)  # with the deaths that each has seen
    running: dict[Future[Any], tuple[_Worker, Task, int]] = {}
    while waiting or running:
        while waiting and idle:
            worker, (task, deaths) = idle.pop(), waiting.popleft()
            running[worker.submit(serve, task)] = worker, task, deaths
        finished = wait(running, return_when=FIRST_COMPLETED).done.pop()
        worker, task, deaths = running.pop(finished)
        idle.append(worker)
        if not isinstance(error := finished.exception(), BrokenExecutor):
            yield task, error or _checked(finished.result())
        elif deaths < RETRIES:
            waiting.appendleft((task, deaths + 1))
        else:
            yield task, FollowspotError(_DIED)


@contextmanager
def _join(address: str, settings: Settings) -> Iterator[int]:
    """Yields the number of GPUs for each worker."""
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
        # Ray would wait for ever for a node that is large enough.
        most = max(node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"])
        if (chosen_threads() or 0) > max(most, 1):
            raise FollowspotError(f"no node of the Ray cluster has {chosen_threads()} cores")
        yield int(on_gpus)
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


def _on_cluster(
    work: Callable[[Task, "Network"], Result],
    tasks: Sequence[Task],
    settings: Settings,
    address: str,
    at_once: int,
) -> Iterator[tuple[Task, Result | Exception]]:
    ray, threads = import_extra("ray", "ray"), chosen_threads() or 1
    waiting = iter(tasks)
    running: dict[Any, Task] = {}
    with _join(address, settings) as gpus:
        # Without max_calls=0, Ray ends a GPU worker, and its network, after every task.
        serve = ray.remote(num_cpus=threads, num_gpus=gpus, max_retries=RETRIES, max_calls=0)(
            _serve
        )
        try:
            while True:
                for task in itertools.islice(waiting, at_once - len(running)):
                    running[serve.remote(work, settings, threads, task)] = task
                if not running:
                    return
                (finished,), _ = ray.wait(list(running))
                yield running.pop(finished), _checked(_fetch(ray, finished))
        finally:
            for unfinished in running:
                ray.cancel(unfinished, force=True)


def _fetch(ray: Any, finished: Any) -> Any:
    try:
        return ray.get(finished)
    except ray.exceptions.WorkerCrashedError:
        return FollowspotError(_DIED)
    except ray.exceptions.RayError as error:
        return FollowspotError(f"Ray failed: {str(error).strip().splitlines()[-1]}")


def _checked(outcome: Any) -> Any:
    if isinstance(outcome, _NoNetwork):
        raise FollowspotError(outcome.reason)
    return outcome


def _serve(work: Any, settings: Settings, threads: int, task: Any) -> Any:
    try:
        network = _load_once(settings, threads)
    except FORESEEN as error:
        return _NoNetwork(str(error))
    with thread_limit(threads):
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
