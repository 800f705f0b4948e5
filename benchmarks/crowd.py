"""Tracks all the people of a MOT sequence's first frame, together and one at a time.

    python benchmarks/crowd.py FOLDER

FOLDER holds video.mp4 and gt.txt in MOT format. The figures are those of py-motmetrics, at an
IoU of 0.5, against the people who are in the first frame.
"""

import argparse
import time
from collections import defaultdict
from pathlib import Path

import motmetrics
import numpy as np

from followspot import Box, Prompt, load_network, track

METRICS = ["num_switches", "idf1", "mota", "num_false_positives", "num_misses"]


def read_truth(path):
    truth = defaultdict(dict)
    for frame, person, x, y, w, h in np.loadtxt(path, delimiter=",")[:, :6]:
        truth[int(frame) - 1][int(person)] = Box(x - 1, y - 1, w, h)
    return {
        n: {p: box for p, box in people.items() if p in truth[0]} for n, people in truth.items()
    }


def follow(video, groups, network):
    found, began = defaultdict(dict), time.perf_counter()
    for prompts in groups:
        for result in track(video, prompts=prompts, network=network):
            found[result.frame] |= {int(each.object): each.box for each in result if each.box}
    return found, time.perf_counter() - began


def score(truth, found):
    events = motmetrics.MOTAccumulator(auto_id=True)
    for frame, people in sorted(truth.items()):
        tracks = found[frame]
        costs = np.array([[1 - a.iou(b) for b in tracks.values()] for a in people.values()])
        events.update(list(people), list(tracks), np.where(costs <= 0.5, costs, np.nan))
    return motmetrics.metrics.create().compute(events, metrics=METRICS, return_dataframe=False)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    truth, network = read_truth(folder / "gt.txt"), load_network()
    prompts = [Prompt(str(person), box=box) for person, box in truth[0].items()]
    for name, groups in {"together": [prompts], "alone": [[each] for each in prompts]}.items():
        found, seconds = follow(folder / "video.mp4", groups, network)
        figures = ", ".join(f"{key} {value:.3g}" for key, value in score(truth, found).items())
        cost = 1000 * seconds / len(prompts) / len(found)
        print(f"{len(prompts)} {name}: {figures}, {cost:.0f} ms an object and frame", flush=True)


if __name__ == "__main__":
    main()
