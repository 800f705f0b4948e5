"""What this machine has to compute on."""

import importlib
import platform
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from followspot.errors import FollowspotError, install_hint

_LINUX_GPU_NODES = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")  # NVIDIA's, AMD's and WSL's
_chosen_threads: int | None = None


def choose_device(asked: str) -> str:
    if asked == "auto":
        device = "cuda" if count_gpus() else "mps" if _has_mps() else "cpu"
        if device == "cpu" and _has_gpu_driver() and _torch() is None:
            _suggest_torch()
        return device
    kind, _, number = asked.partition(":")
    if kind != "cpu":
        require_torch(f"the device {asked}")
    if (kind == "cuda" and int(number or 0) >= count_gpus()) or (kind == "mps" and not _has_mps()):
        raise FollowspotError(f"the device {asked} is not available here; try --device cpu")
    return asked


def require_torch(purpose: str) -> Any:
    if (torch := _torch()) is None:
        raise FollowspotError(f"{purpose} needs torch and transformers: {install_hint('gpu')}")
    return torch


def count_gpus() -> int:
    """The CUDA devices that can be used."""
    # Importing torch takes seconds, which a machine with no GPU driver is spared.
    if sys.platform == "linux" and not any(Path(node).exists() for node in _LINUX_GPU_NODES):
        return 0
    return torch.cuda.device_count() if (torch := _torch()) else 0


def _has_mps() -> bool:
    torch = _torch() if sys.platform == "darwin" else None
    return torch is not None and torch.backends.mps.is_available()


def _has_gpu_driver() -> bool:
    """Whether there is a GPU that PyTorch's usual build could use: NVIDIA's or Apple's."""
    if sys.platform == "darwin":
        return platform.machine() == "arm64"
    return Path(_LINUX_GPU_NODES[0]).exists() or shutil.which("nvidia-smi") is not None


def _torch() -> Any:
    """None unless the stages can be imported, which also takes a transformers that has SAM 2."""
    try:
        importlib.import_module("followspot.network.stages.assembly")
    except ImportError:
        return None
    return importlib.import_module("torch")


@cache
def _suggest_torch() -> None:
    print(f"followspot: using the CPU; to use the GPU, {install_hint('gpu')}", file=sys.stderr)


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
