"""Load each export in its real consumer: TrackEval, Datumaro (CVAT's library) and Ultralytics.

    python scripts/check_exports.py [--python PATH]

They are heavy, and one is AGPL, so they get an environment of their own, which is made in
build/consumers unless `--python` names one. This file runs again in there, to do the loading.
"""

import argparse
import json
import os
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
FIRST, STOP, COUNT = 3, 11, 14  # the run covers only the middle of its video


def make_environment(folder: Path) -> Path:
    """It borrows this environment's torch, so that no second one with CUDA is fetched."""
    places = {"base": str(folder), "platbase": str(folder)}
    python = Path(sysconfig.get_path("scripts", "venv", places), "python")
    if not (folder / "ready").exists():
        venv.create(folder, clear=True, with_pip=True)
        packages = Path(sysconfig.get_path("purelib", "venv", places))
        (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
        install = [python, "-m", "pip", "install", "--quiet"]
        subprocess.run([*install, "trackeval", "datumaro", "psutil", "polars"], check=True)
        subprocess.run(
            [*install, "--no-deps", "ultralytics-opencv-headless", "torchvision"], check=True
        )
        (folder / "ready").touch()
    return python


def write_exports(folder: Path) -> None:
    sys.path.insert(0, str(ROOT / "tests"))
    from stand_in import make_run, true_box, write_clip

    from followspot import Prompt
    from followspot.runs.exports import export

    truths, runs = [], []
    for day, names in (("a", ("red", "blue")), ("b", ("blue", "red"))):
        (folder / day).mkdir()
        clip = write_clip(folder / day / "cage.mp4", COUNT, hidden=(6,) if day == "a" else ())
        prompts = [Prompt(name, FIRST, true_box(name, FIRST)) for name in names]
        run = make_run(folder / day / day, clip, prompts, frames=(FIRST, STOP))
        truths.append([(r.frame, r.object, r.x, r.y, r.w, r.h) for r in run.rows() if r.visible])
        runs.append(run)
    for format in ("yolo", "yolo-seg", "coco"):
        export(runs, format, folder / format, val=["b"], keep_doubtful=True)
    export(runs, "mot", folder / "sequences", val=["b"])
    places = {"gt/cage": "mot", "cvat": "cvat", "alone/a.xml": "cvat", "cvat-seg": "cvat-seg"}
    for out, format in places.items():
        export(runs[0], format, folder / out)
    masks = [
        (result.frame, one.object, np.flatnonzero(one.mask.to_array()).tolist())
        for result in runs[0].results()
        for one in result
        if one.mask
    ]
    (folder / "masks.json").write_text(json.dumps(masks))
    # A run from the sequence's own images, as a tracker under test would make.
    prompts = [Prompt(name, 0, true_box(name, FIRST)) for name in ("red", "blue")]
    again = make_run(folder / "again", folder / "gt/cage/img1", prompts)
    export(again, "mot", folder / "trackers/followspot/data/cage.txt")
    (folder / "truths.json").write_text(json.dumps(truths))


def expect(what: str, found: list, truth: list) -> None:
    if sorted(found) != sorted(truth):
        sys.exit(f"{what} differs: {sorted(set(found) ^ set(truth))}")
    print(f"{what}: all {len(truth)} boxes")


def check_trackeval(folder: Path, truth: list) -> None:
    import trackeval

    quiet = {"PRINT_CONFIG": False}
    places = {
        "GT_FOLDER": str(folder / "sequences/train"),
        "TRACKERS_FOLDER": str(folder / "trackers"),
    }
    dataset = trackeval.datasets.MotChallenge2DBox(
        {**places, **quiet, "SKIP_SPLIT_FOL": True, "SEQ_INFO": {"cage": None}}
    )
    raw = dataset.get_raw_seq_data("followspot", "cage")
    data = dataset.get_preprocessed_seq_data(raw, "pedestrian")
    scores = trackeval.metrics.CLEAR(quiet).eval_sequence(data)
    found = (data["num_timesteps"], data["num_gt_ids"], scores["CLR_TP"], scores["MOTA"])
    if found != (STOP - FIRST, 2, len(truth), 1):
        sys.exit(f"TrackEval's frames, objects, matches and MOTA are {found}")
    print(f"TrackEval, mot: MOTA 1 on all {len(truth)} boxes")


def check_datumaro(folder: Path, truth: list, held_out: list) -> None:
    import datumaro

    for place, format, shift, corner in (
        ("cvat", "cvat", FIRST, 0),
        ("alone/a.xml", "cvat", 0, 0),
        ("cvat-seg", "cvat", FIRST, 0),
        ("coco", "coco_instances", 0, 0),
        ("gt/cage", "mot_seq", FIRST - 1, 1),
    ):
        dataset = datumaro.Dataset.import_from(str(folder / place), format)
        labels = dataset.categories()[datumaro.AnnotationType.label]
        found, closed, keys, masks = set(), set(), set(), []
        for item in dataset:
            frame = int(item.id.rpartition("_")[2]) + shift
            if "." not in place and not item.media.has_data:
                sys.exit(f"{place} has no image for {item.id}")
            for shape in item.annotations:
                x, y, w, h = map(round, shape.get_bbox())
                if shape.type == datumaro.AnnotationType.mask:
                    rows, columns = shape.image.nonzero()
                    x, y, w, h = columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1
                name = labels[shape.label].name
                if format == "mot_seq":
                    name = ("red", "blue")[shape.attributes["track_id"] - 1]
                if shape.attributes.get("outside"):
                    closed.add((frame, name))
                    continue
                found.add((item.subset == "val", frame, name, x - corner, y - corner, w, h))
                if shape.attributes.get("keyframe"):
                    keys.add((frame, name))
                if place == "cvat-seg":
                    masks.append([frame, name, np.flatnonzero(shape.image).tolist()])
        both = [(False, *row) for row in truth] + [(True, *row) for row in held_out]
        wanted = both if place == "coco" else both[: len(truth)]
        expect(f"Datumaro, {format} ({place})", list(found), wanted)
        if masks and sorted(masks) != sorted(json.loads((folder / "masks.json").read_text())):
            sys.exit("CVAT's masks differ")
        ends = {(frame, name) for frame in (FIRST, STOP - 1) for name in ("red", "blue")}
        if place in ("cvat", "alone/a.xml") and keys != ends | {(5, "red"), (7, "red")}:
            sys.exit(f"CVAT's key frames are {keys}")
        if "." in place and closed != {(6, "red"), (STOP, "red"), (STOP, "blue")}:
            sys.exit(f"CVAT's tracks are closed at {closed}")


def check_ultralytics(folder: Path, split: str, truth: list) -> None:
    import yaml
    from ultralytics.data.dataset import YOLODataset

    for format, task in (("yolo", "detect"), ("yolo-seg", "segment")):
        data = yaml.safe_load((folder / format / "data.yaml").read_bytes())
        images = str(folder / format / data[split])
        dataset = YOLODataset(images, data=data, task=task, augment=False, imgsz=160)
        found = []
        for label in dataset.labels:
            height, width = label["shape"]
            frame = int(Path(label["im_file"]).stem[-6:])
            for (number,), box in zip(label["cls"], label["bboxes"], strict=True):
                x, y, w, h = box * (width, height, width, height)
                edges = map(round, (x - w / 2, y - h / 2, w, h))
                found.append((frame, data["names"][int(number)], *edges))
        if task == "segment" and not dataset[0]["masks"].any():
            sys.exit("Ultralytics makes no mask of the polygons")
        expect(f"Ultralytics, {format}, {split}", found, truth)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--python", type=Path, help="of an environment that has the consumers")
    parser.add_argument("--load", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if folder := arguments.load:
        stored = json.loads((folder / "truths.json").read_text())
        first, second = ([tuple(row) for row in rows] for rows in stored)
        check_trackeval(folder, first)
        check_datumaro(folder, first, second)
        check_ultralytics(folder, "train", first)
        check_ultralytics(folder, "val", second)
        return
    python = arguments.python or make_environment(ROOT / "build" / "consumers")
    with tempfile.TemporaryDirectory() as scratch:
        write_exports(Path(scratch))
        offline = {"YOLO_OFFLINE": "true", "YOLO_CONFIG_DIR": scratch, "YOLO_VERBOSE": "false"}
        loading = subprocess.run([python, __file__, "--load", scratch], env=os.environ | offline)
    sys.exit(loading.returncode)


if __name__ == "__main__":
    main()
