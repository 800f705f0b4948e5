"""Need for Speed at 30 frames a second, as its authors publish it or as pytracking repacks it."""

import dataclasses
from pathlib import Path

from followspot.errors import FollowspotError
from followspot.evaluation.annotations import Numbers
from followspot.evaluation.datasets.base import Clip, Dataset
from followspot.evaluation.datasets.footage import NumberedImages, visible_entries

SIZE = 100
_STRIDE = 8  # 240 frames a second over 30


class RepackedClip(Clip):
    @property
    def aliases(self) -> tuple[str, ...]:
        return self.name, f"nfs_{self.name}"

    def footage(self) -> NumberedImages:
        images = NumberedImages.at(self.folder)
        rows = len(_fit(self.boxes(), images.count))
        spare = images.count == rows + 1
        return dataclasses.replace(images, names=images.names[:-1]) if spare else images

    def truth(self, answered: int) -> Numbers:
        """The rows that count depend on the number of images, or without images, of results."""
        try:
            images = NumberedImages.at(self.folder).count
        except FollowspotError:
            images = answered
        return _fit(self.boxes(), images)


class OfficialClip(RepackedClip):
    columns = (1, 2, 3, 4)  # two corners, among ten columns

    def boxes(self) -> Numbers:
        corners_n4 = super().boxes()
        corners_n4[:, 2:] -= corners_n4[:, :2]
        return corners_n4


def find(root: Path) -> Dataset:
    clips: list[Clip] = []
    for path in visible_entries(root / "anno", "nfs_*.txt"):
        name = path.stem.removeprefix("nfs_")
        clips.append(RepackedClip(name, root / "sequences" / name, path))
    notes = ["this is pytracking's repack, whose boxes may differ from NFS's own"] if clips else []
    # The 30 fps images are blurred on purpose, so the 240 fps ones cannot stand in for them.
    clips = clips or [
        OfficialClip(top.name, top / "30" / top.name, top / "30" / f"{top.name}.txt")
        for top in visible_entries(root, "*/")
        if (top / "30").is_dir() or (top / "240").is_dir()
    ]
    return Dataset("nfs", "NFS", clips, max(len(clips), SIZE), notes)


def _fit(boxes_n4: Numbers, images: int) -> Numbers:
    """Every eighth row of an annotation made at 240 fps, and no spare last row."""
    if (_STRIDE - 1) * images < len(boxes_n4) < (_STRIDE + 1) * images:
        boxes_n4 = boxes_n4[::_STRIDE]
    return boxes_n4[:-1] if images and len(boxes_n4) == images + 1 else boxes_n4
