"""Does a blur ever show a marked object, without the command having refused?

    python benchmarks/blur_leaks.py FOOTAGE --runs DIR [--sets crowd returns] [--margin X]

Each clip is tracked into DIR from tight boxes, unless a finished run of it is anywhere under DIR.
It is then rendered once with solid covers and `--gaps cover`, to measure in the decoded video how
much of each marked object's true box is left. By default the command refuses exactly when there
are gaps, and otherwise writes that same video. This fails if any of these videos leaks.
"""

import argparse
import logging
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from clips import clips_of, overlaps

from followspot import Job, Plan, Request, Run
from followspot.media.sources import open_source
from followspot.runs.rendering.blur import Blur
from followspot.runs.rendering.render import render

BLACK = 12  # of 255, after encoding
SHARP_SHARE = 0.1  # a true box leaks if more than this much of it is left


def run_of(clip, folder):
    video, frames = clip.parts[0][0].resolve(), (0, clip.truth.shape[1])
    for record in sorted(folder.rglob("run.json")):
        run = Run.open(record.parent)
        is_whole = run.complete and (run.record.start, run.record.stop) == frames
        if is_whole and Path(run.record.source.path).resolve() == video:
            return run
    plan = Plan.of([clip.prompt(number, "box") for number in clip.starts])
    with Job.resume(folder / clip.name, Request(video, plan, frames=frames)) as job:
        for _ in job.track(bursts=True):
            pass
    return Run.open(folder / clip.name)


def marked_truth(run, truth):
    """Each object is the true one that its first prompt overlaps most."""
    for track in run.plan.tracks.values():
        prompt = track.keyframes[0].forward.prompt
        box = prompt.box or run.result(prompt.frame)[prompt.object].box
        yield truth[overlaps(truth[:, prompt.frame], np.array(box)).argmax()]


def measure(video, truth):
    """The share of each true box that is left, and the covered share of each frame."""
    left, covered = [], []
    with open_source(video) as source:
        for frame in source.frames():
            is_black = cv2.inRange(frame.rgb(), (0, 0, 0), (BLACK,) * 3)
            covered.append(cv2.countNonZero(is_black) / is_black.size)
            for x, y, w, h in truth[:, frame.index]:
                x, y, right, bottom = (max(round(edge), 0) for edge in (x, y, x + w, y + h))
                if (part := is_black[y:bottom, x:right]).size:
                    left.append(1 - cv2.countNonZero(part) / part.size)
    return np.array(left), np.array(covered)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("footage", type=Path)
    parser.add_argument("--runs", type=Path, required=True, metavar="DIR")
    parser.add_argument("--sets", nargs="+", default=["crowd", "returns"], help="or SET/CLIP")
    parser.add_argument("--margin", type=float, default=Blur.margin)
    arguments = parser.parse_args()
    logging.getLogger("followspot").setLevel(logging.ERROR)
    print("| Clip | Default | True boxes | Leak | Most left | Frames in gaps | Covered elsewhere |")
    print("|---|---|---|---|---|---|---|")
    has_leaked = False
    for clip in (clip for name in arguments.sets for clip in clips_of(arguments.footage, name)):
        run = run_of(clip, arguments.runs)
        with tempfile.TemporaryDirectory() as scratch:
            blur = Blur("solid", margin=arguments.margin, gaps="cover")
            video = render(run, Path(scratch, "blur.mp4"), blur=blur, sound=False)
            left, covered = measure(video, np.array(list(marked_truth(run, clip.truth))))
        leaks, is_gap = (left > SHARP_SHARE).sum(), covered == 1
        has_leaked |= bool(leaks)
        elsewhere = f"{covered[~is_gap].mean():.0%}" if not is_gap.all() else ""
        print(
            f"| {clip.name} | {'refused' if is_gap.any() else 'written'} | {len(left)} | {leaks} "
            f"| {left.max():.0%} | {is_gap.sum()} of {len(covered)} | {elsewhere} |",
            flush=True,
        )
    sys.exit(has_leaked)


if __name__ == "__main__":
    main()
