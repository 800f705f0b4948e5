"""`followspot benchmark`."""

import argparse
import shlex
import sys
from pathlib import Path

from followspot.cli.options import add_tracking_options, add_worker_options, settings_from
from followspot.cli.score import add_dataset_arguments


def configure(parser: argparse.ArgumentParser) -> None:
    add_dataset_arguments(parser)
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="the folder of results"
    )
    parser.add_argument(
        "--overwrite", action="store_true", help="track again, replacing the results in DIR"
    )
    add_worker_options(parser)
    add_tracking_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from tqdm import tqdm

    from followspot.evaluation.benchmark import Outcome, benchmark
    from followspot.evaluation.datasets import open_dataset

    settings = settings_from(arguments)
    dataset = open_dataset(arguments.dataset, arguments.root)
    for note in dataset.notes:
        print(f"followspot: note: {note}", file=sys.stderr)
    told: set[str] = set()

    def show(outcome: Outcome) -> None:
        for name in [name for name in (*outcome.failed, *outcome.tracked) if name not in told]:
            told.add(name)
            reason = outcome.failed.get(name)
            bar.write(f"followspot: {name}: {reason}" if reason else f"{name}: done", sys.stderr)
        bar.total = outcome.frames
        bar.update(outcome.frames_done - bar.n)

    with tqdm(unit="frame", smoothing=0, leave=False, disable=None, mininterval=0) as bar:
        outcome = benchmark(
            dataset,
            arguments.out,
            settings=settings,
            sequences=arguments.sequences,
            workers=arguments.workers,
            ray_address=arguments.ray,
            overwrite=arguments.overwrite,
            progress=show,
        )
    done, skipped, failed = map(len, (outcome.tracked, outcome.skipped, outcome.failed))
    print(f"{done} tracked, {skipped} finished before, {failed} failed")
    if outcome.submission:
        print(f"Upload {outcome.submission} to the {dataset.title} server.")
    elif any(clip.withheld for clip in dataset.clips):
        print("The zip for the server is written once every test sequence has results.")
    if done + skipped and not all(clip.withheld for clip in dataset.clips):
        words = map(str, (dataset.name, arguments.root, arguments.out))
        print(f"Score with: followspot score {shlex.join(words)}")
    return 1 if failed else 0
