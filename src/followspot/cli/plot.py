"""`followspot plot`"""

import argparse

from followspot.cli.run_options import (
    add_object_option,
    add_path_options,
    add_run_options,
    open_run,
)


def configure(parser: argparse.ArgumentParser) -> None:
    add_run_options(parser, "a .png, .svg or .pdf file (default: plot.png or KIND.png in DIR)")
    parser.add_argument(
        "--kind",
        choices=("paths", "occupancy", "speed"),
        help="one figure for a paper (default: paths, speed and confidence together)",
    )
    add_path_options(parser)
    add_object_option(parser)


def run(arguments: argparse.Namespace) -> int:
    from followspot.runs.rendering.plot import plot

    out = plot(
        open_run(arguments.folder),
        arguments.out or arguments.folder / f"{arguments.kind or 'plot'}.png",
        kind=arguments.kind,
        arena=arguments.arena,
        smooth=arguments.smooth,
        fps=arguments.fps,
        objects=arguments.object,
        overwrite=arguments.overwrite,
    )
    print(f"Wrote {out}")
    return 0
