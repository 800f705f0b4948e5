"""`followspot export`"""

import argparse

from followspot.cli.run_options import add_run_options, open_run, progress_bar


def configure(parser: argparse.ArgumentParser) -> None:
    add_run_options(
        parser,
        "a folder; or a .txt (mot), .json (coco), .xml (cvat) or .csv (dlc) file, with no frames",
        required=True,
    )
    parser.add_argument(
        "--format", required=True, help="mot, coco, yolo, yolo-seg, cvat, davis or dlc"
    )
    parser.add_argument("--no-images", action="store_true", help="leave the frames out")
    parser.add_argument(
        "--every", type=int, default=1, metavar="N", help="keep each Nth frame (coco, yolo)"
    )
    parser.add_argument(
        "--class",
        dest="classes",
        action="append",
        default=[],
        metavar="[OBJECT=]CLASS",
        help="the class of all objects, or of one; may be repeated (default: the object's name)",
    )
    parser.add_argument(
        "--class-order",
        type=lambda text: [name.strip() for name in text.split(",")],
        default=[],
        metavar="A,B,...",
        help="all the data set's classes, so that every export numbers them alike",
    )


def run(arguments: argparse.Namespace) -> int:
    from followspot.runs.exports import export

    tracked = open_run(arguments.folder)
    classes: dict[str, str] = {}
    for text in sorted(arguments.classes, key=lambda text: "=" in text):  # the general one first
        name, is_single, class_name = text.rpartition("=")
        classes |= dict.fromkeys([name] if is_single else tracked.objects, class_name)
    with progress_bar() as progress:
        out = export(
            tracked,
            arguments.format,
            arguments.out,
            images=not arguments.no_images,
            every=arguments.every,
            classes=classes,
            class_order=arguments.class_order,
            overwrite=arguments.overwrite,
            progress=progress,
        )
    print(f"Wrote {out}")
    return 0
