"""Draw a finished run again."""

import logging
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import av
import cv2
import numpy as np

from followspot.errors import FollowspotError
from followspot.geometry import Pixels
from followspot.media.encoding import FINE, VideoWriter, write_image
from followspot.media.prefetch import FILE_THREADS, Background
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
from followspot.runs.rendering.overlay import OverlayWriter, Style
from followspot.runs.storage.folder import Run

# By ending: the codec, its pixel format and its options.
_ALPHA_VIDEOS = {
    ".mov": ("prores", "yuva444p10le", {"profile": "4"}),  # ProRes 4444, for editors
    ".webm": (
        "libvpx-vp9",
        "yuva420p",
        {"crf": "24", "b": "0", "deadline": "realtime", "cpu-used": "6"},
    ),
}

_log = logging.getLogger(__name__)


def render(
    run: Run,
    out: str | Path,
    *,
    trails: float = 0.0,
    blur: bool | Blur = False,
    cutout: bool = False,
    masks: bool | None = None,
    boxes: bool | None = None,
    labels: bool | None = None,
    objects: Sequence[str] = (),
    sound: bool = True,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Path:
    """Write an MP4, or with `cutout` a .mov, a .webm or a folder of PNGs with alpha.

    `trails` is in seconds. Masks, boxes and labels are drawn unless the objects are blurred.
    `objects` leaves all others out. A blur is refused if it may leave an object in view, unless
    its `gaps` say otherwise.
    """
    out = Path(out)
    if math.isnan(trails) or trails < 0:
        raise FollowspotError(f"a trail lasts a number of seconds from 0, not {trails}")
    if cutout and any((trails, blur, masks, boxes, labels)):
        raise FollowspotError("a cut-out holds the objects alone: nothing can be drawn on it")
    endings = (*_ALPHA_VIDEOS, "") if cutout else (".mp4",)
    if out.suffix.lower() not in endings:
        wanted = "a cut-out is a .mov, a .webm or a folder" if cutout else "the video is an .mp4"
        raise FollowspotError(f"{wanted}, not {out.name}")
    names = chosen_objects(run, objects)
    place = new_file if out.suffix else new_folder
    with run.open_source() as source, place(run, out, overwrite) as path:
        tracked_frames(run)  # which refuses a run that has no results
        how = blur if isinstance(blur, Blur) else Blur()
        covers = _checked_covers(run, source, names, how, progress) if blur else None
        pairs = _only(
            names, frames_with_results(run, source, progress, covers.frames if covers else None)
        )
        if not cutout:
            drawn = (not blur if choice is None else choice for choice in (masks, boxes, labels))
            style = Style(next(drawn), next(drawn), next(drawn), trails, how.effect, how.cells)
            with OverlayWriter(path, source, run.colours, style, FINE, sound) as writer:
                for frame, result in pairs:
                    writer.add(frame, result, covers.on(frame.index) if covers else ())
        elif out.suffix:
            _write_alpha_video(path, source, pairs, sound)
        else:
            with closing(Background(FILE_THREADS)) as writers:
                for frame, result in pairs:
                    writers.submit(
                        write_image, path / f"{frame.index:06}.png", _cut_out(frame, result)
                    )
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


def _cut_out(frame: Frame, result: FrameResult) -> Pixels:
    """RGBA. What is transparent is also black, so that the file holds none of the background."""
    width, height = frame.size
    rgba = np.zeros((height, width, 4), np.uint8)
    for mask in filter(None, (one.mask for one in result)):
        x, y, w, h = (int(value) for value in mask.box)
        opaque = cv2.cvtColor(frame.crop(x, y, w, h), cv2.COLOR_RGB2RGBA)
        np.copyto(rgba[y : y + h, x : x + w], opaque, where=mask.crop[..., None])
    return rgba


def _write_alpha_video(
    path: Path, source: Source, pairs: Iterable[tuple[Frame, FrameResult]], sound: bool
) -> None:
    ending = path.suffix.lower()
    codec, pixels, options = _ALPHA_VIDEOS[ending]
    soundtrack = source.soundtrack() if sound else None
    with closing(VideoWriter(path, source.fps, options, codec, ending[1:], soundtrack)) as video:
        for frame, result in pairs:
            rgba = av.VideoFrame.from_ndarray(_cut_out(frame, result), format="rgba")
            video.add(
                rgba.reformat(format=pixels, dst_colorspace="ITU709", dst_color_range="MPEG"),
                frame.time,
            )
