"""Entry point. Only the chosen subcommand is imported, so that `--help` answers at once."""

import argparse
import importlib
import io
import os
import re
import sys
from collections.abc import Sequence
from typing import NoReturn

from followspot.cli.marks import join_coordinates
from followspot.errors import FORESEEN, one_line
from followspot.network.devices import thread_limit

# Each names a module here with `configure(parser)` and `run(arguments) -> exit status`.
COMMANDS = {
    "track": "track objects through a video, a folder of images, a camera or a stream",
    "ui": "mark, watch, correct and export in a local page",
    "demo": "track a generated clip past an occluder and a look-alike",
    "correct": "correct, add, end or swap objects in a finished run",
    "batch": "track many videos from a manifest",
    "measure": "distance, speed, contact and time in zones, as a table",
    "export": "write runs as MOT, COCO, YOLO, CVAT, DAVIS or DeepLabCut",
    "render": "draw a run again: overlay, trails, blur, cut-out or a crop that follows",
    "plot": "plot a run's paths, occupancy, speed and confidence",
    "explain": "draw how one frame's result came about",
    "benchmark": "run the tracker over a data set",
    "score": "score any tracker's results on a data set",
}
_TRACKING = {"track", "ui", "demo", "correct", "batch", "render", "explain", "benchmark"}
MAX_THREADS = 1024
# The ways in which Python, the system and our libraries report a lack of memory.
_NO_MEMORY = re.compile(
    r"MemoryError|bad_alloc|(cannot|can't|failed to) allocate|out of memory|insufficient memory"
    r"|failed to map segment|can't start new thread|pthread_create failed",
    re.IGNORECASE,
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"followspot: {message} (see {self.prog} --help)\n")


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # an object's name may not fit its encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    if is_capped := _has_memory_cap():
        # As it loads, OpenBLAS reserves memory for a thread on each core, and crashes without it.
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
    try:
        arguments = build_parser(words[0] if words else None).parse_args(join_coordinates(words))
        with thread_limit(getattr(arguments, "threads", None)):
            return int(arguments.run(arguments))
    except Exception as error:
        message = one_line(error)
        if _NO_MEMORY.search(message):
            message = f"out of memory; allow more, or use fewer --threads ({message[:160]})"
        elif not isinstance(error, FORESEEN):
            if not is_capped:
                raise
            message = f"perhaps out of memory, which `ulimit` limits ({message[:160]})"
        print(f"followspot: {message}", file=sys.stderr)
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
            if name in _TRACKING:
                command.add_argument(
                    "--threads",
                    type=_thread_count,
                    metavar="N",
                    help="for each process; it changes no result (default: the cores allowed)",
                )
    return parser


def _has_memory_cap() -> bool:
    if sys.platform == "win32":
        return False
    import resource

    limits = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    return any(limit != resource.RLIM_INFINITY for limit in limits)


def _thread_count(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= MAX_THREADS):
        raise argparse.ArgumentTypeError(
            f"use a whole number from 1 to {MAX_THREADS}, not {text!r}"
        )
    return int(text)
