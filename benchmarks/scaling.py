"""Times each cost at a usual size and at ten times that. It needs Linux.

    python benchmarks/scaling.py

A cost that follows its input grows ten times, or less where a start is part of it.
"""

import json
from functools import cache, partial

from generated import (
    discs,
    fish,
    fish_prompts,
    fish_video,
    fresh,
    like_lasot,
    png_folder,
    video_of,
)
from timing import clock, command, in_memory, network, page_on, track_command

from followspot import Job, Plan, Prompt, Run
from followspot.media.sources import open_source
from followspot.runs.exports import FORMATS, export
from followspot.runs.prompt_files import Marking
from followspot.runs.rendering.plot import plot
from followspot.runs.rendering.render import render


def row(name, usual, measure, repeats=1):
    """`measure` gives seconds for a size. The quickest of the repeats counts."""
    small, large = (min(measure(size) for _ in range(repeats)) for size in (usual, 10 * usual))
    print(f"| {name} | {usual:,} | {small:.3g} | {large:.3g} | {large / small:.1f} |", flush=True)


@cache
def tracked(count):
    """The run, the command's seconds and its peak megabytes."""
    source, out = fish_video(1080, count), fresh()
    measured = track_command(source, fish_prompts(1080), count, "--no-overlay", out=out)
    return Run.open(out), *measured


def on_run(work):
    return lambda count: clock(work, tracked(count)[0])


def pixels(megapixels):
    height = 2 * round((megapixels * 1e6 * 9 / 16) ** 0.5 / 2)
    return track_command(fish_video(height, 100), fish_prompts(height), 100)[0]


def rename(run):
    """An edit that tracks nothing, and writes all the tables again."""
    with Job.open(run.path) as job:
        job.edit(job.plan.with_name(name := job.run.objects[0], f"{name}s"))


def annotate(name, run):
    export(run, name, fresh(), images=False)


def open_page(run):
    with page_on(run.path) as served:
        served.wait(lambda state: not state["reading"])


def read_prompts(count):
    rows = [{"object": f"o{n % 10}", "frame": n, "box": [n % 99, 5, 20, 20]} for n in range(count)]
    (path := fresh(".json")).write_text(json.dumps(rows))
    marking = Marking()
    return clock(marking.add_file, path) + clock(lambda: marking.plan(0, "forward").timeline)


def add_prompt(count):
    plan = Plan.of(Prompt(f"o{n % 10}", n, (5, 5, 20, 20)) for n in range(count))
    return clock(lambda: plan.with_prompt(Prompt("o0", count, (5, 5, 9, 9))).timeline)


def last_frame(make, count):
    def read(source):
        with open_source(source) as opened:
            opened.frame(count - 1).rgb()

    return clock(read, make(count))


def batch(count):
    video, box = video_of(fish(240)[:3]), fish_prompts(240)[0].box
    rows = "".join(f"{video},run{n},{box}\n" for n in range(count))
    (manifest := fresh(".csv")).write_text(f"video,run,x,y,w,h\n{rows}")
    return command("batch", manifest, "--out", fresh())[0]


def main():
    network()
    print("| Seconds to | Usual size | At that | At ten times | Growth |\n|---|---|---|---|---|")
    row("Track 1080p: frames", 600, lambda count: tracked(count)[1])
    row("The same: peak MB, not seconds", 600, lambda count: tracked(count)[2])
    row("Track 100 frames with overlay: megapixels", 0.8, pixels)
    row("Track 10 frames: objects", 3, lambda count: in_memory(*discs(count, 11))[0])
    row("Rename an object: frames", 600, on_run(rename), repeats=3)
    for name in FORMATS:
        row(f"Export {name}, no images: frames", 600, on_run(partial(annotate, name)), repeats=2)
    row("Render: frames", 600, on_run(lambda run: render(run, fresh(".mp4"), trails=2)))
    row("Plot: frames", 600, on_run(lambda run: plot(run, fresh(".png"))), repeats=2)
    row("Open a run in the page: frames", 600, on_run(open_page))
    for name, make in (
        ("video", partial(fish_video, 240)),
        ("folder", partial(png_folder, fish(240))),
    ):
        row(f"Open a {name} at its end: frames", 5000, partial(last_frame, make), repeats=2)
    row("Read a prompt file: prompts", 1000, read_prompts, repeats=3)
    row("Add a prompt: prompts", 1000, add_prompt, repeats=3)
    row("Run a batch: videos", 10, batch)
    row("Score: sequences", 28, lambda n: command("score", "lasot", *like_lasot(n), "--json")[0])


if __name__ == "__main__":
    main()
