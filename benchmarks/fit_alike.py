"""Fits the two models of finding by example, on every mask that its looks weigh.

    python benchmarks/fit_alike.py FOOTAGE

It prints the entries `alike_mask` and `alike` of followspot/tracking/weights.json. The targets are
model-labelled: the present readings of the true boxes. alike.py judges the result on other clips.
"""

import argparse
import json
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
from alike_cases import FITTED, boxes_of, searched
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from followspot import Prompt, Tracker
from followspot.finding.alike.template import Template
from followspot.tracking.fitted import WEIGHTS

PENALTY = 1.0
# Set, as these clips hold too few things of another size to fit it: they give it either sign.
SIZE = -0.3


class Look(NamedTuple):
    clip: str
    cues: list  # of each mask
    ious: np.ndarray  # of each mask with its nearest object


def looks_of(footage, case, tracker):
    """Without those at the example itself, which says nothing of other objects."""
    seen, look = [], Template.look

    def logged(*arguments):
        seen.append(matches := (yield from look(*arguments)))
        return matches

    with mock.patch.object(Template, "look", logged):
        frame, example, _ = searched(footage, case, tracker)
    boxes = boxes_of(footage, case.clip, case.frame)
    truth = [tracker.preview(frame, Prompt(box=box)).mask for box in boxes]
    for matches in filter(None, seen):
        if case.frame or all(each.mask.iou(example) < 0.4 for each in matches):
            ious = [max(map(each.mask.iou, truth)) for each in matches]
            yield Look(case.clip, [each.cues for each in matches], np.array(ious))


def balanced(groups):
    """A weight for each item, so that a large group counts less than by its number."""
    counts = Counter(groups)
    weights = np.array([(counts[group] + 3) ** -0.5 for group in groups])
    return weights / weights.mean()


def table(cues, names):
    return np.array([[each[name] for name in names] for each in cues])


def fit_rank(looks):
    """Weights whose softmax over a look's masks favours those with the highest IoU."""
    names, looks = list(WEIGHTS["alike_mask"]), [each for each in looks if each.ious.max() > 0.5]
    tables = [table(each.cues, names) for each in looks]
    spread, weights = np.concatenate(tables).std(axis=0), balanced([each.clip for each in looks])
    targets = [softmax(12 * each.ious) for each in looks]

    def loss(scaled):
        pairs = zip(tables, targets, strict=True)
        fits = [target @ log_softmax(cues @ (scaled / spread)) for cues, target in pairs]
        return PENALTY * scaled @ scaled - weights @ fits

    return dict(zip(names, minimize(loss, np.zeros(len(names))).x / spread, strict=True))


def fit_score(looks, rank):
    """A logistic regression on each look's best mask."""
    names = [name for name in WEIGHTS["alike"] if name not in ("bias", "size")]
    best = [(table(each.cues, rank) @ list(rank.values())).argmax() for each in looks]
    chosen = [each.cues[k] for each, k in zip(looks, best, strict=True)]
    cues, offsets = table(chosen, names), SIZE * table(chosen, ["size"])[:, 0]
    ious = np.array([each.ious[k] for each, k in zip(looks, best, strict=True)])
    target, mean, spread = ((ious - 0.3) / 0.25).clip(0, 1), cues.mean(axis=0), cues.std(axis=0)
    weights = balanced([(each.clip, y > 0.5) for each, y in zip(looks, target, strict=True)])

    def loss(values):
        logits = values[0] + offsets + (cues - mean) / spread @ values[1:]
        misfit = np.logaddexp(0, logits) - target * logits
        return PENALTY * values[1:] @ values[1:] + weights @ misfit

    bias, *scaled = minimize(loss, np.zeros(len(names) + 1)).x
    slopes = scaled / spread
    return {"bias": bias - slopes @ mean, "size": SIZE} | dict(zip(names, slopes, strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("footage", type=Path)
    footage, tracker = parser.parse_args().footage, Tracker()
    looks = [look for case in FITTED for look in looks_of(footage, case, tracker)]
    rank = fit_rank(looks)
    for name, weights in (("alike_mask", rank), ("alike", fit_score(looks, rank))):
        print(name, json.dumps({cue: round(weight, 2) for cue, weight in weights.items()}))


if __name__ == "__main__":
    main()
