"""The options that several subcommands share."""

import argparse

from followspot.settings import METHODS, MODELS, OPTIONS, PRESETS, VIEWS, Settings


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
        "--workers", type=int, metavar="N", help="processes, through Ray (default: 1, or one a GPU)"
    )
    parser.add_argument("--ray", metavar="ADDRESS", help="a Ray cluster's HOST:PORT, or auto")


def settings_from(arguments: argparse.Namespace) -> Settings:
    given = {name: value for name in OPTIONS if (value := getattr(arguments, name)) is not None}
    return Settings(**given).with_assignments(arguments.set)
