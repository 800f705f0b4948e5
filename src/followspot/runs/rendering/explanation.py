"""A figure of one frame's workings, after figures 3 and 8 of the SAMITE paper."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from followspot.errors import FollowspotError
from followspot.geometry import Box, Pixels
from followspot.media.frames import Source
from followspot.results import Workings
from followspot.runs.outputs import chosen_objects
from followspot.runs.rendering.plot import save_figure
from followspot.runs.storage.folder import Run

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure, SubFigure

_CHOSEN, _PREDICTED, _WINDOW, _OTHER = "#00e676", "#ffd600", "#40c4ff", "#ff5252"
_PRIORS = {
    "discriminative": "discriminative prior",
    "position": "position prior",
    "prior": "positional prompt",
}


def draw_explanation(
    run: Run, frame: int, out: Path | None = None, name: str | None = None, overwrite: bool = False
) -> Path:
    if not run.record.explain:
        raise FollowspotError(f"{run.path} has no workings: track again with --explain")
    recorded = run.workings(frame)
    names = [each for each in chosen_objects(run, [name] if name else []) if each in recorded]
    if not names:
        raise FollowspotError(f"{name or 'nothing'} has no tracked result on frame {frame}")
    out = out or run.path / f"explain-{frame}-object-{run.objects.index(names[0]) + 1}.png"
    return save_figure(run, out, overwrite, lambda: _figure(run, frame, recorded[names[0]]))


def _figure(run: Run, frame: int, workings: Workings) -> "Figure":
    from matplotlib.figure import Figure

    record = workings.record
    has_priors = "prior" in workings.maps
    heights = [3.6] + [3.2] * has_priors + [2.6] * bool(record["memories"])
    figure = Figure(figsize=(14, sum(heights)), layout="constrained")
    rows = iter(figure.subfigures(len(heights), squeeze=False, height_ratios=heights).flat)
    with run.open_source() as source:
        picture = source.frame(frame)
        crop = picture.crop(*record["window"][:4])
        _draw_choice(next(rows), frame, picture.rgb(), crop, workings)
        if has_priors:
            _draw_priors(next(rows), crop, workings)
        if record["memories"]:
            _draw_memories(next(rows), source, record["memories"])
    return figure


def _draw_choice(
    row: "SubFigure", frame: int, rgb: Pixels, crop: Pixels, workings: Workings
) -> None:
    record = workings.record
    count = len(record["candidates"])
    whole, *panels = row.subplots(1, 1 + count, squeeze=False, width_ratios=[1.7] + [1] * count)[0]
    unseen = "carried by optical flow" if record.get("carried") else "not looked at"
    seen = unseen if record["presence"] is None else f"presence {record['presence']:.1f}"
    row.suptitle(f"Frame {frame}: {seen}", fontweight="bold")
    _show(whole, rgb, [0, 0, rgb.shape[1], rgb.shape[0]])
    whole.set_title("windows (blue), prediction (yellow), result (green)", fontsize=10)
    for look in record["looks"]:
        _outline(whole, look["window"][:4], _WINDOW)
    _outline(whole, record["prediction"], _PREDICTED)
    _outline(whole, record["chosen"]["box"], _CHOSEN)
    for k, (panel, candidate) in enumerate(zip(panels, record["candidates"], strict=True)):
        colour = _CHOSEN if candidate["chosen"] else _OTHER
        _show(panel, crop, record["window"])
        tint = np.append([int(colour[i : i + 2], 16) / 255 for i in (1, 3, 5)], 0.45)
        _show(panel, workings.maps[f"candidate_{k}"][..., None] * tint, record["window"])
        _outline(panel, record["prediction"], _PREDICTED)
        _outline(panel, candidate["box"], colour)
        title = "chosen" if candidate["chosen"] else "rejected"
        panel.set_title(f"{title}\n{_scores(candidate, 'quality', 'motion', 'score')}", fontsize=9)


def _draw_priors(row: "SubFigure", crop: Pixels, workings: Workings) -> None:
    check, window = workings.record["check"], workings.record["window"]
    winner = "prompted" if check["prompt_won"] else "plain"
    scores = _scores(check, "plain", "prompted") or "off"
    row.suptitle(f"Cycle check ({scores}): the {winner} mask is used", fontweight="bold")
    for panel, (key, title) in zip(row.subplots(1, len(_PRIORS)), _PRIORS.items(), strict=True):
        _show(panel, crop, window)
        _show(panel, workings.maps[key].astype(np.float32), window, alpha=0.65, cmap="inferno")
        panel.set_title(title, fontsize=10)


def _draw_memories(row: "SubFigure", source: Source, memories: list[dict[str, Any]]) -> None:
    row.suptitle("Memories", fontweight="bold")
    panels = row.subplots(1, len(memories), squeeze=False)[0]
    for panel, memory in zip(panels, memories, strict=True):
        _show(panel, source.frame(memory["frame"]).crop(*memory["window"][:4]), memory["window"])
        _outline(panel, memory["box"], _CHOSEN)
        scores = _scores(memory, "quality", "score")
        panel.set_title(f"frame {memory['frame']}, row {memory['row']}\n{scores}", fontsize=9)


def _show(panel: "Axes", image: np.ndarray, window: list[int], **style: Any) -> None:
    box = Box(*window[:4])
    panel.imshow(image, extent=(box.x, box.right, box.bottom, box.y), **style)
    panel.set(xlim=(box.x, box.right), ylim=(box.bottom, box.y))
    panel.set_axis_off()


def _outline(panel: "Axes", box: list[float] | None, colour: str) -> None:
    from matplotlib.patches import Rectangle

    if box:
        panel.add_patch(Rectangle((box[0], box[1]), box[2], box[3], fill=False, edgecolor=colour))


def _scores(values: dict[str, Any], *names: str) -> str:
    return ", ".join(f"{name} {values[name]:.2f}" for name in names if values.get(name) is not None)
