"""The options that several subcommands share."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from followspot.errors import FollowspotError
from followspot.settings import METHODS, MODELS, OPTIONS, PRESETS, VIEWS, Settings

if TYPE_CHECKING:
    from followspot.media.planes import Planes
    from followspot.runs.detectors import Finding


def add_plane_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("microscope files (counted from 0)")
    for name, text in (
        ("channel", "only this channel (default: all, each in its own colour)"),
        ("slice", "only this slice (default: the maximum over them)"),
        ("series", "the position or well, where there are several"),
    ):
        group.add_argument(f"--{name}", type=int, metavar="N", help=text)


def planes_from(arguments: argparse.Namespace) -> "Planes":
    from followspot.media.planes import Planes

    return Planes(arguments.channel, arguments.slice, arguments.series)


def add_tracking_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("tracking")
    group.add_argument(
        "--preset", type=str.lower, choices=PRESETS, help="speed or accuracy (default: balanced)"
    )
    group.add_argument(
        "--view",
        type=str.lower,
        choices=VIEWS,
        help="a window that follows the object, or the papers' whole frame (default: focus)",
    )
    group.add_argument(
        "--method",
        type=lambda name: name if ":" in name else name.lower(),
        help=f"{', '.join(METHODS)}, or your own as MODULE:NAME (default: followspot)",
    )
    group.add_argument("--model", help=f"{', '.join(MODELS)} or a folder (default: the preset's)")
    group.add_argument("--device", help="cpu, cuda, cuda:N or mps (default: the best present)")
    group.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="change any setting; may be repeated",
    )


def add_finding_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("finding objects, with no marks or beside them")
    sources = group.add_mutually_exclusive_group()
    sources.add_argument(
        "--find",
        action="append",
        metavar="WORDS",
        help='what to track, such as "person" or "car, bus"; may be repeated',
    )
    sources.add_argument(
        "--find-alike", action="store_true", help="also track all that looks like what is marked"
    )
    sources.add_argument(
        "--like", type=Path, metavar="RUN", help="track all that looks like that run's objects"
    )
    sources.add_argument(
        "--detections", type=Path, metavar="FILE", help="a detector's output as MOT, COCO or YOLO"
    )
    group.add_argument(
        "--detector",
        metavar="NAME",
        help="the model for --find, on the Hugging Face Hub or a folder",
    )
    group.add_argument(
        "--count",
        type=int,
        metavar="N",
        help="how many there are in a closed arena: none is then added or dropped",
    )
    group.add_argument(
        "--min-score", type=float, metavar="SCORE", help="ignore detections that score less"
    )
    group.add_argument(
        "--find-every",
        type=float,
        metavar="SECONDS",
        help="between detections (default: 0.5; by example, 2)",
    )


def finding_from(arguments: argparse.Namespace) -> "Finding | None":
    from followspot.runs.alike import Alike
    from followspot.runs.detectors import Finding

    source: object = ",".join(arguments.find) if arguments.find else arguments.detections
    if arguments.find_alike or arguments.like:
        source = Alike(arguments.like, arguments.min_score)
    if source is None:
        for name in ("detector", "count", "min_score", "find_every"):
            if getattr(arguments, name) is not None:
                option = "--" + name.replace("_", "-")
                raise FollowspotError(f"{option} goes with a way to find objects, such as --find")
        return None
    return Finding(
        source,
        arguments.count,
        every=arguments.find_every,
        model=arguments.detector,
        min_score=arguments.min_score,
    )


def add_worker_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--workers", type=int, metavar="N", help="processes (default: 1, or one a GPU)"
    )
    parser.add_argument("--ray", metavar="ADDRESS", help="a Ray cluster's HOST:PORT, or auto")


def settings_from(arguments: argparse.Namespace) -> Settings:
    given = {name: value for name in OPTIONS if (value := getattr(arguments, name)) is not None}
    return Settings(**given).with_assignments(arguments.set)
