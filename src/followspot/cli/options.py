"""The options that several subcommands share."""

import argparse
from typing import TYPE_CHECKING

from followspot.settings import METHODS, MODELS, OPTIONS, PRESETS, VIEWS, Settings

if TYPE_CHECKING:
    from followspot.media.planes import Planes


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


def add_worker_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--workers", type=int, metavar="N", help="processes (default: 1, or one a GPU)"
    )
    parser.add_argument("--ray", metavar="ADDRESS", help="a Ray cluster's HOST:PORT, or auto")


def settings_from(arguments: argparse.Namespace) -> Settings:
    given = {name: value for name in OPTIONS if (value := getattr(arguments, name)) is not None}
    return Settings(**given).with_assignments(arguments.set)
