"""Linear models over cues. docs/methods.md says where the weights in weights.json come from."""

import json
import math
from collections.abc import Mapping
from importlib.resources import files

WEIGHTS: dict[str, dict[str, float]] = json.loads(
    files(__package__).joinpath("weights.json").read_text()
)


def logit(model: str, cues: Mapping[str, float]) -> float:
    """A linear model's answer. The cue named "bias" is always 1."""
    weights = WEIGHTS[model].items()
    return float(sum(weight * (1 if cue == "bias" else cues[cue]) for cue, weight in weights))


def sigmoid(value: float) -> float:
    return (1 + math.tanh(value / 2)) / 2
