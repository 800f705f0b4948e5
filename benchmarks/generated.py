"""The inputs that features.py and scaling.py time: made here, in a folder that goes at exit."""

import atexit
import shutil
import tempfile
from functools import cache
from itertools import cycle, islice
from pathlib import Path

import av
import cv2
import numpy as np

from followspot import Prompt
from followspot.media.demo_clip import DEMO_BOX, write_demo_clip
from followspot.media.sources import open_source

SWIMMING = 14  # frames of the demo clip before the fish reaches the rock
LOOP = 2 * SWIMMING - 2


@cache
def _scratch():
    atexit.register(shutil.rmtree, folder := tempfile.mkdtemp())
    return folder


def fresh(ending=""):
    return Path(tempfile.mkdtemp(dir=_scratch()), f"out{ending}")


@cache
def fish(height):
    """A loop of the demo clip, to and fro. Larger pictures hold it unscaled in a corner, so that
    the object stays small and the network's time hides as little as possible."""
    write_demo_clip(path := fresh(".mp4"))
    size, frames = (round(height * 8 / 9) * 2, height), []
    with open_source(path) as source:
        for frame in source.frames(0, SWIMMING):
            frames.append(cv2.resize(frame.rgb(), size))
            if height > 360:
                frames[-1][:360, :640] = frame.rgb()
    return frames + frames[-2:0:-1]


def fish_prompts(height, frame=0):
    return [Prompt(frame=frame, box=[value * min(height / 360, 1) for value in DEMO_BOX])]


def fish_gone(height, count):
    """The fish on the first frame, and then open water."""
    first = fish(height)[0]
    return [first] + [cv2.resize(first[:100, :640], first.shape[1::-1])] * (count - 1)


def discs(objects, count):
    """1080p frames of 30 drifting discs, and prompts for some of them."""
    random = np.random.default_rng(0)
    ground = cv2.resize(random.integers(60, 120, (27, 48, 3), np.uint8), (1920, 1080))
    places = [(200 + 300 * (k % 6), 140 + 200 * (k // 6)) for k in range(30)]
    for place in places:
        cv2.circle(ground, place, 30, random.integers(140, 256, 3).tolist(), cv2.FILLED)
    prompts = [Prompt(f"{x} {y}", box=(x - 30, y - 30, 61, 61)) for x, y in places[:objects]]
    return [np.roll(ground, 2 * k, axis=1) for k in range(count)], prompts


def looped(frames, count):
    return list(islice(cycle(frames), count))


def encode(pictures, width, height, preset="veryfast"):
    with av.open(path := fresh(".mp4"), "w") as file:
        stream = file.add_stream("libx264", 30, {"preset": preset})
        stream.codec_context.width, stream.codec_context.height = width, height
        stream.codec_context.thread_type = "FRAME"
        for picture in pictures:
            picture.pict_type = 0  # or a decoded picture would keep its kind
            file.mux(stream.encode(picture))
        file.mux(stream.encode())
    return path


def video_of(frames):
    pictures = (av.VideoFrame.from_ndarray(rgb, format="rgb24") for rgb in frames)
    return encode(pictures, *frames[0].shape[1::-1])


@cache
def fish_video(height, count):
    """At least `count` frames: one encoded loop, repeated packet by packet."""
    loop = video_of(fish(height))
    with av.open(path := fresh(".mp4"), "w") as file:
        for lap in range(-(-count // LOOP)):
            with av.open(loop) as source:
                stream = source.streams.video[0]
                if not lap:
                    copy = file.add_stream_from_template(stream)
                offset = round(lap * LOOP / 30 / stream.time_base)
                for packet in filter(lambda packet: packet.size, source.demux(stream)):
                    packet.pts, packet.dts = packet.pts + offset, packet.dts + offset
                    packet.stream = copy
                    file.mux(packet)
    return path


def png_folder(frames, count):
    (folder := fresh()).mkdir()
    for index, rgb in enumerate(frames):
        cv2.imwrite(str(folder / f"{index}.png"), rgb[..., ::-1])
    for index in range(len(frames), count):
        (folder / f"{index}.png").hardlink_to(folder / f"{index % len(frames)}.png")
    return folder


def like_lasot(sequences):
    """Annotations of LaSOT's mean length, and results with every digit of a double, as many
    published ones have, which is the slowest to read."""
    root, results, random = fresh(), fresh(), np.random.default_rng(0)
    names = [f"class{n // 4}-{n % 4 + 1}" for n in range(sequences)]
    for folder in (root / "att", results):
        folder.mkdir(parents=True)
    (root / "testing_set.txt").write_text("\n".join(names))
    for name in names:
        truth = random.integers(20, 700, (2448, 4))
        (folder := root / name.split("-")[0] / name).mkdir(parents=True)
        np.savetxt(folder / "groundtruth.txt", truth, "%d", ",")
        for flags in ("full_occlusion.txt", "out_of_view.txt"):
            np.savetxt(folder / flags, random.random((1, len(truth))) < 0.015, "%d", ",")
        np.savetxt(root / "att" / f"{name}.txt", random.random((1, 14)) < 0.5, "%d", ",")
        found = truth + random.uniform(-9, 9, truth.shape)
        np.savetxt(results / f"{name}.txt", found, "%.17g", ",")
    return root, results
