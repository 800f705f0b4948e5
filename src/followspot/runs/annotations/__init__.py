"""Annotations and detections as other tools write them: MOT, COCO, CVAT, YOLO, DAVIS and DLC."""

from pathlib import Path

from followspot.errors import FollowspotError
from followspot.runs.annotations import coco, cvat, davis, dlc, mot, yolo
from followspot.runs.annotations.frames import Video
from followspot.runs.annotations.records import Annotation, Annotations
from followspot.runs.annotations.shapes import parsing
from followspot.runs.sheets import read_text

__all__ = ["Annotation", "Annotations", "Video", "is_annotations", "read_annotations"]

_FILE_FORMATS = (coco, cvat, dlc, mot)


def is_annotations(path: Path) -> bool:
    """Whether it is for `read_annotations`, and not a prompt file of our own."""
    if path.is_dir() or path.suffix.lower() in (".yaml", ".yml", ".zip"):
        return True
    text = read_text(path)
    return any(format.recognises(text) for format in _FILE_FORMATS)


def read_annotations(path: Path, video: Video) -> Annotations:
    """What a file or a data set's folder holds for this video. Its content tells its format."""
    if path.suffix.lower() == ".zip":
        raise FollowspotError(f"unpack {path}, and name its folder")
    if path.suffix.lower() in (".yaml", ".yml") and path.is_file():
        return yolo.read(path.parent, video, path)
    if path.is_dir():
        return _read_folder(path, video)
    text = read_text(path)
    for format in _FILE_FORMATS:
        if format.recognises(text):
            found: Annotations = format.read(path, video)
            return found
    raise FollowspotError(
        f"{path} is not MOT text, COCO JSON or CVAT XML; for YOLO, name the folder of labels"
    )


def _read_folder(folder: Path, video: Video) -> Annotations:
    for name in ("annotations.xml", "gt/gt.txt", "gt.txt", "det/det.txt"):
        if (folder / name).is_file():
            return read_annotations(folder / name, video)
    if (folder / davis.MASKS).is_dir() and any((folder / davis.MASKS).rglob("*.png")):
        return davis.read(folder, video)
    for pattern in ("annotations/instances*.json", "annotations/*.json"):
        if files := sorted(folder.glob(pattern)):
            return coco.read_together(files, video)
    parts = {path.stem: path for path in folder.glob("*.csv") if is_annotations(path)}
    for pattern in ("*/annotations.xml", "*/seqinfo.ini", "*/*/seqinfo.ini"):
        parts |= {path.parent.name: path.parent for path in folder.glob(pattern)}
    if parts:  # one for each video
        with parsing(folder):
            own = parts[video.choose(parts, folder)]
        return read_annotations(own, video)
    return yolo.read(folder, video)
