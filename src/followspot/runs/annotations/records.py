"""What every reader gives."""

from dataclasses import dataclass, field
from typing import NamedTuple

from followspot.geometry import Box
from followspot.masks import Mask


class Annotation(NamedTuple):
    """One object on one frame, in the source's frames from 0 and its pixels from 0."""

    frame: int
    box: Box  # of no size where the file has only a point
    mask: Mask | None = None
    track: int | None = None  # its id, the same on every frame
    label: str | None = None  # its class
    score: float | None = None
    name: str | None = None  # the object's own, which our exports keep
    occluded: bool = False  # its box shows mostly something else


@dataclass
class Annotations:
    items: list[Annotation] = field(default_factory=list)
    # The frames that are labelled in full: an object that is not listed on one is absent there.
    frames: set[int] = field(default_factory=set)
    # The tracks that say for themselves where they end, with the frames on which each does.
    ends: dict[int, list[int]] = field(default_factory=dict)
