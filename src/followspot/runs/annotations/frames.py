"""Which frame of which video an annotated image is."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from followspot.errors import FollowspotError
from followspot.media.images import ImageSource
from followspot.media.sources import Source
from followspot.runs.ledger import LEDGER, plain_name
from followspot.runs.sheets import read_text

FIRST_FRAME = "first_frame.txt"
_NUMBERED = re.compile(r"(.*?)[_ -]?(\d{1,15})")
_NO_VIDEO = re.compile(r"|frames?|img1|images|labels|(obj_)?(train|val|valid|test)(_data)?", re.I)


@dataclass(frozen=True)
class Video:
    """What a reader must know of the source that the annotations are for."""

    path: Path
    size: tuple[int, int]  # width, height
    images: Mapping[str, int] = field(default_factory=dict)  # a folder's frames, by file stem
    fingerprint: Callable[[], str] = str

    @classmethod
    def of(cls, source: Source) -> "Video":
        """Keep the source open while the annotations are read."""
        images = source.frames_by_stem() if isinstance(source, ImageSource) else {}
        return cls(Path(source.name), source.size, images, source.fingerprint)

    def check_size(self, width: float, height: float) -> None:
        if (width, height) != self.size:
            raise FollowspotError(
                f"it is for a picture of {width:g} x {height:g}, "
                f"and {self.path.name} is {self.size[0]} x {self.size[1]}"
            )

    def first_frame(self, folder: Path) -> int:
        """Where the sequence that we exported to `folder` starts; 0 in its own images."""
        path = folder / FIRST_FRAME
        if not path.is_file() or self.path.resolve().is_relative_to(folder.resolve()):
            return 0
        if not (text := read_text(path).strip()).isdecimal():
            raise FollowspotError(f"{path} holds a frame's number, not {text[:40]!r}")
        return int(text)

    def choose(self, videos: Collection[str], place: Path) -> str:
        """This one's name among the videos of the data set that `place` lies in."""
        exported = _exported_names(place)
        if any(name in videos for name in exported):
            own = [name for name in videos if exported.get(name) == self.fingerprint()]
            if own:
                return min(own)
        if len(videos) == 1:
            return next(iter(videos))
        wanted = plain_name(self.path.name).casefold()
        own = [n for n in videos if plain_name(PurePosixPath(n).name + ".").casefold() == wanted]
        if len(own) != 1:
            listed = ", ".join(sorted(videos)[:5])
            raise FollowspotError(
                f"it holds {len(videos)} videos ({listed}), and {len(own)} named {self.path.stem}"
            )
        return own[0]

    def frames_of(self, names: Iterable[str], place: Path) -> dict[str, int]:
        """The frames of those images, or files of labels, that belong to this video."""
        paths = {name: PurePosixPath(name.replace("\\", "/")) for name in names}
        own = {name: self.images[p.stem] for name, p in paths.items() if p.stem in self.images}
        if own or not paths:
            return _one_each(own)
        videos: dict[str, dict[str, str]] = defaultdict(dict)  # each name's digits, by video
        for name, path in paths.items():
            if found := _NUMBERED.fullmatch(path.stem):
                parts = (found[1], *reversed(path.parent.parts))
                video = next((part for part in parts if not _NO_VIDEO.fullmatch(part)), "")
                videos[video][name] = found[2]
        if not videos:
            raise FollowspotError(f"{min(paths)} has no frame's number: track its folder of images")
        digits = videos[video := self.choose(videos, place)]
        first = _first_number(paths[min(digits)], video, digits.values())
        return _one_each({name: int(text) - first for name, text in digits.items()})


def _first_number(example: PurePosixPath, video: str, digits: Collection[str]) -> int:
    """What the tool that named these files calls the first frame."""
    has_six_digits = all(len(text) >= 6 for text in digits)
    is_padded = any(text[0] == "0" for text in digits)
    if any(int(text) == 0 for text in digits):
        return 0
    if example.parent.name == "img1":  # MOTChallenge
        return 1
    if has_six_digits and "_" in example.stem:  # CVAT, and our exports
        return 0
    if not is_padded and video and example.stem.startswith(f"{video}_"):  # Ultralytics
        return 1
    raise FollowspotError(
        f"{example.name} may count frames from 0 or from 1: track its folder of images, or name "
        "the frames from frame_000000 on"
    )


def _one_each(frames: dict[str, int]) -> dict[str, int]:
    named: dict[int, str] = {}
    for name, frame in frames.items():
        if named.setdefault(frame, name) != name:
            raise FollowspotError(f"{named[frame]} and {name} are both frame {frame}")
    return frames


def _exported_names(place: Path) -> dict[str, str]:
    """The fingerprint of each video that we exported there. Two may have had one name."""
    for folder in (place.resolve(), *place.resolve().parents[:2]):
        if (folder / LEDGER).is_file():
            stored = json.loads(read_text(folder / LEDGER))
            return {s["name"]: s["source"] for s in stored["runs"]} if "runs" in stored else {}
    return {}
