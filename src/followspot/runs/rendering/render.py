"""Draw a finished run again."""

import logging
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from followspot.errors import FollowspotError
from followspot.media.encoding import FINE
from followspot.media.sources import Frame, Source
from followspot.results import FrameResult
from followspot.runs.outputs import (
    Progress,
    chosen_objects,
    frames_with_results,
    new_file,
    new_folder,
    tracked_frames,
)
from followspot.runs.rendering.blur import Blur, Covers
from followspot.runs.rendering.cutout import ALPHA_VIDEOS, Cutout, Cutter, write_cutout
from followspot.runs.rendering.follow import Crop
from followspot.runs.rendering.overlay import OverlayWriter, Style
from followspot.runs.storage.folder import Run

_log = logging.getLogger(__name__)


def render(
    run: Run,
    out: str | Path,
    *,
    trails: float = 0.0,
    blur: bool | Blur = False,
    cutout: bool | Cutout = False,
    follow: str | None = None,
    aspect: str | None = None,
    zoom: float = 1.0,
    masks: bool | None = None,
    boxes: bool | None = None,
    labels: bool | None = None,
    objects: Sequence[str] = (),
    sound: bool = True,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Path:
    """Write an MP4, or with `cutout` a .mov, a .webm or a folder of PNGs with alpha.

    `trails` is in seconds. Masks, boxes and labels are drawn unless the objects are blurred, or
    a crop is to `follow` one. `objects` leaves all others out. A blur is refused if it may leave
    an object in view, unless its `gaps` say otherwise.
    """
    out = Path(out)
    if math.isnan(trails) or trails < 0:
        raise FollowspotError(f"a trail lasts a number of seconds from 0, not {trails}")
    if cutout and any((trails, blur, masks, boxes, labels)):
        raise FollowspotError("a cut-out holds the objects alone: nothing can be drawn on it")
    if follow is None and (aspect is not None or zoom != 1):
        raise FollowspotError("--aspect and --zoom go with --follow OBJECT")
    if follow is not None and (cutout or (aspect is None and zoom == 1)):
        raise FollowspotError(
            "--follow needs an --aspect such as 9:16, or a --zoom, and no --cutout"
        )
    endings = (*ALPHA_VIDEOS, "") if cutout else (".mp4",)
    if out.suffix.lower() not in endings:
        wanted = "a cut-out is a .mov, a .webm or a folder" if cutout else "the video is an .mp4"
        raise FollowspotError(f"{wanted}, not {out.name}")
    names = chosen_objects(run, objects)
    place = new_file if out.suffix else new_folder
    with run.open_source() as source, place(run, out, overwrite) as path:
        tracked_frames(run)  # which refuses a run that has no results
        crop = None if follow is None else Crop(run, follow, aspect, zoom)
        how = blur if isinstance(blur, Blur) else Blur()
        covers = _checked_covers(run, source, names, how, progress) if blur else None
        pairs = _only(
            names, frames_with_results(run, source, progress, covers.frames if covers else None)
        )
        if not cutout:
            drawn = (not (blur or crop) if c is None else c for c in (masks, boxes, labels))
            style = Style(next(drawn), next(drawn), next(drawn), trails, how.effect, how.cells)
            with OverlayWriter(path, source, run.colours, style, FINE, sound, crop) as writer:
                for frame, result in pairs:
                    writer.add(frame, result, covers.on(frame.index) if covers else ())
        else:
            cutter = Cutter(run, cutout if isinstance(cutout, Cutout) else Cutout())
            pictures = ((frame, cutter.cut(frame, result)) for frame, result in pairs)
            write_cutout(path, source, pictures, out.suffix.lower(), sound)
    return out


def _checked_covers(
    run: Run, source: Source, names: list[str], blur: Blur, progress: Progress | None
) -> Covers:
    covers = Covers(run, source, names, blur, progress)
    if times := "; ".join(map(str, covers.gaps)):
        if blur.gaps == "refuse":
            raise FollowspotError(
                f"nothing is written, as these may be in view and not covered: {times}. Mark or "
                "end them there, or give --gaps cover to cover those frames whole, or --gaps allow"
            )
        outcome = "are covered whole" if blur.gaps == "cover" else "may show the object"
        _log.warning("These frames %s: %s", outcome, times)
    return covers


def _only(
    names: list[str], pairs: Iterable[tuple[Frame, FrameResult]]
) -> Iterator[tuple[Frame, FrameResult]]:
    for frame, result in pairs:
        yield frame, replace(result, objects=tuple(one for one in result if one.object in names))
