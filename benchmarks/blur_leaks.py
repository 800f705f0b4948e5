"""Does a blur ever show a marked object, without the command having refused?

    python benchmarks/blur_leaks.py RUN... [--margin X]

Each run's source is a clip of the footage, with `groundtruth.txt` or `gt.txt` beside it. An object
is the true one that its first prompt's result overlaps most. Each run is rendered twice with solid
covers: as by default, to see whether that is refused, and with `--gaps cover`, to measure in the
decoded video how much of each true box is left. It fails if a video that was not refused leaks.
"""

import argparse
import logging
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from followspot import Box, FollowspotError, Run
from followspot.media.sources import open_source
from followspot.runs.rendering.blur import Blur
from followspot.runs.rendering.render import render

BLACK = 12  # of 255, after encoding
SHARP_SHARE = 0.1  # a true box leaks if more than this much of it is left


def read_truth(clip):
    """By identity and frame, where it is in view."""
    truth = defaultdict(dict)
    if (clip / "gt.txt").exists():
        for frame, identity, x, y, w, h in np.loadtxt(clip / "gt.txt", delimiter=",")[:, :6]:
            truth[identity][int(frame) - 1] = Box(x - 1, y - 1, w, h)
    else:
        rows = np.loadtxt(clip / "groundtruth.txt", delimiter=",")
        truth[1] = {frame: Box(*row) for frame, row in enumerate(rows) if row[2:].all()}
    return list(truth.values())


def marked_tracks(run, tracks):
    for name in run.objects:
        prompt = min((p for p in run.prompts if p.object == name), key=lambda p: p.frame)
        box = prompt.box or run.result(prompt.frame)[name].box
        present = [track for track in tracks if prompt.frame in track]
        yield max(present, key=lambda track: track[prompt.frame].iou(box))


def measure(run, video, tracks):
    """The share of each true box that is left, and the covered share of each frame."""
    left, covered, whole = [], [], Box(0, 0, *run.frame_size)
    with open_source(video) as source:
        for frame in source.frames():
            is_left = frame.rgb().max(axis=2) > BLACK
            covered.append(1 - is_left.mean())
            for track in tracks:
                box = track.get(run.record.start + frame.index)
                if box := box and box.intersection(whole):
                    x, y, right, bottom = map(round, (box.x, box.y, box.right, box.bottom))
                    if (part := is_left[y:bottom, x:right]).size:
                        left.append(part.mean())
    return np.array(left), np.array(covered)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("runs", nargs="+", type=Path)
    parser.add_argument("--margin", type=float, default=Blur.margin)
    arguments = parser.parse_args()
    logging.getLogger("followspot").setLevel(logging.ERROR)
    print("| Clip | Default | True boxes | Leak | Most left | Frames in gaps | Covered elsewhere |")
    print("|---|---|---|---|---|---|---|")
    has_leaked = False
    for run in map(Run.open, arguments.runs):
        clip = Path(run.record.source.path).parent
        with tempfile.TemporaryDirectory() as scratch:
            video, is_refused = Path(scratch, "blur.mp4"), False
            try:
                render(run, video, blur=Blur("solid", margin=arguments.margin))
            except FollowspotError:  # any other cause is met again at once
                is_refused = True
                render(run, video, blur=Blur("solid", margin=arguments.margin, gaps="cover"))
            left, covered = measure(run, video, list(marked_tracks(run, read_truth(clip))))
        leaks, is_gap = (left > SHARP_SHARE).sum(), covered == 1
        has_leaked |= bool(leaks) and not is_refused
        elsewhere = f"{covered[~is_gap].mean():.0%}" if not is_gap.all() else ""
        print(
            f"| {clip.name} | {'refused' if is_refused else 'written'} | {len(left)} | {leaks} "
            f"| {left.max():.0%} | {is_gap.sum()} of {len(covered)} | {elsewhere} |",
            flush=True,
        )
    sys.exit(has_leaked)


if __name__ == "__main__":
    main()
