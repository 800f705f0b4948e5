"""Each data set's layout as downloaded, with its quirks and its rules of scoring."""

from pathlib import Path

from followspot.errors import FollowspotError
from followspot.evaluation.datasets import folder, got10k, lasot, nfs, otb, trackingnet
from followspot.evaluation.datasets.attributes import with_attributes
from followspot.evaluation.datasets.base import Clip, Dataset

__all__ = ["Clip", "Dataset", "open_dataset"]

_FINDERS = {
    "lasot": lasot.find,
    "lasot-ext": lasot.find_extension,
    "got10k": got10k.find,
    "trackingnet": trackingnet.find,
    "nfs": nfs.find,
    "otb": otb.find,
    "folder": folder.find,
}


def open_dataset(name: str, root: str | Path, *, attributes: str | Path | None = None) -> Dataset:
    """List the sequences under `root`. Their annotations and frames are read when asked for."""
    if name not in _FINDERS:
        raise FollowspotError(f"unknown data set {name!r}: use {', '.join(_FINDERS)}")
    place = Path(root).expanduser().resolve()
    if not place.is_dir():
        raise FollowspotError(f"there is no folder {root}")
    dataset = _FINDERS[name](place)
    if not dataset.clips:
        raise FollowspotError(
            f"{root} holds no sequences in the {name} layout, which docs/benchmarks.md shows"
        )
    given = None if attributes is None else Path(attributes).expanduser()
    return with_attributes(dataset, place, given)
