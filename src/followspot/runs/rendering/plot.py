"""A figure of a run: paths over the picture, and speed and confidence over time."""

from array import array
from collections.abc import Callable, Sequence
from contextlib import suppress
from math import ceil, nan
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from followspot.errors import FollowspotError
from followspot.media.frames import fit
from followspot.runs.outputs import chosen_objects, new_file, tracked_frames
from followspot.runs.rendering.labels import font_for, shortened
from followspot.runs.storage.folder import Run

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_ENDINGS = (".png", ".svg", ".pdf")
_MAX_LEGEND_ENTRIES = 40
_BACKDROP_SIDE = 1280  # pixels


class Series(NamedTuple):
    """One object's values by frame. Its position is NaN while it is hidden or not tracked."""

    time: np.ndarray
    x: np.ndarray
    y: np.ndarray
    confidence: np.ndarray

    @property
    def speed(self) -> np.ndarray:
        """Pixels a second since the frame before; NaN unless the object is in sight on both."""
        steps = np.hypot(np.diff(self.x, prepend=nan), np.diff(self.y, prepend=nan))
        return steps / np.diff(self.time, prepend=nan)


def plot(
    run: Run, out: str | Path, *, objects: Sequence[str] = (), overwrite: bool = False
) -> Path:
    """Save `figure(run)` as PNG, SVG or PDF."""
    return save_figure(run, out, overwrite, lambda: figure(run, objects))


def save_figure(run: Run, out: str | Path, overwrite: bool, draw: Callable[[], "Figure"]) -> Path:
    """Check `out` first, so that nothing is drawn in vain."""
    out = Path(out)
    if out.suffix.lower() not in _ENDINGS:
        raise FollowspotError(f"a plot is one of {', '.join(_ENDINGS)}, not {out.name}")
    with new_file(run, out, overwrite) as path:
        draw().savefig(path, dpi=130)
    return out


def figure(run: Run, objects: Sequence[str] = ()) -> "Figure":
    from matplotlib.figure import Figure

    first_frame = tracked_frames(run).start
    all_series = _read_series(run, chosen_objects(run, objects))
    drawing = Figure(figsize=(13, 4.8), layout="constrained")
    axes = drawing.subplot_mosaic([["paths", "speed"], ["paths", "confidence"]])
    paths, speed, confidence = axes["paths"], axes["speed"], axes["confidence"]
    _draw_backdrop(paths, run, first_frame)
    lines, colours = [], run.colours
    for name, series in all_series.items():
        colour = colours[name]
        width = 1.6 if len(series.time) < 2000 else 0.5
        lines += paths.plot(series.x, series.y, color=colour, linewidth=1.25 * width)
        seen = np.flatnonzero(~np.isnan(series.x))[:1]
        paths.plot(series.x[seen], series.y[seen], "o", color=colour, markeredgecolor="black")
        speed.plot(series.time, series.speed, color=colour, linewidth=width)
        confidence.plot(series.time, series.confidence, color=colour, linewidth=width)
    speed.sharex(confidence)
    speed.set(ylabel="speed (pixels/s)", ylim=(0, None), title="Speed, with gaps where hidden")
    confidence.set(xlabel="time (s)", ylabel="confidence", ylim=(-0.03, 1.03))
    for chart in (speed, confidence):
        chart.grid(alpha=0.25)
        chart.spines[["top", "right"]].set_visible(False)
    if len(lines) <= _MAX_LEGEND_ENTRIES:
        _add_legend(drawing, lines, list(all_series))
    return drawing


def _read_series(run: Run, names: list[str]) -> dict[str, Series]:
    values = {name: array("d") for name in names}
    last_frame: dict[str, int] = {}
    for row in run.rows():
        if row.object in values:
            if last_frame.get(row.object, row.frame) < row.frame - 1:
                values[row.object].extend([nan] * 4)  # no line across frames that were not tracked
            last_frame[row.object] = row.frame
            place = (nan, nan) if row.cx is None or row.cy is None else (row.cx, row.cy)
            values[row.object].extend((row.time, *place, row.confidence))
    return {name: Series(*np.reshape(flat, (-1, 4)).T) for name, flat in values.items()}


def _draw_backdrop(paths: "Axes", run: Run, frame: int) -> None:
    width, height = run.frame_size
    shrink = max(max(width, height) / _BACKDROP_SIDE, 1)
    with suppress(FollowspotError), run.open_source() as source:  # a plot does not need it
        small = fit(source.frame(frame).rgb(), (ceil(width / shrink), ceil(height / shrink)))
        paths.imshow(small // 2, extent=(0, width, height, 0))
    paths.set(xlim=(0, width), ylim=(height, 0), aspect="equal", title="Paths, from the dot")
    paths.set(xlabel="x (pixels)", ylabel="y (pixels)")


def _add_legend(drawing: "Figure", lines: list, names: list[str]) -> None:
    from matplotlib.font_manager import get_font

    fonts = dict.fromkeys(font_for(character) for character in "a" + "".join(names))
    legend = drawing.legend(
        lines,
        ["name"] * len(names),
        loc="outside lower center",
        ncols=min(len(names), 8),
        frameon=False,
        prop={"family": [get_font(str(path)).family_name for path in fonts]},
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=shortened(name), parse_math=False)  # "$" and a leading "_" stay text
