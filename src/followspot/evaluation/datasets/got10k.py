"""GOT-10k's validation and test sets."""

import re
from pathlib import Path

from followspot.errors import FollowspotError
from followspot.evaluation import metrics
from followspot.evaluation.annotations import Numbers, read_names, read_numbers
from followspot.evaluation.datasets.base import Clip, Dataset, check_rows, size_notes
from followspot.evaluation.datasets.footage import NumberedImages
from followspot.runs.sheets import read_text

SIZE = 180  # of either set


class Got10kClip(Clip):
    fps = 10.0
    origin = 1
    needs_every_row = True

    def footage(self) -> NumberedImages:
        return NumberedImages.at(self.folder)

    def measure(self, predicted_n4: Numbers, truth_n4: Numbers) -> metrics.Measures:
        path = self.folder / "cover.label"
        cover = read_numbers(path)
        check_rows(path, len(cover), len(truth_n4))
        return metrics.got10k(predicted_n4, truth_n4, cover == 0, self._resolution())

    def _resolution(self) -> tuple[int, int]:
        path = self.folder / "meta_info.ini"
        size = re.search(r"^\s*resolution\s*[:=]\W*(\d+)\D+(\d+)", read_text(path), re.M | re.I)
        if size is None:
            raise FollowspotError(f"{path} has no line `resolution: (W, H)`")
        return int(size[1]), int(size[2])


class WithheldClip(Got10kClip):
    @property
    def withheld(self) -> bool:
        return True

    def footage(self) -> NumberedImages:
        return super().footage().without_gaps()


def find(root: Path) -> Dataset:
    """`root` is one set's folder, or holds `val` and `test`, and then both are taken."""
    clips: list[Clip] = []
    notes = []
    for split in [root] if (root / "list.txt").exists() else [root / "val", root / "test"]:
        if not (split / "list.txt").exists():
            continue
        names = read_names(split / "list.txt")
        notes += size_notes(f"GOT-10k's {split.name}", len(names), SIZE)
        for name in names:
            is_test = split.name == "test" or "_Test_" in name
            kind = WithheldClip if is_test else Got10kClip
            clips.append(kind(name, split / name, split / name / "groundtruth.txt"))
    return Dataset("got10k", "GOT-10k", clips, sum(not clip.withheld for clip in clips), notes)
