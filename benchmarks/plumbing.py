"""Times what is not the network, by the API and the command, at a usual size and ten times that.

    python benchmarks/plumbing.py [WORD...]

A stand-in does the tracking. The figures are seconds of processor time, which other work
hardly changes. With words, only the rows that hold one of them are timed.
"""

import os
import shutil
import subprocess
import sys
import time
from functools import cache, partial
from pathlib import Path

import numpy as np
import tifffile
from generated import fresh

from followspot import Job, Plan, Prompt, Request, Run, measure, track
from followspot.media.sources import open_source
from followspot.runs.exports import export
from followspot.runs.rendering.blur import Blur
from followspot.runs.rendering.plot import plot
from followspot.runs.rendering.render import render

TESTS = Path(__file__).resolve().parents[1] / "tests"
sys.path.insert(0, str(TESTS))
import stand_in  # noqa: E402

FRAMES, MEGAPIXELS = 300, 0.8
CUTOUTS = (".mov", ".webm", "")
RED = stand_in.true_box("red", 0)


def on(name, frame):
    return Prompt(name, frame, stand_in.true_box(name, frame))


@cache
def clip(frames, megapixels=None):
    """Red hides for three frames in each hundred."""
    height = megapixels and 2 * round((megapixels * 1e6 * 9 / 16) ** 0.5 / 2)
    size = (2 * round(height * 8 / 9), height) if height else stand_in.SIZE
    hidden = {frame for frame in range(frames) if 60 <= frame % 100 < 63}
    return stand_in.write_clip(fresh(".mp4"), frames, hidden, size=size)


def run_job(source, prompts):
    with Job.create(folder := fresh(), Request(source, Plan.of(prompts))) as job:
        list(job.track(bursts=True))
    return folder


@cache
def tracked(frames, megapixels=None, corrections=0):
    marked = np.linspace(0, frames, corrections + 1, endpoint=False).astype(int) // 5 * 5 + 4
    prompts = [on("red", 0), on("blue", 0), *(on("red", int(frame)) for frame in marked[1:])]
    return run_job(clip(frames, megapixels), prompts)


def copied(*size):
    return shutil.copytree(tracked(*size), fresh())


@cache
def pictures(count):
    with open_source(clip(count)) as source:
        return np.array([frame.rgb() for frame in source.frames()])


@cache
def stack(count, compression):
    """OME-TIFF: three channels of 16 bits."""
    values = pictures(count).transpose(0, 3, 1, 2).astype(np.uint16) * 257
    options = {"compression": compression, "photometric": "minisblack"}
    tifffile.imwrite(path := fresh(".ome.tif"), values, metadata={"axes": "TCYX"}, **options)
    return path


def seconds_of(work):
    def used():
        return time.process_time() + sum(os.times()[2:4])  # with that of finished commands

    began = used()
    work()
    return used() - began


def command(*words):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(TESTS), *sys.path])}
    program = [sys.executable, "-m", "stand_in", *map(str, words)]
    subprocess.run(program, env=environment, check=True, capture_output=True)


# Each case makes its input for a size, and gives the work by the API and the command's words.


def tracking(source):
    work = partial(run_job, source, [on("red", 0)])
    return work, ("track", source, "--box", RED, "--no-overlay", "--out", fresh())


def editing(change, words, *size):
    def work():
        with Job.open(folder) as job:
            job.edit(change(job.plan))
            list(job.track(bursts=True))

    folder = copied(*size)
    return work, ("correct", copied(*size), *words, "--no-overlay")


def correcting(frames, *size):
    late = on("red", frames - 10)
    words = ("--frame", late.frame, "--box", f"red={late.box}")
    return editing(lambda plan: plan.with_prompt(late), words, frames, *size)


def rendering(words, ending, options, *size):
    folder = tracked(*size)
    work = partial(render, Run.open(folder), fresh(ending), **options)
    return work, ("render", folder, *words, "--out", fresh(ending))


def reading(work, words, ending, frames):
    folder = tracked(frames)
    words = (words[0], folder, *words[1:], "--out", fresh(ending))
    return partial(work, Run.open(folder), fresh(ending)), words


def in_memory(given, count):
    frames = given(pictures(count))
    return lambda: list(track(frames, box=RED)), None


def cases():
    """A name, the usual size, and the case."""
    yield "Track a video: frames", FRAMES, lambda n: tracking(clip(n))
    for kind in ("none", "lzw"):
        yield f"Track a TIFF stack, {kind}: frames", 200, lambda n, k=kind: tracking(stack(n, k))
    yield "Track an array: frames", FRAMES, partial(in_memory, np.asarray)
    yield "Track an iterator: frames", FRAMES, partial(in_memory, iter)
    yield "Edit, a late correction: frames", FRAMES, correcting
    yield "Edit, a late correction: earlier ones", 20, partial(correcting, 10 * FRAMES, None)
    for name, change, words in (
        ("a swap", lambda p: p.with_swap("red", "blue", 9), ("--swap", "red", "blue")),
        ("an end", lambda p: p.with_end("red", 9), ("--end", "red")),
    ):
        yield f"Edit, {name}: frames", FRAMES, partial(editing, change, (*words, "--frame", 9))
    for name, work, words, ending in (
        ("Measure", lambda run, _: measure(run), ("measure",), ".csv"),
        ("Measure in bins", lambda run, _: measure(run, bin=1), ("measure", "--bin", 1), ".csv"),
        (
            "Export dlc",
            lambda run, out: export(run, "dlc", out),
            ("export", "--format=dlc"),
            ".csv",
        ),
        ("Plot occupancy", partial(plot, kind="occupancy"), ("plot", "--kind=occupancy"), ".png"),
    ):
        yield f"{name}: frames", FRAMES, partial(reading, work, words, ending)
    for name, words, ending, options in (
        ("overlay", (), ".mp4", {}),
        ("blur", ("--blur", "--gaps=allow"), ".mp4", {"blur": Blur(gaps="allow")}),
        ("follow", ("--follow=red", "--aspect=9:16"), ".mp4", {"follow": "red", "aspect": "9:16"}),
        *((f"cutout to {to or 'PNG'}", ("--cutout",), to, {"cutout": True}) for to in CUTOUTS),
    ):
        case = partial(rendering, words, ending, options)
        yield f"Render {name}: frames", FRAMES, case
        yield f"Render {name}, 20 frames: megapixels", MEGAPIXELS, partial(case, 20)


def main():
    print("| Seconds to | Usual size | API | Ten times | Growth | Command | Ten times |")
    print("|---" * 7 + "|")
    for name, usual, case in cases():
        if sys.argv[1:] and not any(word.lower() in name.lower() for word in sys.argv[1:]):
            continue
        with stand_in.standing_in():
            case(usual)[0]()  # imports what it needs
            made = [case(size) for size in (usual, 10 * usual)]
            small, large = (seconds_of(work) for work, _ in made)
        whole = [
            f"{seconds_of(partial(command, *words)):.2f}" if words else "" for _, words in made
        ]
        cells = name, usual, f"{small:.2f}", f"{large:.2f}", f"{large / small:.1f}", *whole
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
