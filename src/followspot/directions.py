"""Which way through a source a prompt carries."""

from typing import Literal, get_args

from followspot.errors import FollowspotError

Direction = Literal["forward", "backward", "both"]
DIRECTIONS: tuple[Direction, ...] = get_args(Direction)


def direction_word(text: str) -> str:
    """As a person typed it, such as "Backwards", in its usual spelling."""
    return text.lower().removesuffix("s")


def check_direction(direction: str) -> None:
    if direction not in DIRECTIONS:
        raise FollowspotError(f"a direction is one of {', '.join(DIRECTIONS)}, not {direction!r}")
