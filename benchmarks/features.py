"""Times each feature through each interface, beside its floor.

    python benchmarks/features.py [GROUP...]

The inputs are the demo clip, played to and fro at several sizes, and a field of drifting discs.
A tracking floor is the time spent inside the network, or the API's on frames already in memory.
A file's floor is plain decoding, or decoding and encoding, of the same video by PyAV.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path

import av
import cv2
import numpy as np

from followspot import Job, Plan, Prompt, Request, Run, Tracker, load_network, track
from followspot.media.demo_clip import DEMO_BOX, write_demo_clip
from followspot.media.sources import open_source
from followspot.runs.exports import FORMATS, export
from followspot.runs.rendering.plot import plot
from followspot.runs.rendering.render import render

FRAMES = 150
SWIMMING = 14  # frames of the demo clip before the fish reaches the rock
SCRATCH = tempfile.TemporaryDirectory()
network = cache(load_network)


def fresh(ending=""):
    return Path(tempfile.mkdtemp(dir=SCRATCH.name), f"out{ending}")


def row(name, seconds, floor=None, floor_name="", per=1):
    """A row of a Markdown table, in milliseconds for each of `per` frames."""
    beside = f"{1000 * floor / per:.1f} | {floor_name} | {floor / seconds:.0%}" if floor else "| |"
    print(f"| {name} | {1000 * seconds / per:.1f} | {beside} |", flush=True)


def clock(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


@cache
def pictures(height):
    """Larger pictures hold the clip unscaled in a corner, so that the object stays small and
    the network's time hides as little as possible."""
    write_demo_clip(path := fresh(".mp4"))
    size, frames = (round(height * 8 / 9) * 2, height), []
    with open_source(path) as source:
        for frame in source.frames(0, SWIMMING):
            frames.append(cv2.resize(frame.rgb(), size))
            if height > 360:
                frames[-1][:360, :640] = frame.rgb()
    return frames + frames[-2:0:-1]


def box_at(height):
    return [value * min(height / 360, 1) for value in DEMO_BOX]


def encode(frames, path, width, height):
    with av.open(path, "w") as file:
        stream = file.add_stream("libx264", 30, {"preset": "veryfast"})
        stream.width, stream.height = width, height
        for frame in frames:
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


