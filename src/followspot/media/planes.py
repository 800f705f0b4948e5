"""A microscope's channels and slices, and how they become one picture."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import cv2
import numpy as np

from followspot.errors import FollowspotError
from followspot.geometry import Pixels

# RGB shares by channel. Green and magenta add up to white, and suit colour-blind eyes.
_TWO_HUES = ((0, 1, 0), (1, 0, 1))
_MORE_HUES = ((1, 0, 0), (0, 1, 0), (0, 0, 1), (0, 1, 1), (1, 0, 1), (1, 1, 0))


@dataclass(frozen=True)
class Planes:
    """Which part of a microscope's recording is read. Each counts from 0."""

    channel: int | None = None  # None: all, each in its own colour
    slice: int | None = None  # None: each pixel's brightest value over the slices
    series: int | None = None  # a stage position or a well; needed where there are several

    def __post_init__(self) -> None:
        for name, number in self.to_dict().items():
            if type(number) is not int or number < 0:
                raise FollowspotError(f"a {name} is a whole number from 0, not {number!r}")

    def to_dict(self) -> dict[str, int]:
        """Those that are chosen."""
        return {name: value for name, value in asdict(self).items() if value is not None}

    def check(self, name: str, channels: int = 1, slices: int = 1, series: int = 1) -> None:
        counts = {"channel": channels, "slice": slices, "series": series}
        for axis, number in self.to_dict().items():
            if number >= counts[axis]:
                has = f"the last is {counts[axis] - 1}" if counts[axis] > 1 else "it has only one"
                raise FollowspotError(f"{name} has no {axis} {number}: counting from 0, {has}")

    def chosen_series(self, name: str, titles: Sequence[str]) -> int:
        if self.series is None and len(titles) > 1:
            listed = ", ".join(f"{n}: {title}" for n, title in enumerate(titles[:8]))
            raise FollowspotError(
                f"{name} holds {len(titles)} series ({listed}): choose one with --series"
            )
        Planes(series=self.series).check(name, series=len(titles))
        return self.series or 0

    def select(self, name: str, grid: np.ndarray) -> np.ndarray:
        """The chosen part of a (frames, channels, slices) array, with all three axes."""
        Planes(self.channel, self.slice).check(name, *grid.shape[1:])
        grid = grid if self.channel is None else grid[:, [self.channel]]
        return grid if self.slice is None else grid[:, :, [self.slice]]


def composite(channels: Sequence[Pixels]) -> Pixels:
    """The sum of RGB pictures, each tinted with its channel's colour. One alone stays as it is."""
    if len(channels) == 1:
        return channels[0]
    hues = _TWO_HUES if len(channels) == 2 else _MORE_HUES
    total = np.zeros_like(channels[0])
    for number, rgb in enumerate(channels):
        grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        for band in np.flatnonzero(hues[number % len(hues)]):
            total[..., band] = cv2.add(np.ascontiguousarray(total[..., band]), grey)
    return total
