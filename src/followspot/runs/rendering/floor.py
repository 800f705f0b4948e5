"""The arena as the ground of a figure: seen from above, in its own unit, with its zones."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
import shapely

from followspot.errors import FollowspotError
from followspot.media.frames import fit
from followspot.runs.measuring.trajectories import Trajectory
from followspot.runs.rendering.labels import font_for, shortened
from followspot.runs.storage.folder import Run

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PICTURE_SIDE = 1280  # pixels
_INCHES = 4.0  # along the longer side


def lettering(text: str) -> dict[str, Any]:
    """Matplotlib's options for a user's own words: in any script, and with "$" as itself."""
    from matplotlib.font_manager import get_font

    fonts = dict.fromkeys(map(font_for, "a" + text))
    return {"family": [get_font(str(path)).family_name for path in fonts], "parse_math": False}


class Floor:
    def __init__(self, run: Run, paths: Sequence[Trajectory]) -> None:
        self._run, self._arena = run, paths[0].arena
        scale = self._arena.scale
        corners = scale.corners if scale and scale.corners else [(0, 0), run.frame_size]
        points = np.concatenate(
            [
                self._arena.to_units(np.array(corners, float)),
                shapely.get_coordinates(list(self._arena.shapes().values())),
                *(path.position for path in paths),
            ]
        )
        self.low, self.high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
        self.inches = np.maximum(_INCHES * self._shape, 1.5)

    @property
    def _shape(self) -> np.ndarray:
        """Width and height, as shares of the longer."""
        return np.asarray((self.high - self.low) / np.max(self.high - self.low))

    def draw_picture(self, axes: "Axes") -> None:
        """The run's first frame, dimmed. A figure does without it if the source is gone."""
        with suppress(FollowspotError), self._run.open_source() as source:
            whole = np.array(source.size)
            size = np.ceil(whole / max(whole.max() / _PICTURE_SIDE, 1)).astype(int)
            small = fit(source.frame(self._run.frames.start).rgb(), tuple(size.tolist()))
            canvas = np.ceil(self._shape * _PICTURE_SIDE).astype(int)
            matrix = (
                np.linalg.inv(_from_grid(canvas, self.low, self.high))
                @ self._arena.matrix
                @ _from_grid(size, np.zeros(2), whole)
            )
            above = cv2.warpPerspective(small // 2, matrix, canvas.tolist())
            axes.imshow(above, extent=(self.low[0], self.high[0], self.high[1], self.low[1]))

    def draw_zones(self, axes: "Axes") -> None:
        """Also sets the axes. Call it last."""
        from matplotlib.patches import Polygon
        from matplotlib.patheffects import withStroke

        rim = withStroke(linewidth=2, foreground="black")
        legible: dict[str, Any] = {"color": "white", "path_effects": [rim]}
        for name, shape in self._arena.shapes().items():
            corners = shapely.get_coordinates(shape)
            axes.add_patch(Polygon(corners, fill=False, linewidth=1, zorder=3, **legible))
            (x,), (y,) = shape.point_on_surface().xy
            style = legible | lettering(name)
            axes.text(x, y, shortened(name), ha="center", va="center", size=8, **style)
        unit = self._arena.unit
        axes.set(xlim=(self.low[0], self.high[0]), ylim=(self.high[1], self.low[1]), aspect="equal")
        axes.set_xlabel(f"x ({unit})", **lettering(unit))
        axes.set_ylabel(f"y ({unit})", **lettering(unit))


def _from_grid(size: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The matrix from OpenCV's pixel indices, on a picture of `size` that spans low to high."""
    (sx, sy), (x, y) = (high - low) / size, low
    return np.array([[sx, 0, x + sx / 2], [0, sy, y + sy / 2], [0, 0, 1]])