@cache
def video(height, count=FRAMES):
    """One encoded loop, repeated packet by packet."""
    frames = pictures(height)
    loop = (av.VideoFrame.from_ndarray(rgb, format="rgb24") for rgb in frames)
    loop, path = encode(loop, fresh(".mp4"), frames[0].shape[1], height), fresh(".mp4")
    with av.open(path, "w") as file:
        for lap in range(-(-count // len(frames))):
            with av.open(loop) as source:
                stream = source.streams.video[0]
                if not lap:
                    copy = file.add_stream_from_template(stream)
                offset = round(lap * len(frames) / 30 / stream.time_base)
                for packet in filter(lambda packet: packet.size, source.demux(stream)):
                    packet.pts, packet.dts = packet.pts + offset, packet.dts + offset
                    packet.stream = copy
                    file.mux(packet)
    return path


def plain(path, encodes):
    with av.open(path) as file:
        stream = file.streams.video[0]
        stream.thread_type = "AUTO"
        frames = islice(file.decode(stream), FRAMES)
        if encodes:
            return clock(lambda: encode(frames, fresh(".mp4"), stream.width, stream.height))
        return clock(lambda: sum(1 for _ in frames))


def in_memory(frames, prompts):
    """Seconds through `Tracker`, and the part of them spent in the network."""
    tracker, run, inside = Tracker(network=network()), network().run, []

    def counted(calls):
        began, outputs = time.perf_counter(), run(calls)
        inside.append(time.perf_counter() - began)
        return outputs

    network().run = counted
    marks = [prompts] + [[]] * (len(frames) - 1)
    seconds = clock(lambda: list(map(tracker.update, frames, marks)))
    network().run = run
    return seconds, sum(inside)


def api(height):
    return in_memory(list(islice(cycle(pictures(height)), FRAMES)), [Prompt(box=box_at(height))])


def command(*words, **environment):
    """Seconds and peak megabytes."""
    began = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "followspot", *map(str, words)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | environment,
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, words
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def track_command(source, height, count, *words, **environment):
    box = ",".join(map(str, box_at(height)))
    marks = ("--box", box, "--frames", f"0:{count}", "--out", fresh())
    return command("track", source, *marks, *words, **environment)


def per_frame(source, height, *words):
    """The command's seconds for FRAMES frames, less its start, which a one-frame run gives."""
    whole, start = (track_command(source, height, n, *words)[0] for n in (FRAMES + 1, 1))
    return whole - start


def sizes():
    for height in (240, 1080, 2160):
        seconds, inside = api(height)
        row(f"`Tracker`, {height}p", seconds, inside, "network", FRAMES)
        source, beside = video(height), (seconds, "`Tracker`", FRAMES)
        results = track(source, box_at(height), frames=(0, FRAMES), network=network())
        row(f"`track()`, {height}p", clock(partial(list, results)), *beside)
        row(f"Command, {height}p", per_frame(source, height, "--no-overlay"), *beside)
        floor = seconds + plain(source, encodes=True)
        name = f"Command with overlay, {height}p"
        row(name, per_frame(source, height), floor, "`Tracker`, decode, encode", FRAMES)


def sources():
    beside = (api(720)[0], "`Tracker`", FRAMES)
    backwards = ("--no-overlay", "--direction", "backward")
    # The last of these frames is the first picture again, so the same box fits.
    whole, start = (track_command(video(720, 160), 720, n, *backwards)[0] for n in (157, 1))
    row("Command backwards, 720p", (whole - start) * FRAMES / 156, *beside)
    (folder := fresh()).mkdir()
    for index, rgb in zip(range(FRAMES + 1), cycle(pictures(720))):
        cv2.imwrite(str(folder / f"{index}.png"), rgb[..., ::-1])
    row("Command on PNGs, 720p", per_frame(folder, 720, "--no-overlay"), *beside)
    for height in (720, 2160):
        first = pictures(height)[0]
        empty = cv2.resize(first[:100, :640], first.shape[1::-1])  # open water
        timed = in_memory([first] + [empty] * 49, [Prompt(box=box_at(height))])
        row(f"`Tracker`, object hidden, {height}p", *timed, "network", 50)


def objects():
    random = np.random.default_rng(0)
    ground = cv2.resize(random.integers(60, 120, (27, 48, 3), np.uint8), (1920, 1080))
    places = [(200 + 300 * (k % 6), 140 + 200 * (k // 6)) for k in range(30)]
    for place in places:
        cv2.circle(ground, place, 30, random.integers(140, 256, 3).tolist(), cv2.FILLED)
    for count, length in ((1, 60), (3, 20), (30, 10)):
        frames = [np.roll(ground, 2 * k, axis=1) for k in range(length)]
        marks = [Prompt(f"{x} {y}", box=(x - 30, y - 30, 61, 61)) for x, y in places[:count]]
        row(
            f"`Tracker`, each of {count} objects",
            *in_memory(frames, marks),
            "network",
            count * length,
        )


def outputs():
    source, folder = video(1080), fresh()
    request = Request(source, Plan.of([Prompt(box=box_at(1080))]), frames=(0, FRAMES))
    with Job.create(folder, request, network=network()) as job:
        list(islice(job.track(), FRAMES - 1))
    seconds = command("track", source, "--out", folder, "--resume", "--no-overlay")[0]
    row("Resume for the last frames, whole command", seconds)
    run = Run.open(folder)
    decode, both = plain(source, encodes=False), plain(source, encodes=True)
    for name in FORMATS:
        seconds = clock(partial(export, run, name, fresh()))
        row(f"Export {name}, 1080p", seconds, decode, "decode", FRAMES)
    for name, style in {"overlay": {}, "blur": {"blur": True}}.items():
        seconds = clock(partial(render, run, fresh(".mp4"), **style))
        row(f"Render {name}, 1080p", seconds, both, "decode, encode", FRAMES)
    row("Plot, whole", clock(partial(plot, run, fresh(".png"))))


def starts():
    row("`--help`, whole command", min(command("track", "--help")[0] for _ in range(3)))
    one_frame = partial(track_command, video(240), 240, 1, "--no-overlay")
    row("First start, weights downloaded", one_frame(FOLLOWSPOT_CACHE=str(fresh()))[0])
    row("Later start, to a finished one-frame run", one_frame()[0])


def length():
    for count in (600, 6000):
        seconds, peak = track_command(video(1080, count), 1080, count, "--no-overlay")
        row(f"Command, 1080p, {count} frames, peak {peak:.0f} MB", seconds, per=count)


def main():
    groups = {group.__name__: group for group in (sizes, sources, objects, outputs, starts, length)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("groups", nargs="*", help=f"of {', '.join(groups)}; default: all")
    print("| Feature | ms | Floor, ms | The floor is | Floor / time |\n|---|---|---|---|---|")
    with SCRATCH:
        for name in parser.parse_args().groups or groups:
            groups[name]()


if __name__ == "__main__":
    main()
