"""The plain data that a plan is made of, and its JSON form."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

from followspot.errors import FollowspotError
from followspot.masks import Mask
from followspot.prompts import Prompt, check_object_name
from followspot.runs.colours import check_colour

Direction = Literal["forward", "backward", "both"]
DIRECTIONS: tuple[Direction, ...] = get_args(Direction)
FOREVER = 2**53  # the stop of a range that runs to the source's end


@dataclass(frozen=True)
class PlannedObject:
    name: str
    colour: str
    ends: tuple[int, ...] = ()  # frames from which it is not tracked, until its next prompt
    deleted: bool = False  # kept out of sight, because a swap gave its results to another

    def __post_init__(self) -> None:
        check_object_name(self.name)
        check_colour(self.colour)
        for frame in self.ends:
            check_frame(frame)


@dataclass(frozen=True)
class Mark:
    """A prompt, and which way it carries: as far as the object's next prompt on that side."""

    prompt: Prompt
    direction: Direction = "forward"

    def __post_init__(self) -> None:
        check_frame(self.prompt.frame)
        if self.direction not in DIRECTIONS:
            raise FollowspotError(
                f"a direction is one of {', '.join(DIRECTIONS)}, not {self.direction!r}"
            )


@dataclass(frozen=True)
class Swap:
    """Two objects exchange their results and prompts on the frames `start:stop`."""

    first: str
    second: str
    start: int = 0
    stop: int | None = None

    def __post_init__(self) -> None:
        if self.first == self.second:
            raise FollowspotError(f"a swap needs two objects, not {self.first!r} twice")
        check_range(self.start, self.stop)


Edit = Mark | Swap


def check_frame(frame: int) -> None:
    if type(frame) is not int or not 0 <= frame < FOREVER:
        raise FollowspotError(f"a frame is a whole number from 0, not {frame!r}")


def check_range(start: int, stop: int | None) -> None:
    check_frame(start)
    if stop is not None:
        check_frame(stop)
        if stop <= start:
            raise FollowspotError(f"the frames {start}:{stop} are none: A:B stops before B")


def prompt_to_dict(prompt: Prompt) -> dict[str, Any]:
    shapes = {
        "box": prompt.box and list(prompt.box),
        "points": [list(point) for point in prompt.points],
        "negative_points": [list(point) for point in prompt.negative_points],
        "mask": prompt.mask and prompt.mask.to_rle(),
    }
    given = {name: shape for name, shape in shapes.items() if shape}
    return {"object": prompt.object, "frame": prompt.frame, **given}


def prompt_from_dict(values: Mapping[str, Any]) -> Prompt:
    return Prompt(
        values["object"],
        values["frame"],
        values.get("box"),
        values.get("points", ()),
        values.get("negative_points", ()),
        Mask.from_rle(values["mask"]) if values.get("mask") else None,
    )
