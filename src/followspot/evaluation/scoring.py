"""Score folders of results against a data set's annotations."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from followspot.errors import FollowspotError
from followspot.evaluation import metrics
from followspot.evaluation.datasets import Clip, Dataset
from followspot.evaluation.metrics import Mean, Measures, combine
from followspot.evaluation.result_files import ResultFolder
from followspot.media.bitmaps import read_bitmap


@dataclass
class Score:
    """One tracker on one data set."""

    name: str
    results: Path
    dataset: Dataset
    sequences: dict[str, Measures] = field(default_factory=dict)
    incomplete: dict[str, str] = field(default_factory=dict)  # scored sequences, and what they lack

    @property
    def partial(self) -> bool:
        return len(self.sequences) < self.dataset.size or bool(self.incomplete)

    @cached_property
    def overall(self) -> Measures:
        return combine(self.sequences.values())

    @cached_property
    def attributes(self) -> dict[str, Measures]:
        """The measures over the scored sequences of each attribute that has any."""
        groups = {
            attribute: [measures for name, measures in self.sequences.items() if name in members]
            for attribute, members in self.dataset.attributes.items()
        }
        return {attribute: combine(group) for attribute, group in groups.items() if group}

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON. Figures are in percent, apart from `fps`."""
        listed = [clip.name for clip in self.dataset.clips if not clip.withheld]
        listed += self.dataset.lacking
        return {
            "name": self.name,
            "results": str(self.results),
            "dataset": self.dataset.name,
            **figures(self.overall),
            "partial": self.partial,
            "scored": len(self.sequences),
            "expected": self.dataset.size,
            "missing": [name for name in listed if name not in self.sequences],
            "incomplete": self.incomplete,
            "notes": list(self.dataset.notes),
            "attributes": {name: figures(part) for name, part in self.attributes.items()},
            "sequences": {name: figures(part) for name, part in self.sequences.items()},
        }


def figures(measures: Measures) -> dict[str, float]:
    """The measures that are not curves, in percent, and speed in frames a second."""
    numbers = {name: float(m.value) for name, m in measures.items() if np.ndim(m.value) == 0}
    seconds = numbers.pop("seconds", None)
    percent = {name: 100 * value for name, value in numbers.items()}
    return percent | ({"fps": 1 / seconds} if seconds else {})


def score(
    dataset: Dataset, results: Sequence[str | Path], *, sequences: Iterable[str] | None = None
) -> list[Score]:
    """One score for each folder, over the sequences that it has results for."""
    clips = [clip for clip in dataset.select(sequences) if not clip.withheld]
    if not clips:
        raise FollowspotError(
            f"only its server can score {dataset.title}'s test set: upload the submission.zip "
            "that `followspot benchmark` writes"
        )
    paths = [Path(folder).expanduser() for folder in results]
    for path in paths:
        if not path.is_dir():
            raise FollowspotError(f"there is no folder of results {path}")
    scores = [Score(name, path, dataset) for name, path in zip(_names(paths), paths, strict=True)]
    for each in scores:
        folder = ResultFolder(each.results)
        for clip in clips:
            try:
                _add(each, clip, folder)
            except FollowspotError as error:
                raise FollowspotError(f"{clip.name}: {error}") from None
        if not each.sequences:
            example = folder.boxes_file(clips[0]).relative_to(folder.path)
            raise FollowspotError(f"{folder.path} holds none of the results, such as {example}")
        _flag_missing_masks(each, clips)
    return scores


def _add(score: Score, clip: Clip, folder: ResultFolder) -> None:
    repetitions = []
    for path, predicted_n4 in folder.runs(clip).items():
        truth_n4 = clip.truth(len(predicted_n4))
        if len(predicted_n4) < len(truth_n4):
            lack = f"{len(predicted_n4)} rows for {len(truth_n4)} frames"
            if clip.needs_every_row:
                raise FollowspotError(f"{path} has {lack}")
            score.incomplete[clip.name] = lack
        repetitions.append(clip.measure(predicted_n4[: len(truth_n4)], truth_n4))
    if not repetitions:
        return
    measures = combine(repetitions)
    if len(seconds := folder.seconds(clip)):
        measures["seconds"] = Mean(seconds.mean(), len(seconds))
    score.sequences[clip.name] = measures | _mask_measures(clip, folder)


def _mask_measures(clip: Clip, folder: ResultFolder) -> Measures:
    truths = clip.masks()
    if not truths or (predictions := folder.mask_folder(clip)) is None:
        return {}
    per_frame = []
    for path in truths[1:-1] or truths:  # DAVIS leaves out the first and the last
        truth, predicted = read_bitmap(path), read_bitmap(predictions / path.name)
        if predicted.shape != truth.shape:
            sizes = " and ".join("{1} x {0}".format(*mask.shape) for mask in (predicted, truth))
            raise FollowspotError(f"{predictions / path.name} and its true mask are {sizes}")
        j = metrics.region_similarity(predicted, truth)
        per_frame.append((j, metrics.contour_accuracy(predicted, truth)))
    j, f = np.mean(per_frame, axis=0)
    return {"j": Mean(j), "f": Mean(f), "jf": Mean((j + f) / 2)}


def _flag_missing_masks(score: Score, clips: Sequence[Clip]) -> None:
    """A tracker may give no masks. If it gives any, a sequence without them is incomplete."""
    if any("j" in measures for measures in score.sequences.values()):
        for clip in clips:
            measures = score.sequences.get(clip.name)
            if measures and "j" not in measures and clip.masks():
                score.incomplete.setdefault(clip.name, "no masks")


def _names(paths: Sequence[Path]) -> list[str]:
    """Each folder's name, or its path as given where names are shared."""
    names = [Path(os.path.abspath(path)).name for path in paths]  # noqa: PTH100 (keeps links)
    uses = Counter(names)
    return [name if uses[name] == 1 else str(path) for name, path in zip(names, paths, strict=True)]
