"""`followspot measure`"""

import argparse
from dataclasses import fields
from pathlib import Path

from followspot.cli.run_options import add_object_option, add_path_options, progress_bar
from followspot.errors import FollowspotError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "runs", nargs="+", type=Path, metavar="RUN", help="a run's folder, or a batch's"
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="FILE",
        help="a .csv file (default, for one folder: measurements.csv in it)",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace what is at FILE")
    parser.add_argument("--bin", type=float, metavar="SECONDS", help="a row for each such time")
    parser.add_argument(
        "--per-frame", action="store_true", help="position, heading and speed on every frame"
    )
    parser.add_argument(
        "--moving",
        type=float,
        metavar="SPEED",
        help="time above it is time moving (default: a quarter of the body's length a second)",
    )
    add_path_options(parser)
    parser.add_argument(
        "--save-arena", action="store_true", help="keep --arena with each run, in place of its own"
    )
    add_object_option(parser)


def run(arguments: argparse.Namespace) -> int:
    from followspot.runs.measuring.arena import Arena
    from followspot.runs.measuring.tables import Options, Table

    if arguments.out is None and len(arguments.runs) > 1:
        raise FollowspotError("name the table for these runs with --out FILE.csv")
    if arguments.save_arena and not arguments.arena:
        raise FollowspotError("--save-arena goes with --arena FILE")
    arguments.arena = arguments.arena and Arena.read(arguments.arena)
    arguments.objects = arguments.object
    options = Options(**{each.name: getattr(arguments, each.name) for each in fields(Options)})
    table = Table(arguments.runs, options)
    with progress_bar("run") as progress:
        out = arguments.out or arguments.runs[0] / "measurements.csv"
        table.save(out, arguments.overwrite, progress)
    for measured in table.runs if arguments.save_arena else ():
        arguments.arena.save(measured.path)
    print(f"Wrote {out}")
    return 0
