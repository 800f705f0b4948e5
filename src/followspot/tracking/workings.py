"""What `--explain` records of a frame."""

from typing import Any

import numpy as np

from followspot.geometry import Box
from followspot.methods.base import Candidate, Score
from followspot.results import Workings
from followspot.tracking.looks import Look
from followspot.tracking.objects import Sighting


def workings_of(sighting: Sighting) -> Workings:
    look, recall = sighting.look, sighting.recall
    record = {
        "prompted": sighting.prompted,
        "window": list(look.window),
        "looks": [_look(each) for each in sighting.looks],
        "prediction": _numbers(sighting.expected),
        "presence": look.chosen.presence,
        "chosen": _candidate(look.chosen, look.score),
        "candidates": [
            _candidate(candidate, score) | {"chosen": candidate is look.chosen}
            for candidate, score in zip(look.candidates, look.scores, strict=True)
        ],
        "memories": [
            {
                "frame": memory.frame,
                "row": row,
                "score": recall.scores.get(memory.frame),
                "quality": memory.quality,
                "box": _numbers(memory.box),
                "window": list(memory.window),
            }
            for memory, row in recall.memories
        ]
        if recall
        else [],
        "check": look.check,
    }
    maps: dict[str, np.ndarray] = {
        f"candidate_{k}": candidate.logits > 0 for k, candidate in enumerate(look.candidates)
    }
    if look.prompt:
        maps |= {name: prior.astype(np.float16) for name, prior in look.prompt._asdict().items()}
    return Workings(record, maps)


def _look(look: Look) -> dict[str, Any]:
    return {"window": list(look.window), "presence": look.chosen.presence}


def _candidate(candidate: Candidate, score: Score) -> dict[str, Any]:
    return {
        "box": _numbers(candidate.box),
        "quality": candidate.quality,
        "motion": score.motion,
        "score": score.total,
    }


def _numbers(box: Box | None) -> list[float] | None:
    return box and [round(float(value), 2) for value in box]
