"""What the tests of runs share: the command, prompts for the stand-in's clip, and file checks."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import av
from pycocotools import mask as coco
from stand_in import true_box

from followspot.cli.main import main
from followspot.prompts import Prompt

BOTH = ["--box", f"red={true_box('red', 0)}", "--box", f"blue={true_box('blue', 0)}"]


def on(name, frame, square=None):
    """A prompt for `name` around the square of that colour, or of another."""
    return Prompt(name, frame, true_box(square or name, frame))


def followspot(*words):
    return main([str(word) for word in words])


def launch(*words, delay=0.0, checkpoint=5.0, under=(), **options):
    """The command, on the stand-in, in a process of its own."""
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), *sys.path]),
        "STAND_IN_DELAY": str(delay),
        "STAND_IN_CHECKPOINT_SECONDS": str(checkpoint),
    }
    command = [*under, sys.executable, "-m", "stand_in", *map(str, words)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, env=environment, **pipes, **options)


def peak_memory(*words):
    """Through a small go-between, since a process inherits the peak of the one that starts it."""
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    printed, _ = launch(*words, under=[sys.executable, "-c", measure]).communicate()
    return int(printed.split()[-1])


def refusal(capsys, *words):
    """The one line with which the command fails."""
    capsys.readouterr()
    try:
        status = followspot(*words)
    except SystemExit as exit:
        status = exit.code
    (line,) = capsys.readouterr().err.splitlines()
    assert status != 0
    return line


def read_tracks(folder):
    with (folder / "tracks.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def read_masks(folder):
    return [json.loads(line) for line in (folder / "masks.jsonl").read_text().splitlines()]


def tables(folder):
    return (folder / "tracks.csv").read_text("utf-8"), (folder / "masks.jsonl").read_text()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def frames_of(run, name):
    return [row.frame for row in run.rows() if row.object == name]


def square_under(result, frame):
    """Which square a result lies on."""
    return next((c for c in ("red", "blue") if true_box(c, frame).iou(result.box) > 0.6), None)


def video_frames(path):
    with av.open(str(path)) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def assert_valid(folder):
    """Every file that is there is whole, as its own kind of reader finds."""
    if (folder / "run.json").exists():
        assert json.loads((folder / "run.json").read_text())["format"] == 2
    if (folder / "overlay.mp4").exists():
        assert video_frames(folder / "overlay.mp4")
    if not (folder / "tracks.csv").exists():
        return
    assert all(text.endswith("\n") for text in tables(folder) if text)
    rows, masks = read_tracks(folder), read_masks(folder)
    assert all(None not in row and None not in row.values() for row in rows)
    assert len({(row["frame"], row["object"]) for row in rows}) == len(rows)
    areas = {(str(line["frame"]), line["object"]): line["segmentation"] for line in masks}
    for row in rows:
        if rle := areas.get((row["frame"], row["object"])):
            assert coco.toBbox(rle).tolist() == [float(row[side]) for side in "xywh"]
            assert coco.area(rle) == int(row["area"])
