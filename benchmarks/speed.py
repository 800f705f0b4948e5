"""Speed and accuracy of the presets, OpenCV's CSRT and transformers' SAM 2.1 tiny, in one run.

    python benchmarks/speed.py FOOTAGE --out speed.json [--cases SET=TRACKER,... ...] [--frames N]

A SET under FOOTAGE is a folder of clips or one clip, with video.mp4 and groundtruth.txt or MOT's
gt.txt. A TRACKER is a preset, csrt or transformers; `balanced@1` is that preset on one thread.

A tracker's time runs from opening the video to its last result, so decoding, prompts and searches
count, and loading the model does not. The trackers take turns clip by clip, so that a drift in the
machine's speed meets all alike.

Ratios are to transformers' time for one object, which does not depend on the picture: the median
of a few frames once its memory is full. As a TRACKER it runs whole clips, for its accuracy, which
takes a GPU (--set device=cuda) or many hours. warm.py times a GPU fairly.
"""

import argparse
import json
import platform
import statistics
import subprocess
import sys
import time
import venv
from functools import cache, partial
from importlib.metadata import version
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from clips import truth_in
from platformdirs import user_cache_path

from followspot import Mask, Prompt, Settings, load_network, track
from followspot.evaluation.metrics import carry_forward, has_area, one_pass
from followspot.media.sources import open_source
from followspot.network.devices import choose_device, count_cores, thread_limit
from followspot.settings import PRESETS

CASES = (
    "long=balanced,fast,best,csrt,balanced@1",
    "varied=balanced,fast,best,csrt",
    "lab/arena.mp4=balanced",
    "groups/two_flies_clip=balanced",
)
FIRST_BOXES = {"arena.mp4": (234, 208, 41, 26)}  # of videos that have no truth
MEMORY_FULL_FROM = 8  # the first frame on which transformers has seven memories
PEER_FRAMES = 4
NO_BOX = (0, 0, 0, 0)


class Clip(NamedTuple):
    name: str
    video: Path
    count: int  # frames
    marks: list  # each object's box on the first frame
    truth: np.ndarray | None  # (frames, objects, 4), zeros where absent


def clips_in(path, limit):
    if path.name in FIRST_BOXES:
        with open_source(path) as source:
            count = min(source.count, limit or source.count)
        return [Clip(path.stem, path, count, [FIRST_BOXES[path.name]], None)]
    clips = []
    for video in [*path.glob("video.mp4"), *sorted(path.glob("*/video.mp4"))]:
        truth = truth_in(video.parent).swapaxes(0, 1)[:limit]
        truth = truth[:, has_area(truth[0])]
        clips.append(Clip(video.parent.name, video, len(truth), truth[0].tolist(), truth))
    return clips or sys.exit(f"there are no clips in {path}")


def clocked(work):
    began, cpu_began = time.perf_counter(), time.process_time()
    found = work()
    seconds, cpu_seconds = time.perf_counter() - began, time.process_time() - cpu_began
    return found | {"seconds": seconds, "cpu_seconds": cpu_seconds}


def followspot_tracker(settings, threads):
    network = load_network(settings, threads)

    def follow(clip):
        prompts = [Prompt(str(k), box=box) for k, box in enumerate(clip.marks)]
        options = {"settings": settings, "network": network, "frames": (0, clip.count)}
        boxes, carried = [], 0
        with thread_limit(threads):
            for frame in track(clip.video, prompts=prompts, **options):
                boxes.append([frame[each.object].box or NO_BOX for each in prompts])
                carried += sum(result.carried for result in frame) / len(frame)
        return {"boxes": boxes, "carried_frames": carried}

    return lambda clip: clocked(partial(follow, clip))


def csrt_tracker(environment):
    python = environment / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    if not python.exists():
        venv.create(environment, with_pip=True)
    if subprocess.run([python, "-c", "import cv2"], capture_output=True).returncode:
        install = [python, "-m", "pip", "install", "--quiet", "opencv-contrib-python-headless"]
        subprocess.run(install, check=True)

    def follow(clip):
        marks = [",".join(map(str, box)) for box in clip.marks]
        script = Path(__file__).with_name("csrt.py")
        command = [python, script, clip.video, str(clip.count), *marks]
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)

    return follow


def peer_masks(peer, video, box, count):
    with open_source(video) as source:
        for frame in islice(source.frames(), count):
            yield peer.update(frame.rgb()) if frame.index else peer.start(frame.rgb(), box)


def transformers_tracker(peer):
    def boxes_of(clip, box):
        masks = map(Mask.from_array, peer_masks(peer, clip.video, box, clip.count))
        return [mask.box if mask else NO_BOX for mask in masks]

    def follow(clip):
        return {"boxes": np.stack([boxes_of(clip, box) for box in clip.marks], axis=1)}

    return lambda clip: clocked(partial(follow, clip))


