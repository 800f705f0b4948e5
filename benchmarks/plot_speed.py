"""Plots accuracy against speed from the JSON of speed.py, a panel for each set that compares.

    python benchmarks/plot_speed.py speed.json docs/images/speed.svg [--peer-accuracy other.json]

transformers is a vertical line at its speed, or a point if some run has scored it.
"""

import argparse
import json
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from followspot.settings import PRESETS

OURS, PEERS = "#0072b2", "#d55e00"
PEER_NAMES = {"csrt": "CSRT", "transformers": "transformers"}
LABEL_PLACES = {  # points from the marker, and alignment
    "best": ((-4, 6), "right"),
    "balanced": ((-4, 6), "left"),
    "fast": ((4, -13), "left"),
    "csrt": ((4, -13), "left"),
    "transformers": ((4, -13), "left"),
}
STYLE = {"svg.hashsalt": "followspot", "axes.spines.top": False, "axes.spines.right": False}


def draw(axes, results, peer_fps, peer_auc):
    points = {name: (each["fps"], each["auc"]) for name, each in results.items()}
    if peer_fps and peer_auc:
        points["transformers"] = peer_fps, peer_auc
    elif peer_fps:
        axes.axvline(peer_fps, color=PEERS, linestyle=":")
        place = {"xycoords": axes.get_xaxis_transform(), "textcoords": "offset points"}
        axes.annotate("transformers\n(not scored)", (peer_fps, 0.04), (5, 0), color=PEERS, **place)
    if presets := [points[name] for name in PRESETS if name in points]:
        axes.plot(*zip(*presets, strict=True), color=OURS, linewidth=1)
    for name in (name for name in (*PRESETS, *PEER_NAMES) if name in points):
        colour, (shift, side) = PEERS if name in PEER_NAMES else OURS, LABEL_PLACES[name]
        axes.plot(*points[name], "o", color=colour)
        place = {"textcoords": "offset points", "ha": side, "color": colour}
        axes.annotate(PEER_NAMES.get(name, name), points[name], shift, **place)
    axes.set(xscale="log", xlabel="Frames a second")
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.margins(0.15)
    axes.grid(color="#e3e3e3")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("results", type=Path)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--peer-accuracy", type=Path, help="a run that scored transformers")
    options = parser.parse_args()
    report = json.loads(options.results.read_text())
    scored = json.loads((options.peer_accuracy or options.results).read_text())["sets"]
    sets = {
        name: results
        for name, results in report["sets"].items()
        if len(results) > 1 and all("auc" in each for each in results.values())
    }
    peer_fps = report["transformers_seconds"] and 1 / report["transformers_seconds"]
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(4.5 * len(sets), 3.4), layout="constrained")
        (panels,) = figure.subplots(1, len(sets), sharex=True, sharey=True, squeeze=False)
        for axes, (name, results) in zip(panels, sets.items(), strict=True):
            draw(axes, results, peer_fps, scored.get(name, {}).get("transformers", {}).get("auc"))
            axes.set_title(f"{name}, on {report['machine']['cores']} cores")
        panels[0].set_ylabel("Success AUC")
        figure.savefig(options.picture, metadata={"Date": None})


if __name__ == "__main__":
    main()
