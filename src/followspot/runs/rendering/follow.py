"""A crop that follows one object, as a steady camera would."""

import math
import re
from collections.abc import Sequence
from fractions import Fraction

import cv2
import numpy as np

from followspot.errors import FollowspotError
from followspot.geometry import Pixels
from followspot.runs.measuring.arena import Arena
from followspot.runs.measuring.trajectories import trajectories
from followspot.runs.outputs import chosen_objects
from followspot.runs.storage.folder import Run

MAX_ZOOM = 20.0
_STEADY_SECONDS = 0.6  # the standard deviation of the smoothing
_ROOM = 0.5  # of the spare room beside the object, which it may use before the crop hurries


class Crop:
    """Its `size` is the largest of its aspect that fits in the picture, divided by `zoom`."""

    def __init__(self, run: Run, name: str, aspect: str | None = None, zoom: float = 1.0) -> None:
        chosen_objects(run, name)
        whole = np.array(run.frame_size)
        self.size = _crop_size(run.frame_size, aspect, zoom)
        path = trajectories(run, Arena(), smooth=0)[name]
        if not path.visible.any():
            raise FollowspotError(f"{name!r} is not seen on any frame, so it cannot be followed")
        self._first = int(path.frame[0])
        boxes = np.full((path.frame[-1] + 1 - self._first, 4), np.nan)
        boxes[path.frame - self._first] = path.samples["box"]
        shots = np.split(boxes, path.frame[path.before_cut] + 1 - self._first)
        corners = [((whole - self.size) / 2)[None]]
        for shot in filter(len, shots):
            if np.isnan(shot).all():
                corners.append(corners[-1][-1:].repeat(len(shot), axis=0))
            else:
                sigma = _STEADY_SECONDS * float(run.fps)
                axes = (_steady(shot[:, k::2], self.size[k], whole[k], sigma) for k in (0, 1))
                corners.append(np.column_stack(list(axes)))
        self._corners = np.concatenate(corners[1:])

    def corner(self, frame: int) -> tuple[float, float]:
        """The top left one, in source pixels."""
        x, y = self._corners[min(max(frame - self._first, 0), len(self._corners) - 1)]
        return float(x), float(y)

    def of(self, planes: Sequence[Pixels], frame: int) -> list[Pixels]:
        """Cut from 4:2:0 planes, between pixels, so that a slow pan does not judder."""
        (x, y), (width, height) = self.corner(frame), self.size
        return [
            cv2.warpAffine(
                plane,
                np.array([[1, 0, -x / step], [0, 1, -y / step]]),
                (width // step, height // step),
                flags=cv2.INTER_CUBIC,
                borderMode=cv2.BORDER_REPLICATE,
            ).view(np.uint8)
            for plane, step in zip(planes, (1, 2, 2), strict=True)
        ]


def _crop_size(frame_size: tuple[int, int], aspect: str | None, zoom: float) -> tuple[int, int]:
    if not 1 <= zoom <= MAX_ZOOM:
        raise FollowspotError(f"--zoom is from 1 to {MAX_ZOOM:g}, not {zoom}")
    ratio = Fraction(*frame_size)
    if aspect is not None:
        number = r"\s*(\d{1,5}(?:\.\d{1,5})?)\s*"
        parts = re.fullmatch(f"{number}[:x/]{number}", aspect.lower())
        if not parts or not all(map(float, parts.groups())):
            raise FollowspotError(f"an aspect is WIDTH:HEIGHT, such as 9:16, not {aspect!r}")
        ratio = Fraction(parts[1]) / Fraction(parts[2])
    height = min(frame_size[1], frame_size[0] / float(ratio)) / zoom
    # H.264 needs even sides.
    w, h = (
        2 * min(round(side / 2), limit // 2)
        for side, limit in zip((height * ratio, height), frame_size, strict=True)
    )
    if min(w, h) < 2:
        raise FollowspotError(f"a crop of {w} x {h} pixels is too small")
    return w, h


def _steady(spans_n2: np.ndarray, side: int, limit: int, sigma: float) -> np.ndarray:
    """Where the crop starts along one axis, from where the object starts and its extent."""
    seen = ~np.isnan(spans_n2[:, 0])
    latest = np.maximum.accumulate(np.where(seen, np.arange(len(seen)), seen.argmax()))
    start, extent = spans_n2[latest].T  # through a loss, the crop waits where it was
    centred = start + (extent - side) / 2
    slack = np.where(seen, _ROOM * np.abs(side - extent) / 2, np.inf)
    low, high = (np.clip(centred + each, 0, limit - side) for each in (-slack, slack))
    sigma = min(sigma, len(seen))
    place = _gaussian(centred.clip(0, limit - side), sigma, round(4 * sigma), cv2.BORDER_REPLICATE)
    # Where that lags too far, push it back: gently first, and sharply only for what is left.
    while (sigma := sigma / 2) >= 0.5:
        reach = math.ceil(2 * sigma)
        window = np.ones((1, 2 * reach + 1), np.uint8)
        behind, ahead = (
            _gaussian(cv2.dilate(lack.clip(0)[None], window)[0], sigma, reach, cv2.BORDER_REFLECT)
            for lack in (low - place, place - high)
        )
        place += behind - ahead
    return np.asarray(place.clip(low, high))


def _gaussian(values: np.ndarray, sigma: float, reach: int, border: int) -> np.ndarray:
    return cv2.GaussianBlur(values[None], (2 * reach + 1, 1), sigma, borderType=border)[0]
