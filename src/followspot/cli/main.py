"""Entry point. Only the chosen subcommand is imported, so that `--help` answers at once."""

import argparse
import importlib
import io
import sys
from collections.abc import Sequence
from typing import NoReturn

from followspot.errors import FORESEEN, one_line

# Each names a module here with `configure(parser)` and `run(arguments) -> exit status`.
COMMANDS = {
    "track": "track objects through a video, a folder of images, a camera or a stream",
    "ui": "mark, watch, correct and export in a local page",
    "demo": "track a generated clip past an occluder and a look-alike",
    "correct": "correct, add, end or swap objects in a finished run",
    "batch": "track many videos from a manifest",
    "export": "write a run as MOT, COCO, YOLO, CVAT or DAVIS",
    "render": "draw a run again: overlay, trails, blur or cut-out",
    "plot": "plot a run's paths, speed and confidence",
    "explain": "draw how one frame's result came about",
    "benchmark": "run the tracker over a data set",
    "score": "score any tracker's results on a data set",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"followspot: {message} (see {self.prog} --help)\n")


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # an object's name may not fit its encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments = build_parser(words[0] if words else None).parse_args(words)
        return int(arguments.run(arguments))
    except FORESEEN as error:
        print(f"followspot: {one_line(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("followspot: interrupted", file=sys.stderr)
        return 130


def build_parser(chosen: str | None) -> argparse.ArgumentParser:
    from followspot import __version__

    parser = _Parser(
        prog="followspot",
        description="Mark an object in one frame and get its box and mask in every frame.",
    )
    parser.add_argument("--version", action="version", version=f"followspot {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name == chosen:
            module = importlib.import_module(f"followspot.cli.{name}")
            module.configure(command)
            command.set_defaults(run=module.run)
    return parser
