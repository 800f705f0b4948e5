"""The tracking options that several subcommands share."""

import argparse

from followspot.settings import METHODS, MODELS, PRESETS, VIEWS, Settings

_NAMED = ("preset", "view", "method", "model", "device")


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
    group.add_argument("--method", type=str.lower, choices=METHODS, help="default: followspot")
    group.add_argument("--model", help=f"{', '.join(MODELS)} or a folder (default: the preset's)")
    group.add_argument("--device", help="cpu, cuda, cuda:N or mps (default: the best present)")
    group.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="change any setting; may be repeated",
    )


def settings_from(arguments: argparse.Namespace) -> Settings:
    given = {name: value for name in _NAMED if (value := getattr(arguments, name)) is not None}
    return Settings(**given).with_assignments(arguments.set)
