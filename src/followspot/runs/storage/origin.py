"""What a run remembers of its source, and how it finds that source again."""

import os
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path

from followspot.errors import FollowspotError
from followspot.media.frames import DEFAULT_FPS
from followspot.media.sources import Planes, Source, reopen_source
from followspot.media.stills import IMAGE_SUFFIXES

Location = str | Path | int


class LostSourceError(FollowspotError):
    """A run's source is not where it was."""


@dataclass(frozen=True)
class Origin:
    name: str
    width: int
    height: int
    fps: str  # a fraction, such as 30000/1001
    fps_given: float | None
    live: bool
    # The rest is None for a live source, whose address may hold a password.
    path: str | None
    relative_path: str | None  # from the run folder, for when both are moved together
    fingerprint: str | None
    planes: dict[str, int] = field(default_factory=dict)  # the channel, slice and series chosen
    fps_assumed: bool | None = None  # None in runs from before it was noted

    @classmethod
    def of(cls, source: Source, location: object, fps: float | None, folder: Path) -> "Origin":
        fingerprint = source.fingerprint()  # first, as frames in memory have none
        common = source.name, *source.size, str(source.fps), fps, source.live
        if source.live:
            return cls(*common, None, None, None)
        path, folder = Path(str(location)).expanduser().resolve(), folder.resolve()
        same_drive = path.anchor == folder.anchor
        relative = Path(os.path.relpath(path, folder)).as_posix() if same_drive else None
        identity = str(path), relative, fingerprint, source.planes.to_dict()
        return cls(*common, *identity, source.fps_assumed)

    @property
    def is_timed(self) -> bool:
        """Whether its seconds are real, and do not rest on the default frame rate."""
        if self.fps_assumed is not None:
            return not self.fps_assumed
        if self.path is None or self.fps_given or Fraction(self.fps) != DEFAULT_FPS:
            return True
        path = Path(self.path)
        return not (path.is_dir() or path.suffix.lower() in {"", *IMAGE_SUFFIXES})

    def open_at(self, location: Location) -> Source:
        """Read what is there as this source was read. The caller compares the fingerprints."""
        how = Fraction(self.fps), self.fps_given, Planes(**self.planes)
        return reopen_source(location, self.fingerprint or "", *how)

    def is_at(self, location: Location) -> bool:
        try:
            with self.open_at(location) as source:
                return source.fingerprint() == self.fingerprint
        except FollowspotError:
            return False

    def places(self, folder: Path) -> list[Path]:
        """Those of the places that it knows, likeliest first, where something still is."""
        known = (folder / path for path in (self.relative_path, self.path) if path)
        return [place.resolve() for place in known if place.exists()]

    def open(self, folder: Path) -> Source:
        """The source, if it is still there and has not changed."""
        if self.path is None:
            raise FollowspotError(f"{self.name} was a live source: its frames are gone")
        found = self.places(folder)
        for place in found:
            source = self.open_at(place)
            if source.fingerprint() == self.fingerprint:
                return source
            source.close()
        what = f"{found[0]} has changed since" if found else f"{self.path} is gone since"
        raise LostSourceError(
            f"the source {what} the run in {folder} was made; if it has moved, name its new place "
            f"with `followspot track NEW_PLACE --out {folder} --resume`, "
            f"`followspot ui NEW_PLACE --out {folder}` or `correct --source NEW_PLACE`"
        )
