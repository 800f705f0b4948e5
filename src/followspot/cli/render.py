"""`followspot render`"""

import argparse

from followspot.cli.run_options import add_object_option, add_run_options, open_run, progress_bar
from followspot.errors import FollowspotError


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
    parser.add_argument(
        "--cutout",
        action="store_true",
        help="the objects alone, with alpha, as .mov, .webm or a folder of PNGs",
    )
    for part in ("masks", "boxes", "labels"):
        parser.add_argument(
            f"--{part}", action=argparse.BooleanOptionalAction, help="drawn unless --blur is given"
        )
    parser.add_argument("--no-sound", action="store_true", help="leave the sound out")
    add_object_option(parser)
    group = parser.add_argument_group("hiding the objects")
    effects = group.add_mutually_exclusive_group()
    for effect, text in (
        ("blur", "blur them over the whole video"),
        ("pixelate", "the same with squares"),
        ("solid", "the same with black"),
    ):
        effects.add_argument(
            f"--{effect}", dest="effect", action="store_const", const=effect, help=text
        )
    group.add_argument("--strength", type=float, help="2 leaves half the detail (default: 1)")
    group.add_argument(
        "--margin", type=float, help="on each side, as a share of the object's size (default: 0.2)"
    )
    group.add_argument(
        "--gaps",
        choices=("refuse", "cover", "allow"),
        help="where an object's place is not known: write nothing (default), cover the whole "
        "frame, or leave it in view",
    )


def run(arguments: argparse.Namespace) -> int:
    from followspot.runs.rendering.blur import Blur
    from followspot.runs.rendering.render import render

    options = {key: getattr(arguments, key) for key in ("effect", "strength", "margin", "gaps")}
    given = {key: value for key, value in options.items() if value is not None}
    if given and not arguments.effect:
        raise FollowspotError(f"--{next(iter(given))} goes with --blur, --pixelate or --solid")
    arguments.blur = Blur(**given) if given else False
    names = {"cutout": "cutout.mov", "blur": "blur.mp4", "trails": "trails.mp4"}
    name = next((names[kind] for kind in names if getattr(arguments, kind)), "overlay.mp4")
    style = {key: getattr(arguments, key) for key in (*names, "masks", "boxes", "labels")}
    with progress_bar() as progress:
        out = render(
            open_run(arguments.folder),
            arguments.out or arguments.folder / name,
            objects=arguments.object,
            sound=not arguments.no_sound,
            overwrite=arguments.overwrite,
            progress=progress,
            **style,
        )
    print(f"Wrote {out}")
    return 0
