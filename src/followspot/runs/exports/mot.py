"""MOTChallenge, which counts frames, ids and pixels from 1."""

from pathlib import Path

from followspot.runs.exports.dataset import Dataset
from followspot.runs.storage.entries import Row


def write_results(dataset: Dataset, path: Path) -> None:
    """A tracker's results, as scorers read them."""
    with path.open("w") as file:
        for row in dataset.visible_rows():
            file.write(f"{_line(dataset, row)},{row.confidence:.4f},-1,-1,-1\n")


def write_sequence(dataset: Dataset, folder: Path) -> None:
    """A sequence whose ground truth is the run."""
    (folder / "gt").mkdir()
    with (folder / "gt" / "gt.txt").open("w") as file:
        for row in dataset.visible_rows():
            file.write(f"{_line(dataset, row)},1,{dataset.class_number[row.object] + 1},1\n")
    labels = "".join(f"{name}\n" for name in dataset.classes)
    (folder / "gt" / "labels.txt").write_text(labels, encoding="utf-8")
    facts = {
        "name": dataset.name,
        "imDir": "img1",
        "frameRate": max(round(dataset.run.fps), 1),  # its readers take whole numbers only
        "seqLength": dataset.frames.stop,
        "imWidth": dataset.width,
        "imHeight": dataset.height,
        "imExt": ".jpg",
    }
    lines = "".join(f"{name}={value}\n" for name, value in facts.items())
    (folder / "seqinfo.ini").write_text(f"[Sequence]\n{lines}", encoding="utf-8")
    dataset.write_images(folder / "img1", lambda frame: f"{frame + 1:06}")


def _line(dataset: Dataset, row: Row) -> str:
    assert row.x is not None and row.y is not None
    return f"{row.frame + 1},{dataset.ids[row.object]},{row.x + 1},{row.y + 1},{row.w},{row.h}"
