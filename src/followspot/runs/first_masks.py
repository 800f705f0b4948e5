"""A batch's first masks on contact sheets, so that a wrong start costs minutes and not a night."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import cv2
import numpy as np
from tqdm import tqdm

from followspot.colours import default_colour
from followspot.prompts import Prompt
from followspot.runs.discovery import inside
from followspot.runs.engine import Engine
from followspot.runs.rendering.contact_sheet import (
    MAX_TILES,
    Outlined,
    failed_tile,
    sheet_of,
    tile_of,
)
from followspot.runs.request import Request
from followspot.runs.storage import files

if TYPE_CHECKING:
    from followspot.network.base import Network

SHEET = "contact-sheet"
_FINE = [cv2.IMWRITE_JPEG_QUALITY, 97]
InParallel = Callable[[Callable[[Any, "Network"], Any], Sequence[Any]], Iterator[tuple[Any, Any]]]


class _Task(NamedTuple):
    name: str
    request: Request


def write_contact_sheets(
    out: Path, requests: Mapping[str, Request | None], in_parallel: InParallel, progress: bool
) -> Iterator[Path]:
    """In the order of `requests`, by run. One that is None, or fails, is shown as failed."""
    tasks = [_Task(name, request) for name, request in requests.items() if request]
    answers = in_parallel(_first_masks, tasks)
    disable = None if progress else True  # None: only in a terminal
    shown = tqdm(answers, "first masks", len(tasks), leave=False, unit=" videos", disable=disable)
    packed = {task.name: tile for task, tile in shown if not isinstance(tile, Exception)}
    for earlier in out.glob(f"{SHEET}-*.jpg"):  # of a longer manifest
        if earlier.stem.removeprefix(f"{SHEET}-").isdecimal():
            earlier.unlink()
    names = list(requests)
    for number, start in enumerate(range(0, len(names), MAX_TILES), 1):
        tiles: list[Any] = [
            cv2.imdecode(packed[name], cv2.IMREAD_COLOR) if name in packed else failed_tile(name)
            for name in names[start : start + MAX_TILES]
        ]
        path = out / (f"{SHEET}.jpg" if number == 1 else f"{SHEET}-{number}.jpg")
        with files.replace_atomically(path) as partial:
            sheet_of(tiles).save(partial, quality=90, subsampling=0)
        yield path


def _first_masks(task: _Task, network: "Network") -> np.ndarray:
    """A tile, as a JPEG's bytes, since a batch may have thousands."""
    from followspot.finding.matching import unknown  # which imports the tracker

    request, plan, finding = task.request, task.request.plan, task.request.find
    engine = Engine(request.settings, network)
    with request.open_source() as source:
        if finding:
            finding.detector.start(source, network)
        looked_at = finding and finding.detector.frames
        listed = [index for index in looked_at or () if index in request.span]
        firsts = [prompt.frame for prompt in plan.prompts] or listed
        frame, tracker = source.frame(min(firsts, default=request.span.start)), engine.tracker()
        objects = [
            Outlined(prompt.object, plan.object(prompt.object).colour, mask)
            for prompt in plan.prompts
            if prompt.frame == frame.index and (mask := tracker.preview(frame, prompt).mask)
        ]
        if finding and (looked_at is None or frame.index in looked_at):
            detections = list(inside(finding.detector.detect(frame), frame.size))
            for each in unknown(detections, [mask for *_, mask in objects], frame.size):
                if mask := each.mask or tracker.preview(frame, Prompt(box=each.box)).mask:
                    colour = default_colour(len(objects))
                    objects.append(Outlined(f"{each.score:.2f}", colour, mask))
        is_amiss = not objects or (finding and finding.count) not in (None, len(objects))
        return cv2.imencode(".jpg", tile_of(task.name, frame, objects, is_amiss), _FINE)[1]
