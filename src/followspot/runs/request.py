"""What to track, where and how: all that a new run needs, and that a resumed one must match."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from followspot.directions import Direction
from followspot.errors import FollowspotError
from followspot.media.live import DEFAULT_TIMEOUT
from followspot.media.sources import Planes, Source, is_live, open_source
from followspot.runs.detectors import Finding
from followspot.runs.discovery import first_scan
from followspot.runs.planning.edits import FOREVER, check_range, digest
from followspot.runs.planning.plan import Plan
from followspot.runs.prompt_files import Marking
from followspot.runs.schedule import check_frames, check_source
from followspot.runs.storage.origin import Location, Origin
from followspot.runs.storage.record import Record
from followspot.settings import Settings

Frames = tuple[int, int | None]  # start and stop; None is the source's end
FORWARDS_ONLY = "objects are found going forwards, and then tracked back: use the direction both"


@dataclass(frozen=True)
class Request:
    source: Any = field(repr=False)  # a `Location`, whose URL may hold a password; or frames
    plan: Plan = field(default_factory=Plan)
    settings: Settings = field(default_factory=Settings)
    frames: Frames = (0, None)
    fps: float | None = None  # the frame rate of images, or one that overrides a video's
    explain: bool = False
    timeout: float = DEFAULT_TIMEOUT  # seconds for which a live source may be silent
    planes: Planes = field(default_factory=Planes)  # of a microscope's recording
    find: Any = None  # a `Finding`, or the source of one, which becomes one

    def __post_init__(self) -> None:
        if finding := Finding.of(self.find):
            vars(self)["find"] = finding.for_plan(self.plan)
            _check_finding(self.plan, self.find)
        check_range(*self.frames)
        check_frames(self.plan, self.span)

    @property
    def span(self) -> range:
        return range(self.frames[0], self.frames[1] or FOREVER)

    def open_source(self) -> Source:
        """The source, once it is clear that the plan fits it."""
        source = open_source(self.source, fps=self.fps, timeout=self.timeout, planes=self.planes)
        try:
            check_source(self.plan, source)
            furthest = max([self.frames[0], *(prompt.frame for prompt in self.plan.prompts)])
            if furthest and not source.live:
                source.frame(furthest)  # which refuses a frame that is not there
        except BaseException:
            source.close()
            raise
        return source

    def to_record(self, source: Source, folder: Path) -> Record:
        settings = self.settings.portable().to_dict()
        return Record(
            source=Origin.of(source, self.source, self.fps, folder),
            plan=self.plan,
            timeline=self.plan.timeline,
            settings={name: value for name, value in settings.items() if value is not None},
            request=digest([self.plan.to_dict(), self.frames]),
            start=self.frames[0],
            stop=self.frames[1],
            explain=self.explain,
            finding=self.find and self.find.describe(),
            scan=self.find and first_scan(self.plan, self.span, self.find),
        )

    def check_resumes(self, folder: Path) -> None:
        """Refuse to go on with a run that another request began."""
        stored = Record.load(folder)
        if self.planes.to_dict() != stored.source.planes:
            raise FollowspotError(
                f"cannot resume {folder}: it began with another --channel, --slice or --series"
            )
        with stored.source.open_at(self.source) as source:
            asked = self.to_record(source, folder)
        check_same_source(asked.source, stored.source, folder)
        began = Settings.from_dict(stored.settings).to_dict() | {"explain": stored.explain}
        for name, value in (self.settings.portable().to_dict() | {"explain": self.explain}).items():
            if value != began[name]:
                raise FollowspotError(
                    f"cannot resume {folder}: it began with {name}={began[name]}, not {value}"
                )
        if asked.finding != stored.finding:
            raise FollowspotError(
                f"cannot resume {folder}: it began with other options for finding objects"
            )
        if asked.request != stored.request:
            raise FollowspotError(
                f"cannot resume {folder}: it began with other prompts, frames or direction; "
                "`followspot correct` changes prompts"
            )


def _check_finding(plan: Plan, finding: Finding) -> None:
    if finding.count and len(plan.objects) > finding.count:
        raise FollowspotError(
            f"{len(plan.objects)} objects are marked, but the count is {finding.count}"
        )
    for name, track in plan.tracks.items():
        if track.keyframes and plan.direction_of(name, track.keyframes[-1].frame) == "backward":
            raise FollowspotError(FORWARDS_ONLY)


def first_frame(
    source: Location | Iterable[Any],
    frames: Frames,
    direction: Direction,
    planes: Planes | None = None,
) -> int:
    """Where tracking starts, and so the frame that a prompt without a frame belongs to."""
    if direction != "backward" or is_live(source):
        return frames[0]
    with open_source(source, planes=planes) as opened:
        return max(min(frames[1] or FOREVER, opened.exact_count()) - 1, frames[0])


def read_prompts(
    path: str | Path,
    source: Any,
    *,
    frames: Frames = (0, None),
    direction: Direction = "forward",
    planes: Planes | None = None,
) -> Plan:
    """The plan that `--prompts` makes of a prompt file or of annotations, for this source."""
    marking = Marking()
    marking.add_file(Path(path).expanduser())
    plan = marking.plan(first_frame(source, frames, direction, planes), direction)
    return marking.annotated(plan, partial(open_source, source, planes=planes), frames, direction)


def check_same_source(asked: Origin, stored: Origin, folder: Path) -> None:
    if stored.live or asked.live:
        raise FollowspotError("a live source cannot be resumed: track it into another folder")
    if (asked.fingerprint, asked.fps_given) != (stored.fingerprint, stored.fps_given):
        changed = "--fps" if asked.fingerprint == stored.fingerprint else "the source"
        raise FollowspotError(f"cannot resume {folder}: {changed} has changed since it began")
