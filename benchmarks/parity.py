"""How closely the full view follows the published implementations.

    python benchmarks/parity.py sam2 CLIP... [--model SIZE] [--frames N]
    python benchmarks/parity.py samurai CLIP...

A clip is a folder with video.mp4 and groundtruth.txt; `samurai` also needs samurai-tiny.txt,
the boxes that SAMURAI's released code gives.
"""

import argparse
from itertools import islice
from pathlib import Path

import av
import numpy as np

from followspot import Box, Mask, Settings, Tracker


def run(tracker, clip, count):
    box = np.loadtxt(clip / "groundtruth.txt", delimiter=",")[0].tolist()
    with av.open(clip / "video.mp4") as video:
        for index, frame in enumerate(islice(video.decode(video=0), count)):
            rgb = frame.to_ndarray(format="rgb24")
            yield tracker.update(rgb) if index else tracker.start(rgb, box)


def agreement(ours, theirs):
    """IoU of two masks or two boxes, and 1 where both are absent."""
    return ours.iou(theirs) if ours and theirs else float(not ours and not theirs)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("method", choices=["sam2", "samurai"])
    parser.add_argument("clips", type=Path, nargs="+")
    parser.add_argument("--model", default="tiny")
    parser.add_argument("--frames", type=int)
    options = parser.parse_args()
    tracker = Tracker(
        Settings(method=options.method, view="full", model=options.model, keep_specks=True)
    )
    for clip in options.clips:
        ours = [result[0].mask for result in run(tracker, clip, options.frames)]
        if options.method == "sam2":
            from reference import ReferenceTracker

            theirs = map(Mask.from_array, run(ReferenceTracker(options.model), clip, len(ours)))
        else:
            rows = np.loadtxt(clip / "samurai-tiny.txt", delimiter=",")[: len(ours)]
            ours = [mask and mask.box for mask in ours]
            theirs = (Box(*row) if row[2] else None for row in rows)
        scores = [agreement(*pair) for pair in zip(ours, theirs, strict=True)]
        hidden = sum(each is None for each in ours)
        print(
            f"{options.method} {options.model} {clip.name}: mean IoU {np.mean(scores):.4f}, "
            f"lowest {min(scores):.4f}, {len(scores)} frames, {hidden} hidden",
            flush=True,
        )


if __name__ == "__main__":
    main()
