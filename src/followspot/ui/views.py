"""A run, and one frame of it, as the JSON that the page reads."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from followspot.results import ObjectResult
from followspot.runs.job import Job
from followspot.runs.storage.folder import Run
from followspot.runs.storage.review import LOW_CONFIDENCE, RISK_THRESHOLD
from followspot.ui.downloads import commands
from followspot.ui.edits import prompts_on
from followspot.ui.pictures import outline


def run_view(job: Job, notes: Sequence[str]) -> dict[str, Any]:
    run, count = job.run, job.source.exact_count()
    settings, frames = run.settings, range(count)[run.record.start : run.record.stop]
    pending = defaultdict(list)
    for name, start, stop, direction in job.pending():
        pending[name].append({"start": start, "stop": stop, "direction": direction})
    objects = [
        {
            "name": name,
            "colour": run.colours[name],
            "prompts": [keyframe.frame for keyframe in track.keyframes],
            "ends": [ending.frame for ending in track.endings()],
            "stretches": [
                (part.start, part.stop)
                for start, stop, _ in run.plan.layout[name]
                if (part := range(max(start, frames.start), min(stop, frames.stop)))
            ],
            "swaps": [
                {"start": swap.start, "stop": swap.stop or count, "objects": swap.names}
                for swap in run.plan.swaps
                if name in swap.names
            ],
            "pending": pending[name],
        }
        for name, track in run.plan.tracks.items()
    ]
    return {
        "name": Path(run.name).name,
        "folder": str(run.path),
        "size": run.frame_size,
        "fps": float(run.fps),
        "count": count,
        "start": frames.start,
        "stop": frames.stop,
        "quality": settings.preset if settings.view == "focus" else "full view",
        "notes": list(dict.fromkeys([*notes, *run.record.notes, *job.source.notes])),
        "objects": objects,
        "left": job.frames_left(),
        "review": [span._asdict() for span in run.review],
        "reviewed": run.complete,
        "commands": commands(run),
    }


def frame_view(run: Run, frame: int, previews: Mapping[str, ObjectResult | None]) -> dict[str, Any]:
    """`previews` stand in for results on prompted frames; None is one that is still to be made."""
    results = {name: preview for name, preview in previews.items() if preview}
    results |= {result.object: result for result in run.result(frame)}
    prompts = [
        {"object": p.object, "box": p.box, "points": p.points, "negative": p.negative_points}
        for p in prompts_on(run.plan, frame)
    ]
    return {
        "results": [_result_view(name, result) for name, result in results.items()],
        "prompts": prompts,
        "awaited": [name for name in previews if name not in results],
    }


def _result_view(name: str, result: ObjectResult) -> dict[str, Any]:
    return {
        "object": name,
        "confidence": float(result.confidence),
        "doubt": (result.reason or LOW_CONFIDENCE) if result.risk >= RISK_THRESHOLD else None,
        "box": result.box and [int(value) for value in result.box],
        "outline": outline(result.mask) if result.mask else [],
        "window": result.window and [int(value) for value in result.window.box],
        "memories": sorted({int(frame) for frame in result.memories}),
    }
