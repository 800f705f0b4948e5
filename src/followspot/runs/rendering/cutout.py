"""The objects alone, with an alpha channel that is not multiplied into the colour."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import av
import cv2
import numpy as np

from followspot.geometry import Box, Pixels
from followspot.masks import Mask
from followspot.media.encoding import VideoWriter, write_image
from followspot.media.prefetch import FILE_THREADS, Background
from followspot.media.sources import Frame, Source
from followspot.results import FrameResult
from followspot.runs.engine import Engine
from followspot.runs.storage.folder import Run
from followspot.settings import Settings

# By ending: the codec, its pixel format and its options.
ALPHA_VIDEOS = {
    ".mov": ("prores", "yuva444p10le", {"profile": "4"}),  # ProRes 4444, for editors
    ".webm": (
        "libvpx-vp9",
        "yuva420p",
        {"crf": "24", "b": "0", "deadline": "realtime", "cpu-used": "6"},
    ),
}
_COLOUR_MARGIN = 16  # pixels beyond the matte, so that it can be grown and has no dark fringe


@dataclass(frozen=True)
class Cutout:
    soft: bool = True  # the network draws the edge again; otherwise alpha is the mask
    background: bool = False  # the whole picture stays under the transparency


class Cutter:
    def __init__(self, run: Run, how: Cutout) -> None:
        self._how = how
        # The run's own method may be a user's code, which an edge has no need of.
        plain = Settings()
        settings = replace(run.settings, method=plain.method, view=plain.view)
        self._tracker = Engine(settings).tracker() if how.soft else None

    def cut(self, frame: Frame, result: FrameResult) -> Pixels:
        """RGBA. What is far from every object is black, so that the file does not give it away."""
        width, height = frame.size
        rgba = np.zeros((height, width, 4), np.uint8)
        if self._how.background:
            rgba[..., :3] = frame.rgb()
        for mask in filter(None, (one.mask for one in result)):
            box, alpha = self._matte(frame, mask)
            x, y, w, h = map(int, box)
            # Added, so that two soft edges that meet leave no seam.
            opacity = rgba[y : y + h, x : x + w, 3]
            opacity += np.minimum(alpha, 255 - opacity)
            left, top = max(x - _COLOUR_MARGIN, 0), max(y - _COLOUR_MARGIN, 0)
            part = rgba[top : y + h + _COLOUR_MARGIN, left : x + w + _COLOUR_MARGIN]
            away = cv2.distanceTransform((part[..., 3] == 0).view(np.uint8), cv2.DIST_L2, 3)
            colour = frame.crop(left, top, part.shape[1], part.shape[0])
            np.copyto(part[..., :3], colour, where=away[..., None] <= _COLOUR_MARGIN)
        return rgba

    def _matte(self, frame: Frame, mask: Mask) -> tuple[Box, Pixels]:
        if self._tracker:
            return self._tracker.matte(frame, mask)
        return mask.box, mask.crop * np.uint8(255)


def write_cutout(
    path: Path, source: Source, pictures: Iterable[tuple[Frame, Pixels]], ending: str, sound: bool
) -> None:
    """A video with this `ending`; or with none, PNGs in the folder `path`."""
    if not ending:
        with closing(Background(FILE_THREADS)) as writers:
            for frame, rgba in pictures:
                writers.submit(write_image, path / f"{frame.index:06}.png", rgba)
        return
    codec, pixels, options = ALPHA_VIDEOS[ending]
    soundtrack = source.soundtrack() if sound else None
    with closing(VideoWriter(path, source.fps, options, codec, ending[1:], soundtrack)) as video:
        for frame, rgba in pictures:
            picture = av.VideoFrame.from_ndarray(rgba, format="rgba")
            video.add(
                picture.reformat(format=pixels, dst_colorspace="ITU709", dst_color_range="MPEG"),
                frame.time,
            )
