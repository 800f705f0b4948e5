"""Accuracy on labelled footage, frame by frame and with a job's hindsight, for several settings.

    python benchmarks/accuracy.py FOOTAGE SET... [--prompt box|loose|click] [--workers N]
        [--variant NAME=VALUE,NAME=VALUE ...] [tracking options]

A SET is a folder of clips in FOOTAGE, one clip, `cutaways` or `strangers`: see clips.py. Each
variant changes the settings once, which makes an ablation. `looks` is the network's work, in
looks of the usual side for each hundred frames of an object.
"""

import argparse
import multiprocessing
import os
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from clips import clips_of, figures

from followspot import Settings, Tracker, load_network
from followspot.cli.options import add_tracking_options, settings_from
from followspot.runs.hindsight import Hindsight

STAGE_SHARES = {"encode": 0.67, "attend": 0.24, "decode": 0.04, "memorise": 0.05}  # of a look


class Metered:
    """A network that adds up its work."""

    def __init__(self, network):
        self.network, self.looks = network, 0.0

    def __getattr__(self, name):
        return getattr(self.network, name)

    def run(self, calls):
        self.looks += sum(STAGE_SHARES[call.stage] * (call.cells / 14) ** 2 for call in calls)
        return self.network.run(calls)


@cache
def loaded(model, device, precision, view):
    cv2.setNumThreads(1)
    return load_network(Settings(model=model, device=device, precision=precision, view=view), 1)


def measure(clip, settings, kind):
    """The clip's figures, causal and in hindsight."""
    shared = loaded(settings.model, settings.device, settings.precision, settings.view)
    network, fps = Metered(shared), clip.fps
    tracker = Tracker(settings, network=network, fps=fps)
    hindsight = Hindsight(lambda: Tracker(settings, network=shared, fps=fps), fps)
    causal, mended = [], []
    for index, frame in enumerate(clip.frames()):
        prompts = [clip.prompt(k, kind) for k, start in clip.starts.items() if start == index]
        results = tracker.update(frame, prompts, index=frame.index)
        causal.append({each.object: each for each in results})
        if settings.uses_hindsight:
            mended += hindsight.add(held := dict(causal[-1]), frame, held, {})
    every = [each for results in causal for each in results.values()]
    cost = {"carried": 100 * np.mean([each.carried for each in every])}
    cost["looks"] = 100 * network.looks / len(every)
    rows = {"causal": scored(clip, causal) | cost}
    if settings.uses_hindsight:
        rows["hindsight"] = scored(clip, [*mended, *hindsight.flush()])
    return rows


def scored(clip, frames):
    boxes, risks = np.zeros_like(clip.truth), np.zeros(clip.truth.shape[:2])
    for index, results in enumerate(frames):
        for name, result in results.items():
            boxes[int(name), index], risks[int(name), index] = result.box or 0, result.risk
    row = figures(clip, boxes, risks)
    if clip.masks:
        pairs = ((results["0"].mask, clip.mask(index)) for index, results in enumerate(frames))
        row["j"] = 100 * np.mean([a.iou(b) if a and b else not (a or b) for a, b in pairs])
    return row


def summary(rows):
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    return "  ".join(
        f"{name} {sum(values)}" if isinstance(values[0], int) else f"{name} {np.mean(values):.1f}"
        for name, values in columns.items()
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("footage", type=Path)
    parser.add_argument("sets", nargs="+")
    parser.add_argument("--prompt", choices=("box", "loose", "click"), default="box")
    parser.add_argument("--variant", action="append")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--each", action="store_true", help="also print every clip")
    add_tracking_options(parser)
    options = parser.parse_args()
    clips = [clip for name in options.sets for clip in clips_of(options.footage, name)]
    clips.sort(key=lambda clip: -np.count_nonzero(clip.truth))
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")  # in each worker
    with ProcessPoolExecutor(options.workers, multiprocessing.get_context("spawn")) as pool:
        running = {}
        for variant in options.variant or [""]:
            settings = settings_from(options).with_assignments(filter(None, variant.split(",")))
            task = settings, options.prompt
            running[variant] = [pool.submit(measure, clip, *task) for clip in clips]
        for variant, futures in running.items():
            table = defaultdict(list)
            for clip, future in zip(clips, futures, strict=True):
                for mode, row in future.result().items():
                    for name in [clip.name.partition("/")[0], *[clip.name] * options.each]:
                        table[name, mode].append(row)
            for (name, mode), rows in sorted(table.items()):
                print(f"{variant or 'default'}  {name}  {mode}  {summary(rows)}", flush=True)


if __name__ == "__main__":
    main()
