"""`followspot batch`."""

import argparse
import sys
from collections import Counter
from pathlib import Path

from followspot.cli.options import (
    add_finding_options,
    add_tracking_options,
    add_worker_options,
    finding_from,
    settings_from,
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "manifest", type=Path, help="a CSV with the column video, and for marks object, x, y, w, h"
    )
    parser.add_argument(
        "--out", required=True, type=Path, metavar="DIR", help="gets a run folder for each video"
    )
    parser.add_argument("--no-overlay", action="store_true", help="do not write overlay.mp4")
    earlier = parser.add_mutually_exclusive_group()
    earlier.add_argument("--resume", action="store_true", help="do only what is not done yet")
    earlier.add_argument("--overwrite", action="store_true", help="replace the earlier runs")
    add_finding_options(parser)
    add_worker_options(parser)
    add_tracking_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from followspot.runs.batch import SUMMARY, run_batch

    counts: Counter[str] = Counter()
    for outcome in run_batch(
        arguments.manifest,
        arguments.out,
        settings_from(arguments),
        find=finding_from(arguments),
        resume=arguments.resume,
        overwrite=arguments.overwrite,
        overlay=not arguments.no_overlay,
        workers=arguments.workers,
        ray_address=arguments.ray,
        progress=True,
        on_sheet=lambda path: print(f"Check the first masks in {path}", flush=True),
    ):
        counts[outcome.status] += 1
        if outcome.status == "failed":
            print(f"followspot: {outcome.run} failed: {outcome.message}", file=sys.stderr)
        else:
            note = outcome.message and f"; {outcome.message}"
            spans = f"spans to review: {outcome.spans_to_review}"
            print(f"{outcome.run}: {outcome.frames} frames, {spans}{note}", flush=True)
    print(f"{counts['done']} done, {counts['failed']} failed: see {arguments.out / SUMMARY}")
    return 1 if counts["failed"] else 0
