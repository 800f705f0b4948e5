"""`--find person` against ByteTrack on the same detector's output for every frame.

    OMP_NUM_THREADS=1 python benchmarks/finding.py FOOTAGE [CLIP...] [--python PATH]

Prints TrackEval's HOTA and the CPU seconds of each. The detector's answers and times are kept in
`--cache`, as they are the costly part, and each side is charged for the frames that it asks for.
ByteTrack gets whichever least score suits it best over the clips.

TrackEval and ByteTrack get an environment of their own, which is made in build/hota unless
`--python` names one. This file runs again in there, to do the scoring.
"""

import argparse
import json
import subprocess
import sys
import sysconfig
import time
import venv
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
CLIPS = ("groups/TUD-Campus", "groups/TUD-Stadtmitte", "crowd/ADL-Rundle-6")
KEPT_SCORE = 0.1  # the least in the cache, and the least that ByteTrack uses
BYTETRACK_SCORES = (
    None,
    0.8,
    0.9,
    0.95,
    0.98,
    0.99,
    0.995,
)  # that start a track; None is its defaults


def make_environment(folder: Path) -> Path:
    places = {"base": str(folder), "platbase": str(folder)}
    python = Path(sysconfig.get_path("scripts", "venv", places), "python")
    if not (folder / "ready").exists():
        venv.create(folder, clear=True, with_pip=True)
        install = [python, "-m", "pip", "install", "--quiet"]
        subprocess.run([*install, "trackeval", "trackers"], check=True)
        # Both bring the desktop build of OpenCV, which needs libGL.
        headless = ["--force-reinstall", "--no-deps", "opencv-python-headless"]
        subprocess.run([*install, *headless], check=True)
        (folder / "ready").touch()
    return python


def track_clip(clip: Path, folder: Path, model: str) -> None:
    """Fill `folder` with the detector's answer for each frame, and with our run and its boxes."""
    from followspot import Detection, Detector, Job, Request, load_network
    from followspot.finding.words import WordDetector, thresholds_of
    from followspot.settings import Settings

    class Cached(Detector):
        def __init__(self):
            self.real = WordDetector("person", model, KEPT_SCORE)
            self.least, self.sure_score = thresholds_of(model)
            self.looks = []  # for each, the seconds that the cache saved

        def describe(self):
            return {"cached": model}

        def fill(self, frame):
            if not (path := folder / f"{frame.index}.json").exists():
                self.real.start(None, network)
                began = time.process_time()
                rows = [[*each.box, each.score] for each in self.real.detect(frame)]
                seconds = time.process_time() - began
                path.write_text(json.dumps({"seconds": seconds, "detections": rows}))
            return json.loads(path.read_text())

        def detect(self, frame):
            began, answer = time.process_time(), self.fill(frame)
            self.looks.append(answer["seconds"] - (time.process_time() - began))
            rows = (row for row in answer["detections"] if row[4] > self.least)
            return [Detection(row[:4], row[4], "person") for row in rows]

    folder.mkdir(parents=True, exist_ok=True)
    network, detector = load_network(Settings()), Cached()
    request = Request(clip / "video.mp4", find=detector)
    began = time.process_time()
    with Job.create(folder / "run", request, overwrite=True, network=network) as job:
        for _ in job.track(bursts=True):
            pass
    seconds, run = time.process_time() - began + sum(detector.looks), job.run
    boxes = [[each.frame, one.id, *one.box] for each in run.results() for one in each if one.box]
    ours = {"fps": float(run.fps), "seconds": seconds, "looks": len(detector.looks), "boxes": boxes}
    (folder / "ours.json").write_text(json.dumps(ours))
    with request.open_source() as source:
        for frame in source.frames():
            detector.fill(frame)


def bytetrack(answers: list[dict], fps: float, score: float | None) -> np.ndarray:
    """Rows of frame, id, x, y, w and h."""
    import supervision
    from trackers import ByteTrackTracker

    tuned = {"track_activation_threshold": score, "high_conf_det_threshold": (score or 0) - 0.1}
    tracker, rows = ByteTrackTracker(frame_rate=fps, **(tuned if score else {})), []
    for frame, answer in enumerate(answers):
        x, y, w, h, scores = np.reshape(answer["detections"], (-1, 5)).T
        seen = supervision.Detections(np.stack([x, y, x + w, y + h], axis=1), confidence=scores)
        tracked = tracker.update(seen)
        for (x, y, right, bottom), id in zip(tracked.xyxy, tracked.tracker_id, strict=True):
            rows += [[frame, id, x, y, right - x, bottom - y]] * int(id >= 0)
    return np.array(rows)


