"""Do sparse true boxes, given as MOT prompts, become dense masks with the same ids?

    python benchmarks/annotated.py CLIP... --out DIR [--every 10] [--frames N]

A CLIP is a folder with video.mp4 and gt.txt. Every Nth frame of gt.txt is given to `followspot
track`, and the run's MOT export is scored by its ids against all of gt.txt. A finished run in DIR
is only scored again.
"""

import argparse
import contextlib
import io
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from clips import figures, read_clip

from followspot import Run
from followspot.cli.main import main as followspot
from followspot.runs.exports import export


def measure(folder, out, every, limit):
    clip = read_clip(folder)
    clip = replace(clip, truth=clip.truth[:, :limit])
    rows = np.loadtxt(folder / "gt.txt", delimiter=",")
    sparse, run, count = out / f"{folder.name}.txt", out / folder.name, clip.truth.shape[1]
    np.savetxt(sparse, rows[(rows[:, 0] - 1) % every == 0], "%g", ",")
    words = ["track", folder / "video.mp4", "--prompts", sparse, "--frames", f":{count}"]
    words += ["--out", run, "--resume", "--no-overlay", "--threads", 1]
    began = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()):
        if followspot(list(map(str, words))):
            sys.exit(1)
    seconds, tracked = time.process_time() - began, Run.open(run)
    dense = np.loadtxt(export(tracked, "mot", run / "dense.txt", overwrite=True), delimiter=",")
    ids, boxes = sorted(set(rows[:, 1])), np.zeros_like(clip.truth)
    for frame, number, x, y, w, h in dense[:, :6]:
        boxes[ids.index(number), int(frame) - 1] = x - 1, y - 1, w, h  # fails on an id of its own
    found = figures(clip, boxes, np.zeros(boxes.shape[:2]))
    same = f"{len(set(dense[:, 1]))} of {clip.truth[..., 2].any(axis=1).sum()}"
    shares = (f"{found[name]:.1f}" for name in ("right", "wrong"))
    return folder.name, count, len(tracked.prompts), same, *shares, f"{seconds:.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("clips", nargs="+", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--every", type=int, default=10)
    parser.add_argument("--frames", type=int, help="only the first so many")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    print("| Clip | Frames | Prompts | Ids kept | Right | Wrong | CPU seconds |")
    print("|---|---|---|---|---|---|---|")
    for folder in arguments.clips:
        row = measure(folder, arguments.out, arguments.every, arguments.frames)
        print("|", " | ".join(map(str, row)), "|", flush=True)


if __name__ == "__main__":
    main()
