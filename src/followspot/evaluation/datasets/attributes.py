"""Which sequences have which attributes. No data set ships these beside its frames."""

import dataclasses
from pathlib import Path

from followspot.errors import FollowspotError
from followspot.evaluation.annotations import read_flags, read_words
from followspot.evaluation.datasets.base import Dataset

LASOT_ATTRIBUTES = (
    "IV", "POC", "DEF", "MB", "CM", "ROT", "BC", "VC", "SV", "FOC", "FM", "OV", "LR", "ARC",
)  # fmt: skip
_TOOLKIT_FOLDERS = ("annos/att", "att", "attributes")


def with_attributes(dataset: Dataset, root: Path, given: Path | None) -> Dataset:
    """From a folder of LaSOT's flag files, or from a table of `SEQUENCE, ATTRIBUTE...` lines."""
    if given is None:
        usual = (*(_TOOLKIT_FOLDERS if dataset.name.startswith("lasot") else ()), "attributes.txt")
        given = next((root / name for name in usual if (root / name).exists()), None)
        if given is None:
            return dataset
    tags = _from_flags(dataset, given) if given.is_dir() else _from_table(dataset, given)
    if not tags:
        raise FollowspotError(f"{given} gives attributes to none of these sequences")
    attributes = {
        attribute: frozenset(name for name in tags if attribute in tags[name])
        for attribute in sorted(set().union(*tags.values()))
    }
    notes = list(dataset.notes)
    if len(tags) < len(dataset.clips):
        notes.append(f"{given.name} covers only {len(tags)} of {len(dataset.clips)} sequences")
    return dataclasses.replace(dataset, attributes=attributes, notes=notes)


def _from_flags(dataset: Dataset, folder: Path) -> dict[str, set[str]]:
    folder = next((folder / name for name in _TOOLKIT_FOLDERS if (folder / name).is_dir()), folder)
    tags = {}
    for clip in dataset.clips:
        if (path := folder / f"{clip.name}.txt").exists():
            flags = read_flags(path)
            if len(flags) != len(LASOT_ATTRIBUTES):
                raise FollowspotError(f"{path} has {len(flags)} flags, not {len(LASOT_ATTRIBUTES)}")
            tags[clip.name] = {name for name, on in zip(LASOT_ATTRIBUTES, flags, strict=True) if on}
    return tags


def _from_table(dataset: Dataset, path: Path) -> dict[str, set[str]]:
    listed: dict[str, set[str]] = {}
    for name, *words in read_words(path):
        listed.setdefault(name.lower().rstrip(":"), set()).update(map(str.upper, words))
    tags = {}
    for clip in dataset.clips:
        # OTB's site lists a folder once, for both of its targets.
        names = {name.lower() for name in (*clip.aliases, clip.folder.name)} & listed.keys()
        if names:
            tags[clip.name] = set().union(*(listed[name] for name in names))
    return tags
