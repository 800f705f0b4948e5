"""The colours that tell objects apart."""

import colorsys
import re

from followspot.errors import FollowspotError

_FIRST = (
    "#ffb000", "#2f9bff", "#ff4f9a", "#2fd18b", "#a97bff",
    "#ff6a3d", "#25d5e6", "#c6e03a", "#e57bff", "#c99a6b",
)  # fmt: skip
_GOLDEN_TURN = 0.381966  # keeps any run of hues far apart


def default_colour(position: int) -> str:
    """The colour, as `#rrggbb`, of the object at this position from 0."""
    if position < len(_FIRST):
        return _FIRST[position]
    channels = colorsys.hsv_to_rgb(position * _GOLDEN_TURN % 1, 0.55 + position % 3 * 0.15, 1)
    return "#" + bytes(round(255 * channel) for channel in channels).hex()


def check_colour(colour: str) -> None:
    if not (isinstance(colour, str) and re.fullmatch(r"#[0-9a-fA-F]{6}", colour)):
        raise FollowspotError(f"a colour is #RRGGBB, not {colour!r}")
