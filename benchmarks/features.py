"""Times each feature through each interface, beside its floor. It needs Linux.

    python benchmarks/features.py [GROUP...] [--rounds N]

A tracking floor is the time spent inside the network, or the API's on frames already in memory.
A file's floor is plain decoding and encoding of the same file by the same libraries. A feature
and its floor take turns, as a machine's speed drifts, and each figure is the rounds' median.
"""

import argparse
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice

import av
import cv2
import numpy as np
from generated import (
    LOOP,
    discs,
    encode,
    fish,
    fish_gone,
    fish_prompts,
    fish_video,
    fresh,
    like_lasot,
    looped,
    png_folder,
    video_of,
)
from PIL import Image
from timing import (
    Rival,
    clock,
    command,
    command_and_tracker,
    in_memory,
    network,
    page_on,
    track_command,
)

from followspot import Job, Plan, Request, Run, track
from followspot.media.prefetch import FILE_THREADS
from followspot.runs.exports import FORMATS, export
from followspot.runs.rendering.blur import Blur
from followspot.runs.rendering.plot import plot
from followspot.runs.rendering.render import render

FRAMES = 12 * LOOP  # tracked in a row
HEIGHTS = (240, 1080, 2160)


class Table:
    def __init__(self, rounds):
        self.rounds = rounds
        print("| Feature | ms | Floor, ms | The floor is | Floor / time |\n|---|---|---|---|---|")

    def pair(self, name, measure, floor_name, per=1):
        """`measure` gives the seconds of the feature and of its floor, for `per` frames."""
        self._print(name, [measure() for _ in range(self.rounds)], floor_name, per)

    def beside(self, name, work, floor, floor_name, per=1):
        """Each time is set against the floors just before and after it."""
        floors, pairs = [floor()], []
        for _ in range(self.rounds):
            seconds = work()
            floors.append(floor())
            pairs.append((seconds, np.mean(floors[-2:])))
        self._print(name, pairs, floor_name, per)

    def alone(self, name, work):
        seconds = np.median([work() for _ in range(self.rounds)])
        print(f"| {name} | {1000 * seconds:.0f} | | | |", flush=True)

    def _print(self, name, pairs, floor_name, per):
        ms, floors = 1000 * np.transpose(pairs) / per
        times = " | ".join(f"{np.median(each):.{1 if per > 1 else 0}f}" for each in (ms, floors))
        print(f"| {name} | {times} | {floor_name} | {np.median(floors / ms):.0%} |", flush=True)


def plain(path, use=lambda pictures: sum(1 for _ in pictures)):
    with av.open(path) as file:
        file.streams.video[0].thread_type = "AUTO"
        return clock(use, islice(file.decode(video=0), FRAMES))


def recode(height, preset):
    path = fish_video(height, FRAMES + 1)
    return plain(path, lambda pictures: encode(pictures, fish(height)[0].shape[1], height, preset))


def on_threads(work, items):
    with ThreadPoolExecutor(FILE_THREADS) as threads:
        list(threads.map(work, items))


def to_images(path, with_masks=False):
    def write(picture):
        if with_masks:
            cv2.imwrite(f"{stem}{picture.pts}.png", np.zeros((1080, 1920), np.uint8))
        cv2.imwrite(f"{stem}{picture.pts}.jpg", picture.to_ndarray(format="bgr24"))

    stem = fresh()
    return plain(path, partial(on_threads, write))


def api(height):
    return in_memory(looped(fish(height), FRAMES + 1), fish_prompts(height))


def by_tracker(height):
    return api(height)[0]


def by_command(height, *words, source=None, file_floor=float):
    source, frames = source or fish_video(height, FRAMES + 1), looped(fish(height), FRAMES + 1)
    seconds, floor = command_and_tracker(source, frames, fish_prompts(height), *words)
    return seconds, floor + file_floor()


def streamed(height):
    source, prompts = fish_video(height, FRAMES + 1), fish_prompts(height)
    results = track(source, prompts=prompts, frames=(0, FRAMES + 1), network=network())
    next(results)
    return clock(list, results)


def python(table):
    for height in HEIGHTS:
        table.pair(f"`Tracker`, {height}p", partial(api, height), "network", FRAMES)
        floor = partial(by_tracker, height)
        table.beside(f"`track()`, {height}p", partial(streamed, height), floor, "`Tracker`", FRAMES)


def commands(table):
    for height in HEIGHTS:
        measure = partial(by_command, height, "--no-overlay")
        table.pair(f"Command, {height}p", measure, "`Tracker`", FRAMES)


def overlays(table):
    for height in HEIGHTS:
        measure = partial(by_command, height, file_floor=partial(recode, height, "ultrafast"))
        table.pair(f"Command with overlay, {height}p", measure, "`Tracker`, decode, encode", FRAMES)


