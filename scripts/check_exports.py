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

    truths = []
    for day, names in (("a", ("red", "blue")), ("b", ("blue", "red"))):
        (folder / day).mkdir()
        clip = write_clip(folder / day / "cage.mp4", COUNT, hidden=(6,) if day == "a" else ())
        prompts = [Prompt(name, FIRST, true_box(name, FIRST)) for name in names]
        run = make_run(folder / day / "run", clip, prompts, frames=(FIRST, STOP))
        truths.append([(r.frame, r.object, r.x, r.y, r.w, r.h) for r in run.rows() if r.visible])
        for format in ("yolo", "yolo-seg"):
            export(run, format, folder / format, overwrite=True)
        if day == "a":
            for format, out in (("mot", "gt/cage"), ("cvat", "cvat"), ("cvat", "alone/a.xml")):
                export(run, format, folder / out)
            export(run, "coco", folder / "coco")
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
    places = {"GT_FOLDER": str(folder / "gt"), "TRACKERS_FOLDER": str(folder / "trackers")}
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


def check_datumaro(folder: Path, truth: list) -> None:
    import datumaro

    for place, format, shift, corner in (
        ("cvat", "cvat", FIRST, 0),
        ("alone/a.xml", "cvat", 0, 0),
        ("coco", "coco_instances", 0, 0),
        ("gt/cage", "mot_seq", FIRST - 1, 1),
    ):
        dataset = datumaro.Dataset.import_from(str(folder / place), format)
        labels = dataset.categories()[datumaro.AnnotationType.label]
        found, closed = set(), set()
        for item in dataset:
            frame = int(item.id.rpartition("_")[2]) + shift
            if "." not in place and not item.media.has_data:
                sys.exit(f"{place} has no image for {item.id}")
            for shape in item.annotations:
                x, y, w, h = map(round, shape.get_bbox())
                name = labels[shape.label].name
                if format == "mot_seq":
                    name = ("red", "blue")[shape.attributes["track_id"] - 1]
                if shape.attributes.get("outside"):
                    closed.add((frame, name))
                elif shape.type == datumaro.AnnotationType.bbox:
                    found.add((frame, name, x - corner, y - corner, w, h))
        expect(f"Datumaro, {format} ({place})", list(found), truth)
        if "." in place and closed != {(6, "red"), (STOP, "red"), (STOP, "blue")}:
            sys.exit(f"CVAT's tracks are closed at {closed}")


def check_ultralytics(folder: Path, truth: list) -> None:
    import yaml
    from ultralytics.data.dataset import YOLODataset

    for format, task in (("yolo", "detect"), ("yolo-seg", "segment")):
        data = yaml.safe_load((folder / format / "data.yaml").read_bytes())
        images = str(folder / format / data["train"])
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
        expect(f"Ultralytics, {format}, two videos", found, truth)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--python", type=Path, help="of an environment that has the consumers")
    parser.add_argument("--load", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if folder := arguments.load:
        stored = json.loads((folder / "truths.json").read_text())
        first, second = ([tuple(row) for row in rows] for rows in stored)
        check_trackeval(folder, first)
        check_datumaro(folder, first)
        check_ultralytics(folder, first + second)
        return
    python = arguments.python or make_environment(ROOT / "build" / "consumers")
    with tempfile.TemporaryDirectory() as scratch:
        write_exports(Path(scratch))
        offline = {"YOLO_OFFLINE": "true", "YOLO_CONFIG_DIR": scratch, "YOLO_VERBOSE": "false"}
        loading = subprocess.run([python, __file__, "--load", scratch], env=os.environ | offline)
    sys.exit(loading.returncode)


if __name__ == "__main__":
    main()
