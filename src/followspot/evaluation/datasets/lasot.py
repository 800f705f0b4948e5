"""LaSOT's test set and its extension."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from followspot.errors import FollowspotError
from followspot.evaluation import metrics
from followspot.evaluation.annotations import Numbers, read_flags, read_names
from followspot.evaluation.datasets.base import Clip, Dataset, check_rows, size_notes
from followspot.evaluation.datasets.footage import NumberedImages, visible_entries

SIZE, EXTENSION_SIZE = 280, 150
EXTENSION_CLASSES = frozenset({
    "atv", "badminton", "cosplay", "dancingshoe", "footbag", "frisbee", "jianzi", "lantern",
    "misc", "opossum", "paddle", "raccoon", "rhino", "skatingshoe", "wingsuit",
})  # fmt: skip
# Annotations without frames, one file a sequence: the folders of its boxes and of its absence.
_TOOLKIT_LAYOUTS = (("annos", "annos/absent"), ("groundtruth", "absent"))


@dataclass(frozen=True)
class LasotClip(Clip):
    absence: tuple[Path, ...]  # a frame is absent where any of these files flags it

    origin = 1
    needs_every_row = True
    absent_is_norm_hit: ClassVar[bool] = False

    def footage(self) -> NumberedImages:
        return NumberedImages.at(self.folder / "img")

    def measure(self, predicted_n4: Numbers, truth_n4: Numbers) -> metrics.Measures:
        absent_n = np.zeros(len(truth_n4), bool)
        for path in self.absence:
            flags = read_flags(path)
            check_rows(path, len(flags), len(truth_n4))
            absent_n |= flags
        return metrics.one_pass(
            predicted_n4, truth_n4, absent_n, absent_is_norm_hit=self.absent_is_norm_hit
        )


class ExtensionClip(LasotClip):
    needs_every_row = False
    absent_is_norm_hit = True


def find(root: Path) -> Dataset:
    clips = _clips(root, LasotClip)
    split = root / "testing_set.txt"
    if split.exists():
        names = read_names(split)
        listed = [clips[name] for name in names if name in clips]
        notes = size_notes("LaSOT's test set", len(names), SIZE)
        lacking = [name for name in names if name not in clips]
        if lacking:
            notes.append(f"this copy lacks {len(lacking)} of the sequences in {split.name}")
        return Dataset("lasot", "LaSOT", listed, len(names), notes, lacking)
    found = [clip for clip in clips.values() if not _in_extension(clip)]
    if len(found) > SIZE:
        raise FollowspotError(
            f"{root} holds {len(found)} sequences, so training ones too: put LaSOT's "
            "testing_set.txt there"
        )
    note = "there is no testing_set.txt, so every sequence found is taken as a test sequence"
    return Dataset("lasot", "LaSOT", found, SIZE, [note])


def find_extension(root: Path) -> Dataset:
    found = list(_clips(root, ExtensionClip).values())
    # The toolkit, and many users, keep both sets in one folder.
    clips = [clip for clip in found if _in_extension(clip)]
    notes = [] if clips else ["none of these sequences is of a class of LaSOT-ext"]
    clips = clips or found
    return Dataset("lasot-ext", "LaSOT-ext", clips, max(len(clips), EXTENSION_SIZE), notes)


def _in_extension(clip: Clip) -> bool:
    return clip.name.rpartition("-")[0] in EXTENSION_CLASSES


def _clips(root: Path, kind: type[LasotClip]) -> dict[str, LasotClip]:
    clips = {}
    for top in visible_entries(root, "*/"):
        nested = [path for path in visible_entries(top, "*/") if _is_sequence(path)]
        for folder in [top] if _is_sequence(top) else nested:
            flags = (folder / "full_occlusion.txt", folder / "out_of_view.txt")
            clips[folder.name] = kind(folder.name, folder, folder / "groundtruth.txt", flags)
    for boxes, absent in _TOOLKIT_LAYOUTS:
        for path in visible_entries(root / boxes, "*.txt"):
            clip = kind(path.stem, root / path.stem, path, (root / absent / path.name,))
            clips.setdefault(clip.name, clip)
    return clips


def _is_sequence(folder: Path) -> bool:
    return (folder / "groundtruth.txt").exists() or (folder / "img").is_dir()
