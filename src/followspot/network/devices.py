"""What this machine has to compute on."""

import os
import sys
from pathlib import Path

from followspot.errors import FollowspotError

_LINUX_GPU_NODES = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")


def count_gpus() -> int:
    # Asking torch takes seconds, which a machine with no GPU driver can be spared.
    if sys.platform == "linux" and not any(Path(node).exists() for node in _LINUX_GPU_NODES):
        return 0
    import torch

    return torch.cuda.device_count()


def count_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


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
