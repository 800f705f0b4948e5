"""What `--explain` records of a frame."""

from typing import Any

import numpy as np

from followspot.geometry import Box
from followspot.masks import box_of
from followspot.methods.base import Candidate, Score
from followspot.results import ObjectResult, Workings
from followspot.tracking.hypotheses import Award
from followspot.tracking.segmenter import Segmentation, Segmenter
from followspot.tracking.tracklet import Proposal, final_look


def workings_of(
    segmenter: Segmenter, proposal: Proposal, award: Award, result: ObjectResult
) -> Workings:
    assert result.window is not None
    record: dict[str, Any] = {
        "prompted": proposal.prompted is not None,
        "carried": result.carried,
        "window": list(result.window),
        "looks": [_look(each) for each in proposal.looks],
        "prediction": _numbers(proposal.predicted or box_of(proposal.bid.expected)),
        "hypotheses": [
            {
                "box": _numbers(each.mask.box),
                "score": float(each.score),
                "cues": {name: float(value) for name, value in each.cues.items()},
                "distractor": bid.is_distractor,
                "awarded": each is award.hypothesis,
            }
            for bid in proposal.bids
            for each in bid.hypotheses
        ],
        "contested": award.contested,
    }
    if result.carried or not (proposal.looks or result.mask):
        chosen = {"box": _numbers(result.box)}
        unseen: dict[str, Any] = {
            "presence": None,
            "chosen": chosen,
            "candidates": [],
            "memories": [],
            "check": {},
        }
        return Workings(record | unseen, {})
    look, recall = final_look(segmenter, proposal, award), proposal.recall
    record |= {
        "presence": look.chosen.presence,
        "chosen": _candidate(look.chosen, look.score),
        "candidates": [
            _candidate(candidate, score)
            | {"chosen": candidate.pointer is look.chosen.pointer and bool(result.mask)}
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


def _look(look: Segmentation) -> dict[str, Any]:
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
