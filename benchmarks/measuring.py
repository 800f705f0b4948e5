"""How right and how quick `followspot measure` is.

    python benchmarks/measuring.py flies FOLDER [--footage DIR] [--frames 200:300 ...]
    python benchmarks/measuring.py generated FOLDER
    python benchmarks/measuring.py speed FOLDER [--runs 40] [--count 54000]

The runs are kept in FOLDER, and are not made again.
"""

import argparse
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil

from followspot import Arena, Job, Plan, Prompt, Request, Run, measure
from followspot.runs.measuring.smoothing import smoothed, steps_of
from followspot.runs.measuring.trajectories import LEAST_MOVE, trajectories
from followspot.runs.storage.samples import SAMPLE

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))
import arena_clip  # noqa: E402
import stand_in  # noqa: E402


def tracked(folder, video, prompts, frames=(0, None)):
    with Job.resume(folder, Request(video, Plan.of(prompts), frames=frames)) as job:
        for _ in job.track():
            pass
    return Run.open(folder)


def length_of(points):
    return np.hypot(*np.diff(points, axis=0).T).sum()


def flies(arguments):
    """Against each fly's labelled thorax and head."""
    clip = arguments.footage / "groups" / "two_flies_clip"
    boxes = np.loadtxt(clip / "gt.txt", delimiter=",")
    points = np.loadtxt(clip / "points.csv", delimiter=",", skiprows=1)
    print("frames     fly  labels  no wobble  measured  centroid, raw  within 15 degrees")
    for text in arguments.frames:
        start, stop = map(int, text.split(":"))
        first = boxes[boxes[:, 0] == start + 1]
        prompts = [
            Prompt(f"{n - 1:g}", start, (x - 1, y - 1, w, h)) for _, n, x, y, w, h in first[:, :6]
        ]
        run = tracked(
            arguments.folder / f"flies-{start}", clip / "video.mp4", prompts, (start, stop)
        )
        for name, path in trajectories(run).items():
            own = points[(points[:, 1] == int(name)) & np.isin(points[:, 0], path.frame)]
            head, thorax = own[:, 2:4], own[:, 4:6]
            thorax_path = smoothed(thorax, path.time, path.follows, path.clock.smoothing)
            truth = length_of(thorax_path)
            alike = np.nansum(steps_of(thorax_path, path.follows, LEAST_MOVE * path.body_length))
            error = (
                path.heading - np.degrees(np.arctan2(*(head - thorax).T[::-1])) + 180
            ) % 360 - 180
            raw = length_of([(r.cx, r.cy) for r in run.rows() if r.object == name and r.visible])
            figures = f"{truth:7.1f} {alike:10.1f} {np.nansum(path.step):9.1f} {raw:14.1f}"
            print(f"{text:10} {name:3} {figures} {np.mean(abs(error) <= 15):18.1%}")


def generated(arguments):
    """With the real network, on the clip that the tests give to a stand-in."""
    clip = arguments.folder / "arena.mp4"
    if not clip.exists():
        arena_clip.write_arena_clip(clip)
    run = tracked(arguments.folder / "arena", clip, arena_clip.prompts())
    table = measure(run, arena=Arena.from_dict(arena_clip.ARENA), moving=arena_clip.MOVING)
    for _, row in table.iterrows():
        for column, truth in arena_clip.truth(row["object"]).items():
            off = f"{row[column] / truth - 1:+.1%}" if truth > 0 else ""
            print(f"{row['object']:5} {column:20} {truth:8.3f} {row[column]:8.3f} {off}")


def lengthen(run, count):
    """Repeat a run's stored results, masks and all, until it has `count` frames."""
    period = len(run.frames)

    def later(sample, frames):
        moved = np.frombuffer(sample, SAMPLE).copy()
        moved["frame"] += frames
        moved["time"] += frames / arena_clip.FPS
        return moved.tobytes()

    shifted = {"frame": "frame + :n", "time": "time + :s", "sample": "later(sample, :n)"}
    with closing(sqlite3.connect(run.store.path)) as database, database:
        database.create_function("later", 2, later)
        for table in ("frames", "results", "bodies"):
            names = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
            columns = ", ".join(shifted.get(name, f'"{name}"') for name in names)
            database.execute(f"CREATE TEMP TABLE first_{table} AS SELECT * FROM {table}")
            database.executemany(
                f"INSERT INTO {table} SELECT {columns} FROM first_{table}",
                ({"n": n, "s": n / arena_clip.FPS} for n in range(period, count, period)),
            )


def speed(arguments):
    """The whole command, on copies of the generated run: two objects, a slant and two zones."""
    folders = [arguments.folder / f"long-{arguments.count}-{n}" for n in range(arguments.runs)]
    if not folders[0].exists():
        clip = arena_clip.write_arena_clip(arguments.folder / "short.mp4")
        lengthen(stand_in.make_run(folders[0], clip, arena_clip.prompts()), arguments.count)
        Arena.from_dict(arena_clip.ARENA).save(folders[0])
    for folder in folders:
        if not folder.exists():
            shutil.copytree(folders[0], folder)
    out = arguments.folder / "long.csv"
    words = ["measure", *folders, "--out", out, "--overwrite"]
    began = time.perf_counter()
    subprocess.run([sys.executable, "-m", "followspot", *words], check=True)
    seconds, used = time.perf_counter() - began, psutil.Process().cpu_times()
    print(f"{len(folders)} runs of {len(Run.open(folders[-1]).frames)} frames: {seconds:.1f} s,")
    print(f"and {used.children_user + used.children_system:.1f} s of processor time")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (flies, generated, speed)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--footage", type=Path, default=ROOT.parent / "shared" / "footage")
    parser.add_argument("--frames", nargs="+", default=["200:300", "900:1200", "1200:1500"])
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--count", type=int, default=54_000)
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    parts[given.part](given)
