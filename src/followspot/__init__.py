"""Mark an object in one frame and get its box and mask in every frame."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from followspot.detections import Detection
    from followspot.errors import FollowspotError
    from followspot.geometry import Box
    from followspot.masks import Mask
    from followspot.media.planes import Planes
    from followspot.network.loading import load_network
    from followspot.prompts import Prompt
    from followspot.results import FrameResult, ObjectResult
    from followspot.runs.job import Job
    from followspot.runs.measuring.arena import Arena
    from followspot.runs.measuring.tables import measure
    from followspot.runs.planning.plan import Plan
    from followspot.runs.request import Request
    from followspot.runs.storage.folder import Run
    from followspot.runs.stream import track
    from followspot.settings import Settings
    from followspot.tracking.tracker import Tracker

__version__ = "0.3.0"
__all__ = [
    "Arena",
    "Box",
    "Detection",
    "FollowspotError",
    "FrameResult",
    "Job",
    "Mask",
    "ObjectResult",
    "Plan",
    "Planes",
    "Prompt",
    "Request",
    "Run",
    "Settings",
    "Tracker",
    "load_network",
    "measure",
    "track",
]

# Imported on first use, so that the command's help and the scorer start at once.
_HOMES = {
    "Arena": "runs.measuring.arena",
    "Box": "geometry",
    "Detection": "detections",
    "FollowspotError": "errors",
    "FrameResult": "results",
    "Job": "runs.job",
    "Mask": "masks",
    "ObjectResult": "results",
    "Plan": "runs.planning.plan",
    "Planes": "media.planes",
    "Prompt": "prompts",
    "Request": "runs.request",
    "Run": "runs.storage.folder",
    "Settings": "settings",
    "Tracker": "tracking.tracker",
    "load_network": "network.loading",
    "measure": "runs.measuring.tables",
    "track": "runs.stream",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'followspot' has no attribute {name!r}")
    return getattr(import_module(f"followspot.{_HOMES[name]}"), name)
