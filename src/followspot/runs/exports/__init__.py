"""A run in the formats that scorers, labelling tools and trainers read."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

from followspot.errors import FollowspotError
from followspot.runs.exports import coco, cvat, davis, dlc, mot, yolo
from followspot.runs.exports.dataset import Dataset
from followspot.runs.exports.polygons import outline
from followspot.runs.ledger import Ledger
from followspot.runs.outputs import Progress, new_file, new_folder
from followspot.runs.storage.folder import Run

Writer = Callable[[Dataset, Path], None]


class Format(NamedTuple):
    write_folder: Writer
    suffix: str | None = None  # a path with this ending gets the annotations alone, as one file
    write_file: Writer | None = None
    is_sequence: bool = True  # it describes every frame of a video, not separate pictures
    has_images: bool = True


FORMATS = {
    "mot": Format(mot.write_sequence, ".txt", mot.write_results),
    "coco": Format(coco.write_folder, ".json", coco.write_annotations, is_sequence=False),
    "yolo": Format(partial(yolo.write_folder, shape=yolo.box), is_sequence=False),
    "yolo-seg": Format(partial(yolo.write_folder, shape=outline), is_sequence=False),
    "cvat": Format(cvat.write_folder, ".xml", cvat.write_annotations),
    "davis": Format(davis.write_folder),
    "dlc": Format(dlc.write_folder, ".csv", dlc.write_table, has_images=False),
}


def export(
    run: Run,
    format: str,
    out: str | Path,
    *,
    images: bool = True,
    every: int = 1,
    classes: str | Mapping[str, str] | None = None,
    class_order: Sequence[str] = (),
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Path:
    """Write a folder, or one file where `out` has the format's ending.

    `every` keeps each Nth frame. `classes` is one class for all objects, or a class for some
    of them by name; any other object's class is its name. `class_order` lists all of a data
    set's classes, to give them the same numbers in every export.
    """
    out, chosen = Path(out), FORMATS.get(format.lower())
    if chosen is None:
        raise FollowspotError(f"the formats are {', '.join(FORMATS)}, not {format!r}")
    if every < 1:
        raise FollowspotError(f"--every is a whole number from 1, not {every}")
    if every > 1 and chosen.is_sequence:
        raise FollowspotError(f"{format} needs every frame; --every is for coco, yolo and yolo-seg")
    make = partial(Dataset, run, every, classes, class_order, progress)
    if chosen.write_file and out.suffix.lower() == chosen.suffix:
        with new_file(run, out, overwrite) as path:
            chosen.write_file(make(None, None), path)
        return out
    if out.suffix.lower() in (".txt", ".json", ".xml", ".csv", ".yaml", ".zip"):
        single = f", or one {chosen.suffix} file" if chosen.suffix else ""
        raise FollowspotError(f"{format} is written as a folder{single}, not as {out.name}")
    with ExitStack() as stack:
        ledger = Ledger(run, out)
        folder = stack.enter_context(new_folder(run, out, overwrite, ledger))
        ledger.own.format = format.lower()
        images &= chosen.has_images
        try:
            source = stack.enter_context(run.open_source()) if images else None
        except FollowspotError as error:
            raise FollowspotError(f"{error} (--no-images exports without it)") from None
        chosen.write_folder(make(source, ledger), folder)
    return out
