"""A batch's manifest: a CSV with a row for each video and prompt."""

import re
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from followspot.directions import check_direction, direction_word
from followspot.errors import FollowspotError
from followspot.media.planes import Planes
from followspot.media.sources import open_source
from followspot.media.urls import is_url
from followspot.prompts import DEFAULT_OBJECT
from followspot.runs import prompt_files
from followspot.runs.detectors import Finding
from followspot.runs.measuring.labels import Labels
from followspot.runs.planning.edits import check_range
from followspot.runs.prompt_files import Marking
from followspot.runs.request import Request, first_frame
from followspot.runs.sheets import Cells, located, read_sheet
from followspot.settings import Settings

MAX_VIDEOS = 100_000
COLUMNS = (
    "video",
    "run",
    "prompts",
    "start",
    "stop",
    "direction",
    "fps",
    "planes",
    "arena",
    "detections",
    *prompt_files.COLUMNS,
)
_ALIASES = prompt_files.ALIASES | dict.fromkeys(("source", "file", "path", "filename"), "video")


@dataclass
class Listing:
    """One run of a batch: all the rows that share its name."""

    name: str  # its folder, inside the batch's
    video: Path
    marking: Marking = field(default_factory=Marking)
    options: dict[str, Any] = field(default_factory=dict)
    prompt_files: set[tuple[Path, str, int | None]] = field(default_factory=set)
    labels: Labels = field(default_factory=Labels)

    # Rows that mark nothing: the place, object and frame of each, which other rows must cover.
    unmarked: list[tuple[str, str, int | None]] = field(default_factory=list)

    def request(self, settings: Settings, finding: Finding | None = None) -> Request:
        frames = self.options.get("start", 0), self.options.get("stop")
        direction = self.options.get("direction", "forward")
        planes = self.options.get("planes", Planes())
        plan = self.marking.plan(first_frame(self.video, frames, direction, planes), direction)
        opener = partial(open_source, self.video, planes=planes)
        plan = self.marking.annotated(plan, opener, frames, direction)
        if path := self.options.get("detections"):
            if finding:
                raise FollowspotError("it has detections, and the batch has its own way of finding")
            finding = Finding(path)
        if not (plan.prompts or finding):
            raise FollowspotError(
                "it has no box, point, mask or prompts file; --like RUN needs none"
            )
        for place, name, frame in self.unmarked:
            if not any(name in ("", p.object) and frame in (None, p.frame) for p in plan.prompts):
                raise FollowspotError(f"{place} has no box, point, mask or prompts file")
        return Request(
            self.video, plan, settings, frames, self.options.get("fps"), planes=planes, find=finding
        )

    def add_row(self, cells: Cells) -> None:
        if has_marks := any(cells.text(column) for column in ("x", "y", "w", "h", "mask", "end")):
            self.marking.add_row(cells)
        with located(cells.place):
            name, frame = cells.text("object"), cells.whole("frame")
            self.labels.add(name, cells.own)
            if path := cells.path("prompts"):
                # Beside marks, the name is theirs.
                use = path, DEFAULT_OBJECT if has_marks else name or DEFAULT_OBJECT, frame
                if use not in self.prompt_files:
                    self.prompt_files.add(use)
                    self.marking.add_file(*use)
            elif not has_marks and (name or frame is not None):
                self.unmarked.append((cells.place, name, frame))
            for option, value in _options(cells).items():
                if value is not None and self.options.setdefault(option, value) != value:
                    raise FollowspotError(
                        f"an earlier row gives {self.name} another {option}; "
                        "to track a video twice, name each in a column `run`"
                    )
            check_range(self.options.get("start", 0), self.options.get("stop"))


def read_manifest(path: Path) -> list[Listing]:
    """Paths in it start at its own folder."""
    listings: dict[str, Listing] = {}
    for cells in read_sheet(path, COLUMNS, _ALIASES, "only passed on to `followspot measure`"):
        with located(cells.place):
            video = _video(cells)
            name = _run_name(cells, video)
            # Names that differ only in case are one folder on Windows and macOS.
            listing = listings.setdefault(name.casefold(), Listing(name, video))
            if listing.video != video:
                raise FollowspotError(
                    f"{video} and {listing.video} would share the folder {name}: "
                    "name each in a column `run`"
                )
            if len(listings) > MAX_VIDEOS:
                raise FollowspotError(f"a manifest has at most {MAX_VIDEOS} videos")
        listing.add_row(cells)
    if not listings:
        raise FollowspotError(f"{path} lists no video")
    return list(listings.values())


def _video(cells: Cells) -> Path:
    if is_url(cells.text("video")):
        raise FollowspotError("a batch takes files and folders; `followspot track` takes a stream")
    if (video := cells.path("video")) is None:
        raise FollowspotError("the column `video` is empty or missing")
    return video.resolve()


def _run_name(cells: Cells, video: Path) -> str:
    """By default the video's own path without its ending, so that day1/a and day2/a stay apart."""
    given = cells.text("run")
    name = PurePosixPath((given or cells.text("video")).replace("\\", "/"))
    inside = name.parts and not name.is_absolute() and ".." not in name.parts
    if inside and ":" not in name.parts[0] and name.parts[0] != "~":
        return str(name if given or video.is_dir() else name.with_suffix(""))
    if given:
        raise FollowspotError(f"a run's name is a folder inside --out, not {given!r}")
    return video.name if video.is_dir() else video.stem


def _options(cells: Cells) -> dict[str, Any]:
    direction = direction_word(cells.text("direction"))
    check_direction(direction or "forward")
    return {
        "start": cells.whole("start"),
        "stop": cells.whole("stop"),
        "fps": cells.number("fps"),
        "direction": direction or None,
        "arena": cells.path("arena"),
        "detections": cells.path("detections"),
        "planes": _planes(cells.text("planes")),
    }


def _planes(text: str) -> Planes | None:
    choice = r"(channel|slice|series)\s*=\s*(\d+)"
    if not re.fullmatch(rf"({choice}[\s,;]*)*", text.lower()):
        raise FollowspotError(f"planes is like 'channel=1 slice=3', not {text!r}")
    chosen = {name: int(number) for name, number in re.findall(choice, text.lower())}
    return Planes(**chosen) if chosen else None
