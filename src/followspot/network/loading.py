"""Choosing a device and a backend for the settings."""

import os
import sys
from pathlib import Path

from followspot.errors import FollowspotError
from followspot.network.base import Network
from followspot.network.graphs import GraphNetwork
from followspot.network.weights import find_weights
from followspot.settings import Settings

# More threads than this only wait for each other on a focus window.
MAX_FOCUS_THREADS = 8
_LINUX_GPU_NODES = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")


def load_network(settings: Settings | None = None, threads: int | None = None) -> Network:
    """The network for these settings' model, device and precision, to share between trackers."""
    settings = (settings or Settings()).resolved()
    device = _device(settings.device)
    precision = _precision(settings, device)
    weights = find_weights(str(settings.model))
    network: Network
    if device == "cpu" and precision in ("int8", "float32"):
        most = MAX_FOCUS_THREADS if settings.view == "focus" else _count_cores()
        network = GraphNetwork(weights, precision, threads or min(_count_cores(), most))
    else:
        import torch

        from followspot.network.eager import EagerNetwork

        if threads:
            torch.set_num_threads(threads)
        network = EagerNetwork(weights, device, precision)
    network.prepare(settings.sides)
    return network


def count_gpus() -> int:
    # Asking torch takes seconds, which a machine with no GPU driver can be spared.
    if sys.platform == "linux" and not any(Path(node).exists() for node in _LINUX_GPU_NODES):
        return 0
    import torch

    return torch.cuda.device_count()


def _count_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _has_mps() -> bool:
    if sys.platform != "darwin":
        return False
    import torch

    return torch.backends.mps.is_available()


def _device(asked: str) -> str:
    if asked == "auto":
        return "cuda" if count_gpus() else "mps" if _has_mps() else "cpu"
    kind, _, number = asked.partition(":")
    if (kind == "cuda" and int(number or 0) >= count_gpus()) or (kind == "mps" and not _has_mps()):
        raise FollowspotError(f"the device {asked} is not available here; try --device cpu")
    return asked


def _precision(settings: Settings, device: str) -> str:
    if settings.precision == "int8" and device != "cpu":
        raise FollowspotError(f"precision=int8 runs on the CPU only, not on {device}")
    if settings.precision != "auto":
        return settings.precision
    if device.startswith("cuda"):
        import torch

        return "bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float16"
    return "int8" if device == "cpu" and settings.view == "focus" else "float32"