def page(table):
    def tracked():
        with page_on(fish_video(1080, FRAMES), "--out", fresh()) as served:
            served.tell("edit", kind="box", frame=0, box=fish_prompts(1080)[0].box)
            rival = Rival(looped(fish(1080), FRAMES + 1), fish_prompts(1080))
            return served.finish("track", rival, direction="forward"), rival.track()

    table.pair("Page, tracking 1080p", tracked, "`Tracker`", FRAMES)


def sources(table):
    # The last of these frames is the first picture again, so the same box fits backwards.
    words, decode = ("--direction", "backward"), partial(plain, fish_video(720, FRAMES + 1))
    measure = partial(by_command, 720, "--no-overlay", *words, file_floor=decode)
    table.pair("Command backwards, 720p", measure, "`Tracker`, decode", FRAMES)
    folder = png_folder(fish(720), FRAMES + 1)
    decode = partial(clock, on_threads, lambda path: Image.open(path).load(), [*folder.iterdir()])
    measure = partial(by_command, 720, "--no-overlay", source=folder, file_floor=decode)
    table.pair("Command on PNGs, 720p", measure, "`Tracker`, decode", FRAMES)


def both_ways(table, name, frames, prompts, per):
    table.pair(f"`Tracker`, {name}", partial(in_memory, frames, prompts), "network", per)
    measure = partial(command_and_tracker, video_of(frames), frames, prompts, "--no-overlay")
    table.pair(f"Command, {name}", measure, "`Tracker`", per)


def hidden(table):
    for height in (720, 2160):
        both_ways(
            table, f"object hidden, {height}p", fish_gone(height, 51), fish_prompts(height), 50
        )


def objects(table):
    for count, length in ((3, 40), (30, 10)):
        both_ways(table, f"each of {count} objects", *discs(count, length + 1), count * length)


def interrupted(source, after):
    request = Request(source, Plan.of(fish_prompts(1080)), frames=(0, FRAMES))
    with Job.create(folder := fresh(), request, network=network()) as job:
        list(islice(job.track(), after))
    return folder


def clock_writing(write, ending=""):
    return clock(write, fresh(ending))


def outputs(table):
    source = fish_video(1080, FRAMES)
    run = Run.open(interrupted(source, None))
    jpegs = (partial(to_images, source), "decode, JPEG", FRAMES)
    masks = (partial(to_images, source, with_masks=True), "decode, JPEG, PNG", FRAMES)
    for name in FORMATS:
        exported = partial(clock_writing, partial(export, run, name))
        table.beside(f"Export {name}, 1080p", exported, *(masks if name == "davis" else jpegs))
    words = ("export", run.path, "--format", "coco", "--out")
    table.beside("Export coco, command with its start", lambda: command(*words, fresh())[0], *jpegs)
    with page_on(run.path) as served:
        zipped = partial(served.finish, "export", format="coco", images=True)
        table.beside("Export coco, page, zipped", zipped, *jpegs)
    video = (partial(recode, 1080, "veryfast"), "decode, encode", FRAMES)
    for name, style in {"overlay": {}, "blur": {"blur": Blur(gaps="allow")}}.items():
        drawn = partial(clock_writing, partial(render, run, **style), ".mp4")
        table.beside(f"Render {name}, 1080p", drawn, *video)
    table.alone("Plot, whole", partial(clock_writing, partial(plot, run), ".png"))


def scoring(table):
    root, results = like_lasot(280)
    files = [*root.glob("*/*/*.txt"), *results.iterdir()]
    table.beside(
        "Score 280 sequences, whole command",
        lambda: command("score", "lasot", root, results, "--json")[0],
        lambda: clock(list, (np.loadtxt(file, delimiter=",") for file in files)),
        "NumPy reads the files",
    )


def starts(table):
    source = fish_video(1080, FRAMES)
    one_frame = partial(track_command, source, fish_prompts(1080), 1, "--no-overlay")

    def resumed():
        folder = interrupted(source, FRAMES - 8)
        return command("track", source, "--out", folder, "--resume", "--no-overlay")[0]

    table.alone("`--help`, whole command", lambda: command("track", "--help")[0])
    table.alone("First start, whole one-frame run", lambda: one_frame(FOLLOWSPOT_CACHE=fresh())[0])
    table.alone("Later start, whole one-frame run", lambda: one_frame()[0])
    table.beside("Resume for the last frames, whole", resumed, lambda: one_frame()[0], "a start")


def main():
    usual = (python, commands, overlays, page, sources, hidden, objects, outputs, scoring, starts)
    groups = {group.__name__: group for group in usual}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("groups", nargs="*", help=f"of {', '.join(groups)}")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    in_memory(fish(240), fish_prompts(240))  # builds the cache, if need be, and warms up
    table = Table(options.rounds)
    for group in [groups[name] for name in options.groups] or usual:
        group(table)


if __name__ == "__main__":
    main()
