"""Times Followspot against transformers' SAM 2.1 tiny, in one run.

    python benchmarks/speed.py [CLIPS] [--frames N] [--set NAME=VALUE ...]

CLIPS holds a folder per sequence, with video.mp4 and groundtruth.txt; the default is the demo
clip. Followspot's time is its mean over every frame, with prompts, second looks and searches.
The peer's time does not depend on the picture, so it is the median of a few frames once its
memory is full. Both start from an RGB array and end with a mask at the picture's size.
On a GPU those few frames are slowed by setting up; warm.py is for that.
"""

import argparse
import statistics
import tempfile
import time
from itertools import islice
from pathlib import Path

import numpy as np
from reference import peer_on

from followspot import Box, Tracker
from followspot.cli.options import add_tracking_options, settings_from
from followspot.evaluation.metrics import one_pass
from followspot.media.demo_clip import write_demo_clip
from followspot.media.sources import open_source

MEMORY_FULL_FROM = 8  # the first frame on which every method has seven memories
PEER_FRAMES = 4


def timed(tracker, video, box, count):
    """(seconds, result) for each frame."""
    with open_source(video) as source:
        for frame in islice(source.frames(), count):
            rgb, began = frame.rgb(), time.perf_counter()
            result = tracker.update(rgb) if frame.index else tracker.start(rgb, box)
            yield time.perf_counter() - began, result


def clips_in(folder, scratch):
    if folder is None:
        boxes = write_demo_clip(scratch / "demo.mp4")
        return {"demo": (scratch / "demo.mp4", np.array([b or Box(0, 0, 0, 0) for b in boxes]))}
    return {
        video.parent.name: (video, np.loadtxt(video.with_name("groundtruth.txt"), delimiter=","))
        for video in sorted(folder.glob("*/video.mp4"))
    }


def time_followspot(tracker, clips, count):
    seconds, scores = [], []
    for name, (video, truth) in clips.items():
        runs = [(s, r[0].box or (0, 0, 0, 0)) for s, r in timed(tracker, video, truth[0], count)]
        times, boxes = zip(*runs, strict=True)
        scores.append(100 * one_pass(np.array(boxes, float), truth[: len(boxes)])["auc"].value)
        # The full view is slow while its memory is full, and a short run must not hide that.
        seconds += times[MEMORY_FULL_FROM:] if tracker.settings.view == "full" else times
        print(f"{name:<14}{1000 * np.mean(times):8.1f} ms  AUC {scores[-1]:.1f}", flush=True)
    print(f"AUC {np.mean(scores):.1f}, lowest {min(scores):.1f}")
    return statistics.mean(seconds)


def time_peer(device, video, truth):
    runs = timed(peer_on(device), video, truth[0].tolist(), MEMORY_FULL_FROM + PEER_FRAMES)
    return statistics.median([seconds for seconds, _ in runs][MEMORY_FULL_FROM:])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("clips", type=Path, nargs="?")
    parser.add_argument("--frames", type=int, help="of each clip, at most")
    add_tracking_options(parser)
    options = parser.parse_args()
    tracker = Tracker(settings_from(options))
    with tempfile.TemporaryDirectory() as scratch:
        clips = clips_in(options.clips, Path(scratch))
        ours = time_followspot(tracker, clips, options.frames)
        theirs = time_peer(tracker.network.device, *next(iter(clips.values())))
    print(f"Followspot {1000 * ours:.1f} ms a frame, transformers {1000 * theirs:.0f} ms")
    print(f"{theirs / ours:.2f} times as fast on {tracker.network.device}")


if __name__ == "__main__":
    main()
