"""The plain data that a plan is made of, and its JSON form."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from followspot.colours import check_colour
from followspot.directions import Direction, check_direction
from followspot.errors import FollowspotError
from followspot.masks import Mask
from followspot.prompts import Prompt, check_object_name

FOREVER = 2**53  # the stop of a range that runs to the source's end
STEPS = {"forward": (1,), "backward": (-1,), "both": (-1, 1)}


@dataclass(frozen=True)
class PlannedObject:
    name: str
    colour: str
    deleted: bool = False  # kept out of sight, because a swap gave its results to another
    class_name: str | None = None  # what kind of thing it is, such as "person"

    def __post_init__(self) -> None:
        check_object_name(self.name)
        check_colour(self.colour)
        if self.class_name is not None:
            check_object_name(self.class_name, "a class")

    def to_dict(self) -> dict[str, Any]:
        values = {"name": self.name, "colour": self.colour, "deleted": self.deleted}
        return values | ({"class": self.class_name} if self.class_name else {})

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "PlannedObject":
        return cls(values["name"], values["colour"], values["deleted"], values.get("class"))


@dataclass(frozen=True)
class Mark:
    """A prompt, and which way it carries: as far as the object's next prompt or end there."""

    prompt: Prompt
    direction: Direction = "forward"

    def __post_init__(self) -> None:
        check_frame(self.prompt.frame)
        check_direction(self.direction)

    @property
    def steps(self) -> tuple[int, ...]:
        return STEPS[self.direction]

    @cached_property
    def shapes(self) -> dict[str, Any]:
        """The prompt's box, points and mask, ready for JSON."""
        prompt = self.prompt
        shapes = {
            "box": prompt.box and list(prompt.box),
            "points": [list(point) for point in prompt.points],
            "negative_points": [list(point) for point in prompt.negative_points],
            "mask": prompt.mask and prompt.mask.to_rle(),
        }
        return {name: shape for name, shape in shapes.items() if shape}

    @cached_property
    def key(self) -> str:
        """The name stays out of it, so that renaming keeps the results."""
        return digest([self.prompt.frame, self.shapes])

    @property
    def names(self) -> tuple[str, ...]:
        return (self.prompt.object,)

    def renamed(self, name: str) -> "Mark":
        return replace(self, prompt=replace(self.prompt, object=name))

    def to_dict(self) -> dict[str, Any]:
        place = {"object": self.prompt.object, "frame": self.prompt.frame}
        return place | self.shapes | {"direction": self.direction}

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Mark":
        prompt = Prompt(
            values["object"],
            values["frame"],
            values.get("box"),
            values.get("points", ()),
            values.get("negative_points", ()),
            Mask.from_rle(values["mask"]) if "mask" in values else None,
        )
        return cls(prompt, values["direction"])


@dataclass(frozen=True)
class End:
    """The object is absent from `frame` until its next prompt, or until `stop` if that is first."""

    object: str
    frame: int
    stop: int | None = None
    guessed: bool = False  # by the finder, which may only have lost the object

    def __post_init__(self) -> None:
        check_range(self.frame, self.stop)

    @property
    def names(self) -> tuple[str, ...]:
        return (self.object,)

    def renamed(self, name: str) -> "End":
        return replace(self, object=name)


@dataclass(frozen=True)
class Retrack:
    """The object's prompt on `frame` takes back the frames beside it from a later edit."""

    object: str
    frame: int
    step: int  # 1 for the frames after it, -1 for those before

    def __post_init__(self) -> None:
        check_frame(self.frame)

    @property
    def names(self) -> tuple[str, ...]:
        return (self.object,)

    def renamed(self, name: str) -> "Retrack":
        return replace(self, object=name)


@dataclass(frozen=True)
class Swap:
    """Two objects exchange their results, prompts and ends on the frames `start:stop`."""

    first: str
    second: str
    start: int = 0
    stop: int | None = None

    def __post_init__(self) -> None:
        if self.first == self.second:
            raise FollowspotError(f"a swap needs two objects, not {self.first!r} twice")
        check_range(self.start, self.stop)

    @property
    def names(self) -> tuple[str, ...]:
        return self.first, self.second

    def renamed(self, first: str, second: str) -> "Swap":
        return Swap(first, second, self.start, self.stop)


Edit = Mark | End | Swap | Retrack


def check_frame(frame: int) -> None:
    if type(frame) is not int or not 0 <= frame < FOREVER:
        raise FollowspotError(f"a frame is a whole number from 0, not {frame!r}")


def check_range(start: int, stop: int | None) -> None:
    check_frame(start)
    if stop is not None:
        check_frame(stop)
        if stop <= start:
            raise FollowspotError(f"the frames {start}:{stop} are none: A:B stops before B")


def digest(values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:16]
