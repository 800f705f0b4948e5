"""Mark an object in one frame and get its box and mask in every frame."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from followspot.detections import Detection
    from followspot.errors import FollowspotError
    from followspot.evaluation.benchmark import benchmark
    from followspot.evaluation.datasets import open_dataset
    from followspot.evaluation.scoring import score
    from followspot.finding.base import Detector
    from followspot.geometry import Box
    from followspot.masks import Mask
    from followspot.media.planes import Planes
    from followspot.media.sources import open_source
    from followspot.methods.base import MaskPolicy, MemoryPolicy, Score
    from followspot.methods.catalogue import Method
    from followspot.network.loading import load_network
    from followspot.prompts import Prompt
    from followspot.results import FrameResult, ObjectResult
    from followspot.runs.alike import Alike
    from followspot.runs.detectors import Finding
    from followspot.runs.exports import export
    from followspot.runs.job import Job
    from followspot.runs.measuring.arena import Arena
    from followspot.runs.measuring.tables import measure
    from followspot.runs.planning.plan import Plan
    from followspot.runs.rendering.blur import Blur
    from followspot.runs.rendering.cutout import Cutout
    from followspot.runs.rendering.plot import figure, plot
    from followspot.runs.rendering.render import render
    from followspot.runs.request import Request, read_prompts
    from followspot.runs.storage.folder import Run
    from followspot.runs.stream import track
    from followspot.settings import Settings
    from followspot.tracking.tracker import Tracker

__version__ = "0.3.2"
__all__ = [
    "Alike",
    "Arena",
    "Blur",
    "Box",
    "Cutout",
    "Detection",
    "Detector",
    "Finding",
    "FollowspotError",
    "FrameResult",
    "Job",
    "Mask",
    "MaskPolicy",
    "MemoryPolicy",
    "Method",
    "ObjectResult",
    "Plan",
    "Planes",
    "Prompt",
    "Request",
    "Run",
    "Score",
    "Settings",
    "Tracker",
    "benchmark",
    "export",
    "figure",
    "load_network",
    "measure",
    "open_dataset",
    "open_source",
    "plot",
    "read_prompts",
    "render",
    "score",
    "track",
]

# Imported on first use, so that the command's help and the scorer start at once.
_HOMES = {
    "Alike": "runs.alike",
    "Arena": "runs.measuring.arena",
    "Blur": "runs.rendering.blur",
    "Box": "geometry",
    "Cutout": "runs.rendering.cutout",
    "Detection": "detections",
    "Detector": "finding.base",
    "Finding": "runs.detectors",
    "FollowspotError": "errors",
    "FrameResult": "results",
    "Job": "runs.job",
    "Mask": "masks",
    "MaskPolicy": "methods.base",
    "MemoryPolicy": "methods.base",
    "Method": "methods.catalogue",
    "ObjectResult": "results",
    "Plan": "runs.planning.plan",
    "Planes": "media.planes",
    "Prompt": "prompts",
    "Request": "runs.request",
    "Run": "runs.storage.folder",
    "Score": "methods.base",
    "Settings": "settings",
    "Tracker": "tracking.tracker",
    "benchmark": "evaluation.benchmark",
    "export": "runs.exports",
    "figure": "runs.rendering.plot",
    "load_network": "network.loading",
    "measure": "runs.measuring.tables",
    "open_dataset": "evaluation.datasets",
    "open_source": "media.sources",
    "plot": "runs.rendering.plot",
    "read_prompts": "runs.request",
    "render": "runs.rendering.render",
    "score": "evaluation.scoring",
    "track": "runs.stream",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'followspot' has no attribute {name!r}")
    return getattr(import_module(f"followspot.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]  # for a shell's or a notebook's completion
