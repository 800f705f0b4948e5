"""Fits the weights that rank a mark's readings, and judges them with groups of clips left out.

    python benchmarks/fit_marks.py FOOTAGE SET... [--kind box|click]

It prints weights for that entry of followspot/tracking/weights.json. Where a clip has no masks,
the target is model-labelled: the present reading of its true box. Leave out of `click` the clips
whose labels are parts, such as faces.
"""

import argparse
from itertools import islice
from pathlib import Path

import numpy as np
from clips import clips_of, deepest, grown
from scipy.optimize import minimize
from scipy.special import softmax

from followspot import Box, Prompt, Settings, Tracker
from followspot.methods.catalogue import method_for
from followspot.tracking.batching import run
from followspot.tracking.fitted import WEIGHTS
from followspot.tracking.frames import EncodedFrame
from followspot.tracking.marks import boxes, clicks
from followspot.tracking.marks.reader import reading_window
from followspot.tracking.segmenter import Segmenter

FOLDS, PENALTY = 6, 1e-3


def examples(tracker, clip, kind, random):
    """For each mark, its readings' cues (n, cues) and their IoUs with the target (n,)."""
    settings = tracker.settings.resolved(tracker.network.weights.size)
    segmenter = Segmenter(tracker.network, settings, method_for(settings))
    for index, picture in islice(enumerate(clip.frames()), 0, 31, 30):
        if not (true_box := Box(*clip.truth[0, index].tolist())).area:
            continue
        frame = EncodedFrame(picture, index)
        target = (
            clip.mask(index) if clip.masks else tracker.preview(picture, Prompt(box=true_box)).mask
        )
        margins = [[0] * 4, [0.2] * 4, random.uniform(0.05, 0.2, 4), random.uniform(-0.08, 0.03, 4)]
        for box in [grown(true_box, each) for each in margins] if kind == "box" else [None]:
            if box:
                step = boxes.read_box(
                    segmenter, frame, reading_window(segmenter, frame, Prompt(box=box)), box
                )
            else:
                click = deepest(target)
                step = clicks.read_click(
                    segmenter, frame, clicks.pyramid(click, frame.size, settings.sides), click
                )
            if readings := run(tracker.network, step):
                masks = [
                    (boxes.trimmed(each, box) if box else each.candidate).mask for each in readings
                ]
                cues = [[each.cues[name] for name in WEIGHTS[kind]] for each in readings]
                yield np.array(cues), np.array([mask.iou(target) if mask else 0 for mask in masks])


def fit(marks):
    """The weights whose softmax choice has the highest expected IoU."""
    spread = np.concatenate([cues for cues, _ in marks]).std(axis=0) + 1e-6

    def loss(scaled):
        expected = np.mean([softmax(cues @ (scaled / spread)) @ ious for cues, ious in marks])
        return PENALTY * scaled @ scaled - expected

    return minimize(loss, np.zeros(len(spread))).x / spread


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("footage", type=Path)
    parser.add_argument("sets", nargs="+")
    parser.add_argument("--kind", choices=("box", "click"), default="box")
    options = parser.parse_args()
    tracker, random = Tracker(Settings()), np.random.default_rng(0)
    clips = [clip for name in options.sets for clip in clips_of(options.footage, name)]
    folds = [[] for _ in range(min(FOLDS, len(clips)))]
    for number, clip in enumerate(clips):
        folds[number % FOLDS] += examples(tracker, clip, options.kind, random)
    chosen = []
    for held_out in folds:
        weights = fit([mark for fold in folds if fold is not held_out for mark in fold])
        chosen += [ious[(cues @ weights).argmax()] for cues, ious in held_out]
    marks = [mark for fold in folds for mark in fold]
    best = np.mean([ious.max() for _, ious in marks])
    print(f"IoU on clips left out {np.mean(chosen):.3f}; of the best reading {best:.3f}")
    print(dict(zip(WEIGHTS[options.kind], fit(marks).round(1).tolist(), strict=True)))


if __name__ == "__main__":
    main()
