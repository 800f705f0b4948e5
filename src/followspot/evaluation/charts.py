"""The report's plots, as SVG."""

import io
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from followspot.evaluation.scoring import Score
from followspot.evaluation.tables import HEADINGS, headline, label

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
_DASHES = ("-", "--", "-.", ":")
_STYLE: Any = {
    "font.size": 10,
    "text.parse_math": False,  # names are the user's text
    "svg.hashsalt": "followspot",
    "axes.edgecolor": "#999999",
    "grid.color": "#e3e3e3",
    "legend.frameon": False,
}
_LONGEST_LABEL = 44
_FEWEST_SPOKES = 3


class Chart(NamedTuple):
    title: str
    svg: bytes


class _Curve(NamedTuple):
    title: str
    figure: str  # the measure that sums it up
    x_label: str
    x_limit: float


_CURVES = {
    "success_curve": _Curve("Success", "auc", "Overlap threshold", 1),
    "precision_curve": _Curve("Precision", "precision", "Centre error threshold, pixels", 50),
    "norm_precision_curve": _Curve(
        "Normalised precision", "norm_precision", "Centre error threshold, object sizes", 0.5
    ),
}


def curve_charts(scores: Sequence[Score]) -> list[Chart]:
    with matplotlib.rc_context(_STYLE):
        return [_curve_chart(scores, key) for key in _CURVES if key in scores[0].overall]


def radar_chart(scores: Sequence[Score]) -> Chart | None:
    """A radar chart of the attributes that all trackers were scored on, if there are enough."""
    key = headline(scores)
    spokes = [
        name
        for name in scores[0].dataset.attributes
        if all(key in score.attributes.get(name, {}) for score in scores)
    ]
    if len(spokes) < _FEWEST_SPOKES:
        return None
    angles = np.linspace(0, 2 * np.pi, len(spokes) + 1)
    with matplotlib.rc_context(_STYLE):
        axes = _axes(scores, 5.0, projection="polar", theta_offset=np.pi / 2, theta_direction=-1)
        for position, score in enumerate(scores):
            values = [100 * score.attributes[name][key].value for name in (*spokes, spokes[0])]
            axes.plot(angles, values, marker="o", markersize=3, **_line(position))
        axes.set_xticks(angles[:-1], spokes)
        axes.set_rlabel_position(180 / len(spokes))
        axes.set_ylim(0, 100)
        axes.set_yticks(range(20, 100, 20))
        axes.tick_params(axis="y", labelsize=8, labelcolor="#666666")
        return _finish(axes, f"{HEADINGS[key]} by attribute", scores, key)


def _curve_chart(scores: Sequence[Score], key: str) -> Chart:
    curve = _CURVES[key]
    axes = _axes(scores, 3.5)
    for position, score in enumerate(scores):
        rates = 100 * score.overall[key].value
        axes.plot(np.linspace(0, curve.x_limit, len(rates)), rates, **_line(position))
    axes.set(xlabel=curve.x_label, ylabel="Frames, %", xlim=(0, curve.x_limit), ylim=(0, 101))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid()
    figure = curve.figure if curve.figure in scores[0].overall else headline(scores)
    return _finish(axes, curve.title, scores, figure)


def _axes(scores: Sequence[Score], height: float, **options: Any) -> Any:
    figure = Figure(figsize=(4.4, height + 0.22 * len(scores)), layout="constrained")
    return figure.add_subplot(**options)


def _line(position: int) -> dict[str, Any]:
    colour, dashes = _COLOURS[position % len(_COLOURS)], _DASHES[position % len(_DASHES)]
    return {"color": colour, "linestyle": dashes, "linewidth": 1.8}


def _finish(axes: Any, title: str, scores: Sequence[Score], key: str) -> Chart:
    """Add the legend, best tracker first."""
    axes.set_title(title, fontweight="bold", pad=10)
    values = [100 * score.overall[key].value for score in scores]
    order = np.argsort(np.negative(values), kind="stable")
    labels = [f"{HEADINGS[key]} {values[n]:.1f}   {_shortened(label(scores[n]))}" for n in order]
    axes.figure.legend(
        [axes.lines[n] for n in order], labels, loc="outside lower center", fontsize=9
    )
    svg = io.BytesIO()
    with warnings.catch_warnings():
        # Letters that the font lacks need no warning, since the tables show each name in full.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        axes.figure.savefig(svg, format="svg", metadata={"Date": None})
    return Chart(title, svg.getvalue())


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_LABEL else f"…{name[1 - _LONGEST_LABEL :]}"
