"""What this machine has to compute on."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from followspot.errors import FollowspotError

_LINUX_GPU_NODES = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")
_chosen_threads: int | None = None


def count_gpus() -> int:
    # Asking torch takes seconds, which a machine with no GPU driver can be spared.
    if sys.platform == "linux" and not any(Path(node).exists() for node in _LINUX_GPU_NODES):
        return 0
    import torch

    return torch.cuda.device_count()


def count_cores() -> int:
    """Those that this process may use, by its affinity and by a container's quota."""
    from loky import cpu_count

    return cpu_count()


def chosen_threads() -> int | None:
    return _chosen_threads


def count_threads(processes: int = 1) -> int:
    """How many threads each of so many processes computes with."""
    return _chosen_threads or max(count_cores() // processes, 1)


@contextmanager
def thread_limit(threads: int | None) -> Iterator[None]:
    """Networks loaded inside this block, on any thread, and OpenCV use this many threads."""
    global _chosen_threads
    if threads is None:
        yield
        return
    import cv2

    before, _chosen_threads = (_chosen_threads, cv2.getNumThreads()), threads
    cv2.setNumThreads(threads)
    try:
        yield
    finally:
        _chosen_threads = before[0]
        cv2.setNumThreads(before[1])


def _has_mps() -> bool:
    if sys.platform != "darwin":
        return False
    import torch

    return torch.backends.mps.is_available()


def choose_device(asked: str) -> str:
    if asked == "auto":
        return "cuda" if count_gpus() else "mps" if _has_mps() else "cpu"
    kind, _, number = asked.partition(":")
    if (kind == "cuda" and int(number or 0) >= count_gpus()) or (kind == "mps" and not _has_mps()):
        raise FollowspotError(f"the device {asked} is not available here; try --device cpu")
    return asked
