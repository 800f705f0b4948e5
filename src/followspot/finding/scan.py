"""What the finder knows part of the way through a source. A run saves it, to resume."""

from dataclasses import dataclass, field, replace

from followspot.geometry import Box


@dataclass(frozen=True)
class Candidate:
    """A detection that is on no tracked object, and has been there on each look since `since`."""

    box: Box  # on the latest look
    score: float  # likewise
    label: str
    since: int
    first_box: Box
    is_spare: bool = False  # it was there while all of a known count were accounted for
    refused: int | None = None  # the last frame on which its mask proved to be an object's


@dataclass(frozen=True)
class Watch:
    """One tracklet, as far as it tells whether its object has left. Whole numbers are frames."""

    step: int  # 1 forwards, -1 backwards
    is_found: bool  # an object that a person marked never ends
    label: str | None
    start: int
    frame: int  # the last that was observed
    seen: int  # the last on which it was tracked
    box: Box  # on that one
    extent: tuple[float, float]  # its recent width and height at their largest
    confirmed: int  # the last on which a detection was on it
    missed: int | None = None  # the first look since, on which it was shown with none


@dataclass
class Scan:
    reached: int = -1  # the last frame that was scanned
    looked: int | None = None  # the last that the detector saw
    looked_at: float = 0.0  # that frame's time, by which a live source shows what it has dropped
    candidates: list[Candidate] = field(default_factory=list)
    watches: dict[str, Watch] = field(default_factory=dict)  # by tracklet

    def copy(self) -> "Scan":
        return replace(self, candidates=list(self.candidates), watches=dict(self.watches))
