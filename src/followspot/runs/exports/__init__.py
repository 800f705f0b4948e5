"""Runs in the formats that scorers, labelling tools and trainers read."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from followspot.errors import FollowspotError
from followspot.runs.exports import coco, cvat, davis, dlc, mot, yolo
from followspot.runs.exports.dataset import Clip, Dataset, Options
from followspot.runs.exports.polygons import outline
from followspot.runs.exports.splits import choose_splits
from followspot.runs.ledger import Ledger
from followspot.runs.measuring.tables import Runs, find_runs
from followspot.runs.outputs import Progress, new_file, new_folder
from followspot.runs.storage.folder import Run

ClipWriter = Callable[[Clip, Path], None]


class Format(NamedTuple):
    write_clip: ClipWriter  # one run's own files
    write_common: Callable[[Dataset, Path], None] | None = None  # first, those of all the runs
    suffix: str | None = None  # a path with this ending gets the annotations alone, as one file
    write_file: ClipWriter | None = None
    is_sequence: bool = True  # it describes every frame of a video, not separate pictures
    has_images: bool = True
    has_splits: bool = True


FORMATS = {
    "mot": Format(mot.write_sequence, None, ".txt", mot.write_results),
    "coco": Format(coco.write_images, coco.write_splits, ".json", coco.write_file, False),
    "yolo": Format(partial(yolo.write_clip, shape=yolo.box), yolo.write_data, is_sequence=False),
    "yolo-seg": Format(partial(yolo.write_clip, shape=outline), yolo.write_data, is_sequence=False),
    **{
        name: Format(
            partial(cvat.write_task, masks=masks),
            suffix=".xml",
            write_file=partial(cvat.write_file, masks=masks),
            has_splits=False,
        )
        for name, masks in (("cvat", False), ("cvat-seg", True))
    },
    "davis": Format(davis.write_clip, davis.write_lists),
    "dlc": Format(
        dlc.write_clip, None, ".csv", dlc.write_table, has_images=False, has_splits=False
    ),
}


def export(
    run: Runs | Mapping[str, Run],
    format: str,
    out: str | Path,
    *,
    images: bool = True,
    every: int | None = None,
    classes: str | Mapping[str, str] | None = None,
    class_order: Sequence[str] = (),
    val: float | Sequence[str] | None = None,
    keep_doubtful: bool = False,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Path:
    """Write a folder, or one file where `out` has the format's ending.

    `run` is a run, a batch's folder, a list of those, or runs by name. `every` keeps each Nth
    frame. `classes` is one class for all objects, or a class for some of them by name; any other
    object has its own class, or else its name. `class_order` lists all of a data set's classes,
    to give them the same numbers in every export. `val` is the share of the videos that are for
    validation, or the names of those runs.
    """
    out, format = Path(out), format.lower()
    if (chosen := FORMATS.get(format)) is None:
        raise FollowspotError(f"the formats are {', '.join(FORMATS)}, not {format!r}")
    if every is not None and every < 1:
        raise FollowspotError(f"--every is a whole number from 1, not {every}")
    if (every or 1) > 1 and chosen.is_sequence and format != "cvat":
        raise FollowspotError(f"{format} needs every frame; --every is for coco, yolo and cvat")
    write_file = chosen.write_file if out.suffix.lower() == chosen.suffix else None
    if not write_file and out.suffix.lower() in (".txt", ".json", ".xml", ".csv", ".yaml", ".zip"):
        single = f", or one {chosen.suffix} file" if chosen.suffix else ""
        raise FollowspotError(f"{format} is written as a folder{single}, not as {out.name}")
    if val is not None and (write_file or not chosen.has_splits):
        raise FollowspotError("only a folder of mot, coco, yolo or davis has a validation split")
    runs = run if isinstance(run, Mapping) else find_runs(run)
    if write_file and len(runs) > 1:
        raise FollowspotError(f"{out.name} can hold one run: name a folder for these {len(runs)}")
    options = Options(images and chosen.has_images, every, keep_doubtful, chosen.is_sequence)
    dataset = Dataset(runs, options, classes, class_order, progress)
    first = dataset.clips[0]
    if write_file:
        with new_file(first.run, out, overwrite) as path:
            write_file(first, path)
    else:
        ledger = Ledger(list(runs.values()), out, format)
        with new_folder(first.run, out, overwrite, ledger) as folder:
            dataset.join(ledger)
            if chosen.has_splits:
                choose_splits(dataset, val)
            if chosen.write_common:
                chosen.write_common(dataset, folder)
            for clip in dataset.clips:
                with ledger.claiming(clip.share, folder) as own:
                    chosen.write_clip(clip, own)
    dataset.report_left_out()
    return out
