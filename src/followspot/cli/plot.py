"""`followspot plot`"""

import argparse

from followspot.cli.run_options import add_object_option, add_run_options, open_run


def configure(parser: argparse.ArgumentParser) -> None:
    add_run_options(parser, "a .png, .svg or .pdf file (default: plot.png in DIR)")
    add_object_option(parser)


def run(arguments: argparse.Namespace) -> int:
    from followspot.runs.rendering.plot import plot

    out = plot(
        open_run(arguments.folder),
        arguments.out or arguments.folder / "plot.png",
        objects=arguments.object,
        overwrite=arguments.overwrite,
    )
    print(f"Wrote {out}")
    return 0
