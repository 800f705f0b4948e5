"""Each object's steady path, in the arena's unit. Tables and figures all start from this."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from followspot.errors import FollowspotError
from followspot.runs.measuring.arena import Arena
from followspot.runs.measuring.heading import headings
from followspot.runs.measuring.samples import Samples, read_samples
from followspot.runs.measuring.smoothing import smoothed, steps_of
from followspot.runs.measuring.trunks import mended
from followspot.runs.sheets import located
from followspot.runs.storage.folder import Run
from followspot.runs.storage.samples import JUMP

SMOOTHING = 0.5  # seconds
LEAST_MOVE = 0.01  # body lengths
SECONDS, FRAMES = "s", "frame"


@dataclass(frozen=True)
class Clock:
    """Counts seconds; or frames, where nothing says how long a frame is."""

    unit: str
    period: float  # of a frame, in `unit`
    smoothing: float  # in `unit`
    is_even: bool  # a frame's time follows from its number, and not from the source

    @classmethod
    def of(cls, run: Run, smooth: float | None, fps: float | None) -> "Clock":
        if smooth is not None and not 0 <= smooth < math.inf:
            raise FollowspotError(f"smoothing is a number of seconds from 0, not {smooth}")
        if fps is not None and not 1e-6 <= fps < math.inf:
            raise FollowspotError(f"a frame rate is a number above 0, not {fps}")
        if fps or run.record.source.is_timed:
            seconds = SMOOTHING if smooth is None else smooth
            return cls(SECONDS, 1 / float(fps or run.fps), seconds, bool(fps))
        if smooth:
            raise no_seconds(run, "--smooth")
        return cls(FRAMES, 1.0, 0.0 if smooth == 0 else SMOOTHING * float(run.fps), True)


def no_seconds(run: Run, option: str) -> FollowspotError:
    return FollowspotError(f"{option} is in seconds, and {run.name} has no frame rate: give --fps")


class Trajectory:
    """Arrays with a row for each frame that has a result. What is not known is NaN."""

    def __init__(self, samples: Samples, arena: Arena, clock: Clock) -> None:
        self.arena, self.clock = arena, clock
        values = samples.values
        self.frame, self.contact = values["frame"], samples.contact
        self.time = self.frame * clock.period if clock.is_even else values["time"]
        self.visible = ~np.isnan(values["x"])
        # Each of these is about a row and the next.
        self.follows = np.diff(self.frame, append=-1) == 1
        self.duration = np.where(self.follows, np.diff(self.time, append=0), clock.period)
        self.before_cut, leaps = _leaps(samples)
        self.joined = self.follows & self.visible & np.roll(self.visible, -1)
        self.joined &= ~(self.before_cut | leaps)
        self.samples = mended(values, self.joined)
        self.centres = np.column_stack([self.samples["x"], self.samples["y"]]).astype(float)
        on_floor = arena.to_units(self.centres)  # which has no place for what is beyond the horizon
        self.joined &= ~np.isnan(np.diff(on_floor[:, 0], append=np.nan))
        self.position = self._smoothed(on_floor)
        least = LEAST_MOVE * self.body_length if clock.smoothing else 0.0
        self.step = steps_of(self.position, self.joined, least)

    @cached_property
    def stated(self) -> dict[str, str | float]:
        """What a reader of its figures must be told."""
        clock = self.clock
        return {
            "length_unit": self.arena.unit,
            "time_unit": clock.unit,
            "smoothing": clock.smoothing,
        }

    @cached_property
    def speed(self) -> np.ndarray:
        """Over the step to the next frame; on the last frame of a stretch, over the one before."""
        ahead = steps_of(self.position, self.joined, 0) / np.where(
            self.duration > 0, self.duration, np.nan
        )
        return np.where(self.joined, ahead, np.roll(ahead, 1))

    @cached_property
    def facing(self) -> np.ndarray:
        """The heading in the picture, in radians and not smoothed."""
        return headings(self.samples, self._smoothed(self.centres), self.joined)

    @cached_property
    def heading(self) -> np.ndarray:
        """Degrees from -180 to 180 on the floor: 0 is along x, and 90 along y."""
        angle = self._smoothed(self.facing[:, None])[:, 0]
        ahead = self.centres + np.column_stack([np.cos(angle), np.sin(angle)])
        dx, dy = (self.arena.to_units(ahead) - self.arena.to_units(self.centres)).T
        return np.asarray(np.degrees(np.arctan2(dy, dx)))

    @cached_property
    def body_length(self) -> float:
        """The median, in the arena's unit."""
        back, front = (self.arena.to_units(end) for end in self.ends(self.samples["axis"]))
        lengths = np.hypot(*(front - back).T)
        return float(np.nanmedian(lengths)) if np.isfinite(lengths).any() else math.nan

    def ends(self, angles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The back and the front of a body that points along `angles`, in raw pixels."""
        half = np.column_stack([np.cos(angles), np.sin(angles)]) * self.samples["length"][:, None]
        return self.centres - half / 2, self.centres + half / 2

    def _smoothed(self, values_nk: np.ndarray) -> np.ndarray:
        return smoothed(values_nk, self.time, self.joined, self.clock.smoothing)


def trajectories(
    run: Run,
    arena: Arena | str | Path | None = None,
    smooth: float | None = None,
    fps: float | None = None,
) -> dict[str, Trajectory]:
    """By object. `arena` is used in place of the one that is saved with the run."""
    clock, arena = Clock.of(run, smooth, fps), arena_for(run, arena)
    return {name: Trajectory(each, arena, clock) for name, each in read_samples(run).items()}


def arena_for(run: Run, given: Arena | str | Path | None) -> Arena:
    if not isinstance(given, Arena):
        given = Arena.of_run(run.path) if given is None else Arena.read(given)
    with located(str(run.path)):
        given.check_fits(run.frame_size)
    return given


def _leaps(samples: Samples) -> tuple[np.ndarray, np.ndarray]:
    """The steps that the object did not travel: over a cut, and to where it was found again."""
    values = samples.values
    steps = np.nan_to_num(np.hypot(*np.diff(values["centroid"], axis=0, append=np.nan).T))
    # A frame is marked on arrival, from either side: the longer step is taken to be the leap.
    is_longer_before = np.roll(steps, 1) >= steps

    def into(marked: np.ndarray) -> np.ndarray:
        return np.roll(marked & is_longer_before, -1) | (marked & ~is_longer_before)

    doubted = into(values["leap"] == JUMP) | (np.diff(samples.piece, append=0) != 0)
    return into(samples.cut), doubted & (steps > values["length"])
