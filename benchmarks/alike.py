"""How well objects are found by example.

    python benchmarks/alike.py FOOTAGE animals FOLDER [--marked N]
    python benchmarks/alike.py FOOTAGE frames

`animals` runs the command on the first second of each clip of animals, with one of them marked, and
on empty arenas. `frames` searches single frames of clips that nothing was fitted on.
"""

import argparse
import math
import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from alike_cases import JUDGED, boxes_of, hits, searched
from PIL import Image

from followspot import Box, Run, Tracker, load_network, open_source

GROUPS = ("groups/three_flies", "groups/two_flies_clip", "groups/zebrafish_fasttrack")
TEN_FISH, FISH_LENGTH = "lab/ten_zfish", 60  # its labels are centres
# What takes the animals out of a clip, pixel by pixel: flies are bright, and fish are dark.
EMPTIED = {"groups/two_flies_clip": np.min, "groups/zebrafish_fasttrack": np.max}


def video_of(footage, clip):
    return footage / (f"{clip}.mp4" if clip == TEN_FISH else f"{clip}/video.mp4")


def truth_on(footage, clip, frame):
    if clip != TEN_FISH:
        return boxes_of(footage, clip, frame)
    rows = np.loadtxt(footage / f"{clip}.csv", delimiter=",", skiprows=1)
    return [Box.around(x, y, FISH_LENGTH, FISH_LENGTH) for _, _, x, y in rows[rows[:, 0] == frame]]


def tracked(source, out, *words):
    """The run of the source's first second, and the CPU seconds that it took."""
    with open_source(source) as opened:
        frames = f":{math.ceil(opened.fps)}"
    command = ["track", source, "--out", out, "--frames", frames, "--overwrite", *words]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [
        sys.executable,
        "-m",
        "followspot",
        *map(str, command),
        "--no-overlay",
        "--threads",
        "1",
    ]
    subprocess.run(command, check=True, capture_output=True)
    return Run.open(out), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def report(footage, clip, title, run, seconds):
    """An animal is right where a mask of its own has its centre in the animal's box."""
    right = []
    for frame in range(0, run.record.stop, 5):
        centres = [each.centroid for each in run.result(frame) if each.mask]
        for box in truth_on(footage, clip, frame):
            inside = [centre for centre in centres if box.gap(Box(*centre, 0, 0)) <= 2]
            right.append(bool(inside))
            if inside:
                centres.remove(min(inside, key=lambda centre: math.dist(centre, box.centre)))
    counts = f"{len(run.objects)} objects for {len(truth_on(footage, clip, 0))} animals"
    print(f"{title}: {counts}, right {np.mean(right):.1%}, {seconds:.0f} CPU s", flush=True)


def animals(footage, folder, marked):
    for clip in (*GROUPS, TEN_FISH):
        truth = truth_on(footage, clip, 0)
        box = truth[marked % len(truth)]
        mark = ("--point", "{},{}".format(*box.centre)) if clip == TEN_FISH else ("--box", box)
        made = tracked(video_of(footage, clip), folder / clip, *mark, "--find-alike")
        report(footage, clip, clip, *made)
    three, two = GROUPS[:2]
    made = tracked(video_of(footage, two), folder / "like", "--like", folder / three)
    report(footage, two, f"{two} like {three}", *made)
    for clip, keep in EMPTIED.items():
        with open_source(video_of(footage, clip)) as source:
            spread = np.linspace(0, source.exact_count() - 1, 30).astype(int).tolist()
            empty = Image.fromarray(keep([source.frame(index).rgb() for index in spread], axis=0))
        (images := folder / "empty" / clip).mkdir(parents=True, exist_ok=True)
        for index in range(30):
            empty.save(images / f"{index}.bmp")
        run, _ = tracked(images, images.with_suffix(".run"), "--like", folder / clip)
        print(f"{clip} emptied: {len(run.objects)} objects", flush=True)


def frames(footage):
    tracker, totals = Tracker(network=load_network(threads=1)), {}
    for case in JUDGED:
        began = time.process_time()
        _, _, found = searched(footage, case, tracker)
        truth = boxes_of(footage, case.clip, case.frame)
        hit = hits([each.box for each in found], truth)
        counts = hit, len(truth), len(found) - hit, time.process_time() - began, 1
        totals[case.clip] = np.add(totals.get(case.clip, 0), counts)
    for clip, (hit, count, false, seconds, cases) in totals.items():
        print(f"{clip}: {hit:.0f} of {count:.0f}, {false:.0f} false, {seconds / cases:.1f} CPU s")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("footage", type=Path)
    parser.add_argument("what", choices=("animals", "frames"))
    parser.add_argument("folder", type=Path, nargs="?", default=Path("alike"))
    parser.add_argument("--marked", type=int, default=0, help="which animal of frame 0")
    options = parser.parse_args()
    if options.what == "animals":
        animals(options.footage, options.folder, options.marked)
    else:
        frames(options.footage)


if __name__ == "__main__":
    main()
