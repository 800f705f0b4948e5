"""`followspot render`"""

import argparse

from followspot.cli.run_options import add_object_option, add_run_options, open_run, progress_bar
from followspot.errors import FollowspotError

_OTHERS = ("masks", "boxes", "labels", "aspect", "zoom")


def configure(parser: argparse.ArgumentParser) -> None:
    add_run_options(parser, "default: overlay.mp4, or trails, blur, follow or cutout, in DIR")
    parser.add_argument(
        "--trails",
        type=float,
        nargs="?",
        const=2.0,
        default=0.0,
        metavar="SECONDS",
        help="draw the path behind each object (2 seconds unless given; inf for all of it)",
    )
    for part in ("masks", "boxes", "labels"):
        parser.add_argument(
            f"--{part}",
            action=argparse.BooleanOptionalAction,
            help="drawn, except with --blur or --follow",
        )
    parser.add_argument("--no-sound", action="store_true", help="leave the sound out")
    add_object_option(parser)
    group = parser.add_argument_group("a crop that follows an object")
    group.add_argument("--follow", metavar="OBJECT", help="the object to keep in frame")
    group.add_argument("--aspect", metavar="W:H", help="such as 9:16 (default: the source's)")
    group.add_argument("--zoom", type=float, default=1.0, help="2 halves the crop's sides")
    group = parser.add_argument_group("a cut-out")
    for name, text in (
        ("cutout", "the objects alone, with alpha, as .mov, .webm or a folder of PNGs"),
        ("hard-edge", "take the mask as alpha, which needs no network"),
        ("keep-background", "keep the whole picture's colour under the transparency"),
    ):
        group.add_argument(f"--{name}", action="store_true", help=text)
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
    from followspot.runs.rendering.cutout import Cutout
    from followspot.runs.rendering.render import render

    options = {key: getattr(arguments, key) for key in ("effect", "strength", "margin", "gaps")}
    given = {key: value for key, value in options.items() if value is not None}
    if given and not arguments.effect:
        raise FollowspotError(f"--{next(iter(given))} goes with --blur, --pixelate or --solid")
    arguments.blur = Blur(**given) if given else False
    if arguments.cutout:
        arguments.cutout = Cutout(not arguments.hard_edge, arguments.keep_background)
    elif arguments.hard_edge or arguments.keep_background:
        raise FollowspotError("--hard-edge and --keep-background go with --cutout")
    names = {
        "cutout": "cutout.mov",
        "follow": "follow.mp4",
        "blur": "blur.mp4",
        "trails": "trails.mp4",
    }
    name = next((names[kind] for kind in names if getattr(arguments, kind)), "overlay.mp4")
    style = {key: getattr(arguments, key) for key in (*names, *_OTHERS)}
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
