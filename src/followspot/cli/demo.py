"""`followspot demo`."""

import argparse
from pathlib import Path

from followspot.cli.options import add_tracking_options, settings_from


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, default=Path("followspot-demo"), help="default: ./followspot-demo"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier run")
    add_tracking_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from followspot import Job, Plan, Prompt, Request
    from followspot.cli.progress import follow
    from followspot.media.demo_clip import DEMO_BOX, write_demo_clip

    settings, clip = settings_from(arguments), arguments.out / "demo.mp4"
    if not clip.exists():
        arguments.out.mkdir(parents=True, exist_ok=True)
        write_demo_clip(clip)
    request = Request(clip, Plan.of([Prompt("fish", 0, DEMO_BOX)]), settings)
    if arguments.overwrite:
        job = Job.create(arguments.out, request, overwrite=True)
    else:
        job = Job.resume(arguments.out, request)
    with job:
        job.publish()
        return follow(job, overlay=True)