@cache
def peer_for(settings):
    import torch
    from reference import peer_on

    torch.set_num_threads(count_cores())
    return peer_on(choose_device(settings.device))


def peer_seconds(settings, clip):
    masks = peer_masks(
        peer_for(settings), clip.video, clip.marks[0], MEMORY_FULL_FROM + PEER_FRAMES
    )
    ends = [time.perf_counter() for _ in masks][MEMORY_FULL_FROM - 1 :]
    return statistics.median(after - before for before, after in pairwise(ends))


def tracker_named(name, options):
    if name == "csrt":
        return csrt_tracker(options.csrt)
    if name == "transformers":
        return transformers_tracker(peer_for(options.settings))
    preset, _, threads = name.partition("@")
    if preset not in PRESETS:
        sys.exit(f"unknown tracker {name}: use {', '.join(PRESETS)}, csrt or transformers")
    settings = options.settings.with_assignments([f"preset={preset}"])
    return followspot_tracker(settings, int(threads or count_cores()))


def scored(clip, found):
    """AUC is over the frames with the object present, where a hidden answer holds the last box."""
    boxes = np.array(found.pop("boxes"), float)
    assert len(boxes) == clip.count, f"{clip.name}: {len(boxes)} of {clip.count} frames"
    row = found | {"frames": clip.count, "shown": 100 * float(np.mean(boxes[..., 2] > 0))}
    if clip.truth is not None:
        scores = []
        for ours, truth in zip(boxes.swapaxes(0, 1), clip.truth.swapaxes(0, 1), strict=True):
            ours[0], present = truth[0], has_area(truth)
            scores.append(one_pass(carry_forward(ours)[present], truth[present])["auc"].value)
        row["auc"] = 100 * statistics.mean(scores)
    return row


def summary(rows, peer):
    """Rates are over all the set's frames, and scores are means over its clips."""
    frames = sum(row["frames"] for row in rows.values())

    def a_frame(key):
        return sum(row.get(key, 0) for row in rows.values()) / frames

    figures = {"fps": 1 / a_frame("seconds"), "cpu_ms": 1000 * a_frame("cpu_seconds")}
    figures["carried"] = 100 * a_frame("carried_frames")
    for key in ("auc", "shown"):
        if scores := [row[key] for row in rows.values() if key in row]:
            figures[key] = statistics.mean(scores)
    return figures | ({"times_transformers": peer * figures["fps"]} if peer else {})


def show(label, figures):
    print(f"{label:<40}", *(f"{key} {value:<8.1f}" for key, value in figures.items()), flush=True)


def parse_options():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("footage", type=Path)
    parser.add_argument("--out", type=Path, required=True, help="JSON, rewritten after each clip")
    parser.add_argument("--cases", nargs="+", default=CASES, help=f"default: {' '.join(CASES)}")
    parser.add_argument("--frames", type=int, help="of each clip, at most")
    parser.add_argument("--clips", type=int, help="of each set, at most")
    parser.add_argument("--no-ratios", action="store_true", help="do not time transformers")
    parser.add_argument("--set", action="append", default=[], help="NAME=VALUE, for every preset")
    default = user_cache_path("followspot-csrt")
    parser.add_argument(
        "--csrt", type=Path, default=default, help="its environment; made if absent"
    )
    options = parser.parse_args()
    options.settings = Settings(device="cpu").with_assignments(options.set)
    return options


def main():
    options = parse_options()
    cases = {name: names.split(",") for name, _, names in (c.partition("=") for c in options.cases)}
    clips = {
        name: clips_in(options.footage / name, options.frames)[: options.clips] for name in cases
    }
    trackers = {name: tracker_named(name, options) for name in set().union(*cases.values())}
    first = next(iter(clips.values()))[0]
    for name in trackers.keys() - {"transformers"}:  # first calls import and allocate
        trackers[name](first._replace(count=2))
    peer = None if options.no_ratios else peer_seconds(options.settings, first)
    report = {
        "machine": {"platform": platform.platform(), "cores": count_cores()},
        "versions": {name: version(name) for name in ("followspot", "onnxruntime", "transformers")},
        "options": {"frames": options.frames, "clips": options.clips, "set": options.set},
        "transformers_seconds": peer,
        "sets": {},
    }
    for name, names in cases.items():
        rows = {tracker: {} for tracker in names}
        for clip in clips[name]:
            for tracker in names:
                row = rows[tracker][clip.name] = scored(clip, trackers[tracker](clip))
                show(f"  {clip.name} {tracker}", summary({clip.name: row}, peer))
            report["sets"][name] = {k: summary(v, peer) | {"clips": v} for k, v in rows.items()}
            options.out.write_text(json.dumps(report, indent=1))
        for tracker in names:
            show(f"{name} {tracker}", summary(rows[tracker], peer))
    if peer:
        print(f"transformers takes {1000 * peer:.0f} ms a frame")


if __name__ == "__main__":
    main()
