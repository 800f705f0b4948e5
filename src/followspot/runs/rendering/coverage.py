"""Where an object must be covered on each frame, and on which frames that cannot be known."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from followspot.runs.absence import stretches

SHORT_LOSS_SECONDS = 0.5  # a loss this short is bridged, and a longer one is padded this far
_SIZE_SECONDS = 1.0  # either way: the object is taken to be as large as it is anywhere within this
_SPEED_FRAMES = 3
_SLACK = 2  # pixels, for the mask's own edge


@dataclass
class Observations:
    """What is known of one object, by frame. A box is left, top, right, bottom, or NaN."""

    boxes: np.ndarray  # (n, 4)
    sizes: np.ndarray  # (n, 2) where it is seen whole: as prompted, or touching no other object
    sure: np.ndarray  # the box is there, and believed
    prompted: np.ndarray
    risky: np.ndarray  # the track may pass to something else here
    excused: np.ndarray  # a person has said that it is absent, or has checked the result
    backwards: np.ndarray  # it was tracked from a later frame

    @classmethod
    def empty(cls, count: int) -> Self:
        flags = (np.zeros(count, bool) for _ in range(5))
        return cls(np.full((count, 4), np.nan), np.full((count, 2), np.nan), *flags)


def cover(seen: Observations, times: np.ndarray, margin: float) -> tuple[np.ndarray, np.ndarray]:
    """The (n, 4) boxes to cover, NaN where there is none; and the frames that may still leak.

    `margin` is added on each side, as a share of the object's width or height.
    """
    count = len(times)
    period = (times[-1] - times[0]) / (count - 1) if count > 1 else 1.0
    placed = _placed(seen, min(round(_SIZE_SECONDS / period), count), margin)
    covers = placed.copy()
    # A frame's exposure, and a mask that lags, reach towards the frames on both sides.
    covers[1:] = _hull(covers[1:], placed[:-1])
    covers[:-1] = _hull(covers[:-1], placed[1:])
    contradicted = _contradicted(seen)
    unknown = seen.risky | contradicted | _unconfirmed(seen, contradicted)
    for loss in stretches(~seen.sure):
        ends = [end for end in (loss.start - 1, loss.stop) if 0 <= end < count]
        frames = np.arange(loss.start, loss.stop)
        lasts = times[min(loss.stop, count - 1)] - times[max(loss.start - 1, 0)]
        is_short = bool(ends) and lasts <= SHORT_LOSS_SECONDS
        for end in ends:
            apart = np.abs(times[frames] - times[end])
            near = apart <= SHORT_LOSS_SECONDS
            # It may have gone any way at the speed that it had.
            reach = _speed(seen, times, end) * apart[near, None] * (-1, -1, 1, 1)
            covers[frames[near]] = _hull(covers[frames[near]], placed[end] + reach)
        if is_short:
            between = _hull(placed[ends[0]], placed[ends[-1]])
            covers[frames] = _hull(covers[frames], between)
        unknown[frames] |= not is_short
    return covers, unknown & ~seen.excused


def _contradicted(seen: Observations) -> np.ndarray:
    """Where a track runs up to a prompt that lies elsewhere, it followed something else."""
    flags = np.zeros_like(seen.sure)
    for part in stretches(seen.sure & ~seen.prompted):
        for inside, beside in ((part.start, part.start - 1), (part.stop - 1, part.stop)):
            if 0 <= beside < len(flags) and seen.prompted[beside] and seen.sure[beside]:
                first, second = seen.boxes[inside], seen.boxes[beside]
                apart = np.maximum(first[:2] - second[2:], second[:2] - first[2:])
                flags[part.start : part.stop] |= (apart > (second[2:] - second[:2]) / 2).any()
    return flags


def _unconfirmed(seen: Observations, contradicted: np.ndarray) -> np.ndarray:
    """A track that may have passed to something else goes on there with every sign of health.

    So its doubt lasts for as far as it was tracked, unless it ends by meeting a prompt.
    """
    flags, count = np.zeros_like(seen.sure), len(seen.sure)
    for step in (1, -1):
        for part in stretches((seen.backwards == (step < 0)) & ~seen.prompted):
            frames = np.arange(part.start, part.stop)[::step]
            last, beyond = frames[-1], frames[-1] + step
            meets_prompt = 0 <= beyond < count and seen.prompted[beyond] and seen.sure[beyond]
            if not (meets_prompt and seen.sure[last] and not contradicted[last]):
                flags[frames] = np.logical_or.accumulate((seen.risky & ~seen.excused)[frames])
    return flags


def _placed(seen: Observations, reach: int, margin: float) -> np.ndarray:
    """Every place for an object of its full size that holds the part that was found.

    The rest may be behind something, or its pixels may have gone to another object.
    """
    starts, stops = seen.boxes[:, :2], seen.boxes[:, 2:]
    window = np.ones((2 * reach + 1, 1), np.uint8)
    size = cv2.dilate(np.nan_to_num(stops - starts), window)  # the largest within reach
    for whole in (_held(seen.sizes), _held(seen.sizes[::-1])[::-1]):
        size = np.fmax(size, whole)
    extra = size * margin + _SLACK
    return np.hstack([stops - size - extra, starts + size + extra])


def _held(values: np.ndarray) -> np.ndarray:
    """Each row of NaN replaced by the last known row before it."""
    known = np.where(np.isnan(values[:, 0]), 0, np.arange(len(values)))
    return np.asarray(values[np.maximum.accumulate(known)])


def _speed(seen: Observations, times: np.ndarray, frame: int) -> float:
    """Of the box's centre near that frame, at its quickest, in pixels a second."""
    near = np.arange(max(frame - _SPEED_FRAMES, 0), min(frame + _SPEED_FRAMES + 1, len(times)))
    near = near[seen.sure[near]]
    centres = (seen.boxes[near, :2] + seen.boxes[near, 2:]) / 2
    steps = np.abs(np.diff(centres, axis=0)).max(axis=1) / np.diff(times[near])
    return float(steps.max(initial=0))


def _hull(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.hstack(
        [np.fmin(first[..., :2], second[..., :2]), np.fmax(first[..., 2:], second[..., 2:])]
    )
