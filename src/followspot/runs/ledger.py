"""Which run wrote each file of an output folder, so that a run replaces only its own."""

import hashlib
import json
import os
import re
from dataclasses import asdict, dataclass, field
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
    files: list[str] = field(default_factory=list)


class Ledger:
    """Some files, such as `data.yaml`, are common to all runs. One that a user edits is theirs."""

    def __init__(self, run: Run, folder: Path) -> None:
        self.folder, self._path = folder, folder / LEDGER
        self._loaded = self._bytes()
        try:
            stored = json.loads(self._loaded or "{}")
            # Release 0.2.0 listed the files alone, so nobody's claim to them is known.
            stored = {} if isinstance(stored, list) else stored
            shares = [Share(**share) for share in stored.get("runs", [])]
            self._digests: dict[str, str] = dict(stored.get("common", {}))
        except (ValueError, TypeError, AttributeError):
            raise FollowspotError(f"{self._path} is damaged: choose another folder") from None
        here, there = folder.resolve(), run.path.resolve()
        place = os.path.relpath(there, here) if here.anchor == there.anchor else there
        self.own = Share(run.record.source.fingerprint or run.name, Path(place).as_posix())
        self.others = [share for share in shares if not self._is_own(share)]
        self._earlier = {name for share in shares if self._is_own(share) for name in share.files}
        self.common: set[str] = set()  # those of the new files that are common

    def is_users(self, name: str) -> bool:
        """Whether that common file is there, and not as an export left it."""
        path = self.folder / name
        return os.path.lexists(path) and self._digests.get(name) != _digest(path)

    def foreign(self) -> set[str]:
        """The files there that this run did not write."""
        return files_under(self.folder) - self._earlier

    def stale(self, new: set[str]) -> set[str]:
        """This run's earlier files that it no longer writes."""
        kept = new.union(*(share.files for share in self.others))
        edited = {name for name in self._digests if self.is_users(name)}
        # Only names that are really there count, so a ledger cannot point outside its folder.
        return (self._earlier - kept - edited) & files_under(self.folder)

    def check(self, new: set[str]) -> None:
        """Refuse to put these files over any that are not this run's to replace."""
        if self._bytes() != self._loaded:
            raise FollowspotError(f"another export wrote to {self.folder} meanwhile: try again")
        if other := next((s.format for s in self.others if s.format != self.own.format), None):
            raise FollowspotError(
                f"{self.folder} holds another run as {other}: choose another folder"
            )
        for name in sorted(new):
            if name in self.common:
                is_foreign = self.is_users(name)
            else:
                is_foreign = name not in self._earlier and os.path.lexists(self.folder / name)
            if is_foreign:
                raise FollowspotError(
                    f"{self.folder / name} is not known to come from this run, so it is not "
                    "replaced: remove it, or choose another folder"
                )

    def move_in(self, staging: Path, new: set[str], stale: set[str]) -> None:
        self._save(new | stale)  # first, so that a kill leaves no file without its owner
        for name in stale:
            (self.folder / name).unlink()
            self._digests.pop(name, None)
        for name in new:
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).replace(self.folder / name)
        self._digests |= {name: _digest(self.folder / name) for name in new & self.common}
        self._save(new)

    def _is_own(self, share: Share) -> bool:
        has_moved = not (self.folder / share.run / files.RECORD).exists()
        return share.source == self.own.source and (share.run == self.own.run or has_moved)

    def _save(self, names: set[str]) -> None:
        self.own.files = sorted(names)
        stored = {"runs": list(map(asdict, [*self.others, self.own])), "common": self._digests}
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


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""
