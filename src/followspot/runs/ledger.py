"""Which run wrote each file of an output folder, so that a run replaces only its own."""

import hashlib
import json
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from followspot.errors import FollowspotError
from followspot.runs.storage import files
from followspot.runs.storage.folder import Run

LEDGER = ".followspot-files.json"


@dataclass
class Share:
    """One run's part of the folder."""

    source: str  # its fingerprint
    run: str  # the run's folder, from this one
    format: str = ""
    name: str = ""  # that stands in its files' names
    split: str = ""
    files: list[str] = field(default_factory=list)


class Ledger:
    """Some files, such as `data.yaml`, are common to all runs. One that a user edits is theirs."""

    def __init__(self, runs: Sequence[Run], folder: Path, format: str = "") -> None:
        self.runs, self.folder, self._path = runs, folder, folder / LEDGER
        self._loaded = self._bytes()
        try:
            stored = json.loads(self._loaded or "{}")
            # Release 0.2.0 listed the files alone, so nobody's claim to them is known.
            stored = {} if isinstance(stored, list) else stored
            shares = [Share(**share) for share in stored.get("runs", [])]
            self._digests: dict[str, str] = dict(stored.get("common", {}))
        except (ValueError, TypeError, AttributeError):
            raise FollowspotError(f"{self._path} is damaged: choose another folder") from None
        self.own = [self._share_of(run, format) for run in runs]
        self.others, self._earlier = [], set[str]()
        by_place = {(own.source, own.run): own for own in self.own}
        by_source = {own.source: own for own in self.own}
        for share in shares:
            has_moved = not (folder / share.run / files.RECORD).exists()
            own = by_source.get(share.source) if has_moved else None
            if own := by_place.get((share.source, share.run), own):
                own.name, own.split = share.name, share.split
                self._earlier.update(share.files)
            else:
                self.others.append(share)
        self.common: set[str] = set()  # those of the new files that are common

    def is_users(self, name: str) -> bool:
        """Whether that common file is there, and not as an export left it."""
        path = self.folder / name
        return os.path.lexists(path) and self._digests.get(name) != _digest(path)

    def is_foreign(self, name: str) -> bool:
        """Whether that file is there, and these runs did not write it."""
        return name not in self._earlier and os.path.lexists(self.folder / name)

    def foreign(self) -> set[str]:
        """The files there that these runs did not write."""
        return files_under(self.folder) - self._earlier

    @contextmanager
    def claiming(self, share: Share, staging: Path) -> Iterator[Path]:
        """Yield a folder whose files join `staging` as that run's. All runs share the rest."""
        with tempfile.TemporaryDirectory(dir=staging) as own:
            yield Path(own)
            share.files = sorted(files_under(Path(own)))
            _move(share.files, Path(own), staging)

    def stale(self, new: set[str]) -> set[str]:
        """These runs' earlier files that they no longer write."""
        kept = new.union(*(share.files for share in self.others))
        edited = {name for name in self._digests if self.is_users(name)}
        # Only names that are really there count, so a ledger cannot point outside its folder.
        return (self._earlier - kept - edited) & files_under(self.folder)

    def check(self, new: set[str]) -> None:
        """Refuse to put these files over any that are not this run's to replace."""
        if self._bytes() != self._loaded:
            raise FollowspotError(f"another export wrote to {self.folder} meanwhile: try again")
        if other := next((s.format for s in self.others if s.format != self.own[0].format), None):
            raise FollowspotError(
                f"{self.folder} holds another run as {other}: choose another folder"
            )
        joint = self._earlier - self._digests.keys()
        if other := next((s.name for s in self.others if not joint.isdisjoint(s.files)), None):
            raise FollowspotError(
                f"{self.folder} has this run and {other} in one file: export them together"
            )
        for name in sorted(new):
            if self.is_users(name) if name in self.common else self.is_foreign(name):
                raise FollowspotError(
                    f"{self.folder / name} is not known to come from this run, so it is not "
                    "replaced: remove it, or choose another folder"
                )

    def move_in(self, staging: Path, new: set[str], stale: set[str]) -> None:
        self._save(new, stale)  # first, so that a kill leaves no file without its owner
        for name in stale:
            (self.folder / name).unlink()
            self._digests.pop(name, None)
        _move(new, staging, self.folder)
        self._digests |= {name: _digest(self.folder / name) for name in new & self.common}
        self._save(new)

    def _share_of(self, run: Run, format: str) -> Share:
        here, there = self.folder.resolve(), run.path.resolve()
        place = os.path.relpath(there, here) if here.anchor == there.anchor else there
        return Share(run.record.source.fingerprint or run.name, Path(place).as_posix(), format)

    def _save(self, names: set[str], stale: Iterable[str] = ()) -> None:
        shared = sorted(names.difference(*(share.files for share in self.own)))
        own = [replace(share, files=share.files + shared) for share in self.own]
        own[0].files += stale
        stored = {"runs": list(map(vars, [*self.others, *own])), "common": self._digests}
        with files.replace_atomically(self._path) as partial:
            partial.write_text(json.dumps(stored))

    def _bytes(self) -> bytes | None:
        return self._path.read_bytes() if self._path.is_file() else None


def plain_name(source_name: str) -> str:
    """A source's name without its ending, in characters that any file's name may hold."""
    stem = PurePosixPath(source_name.replace("\\", "/")).stem
    return re.sub(r"[^\w-]+", "_", stem).strip("_-")[:60] or "video"


def files_under(folder: Path) -> set[str]:
    return {
        Path(parent, name).relative_to(folder).as_posix()
        for parent, _, names in os.walk(folder)
        for name in names
    }


def _move(names: Iterable[str], source: Path, target: Path) -> None:
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).replace(target / name)


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""
