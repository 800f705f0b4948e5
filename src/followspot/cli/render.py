"""`followspot render`"""

import argparse

from followspot.cli.run_options import add_object_option, add_run_options, open_run, progress_bar


def configure(parser: argparse.ArgumentParser) -> None:
    add_run_options(parser, "default: overlay.mp4, trails.mp4, blur.mp4 or cutout.mov in DIR")
    parser.add_argument(
        "--trails",
        type=float,
        nargs="?",
        const=2.0,
        default=0.0,
        metavar="SECONDS",
        help="draw the path behind each object (2 seconds unless given; inf for all of it)",
    )
    parser.add_argument("--blur", action="store_true", help="blur the objects")
    parser.add_argument(
        "--cutout",
        action="store_true",
        help="the objects alone, with alpha, as .mov, .webm or a folder of PNGs",
    )
    for part in ("masks", "boxes", "labels"):
        parser.add_argument(
            f"--{part}", action=argparse.BooleanOptionalAction, help="drawn unless --blur is given"
        )
    add_object_option(parser)


def run(arguments: argparse.Namespace) -> int:
    from followspot.runs.rendering.render import render

    names = {"cutout": "cutout.mov", "blur": "blur.mp4", "trails": "trails.mp4"}
    name = next((names[kind] for kind in names if getattr(arguments, kind)), "overlay.mp4")
    style = {key: getattr(arguments, key) for key in (*names, "masks", "boxes", "labels")}
    with progress_bar() as progress:
        out = render(
            open_run(arguments.folder),
            arguments.out or arguments.folder / name,
            objects=arguments.object,
            overwrite=arguments.overwrite,
            progress=progress,
            **style,
        )
    print(f"Wrote {out}")
    return 0
