"""Figures of a run: paths and occupancy over the arena, and speed and confidence over time."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from followspot.errors import FollowspotError
from followspot.runs.measuring.arena import Arena
from followspot.runs.measuring.trajectories import FRAMES, Trajectory, trajectories
from followspot.runs.outputs import chosen_objects, new_file, tracked_frames
from followspot.runs.rendering.floor import Floor, lettering
from followspot.runs.rendering.labels import shortened
from followspot.runs.storage.folder import Run

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

KINDS = ("paths", "occupancy", "speed")
_ENDINGS = (".png", ".svg", ".pdf")
_MAX_LEGEND_ENTRIES = 40
_MAX_MAPS = 6  # more objects than this share one map
_CELLS = 32  # along a map's longer side
PRINT_DPI = 300

Paths = dict[str, Trajectory]


def plot(run: Run, out: str | Path, *, overwrite: bool = False, **options: Any) -> Path:
    """Save `figure(run, **options)` as PNG, SVG or PDF."""
    dpi = PRINT_DPI if options.get("kind") else 130
    return save_figure(run, out, overwrite, lambda: figure(run, **options), dpi)


def save_figure(
    run: Run, out: str | Path, overwrite: bool, draw: Callable[[], "Figure"], dpi: int = 130
) -> Path:
    """Check `out` first, so that nothing is drawn in vain."""
    out = Path(out)
    if out.suffix.lower() not in _ENDINGS:
        raise FollowspotError(f"a plot is one of {', '.join(_ENDINGS)}, not {out.name}")
    with new_file(run, out, overwrite) as path:
        write_figure(draw(), path, out.suffix[1:].lower(), dpi)
    return out


def write_figure(drawing: "Figure", file: Path | BinaryIO, ending: str, dpi: int) -> None:
    from matplotlib import rc_context

    with rc_context({"pdf.fonttype": 42}):  # many journals refuse Type 3, which is the default
        drawing.savefig(file, format=ending, dpi=dpi)


def figure(
    run: Run,
    objects: Sequence[str] = (),
    *,
    kind: str | None = None,
    arena: Arena | str | Path | None = None,
    smooth: float | None = None,
    fps: float | None = None,
) -> "Figure":
    """One of `KINDS`; or with none, the paths, speed and confidence together."""
    from matplotlib.figure import Figure

    if kind not in (None, *KINDS):
        raise FollowspotError(f"the kinds of plot are {', '.join(KINDS)}, not {kind!r}")
    tracked_frames(run)
    names, everyone = chosen_objects(run, objects), trajectories(run, arena, smooth, fps)
    paths = {name: everyone[name] for name in names}
    floor = Floor(run, list(paths.values()))
    drawing = Figure(layout="compressed" if kind == "occupancy" else "constrained")
    if kind == "occupancy":
        _draw_occupancy(drawing, floor, paths)
        return drawing
    if kind == "paths":
        drawing.set_size_inches(floor.inches + np.array([0.7, 0.9]))
        _draw_paths(drawing.subplots(), floor, paths, run.colours)
    elif kind == "speed":
        drawing.set_size_inches(7, 3)
        _draw_speed(drawing.subplots(), paths, run.colours)
    else:
        drawing.set_size_inches(13, 4.8)
        axes = drawing.subplot_mosaic([["paths", "speed"], ["paths", "confidence"]])
        _draw_paths(axes["paths"], floor, paths, run.colours)
        _draw_speed(axes["speed"], paths, run.colours)
        _draw_series(axes["confidence"], paths, run.colours, lambda p: p.samples["confidence"])
        axes["speed"].sharex(axes["confidence"])
        axes["paths"].set(title="Paths, from the dot")
        axes["speed"].set(xlabel="", title="Speed, with gaps where hidden")
        axes["confidence"].set(ylabel="confidence", ylim=(-0.03, 1.03))
    if len(paths) <= _MAX_LEGEND_ENTRIES:
        _add_legend(drawing, {name: run.colours[name] for name in paths}, 4 if kind else 8)
    return drawing


def _draw_paths(axes: "Axes", floor: Floor, paths: Paths, colours: dict[str, str]) -> None:
    floor.draw_picture(axes)
    for name, path in paths.items():
        line = _broken(path.position, path.joined)
        axes.plot(*line.T, color=colours[name], linewidth=1.25 * _width(path))
        first = path.position[path.visible][:1]
        axes.plot(*first.T, "o", color=colours[name], markeredgecolor="black")
    floor.draw_zones(axes)


def _draw_speed(axes: "Axes", paths: Paths, colours: dict[str, str]) -> None:
    _draw_series(axes, paths, colours, lambda path: path.speed)
    path = next(iter(paths.values()))
    label = f"speed ({path.arena.unit}/{path.clock.unit})"
    axes.set_ylabel(label, **lettering(label))
    axes.set_ylim(0, None)


def _draw_series(
    axes: "Axes", paths: Paths, colours: dict[str, str], values: Callable[[Trajectory], np.ndarray]
) -> None:
    for name, path in paths.items():
        line = _broken(np.column_stack([path.time, values(path)]), path.follows)
        axes.plot(*line.T, color=colours[name], linewidth=_width(path))
    axes.set_xlabel(f"time ({_time_unit(paths)})")
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)


def _draw_occupancy(drawing: "Figure", floor: Floor, paths: Paths) -> None:
    """The time spent in each square of the floor, on one scale of colours for all objects."""
    from matplotlib.colors import PowerNorm

    side = float(np.max(floor.high - floor.low)) / _CELLS
    counts = np.ceil((floor.high - floor.low) / side - 1e-6).astype(int)
    edges = [
        low + side * np.arange(count + 1) for low, count in zip(floor.low, counts, strict=True)
    ]
    maps = {}
    for name, path in paths.items():
        seen = ~np.isnan(path.position[:, 0])
        x, y = path.position[seen].clip([e[0] for e in edges], [e[-1] for e in edges]).T
        maps[name] = np.histogram2d(x, y, edges, weights=path.duration[seen])[0].T
    if len(maps) > _MAX_MAPS:
        maps = {f"all {len(maps)} objects": np.sum(list(maps.values()), axis=0)}
    columns = len(maps) if len(maps) < 4 else (len(maps) + 1) // 2
    rows = -(-len(maps) // columns)
    drawing.set_size_inches((floor.inches + 0.7) * (columns, rows) + (0.9, 0.1))
    # On a linear scale, one corner where an animal slept would leave all else black.
    norm = PowerNorm(0.5, 0, max(float(each.max()) for each in maps.values()) or 1)
    for place, (name, times) in enumerate(maps.items(), 1):
        axes = drawing.add_subplot(rows, columns, place)
        mesh = axes.pcolormesh(*edges, times, norm=norm, cmap="magma", rasterized=True)
        floor.draw_zones(axes)
        axes.set_title(shortened(name), **lettering(name))
    drawing.colorbar(mesh, ax=drawing.axes, label=f"time in each square ({_time_unit(paths)})")


def _broken(points_n2: np.ndarray, joined: np.ndarray) -> np.ndarray:
    """With a NaN, which ends a line, between two known points that are not joined."""
    known = ~np.isnan(points_n2[:, 1])
    breaks = np.flatnonzero(~joined[:-1] & known[:-1] & known[1:])
    return np.insert(points_n2, breaks + 1, np.nan, axis=0)


def _width(path: Trajectory) -> float:
    return 1.6 if len(path.time) < 2000 else 0.5


def _time_unit(paths: Paths) -> str:
    unit = next(iter(paths.values())).clock.unit
    return "frames" if unit == FRAMES else unit


def _add_legend(drawing: "Figure", colours: dict[str, str], columns: int) -> None:
    from matplotlib.lines import Line2D

    legend = drawing.legend(
        [Line2D([], [], color=colour, linewidth=2) for colour in colours.values()],
        ["name"] * len(colours),  # a label that starts with "_" would be left out
        loc="outside lower center",
        ncols=min(len(colours), columns),
        frameon=False,
    )
    for text, name in zip(legend.get_texts(), colours, strict=True):
        text.set(text=shortened(name), **lettering(name))