def hota(truth: np.ndarray, found: np.ndarray, frames: int) -> np.ndarray:
    """HOTA, DetA and AssA in per cent. Both tables have rows of frame, id, x, y, w and h."""
    import trackeval

    data, boxes = {"num_timesteps": frames}, {}
    for side, rows in (("gt", truth), ("tracker", found)):
        ids, numbers = np.unique(rows[:, 1], return_inverse=True)
        data |= {f"num_{side}_ids": len(ids), f"num_{side}_dets": len(rows)}
        data[f"{side}_ids"] = [numbers[rows[:, 0] == frame] for frame in range(frames)]
        boxes[side] = [rows[rows[:, 0] == frame, 2:6] for frame in range(frames)]
    ious = trackeval.datasets.MotChallenge2DBox._calculate_box_ious
    data["similarity_scores"] = list(map(ious, boxes["gt"], boxes["tracker"]))
    scores = trackeval.metrics.HOTA().eval_sequence(data)
    return np.array([100 * scores[name].mean() for name in ("HOTA", "DetA", "AssA")])


def score(clips: list[Path], cache: Path) -> None:
    table = {}  # by tracker, a row for each clip
    for clip in clips:
        folder = cache / clip.name
        truth = np.loadtxt(clip / "gt.txt", delimiter=",")
        truth = truth[truth[:, 6] != 0, :6] - (1, 0, 1, 1, 0, 0)  # MOT counts from 1
        frames = len(list(folder.glob("[0-9]*.json")))
        answers = [json.loads((folder / f"{k}.json").read_text()) for k in range(frames)]
        ours = json.loads((folder / "ours.json").read_text())
        figures = hota(truth, np.reshape(ours["boxes"], (-1, 6)), frames)
        table.setdefault("Followspot", []).append([*figures, ours["seconds"], ours["looks"]])
        for least in BYTETRACK_SCORES:
            began = time.process_time()
            rows = bytetrack(answers, ours["fps"], least)
            seconds = time.process_time() - began + sum(each["seconds"] for each in answers)
            name = f"ByteTrack from {least}" if least else "ByteTrack's defaults"
            table.setdefault(name, []).append([*hota(truth, rows, frames), seconds, frames])
    best = max(list(table)[1:], key=lambda name: np.mean(table[name], axis=0)[0])
    print(f"{'':<40} HOTA  DetA  AssA  CPU s  detector's frames")
    for name in dict.fromkeys([*list(table)[:2], best]):
        rows = np.array(table[name])
        overall = [*rows[:, :3].mean(axis=0), *rows[:, 3:].sum(axis=0)]
        for label, row in zip([*(c.name for c in clips), "all"], [*rows, overall], strict=True):
            print(f"{name:<22} {label:<16}", "{:5.1f} {:5.1f} {:5.1f} {:6.0f} {:4.0f}".format(*row))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("footage", type=Path)
    parser.add_argument("clips", nargs="*", default=CLIPS)
    parser.add_argument("--detector", default="facebook/detr-resnet-50")
    parser.add_argument("--cache", type=Path, default=ROOT / "build/detections")
    parser.add_argument("--python", type=Path, help="one that has trackeval and trackers")
    parser.add_argument("--score", action="store_true", help="only score, in this environment")
    arguments = parser.parse_args()
    clips = [arguments.footage / name for name in arguments.clips]
    cache = arguments.cache / arguments.detector.replace("/", "--")
    if arguments.score:
        return score(clips, cache)
    python = arguments.python or make_environment(ROOT / "build/hota")
    from followspot.network.devices import thread_limit

    with thread_limit(1):  # threads that wait for each other would add to the CPU time
        for clip in clips:
            track_clip(clip, cache / clip.name, arguments.detector)
    subprocess.run([python, __file__, *sys.argv[1:], "--score"], check=True)


if __name__ == "__main__":
    main()
