"""`benchmark.json`: the settings and inputs behind a folder of results.

A second run reads it, to skip what is finished and to refuse to mix results of other settings.
"""

import json
from typing import Any

from followspot import __version__
from followspot.errors import FollowspotError
from followspot.evaluation.annotations import read_boxes
from followspot.evaluation.datasets import Clip, Dataset
from followspot.evaluation.datasets.base import Start
from followspot.evaluation.result_files import SUBMISSION, ResultFolder
from followspot.runs.storage.files import replace_atomically
from followspot.settings import Settings

RECORD = "benchmark.json"


def claim(
    folder: ResultFolder,
    dataset: Dataset,
    starts: dict[Clip, Start],
    settings: Settings,
    *,
    overwrite: bool,
) -> list[Clip]:
    """Enter these sequences in the folder's record, and return those that are finished.

    Several runs with the same settings may share a folder, as the parts of an array job do.
    """
    setup = {"dataset": dataset.name, "version": __version__, **settings.resolved().to_dict()}
    inputs = {clip.name: _fingerprint(start) for clip, start in starts.items()}
    _check_apart(folder, dataset)
    folder.path.mkdir(parents=True, exist_ok=True)
    with folder.lock():
        old_setup, old_inputs = _read(folder)
        stale = [c for c in starts if overwrite or old_inputs.get(c.name) != inputs[c.name]]
        if old_setup != setup:
            stale, old_inputs = list(dataset.clips), {}
        in_the_way = [clip for clip in stale if folder.boxes_file(clip).exists()]
        if kept := [clip for clip in in_the_way if not (overwrite and clip in starts)]:
            origin = _origin(old_setup, setup, kept[0])
            way_out = f"as {kept[0].name} is not run again" if overwrite else "or add --overwrite"
            raise FollowspotError(
                f"{folder.path} holds results {origin}: choose another --out, {way_out}"
            )
        for clip in in_the_way:
            for path in (*folder.files_of(clip), folder.path / SUBMISSION):
                path.unlink(missing_ok=True)
        with replace_atomically(folder.path / RECORD) as temporary:
            record = {"setup": setup, "sequences": old_inputs | inputs}
            temporary.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
    return [clip for clip, start in starts.items() if _is_finished(folder, clip, start)]


def _fingerprint(start: Start) -> str:
    footage = start.footage
    return f"{footage.count} frames ({footage.fingerprint()}) from the box {start.box}"


def _check_apart(folder: ResultFolder, dataset: Dataset) -> None:
    """Refuse a folder where our result files would overwrite annotations of the same names."""
    for clip in dataset.clips:
        if folder.boxes_file(clip).resolve() == clip.annotation.resolve():
            raise FollowspotError(f"{folder.path} holds the annotations: choose another --out")


def _read(folder: ResultFolder) -> tuple[dict[str, Any], dict[str, str]]:
    path = folder.path / RECORD
    if not path.exists():
        return {}, {}
    try:
        record = json.loads(path.read_bytes())
        return dict(record["setup"]), dict(record["sequences"])
    except (ValueError, KeyError, TypeError):
        raise FollowspotError(f"{path} is not a benchmark's record: move it away") from None


def _origin(old: dict[str, Any], new: dict[str, Any], clip: Clip) -> str:
    if not old:
        return "that Followspot did not write"
    for name in new | old:
        if old.get(name) != new.get(name):
            return f"made with {name} {old.get(name)}, not {new.get(name)}"
    return f"for {clip.name} that came from other frames or another first box"


def _is_finished(folder: ResultFolder, clip: Clip, start: Start) -> bool:
    try:
        rows = len(read_boxes(folder.boxes_file(clip)))
    except FollowspotError:
        return False
    return rows == start.footage.count and all(path.exists() for path in folder.files_of(clip))
