"""TrackingNet's test set, or one of its training chunks, which can be scored here."""

from functools import cached_property
from pathlib import Path

from followspot.errors import FollowspotError
from followspot.evaluation import metrics
from followspot.evaluation.annotations import Numbers
from followspot.evaluation.datasets.base import Clip, Dataset, size_notes
from followspot.evaluation.datasets.footage import NumberedImages, visible_entries

SIZE = 511


class TrackingNetClip(Clip):
    @cached_property
    def withheld(self) -> bool:
        try:
            return len(self.boxes()) == 1
        except FollowspotError:
            return self.annotation.parent.parent.name == "TEST"

    def footage(self) -> NumberedImages:
        # Prefer the zip: an unpacked folder may lack its last frames, and we could not tell.
        archive = self.folder.parent.parent / "zips" / f"{self.name}.zip"
        return NumberedImages.at(archive if archive.exists() else self.folder).without_gaps()

    def measure(self, predicted_n4: Numbers, truth_n4: Numbers) -> metrics.Measures:
        return metrics.trackingnet(predicted_n4, truth_n4)


def find(root: Path) -> Dataset:
    chunk = root if (root / "anno").is_dir() else root / "TEST"
    clips = [
        TrackingNetClip(path.stem, chunk / "frames" / path.stem, path)
        for path in visible_entries(chunk / "anno", "*.txt")
    ]
    is_test = not chunk.name.startswith("TRAIN")
    notes = size_notes("TrackingNet's test set", len(clips), SIZE) if is_test else []
    return Dataset("trackingnet", "TrackingNet", clips, len(clips), notes)
