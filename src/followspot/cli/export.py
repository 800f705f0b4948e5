"""`followspot export`"""

import argparse
from pathlib import Path

from followspot.cli.run_options import progress_bar


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "runs", nargs="+", type=Path, metavar="DIR", help="a run's folder, or a batch's"
    )
    parser.add_argument(
        "--format", required=True, help="mot, coco, yolo, yolo-seg, cvat, cvat-seg, davis or dlc"
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="PATH",
        required=True,
        help="a folder; or, for the labels alone, a .txt (mot), .json (coco), .xml or .csv file",
    )
    parser.add_argument(
        "--overwrite", action="store_true", help="replace these runs' files at PATH"
    )
    parser.add_argument("--no-images", action="store_true", help="leave the frames out")
    parser.add_argument(
        "--every",
        type=int,
        metavar="N",
        help="keep each Nth frame (coco, yolo), or make it a key frame (cvat)",
    )
    parser.add_argument(
        "--keep-doubtful",
        action="store_true",
        help="also label where an object may be wrong, or in view and not found",
    )
    validation = parser.add_mutually_exclusive_group()
    validation.add_argument(
        "--val",
        type=float,
        metavar="SHARE",
        help="the share of the videos that are for validation (default: 0.2)",
    )
    validation.add_argument(
        "--val-run", action="append", metavar="RUN", help="a run for validation; may be repeated"
    )
    parser.add_argument(
        "--class",
        dest="classes",
        action="append",
        default=[],
        metavar="[OBJECT=]CLASS",
        help="the class of all objects, or of one; may be repeated (default: its own, or its name)",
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
    from followspot.runs.measuring.tables import find_runs

    runs = find_runs(arguments.runs)
    objects = [name for each in runs.values() for name in each.objects]
    classes: dict[str, str] = {}
    for text in sorted(arguments.classes, key=lambda text: "=" in text):  # the general one first
        name, is_single, class_name = text.rpartition("=")
        classes |= dict.fromkeys([name] if is_single else objects, class_name)
    with progress_bar() as progress:
        out = export(
            runs,
            arguments.format,
            arguments.out,
            images=not arguments.no_images,
            every=arguments.every,
            classes=classes,
            class_order=arguments.class_order,
            val=arguments.val_run or arguments.val,
            keep_doubtful=arguments.keep_doubtful,
            overwrite=arguments.overwrite,
            progress=progress,
        )
    print(f"Wrote {out}")
    return 0
