"""What the subcommands that make something from a run folder share."""

import argparse
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from followspot.runs.storage.folder import Run


def add_run_options(parser: argparse.ArgumentParser, out_help: str, required: bool = False) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a run's folder")
    parser.add_argument("--out", type=Path, metavar="PATH", required=required, help=out_help)
    parser.add_argument("--overwrite", action="store_true", help="replace what is at PATH")


def add_object_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--object",
        action="append",
        default=[],
        metavar="NAME",
        help="only this object; may be repeated",
    )


def add_path_options(parser: argparse.ArgumentParser) -> None:
    """For what `measure` and `plot` make of an object's path."""
    parser.add_argument(
        "--arena",
        type=Path,
        metavar="FILE",
        help="a scale and zones as JSON, or a run that has them (default: each run's own)",
    )
    parser.add_argument(
        "--smooth",
        type=float,
        metavar="SECONDS",
        help="the window over which each path is smoothed; 0 for none (default: 0.5)",
    )
    parser.add_argument("--fps", type=float, help="the true frame rate, in place of the source's")


def open_run(folder: Path) -> "Run":
    from followspot.runs.storage.folder import Run

    run = Run.open(folder)
    if not run.complete:
        print(f"followspot: {folder} is not finished; using what it has so far", file=sys.stderr)
    return run


@contextmanager
def progress_bar(unit: str = "frame") -> Iterator[Callable[[int, int], None]]:
    from tqdm import tqdm

    with tqdm(unit=unit, leave=False, disable=None, delay=0.5) as bar:

        def show(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield show
