"""`followspot track`."""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from followspot.cli.marks import add_marking_options, frame_range, marking_from
from followspot.cli.options import (
    add_finding_options,
    add_plane_options,
    add_tracking_options,
    finding_from,
    planes_from,
    settings_from,
)
from followspot.directions import DIRECTIONS, direction_word
from followspot.errors import FollowspotError

if TYPE_CHECKING:
    from followspot.directions import Direction
    from followspot.runs.job import Job

# With only these arguments, --resume takes the rest of the command from the run folder.
_OF_A_BARE_RESUME = {"run", "source", "out", "resume", "no_overlay", "method"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", help="a video, a folder of images, a TIFF stack, a camera's number or a URL"
    )
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="the run folder")
    parser.add_argument(
        "--frames", type=frame_range, metavar="A:B", help="from frame A to before B, counted from 0"
    )
    parser.add_argument(
        "--direction", type=direction_word, choices=DIRECTIONS, help="default: forward"
    )
    parser.add_argument(
        "--fps",
        type=float,
        help="the frame rate of images (default: 30); replaces a video's own times",
    )
    parser.add_argument(
        "--timeout",
        type=float,
        metavar="SECONDS",
        help="how long a live source may be silent (default: 10)",
    )
    parser.add_argument("--no-overlay", action="store_true", help="do not write overlay.mp4")
    parser.add_argument(
        "--explain", action="store_true", help="keep the workings, for `followspot explain`"
    )
    earlier = parser.add_mutually_exclusive_group()
    earlier.add_argument("--resume", action="store_true", help="go on with the run in DIR")
    earlier.add_argument("--overwrite", action="store_true", help="replace the run in DIR")
    add_marking_options(
        parser, "the frame that these are on (default: the first of --frames; backwards, the last)"
    )
    add_finding_options(parser)
    add_plane_options(parser)
    add_tracking_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from followspot.cli.progress import follow

    with _job(arguments) as job:
        job.publish()  # so that a resumed run's tables also grow while it tracks
        return follow(job, overlay=not arguments.no_overlay)


def _job(arguments: argparse.Namespace) -> "Job":
    from followspot.media.sources import open_source
    from followspot.prompts import DEFAULT_OBJECT
    from followspot.runs.job import Job
    from followspot.runs.request import FORWARDS_ONLY, Request, first_frame

    settings, planes = settings_from(arguments), planes_from(arguments)
    marking = marking_from(arguments, DEFAULT_OBJECT)
    finding = finding_from(arguments)
    if not (marking or finding):
        bare = {name for name, value in vars(arguments).items() if value} <= _OF_A_BARE_RESUME
        if arguments.resume and bare and not planes.to_dict():
            return Job.open(arguments.out, arguments.source, method=arguments.method)
        raise FollowspotError(
            "with --resume, give the whole of the first command, or only SOURCE and --out"
            if arguments.resume
            else "mark what to track with --box X,Y,W,H or --prompts FILE, name it with "
            "--find WORD, or mark it by eye with `followspot ui`"
        )
    frames = arguments.frames or (0, None)
    direction: Direction = arguments.direction or "forward"
    if finding and direction == "backward":
        raise FollowspotError(FORWARDS_ONLY)
    frame = arguments.frame
    if frame is None:
        frame = first_frame(arguments.source, frames, direction, planes)
    opener = partial(open_source, arguments.source, planes=planes)
    plan = marking.annotated(marking.plan(frame, direction), opener, frames, direction)
    request = Request(
        arguments.source,
        plan,
        settings,
        frames,
        arguments.fps,
        arguments.explain,
        planes=planes,
        find=finding,
    )
    if arguments.timeout is not None:
        request = replace(request, timeout=arguments.timeout)
    if arguments.resume:
        return Job.resume(arguments.out, request)
    return Job.create(arguments.out, request, overwrite=arguments.overwrite)
