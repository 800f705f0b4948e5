"""MOTChallenge, which counts frames, ids and pixels from 1."""

import logging
from pathlib import Path

from followspot.runs.exports.dataset import Clip
from followspot.runs.storage.entries import Row

_ONE_CLASS = "object"
_log = logging.getLogger(__name__)


def write_results(clip: Clip, path: Path) -> None:
    """A tracker's results, as scorers read them, numbered as the source's frames."""
    with path.open("w") as file:
        for row in clip.visible_rows():
            file.write(f"{_line(clip, row, 0)},{row.confidence:.4f},-1,-1,-1\n")


def write_sequence(clip: Clip, folder: Path) -> None:
    """A sequence whose ground truth is the run. It starts at the run's first frame."""
    dataset, first = clip.dataset, clip.frames.start
    folder = folder / clip.share.split / clip.name if clip.has_own_folder else folder
    # TrackEval scores class 1 alone, so objects share it unless they are given classes.
    classes = dataset.classes if dataset.has_given_classes else [_ONE_CLASS]
    if len(classes) > 1 and clip is dataset.clips[0]:
        _log.warning("TrackEval scores only the first class, which is %s", classes[0])
    (folder / "gt").mkdir(parents=True)
    with (folder / "gt" / "gt.txt").open("w") as file:
        for row in clip.visible_rows():
            number = clip.class_number[row.object] + 1 if len(classes) > 1 else 1
            counts = (row.frame, row.object) not in clip.doubts.results  # 0 says to ignore it
            file.write(f"{_line(clip, row, first)},{counts:d},{number},1\n")
    labels = "".join(f"{name}\n" for name in classes)
    (folder / "gt" / "labels.txt").write_text(labels, encoding="utf-8")
    facts = {
        "name": clip.name,
        "imDir": "img1",
        "frameRate": max(round(clip.run.fps), 1),  # its readers take whole numbers only
        "seqLength": len(clip.frames),
        "imWidth": clip.width,
        "imHeight": clip.height,
        "imExt": ".jpg",
    }
    lines = "".join(f"{name}={value}\n" for name, value in facts.items())
    (folder / "seqinfo.ini").write_text(f"[Sequence]\n{lines}", encoding="utf-8")
    clip.write_start(folder)
    clip.write_images(folder / "img1", lambda frame: f"{frame - first + 1:06}")


def _line(clip: Clip, row: Row, first: int) -> str:
    assert row.x is not None and row.y is not None
    frame = row.frame - first + 1
    return f"{frame},{clip.ids[row.object]},{row.x + 1},{row.y + 1},{row.w},{row.h}"
