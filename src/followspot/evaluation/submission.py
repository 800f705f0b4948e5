"""The zip that the GOT-10k or TrackingNet server takes."""

import zipfile
from pathlib import Path

from followspot.evaluation.datasets import Dataset
from followspot.evaluation.result_files import ResultFolder
from followspot.runs.storage.files import replace_atomically

SUBMISSION = "submission.zip"


def write_submission(dataset: Dataset, folder: ResultFolder) -> Path | None:
    """None until every test sequence has results: a server would score the rest as misses."""
    clips = [clip for clip in dataset.clips if clip.withheld]
    paths = [folder.boxes_file(clip) for clip in clips]
    if dataset.name == "got10k":
        paths += [folder.seconds_file(clip) for clip in clips]
    if not paths or not all(path.exists() for path in paths):
        return None
    with (
        folder.lock(),
        replace_atomically(folder.path / SUBMISSION) as temporary,
        zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive,
    ):
        for path in sorted(paths):
            archive.write(path, path.relative_to(folder.path))
    return folder.path / SUBMISSION
