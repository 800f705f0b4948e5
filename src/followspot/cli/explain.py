"""`followspot explain`."""

import argparse
from pathlib import Path


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a run made with --explain")
    parser.add_argument("--frame", type=int, required=True, metavar="N")
    parser.add_argument("--object", metavar="NAME", help="default: the frame's first object")
    parser.add_argument("--out", type=Path, help="a PNG, PDF or SVG file (default: in DIR)")
    parser.add_argument("--overwrite", action="store_true", help="replace that file")


def run(arguments: argparse.Namespace) -> int:
    from followspot import Run
    from followspot.runs.rendering.explanation import draw_explanation

    path = draw_explanation(
        Run.open(arguments.folder),
        arguments.frame,
        arguments.out,
        name=arguments.object,
        overwrite=arguments.overwrite,
    )
    print(f"Wrote {path}")
    return 0
