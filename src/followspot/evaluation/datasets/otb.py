"""OTB-100."""

import re
from dataclasses import dataclass
from pathlib import Path

from followspot.evaluation.annotations import Numbers
from followspot.evaluation.datasets.base import Clip, Dataset
from followspot.evaluation.datasets.footage import NumberedImages, visible_entries

SIZE = 100
# The sequences whose folders hold more images than were annotated.
_ANNOTATED = {
    "David": range(300, 771),
    "Diving": range(1, 216),
    "Football1": range(1, 75),
    "Freeman3": range(1, 461),
    "Freeman4": range(1, 284),
    "Board": range(1, 699),
}
_TIGER_SKIP = 5


@dataclass(frozen=True)
class OtbClip(Clip):
    other_names: tuple[str, ...] = ()

    origin = 1

    @property
    def aliases(self) -> tuple[str, ...]:
        return self.name, *self.other_names

    def footage(self) -> NumberedImages:
        return NumberedImages.at(self.folder / "img", _ANNOTATED.get(self.folder.name))


class TigerClip(OtbClip):
    """Tiger1. SAMURAI and pytracking start at its sixth frame; got10k and VOT at its first."""

    def footage(self) -> NumberedImages:
        images = super().footage()
        return NumberedImages(images.place, images.names[_TIGER_SKIP:])

    def truth(self, answered: int) -> Numbers:
        boxes_n4 = self.boxes()
        is_whole = answered == len(boxes_n4) or len(boxes_n4) <= _TIGER_SKIP
        return boxes_n4 if is_whole else boxes_n4[_TIGER_SKIP:]


def find(root: Path) -> Dataset:
    clips = [clip for folder in visible_entries(root, "*/") for clip in _targets(folder)]
    return Dataset("otb", "OTB-100", clips, max(len(clips), SIZE))


def _targets(folder: Path) -> list[OtbClip]:
    name = folder.name
    # Human4 has two numbered files, of which the first is empty.
    numbered = [
        path
        for path in visible_entries(folder, "groundtruth_rect.[0-9].txt")
        if re.search(rb"\d", path.read_bytes())
    ]
    clips = []
    for path in numbered:
        names = [f"{name}{joint}{path.stem[-1]}" for joint in "-_."]
        first, *others = [name, *names] if len(numbered) == 1 else names
        clips.append(OtbClip(first, folder, path, tuple(others)))
    path = folder / "groundtruth_rect.txt"
    if not clips and (path.exists() or (folder / "img").is_dir()):
        clips.append((TigerClip if name == "Tiger1" else OtbClip)(name, folder, path))
    return clips
