"""Whether an object that has no box has left the picture, or may be in view all the same."""

import numpy as np

from followspot.runs.planning.edits import FOREVER

_SPEED_SECONDS = 0.3  # over which an object's last speed is taken
_LEAVING_SECONDS = 1.0  # one that would be out of the picture this soon is believed to have left


def stretches(flags: np.ndarray) -> list[range]:
    """Each unbroken run of true values."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return [range(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=True)]


def unaccounted(
    edges_n4: np.ndarray, absent: np.ndarray, size: tuple[int, int], fps: float
) -> np.ndarray:
    """The frames without a box on which the object may be in view all the same.

    It may be, unless a person said that it is `absent`, or it was last seen on its way out of the
    picture and next seen on its way in. Edges are left, top, right and bottom, or NaN.
    """
    is_seen, flags = ~np.isnan(edges_n4[:, 0]), np.zeros(len(absent), bool)
    for part in stretches(~is_seen & ~absent):
        own = flags[part.start : part.stop]
        sides = ((own, edges_n4[: part.start]), (own[::-1], edges_n4[part.stop :][::-1]))
        for nearest_first, course in sides:
            if len(course) and not np.isnan(course[-1, 0]):
                nearest_first[: _frames_in_view(course, size, fps)] = True
    return flags if is_seen.any() else ~absent


def _frames_in_view(course_n4: np.ndarray, size: tuple[int, int], fps: float) -> int:
    """For how many frames after its last a box may show: until its trailing edge is out."""
    recent = course_n4[-max(round(_SPEED_SECONDS * fps), 1) - 1 :]
    recent = recent[stretches(~np.isnan(recent[:, 0]))[-1].start :]
    to_go = np.hstack([size - recent[:, :2], recent[:, 2:]])  # pixels, to each side of the picture
    speeds = (to_go[0] - to_go[-1]) / max(len(recent) - 1, 1)
    least = min(to_go[-1, speeds > 0] / speeds[speeds > 0], default=np.inf)
    return int(least) if least <= _LEAVING_SECONDS * fps else FOREVER
