"""Choosing a backend and a precision for the settings."""

from followspot.errors import FollowspotError
from followspot.network.base import Network
from followspot.network.devices import choose_device, count_threads, require_torch
from followspot.network.onnx_backend import GraphNetwork
from followspot.network.weights import find_weights
from followspot.settings import Settings


def load_network(settings: Settings | None = None, threads: int | None = None) -> Network:
    """The network for these settings' model, device and precision, to share between trackers."""
    settings = (settings or Settings()).resolved()
    device = choose_device(settings.device)
    precision = _precision(settings, device)
    weights = find_weights(str(settings.model))
    threads = threads or count_threads()
    network: Network
    if device == "cpu" and precision in ("int8", "float32"):
        network = GraphNetwork(weights, precision, threads)
    else:
        require_torch(f"precision={precision}").set_num_threads(threads)
        from followspot.network.batches import BatchNetwork

        network = BatchNetwork(weights, device, precision)
    network.prepare(settings.sides)
    return network


def _precision(settings: Settings, device: str) -> str:
    if settings.precision == "int8" and device != "cpu":
        raise FollowspotError(f"precision=int8 runs on the CPU only, not on {device}")
    if settings.precision != "auto":
        return settings.precision
    if device.startswith("cuda"):
        return "float16"  # finer than bfloat16, and activations stay under a hundredth of its range
    return "int8" if device == "cpu" and settings.view == "focus" else "float32"
