"""The overlay: each object's mask, box and label, drawn on the video."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Self

import cv2
import numpy as np
from PIL import ImageColor

from followspot.colours import default_colour
from followspot.geometry import Box, Pixels
from followspot.masks import Mask
from followspot.media.encoding import QUICK, VideoWriter
from followspot.media.frames import Frame, Source
from followspot.media.prefetch import Background
from followspot.results import FrameResult, ObjectResult
from followspot.runs.rendering.canvas import Canvas, Effect
from followspot.runs.rendering.labels import label_ink

if TYPE_CHECKING:
    from followspot.runs.rendering.follow import Crop

_MASK_OPACITY = 90  # of 255


@dataclass(frozen=True)
class Style:
    """What is drawn for each object."""

    masks: bool = True
    boxes: bool = True
    labels: bool = True
    trails: float = 0.0  # seconds of the path behind it
    effect: Effect = "blur"  # on the boxes that are given to be covered
    cells: int = 5


class OverlayWriter:
    """Draws and encodes on its own thread. Add frames in the order that they are to be shown."""

    def __init__(
        self,
        path: Path,
        source: Source,
        colours: Mapping[str, str] | None = None,
        style: Style | None = None,
        encoder_options: dict[str, str] = QUICK,
        sound: bool = True,
        crop: "Crop | None" = None,
    ) -> None:
        self._style, self._crop = style or Style(), crop
        self._painter = _Painter(source.size, colours or {}, self._style)
        self._video = VideoWriter(
            path, source.fps, encoder_options, sound=source.soundtrack() if sound else None
        )
        self._background = Background()

    def add(self, frame: Frame, result: FrameResult, covers: Sequence[Box] = ()) -> None:
        """Waits only if the encoder is behind. Raises what writing an earlier frame raised."""
        self._background.submit(self._write, frame, result, covers)

    def close(self) -> None:
        try:
            self._background.close()
        finally:
            self._video.close()

    def _write(self, frame: Frame, result: FrameResult, covers: Sequence[Box]) -> None:
        canvas = Canvas(frame)
        for box in covers:
            canvas.cover(box, self._style.effect, self._style.cells)
        self._painter.draw(canvas, result, frame.time)
        planes = self._crop.of(canvas.planes, frame.index) if self._crop else canvas.planes
        self._video.add_planes(planes, frame.time, canvas.bt709)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class _Painter:
    def __init__(self, size: tuple[int, int], colours: Mapping[str, str], style: Style) -> None:
        self._colours, self._style = colours, style
        self._line = max(round(min(size) / 400), 2) if min(size) >= 300 else 1
        self._label_height = max(round(min(size) / 36), 16)
        self._trails: dict[str, deque[tuple[float, tuple[float, float] | None]]] = {}

    def draw(self, canvas: Canvas, result: FrameResult, time: float) -> None:
        """Layer by layer, so that no object's mask covers another's label."""
        style = self._style
        seen = [(one.object, one.mask, self._colour(one)) for one in result if one.mask]
        for _, mask, colour in seen if style.masks else ():
            canvas.paint(_tint(mask), mask.x, mask.y, colour)
        for name in self._trails.keys() - {one.object for one in result}:
            del self._trails[name]  # it has ended, and no line leads to where it starts again
        for one in result if style.trails else ():
            self._draw_trail(canvas, one, time)
        for _, mask, colour in seen if style.boxes else ():
            self._draw_box(canvas, mask.box, colour)
        for name, mask, colour in seen if style.labels else ():
            self._draw_label(canvas, name, mask.box, colour)

    def _colour(self, result: ObjectResult) -> str:
        return self._colours.get(result.object) or default_colour(result.id - 1)

    def _draw_box(self, canvas: Canvas, box: Box, colour: str) -> None:
        """Just outside the box, so that it hides nothing of a small object."""
        line = self._line
        x, y, w, h = (int(value) for value in box)
        across = np.full((line, w + 2 * line), 255, np.uint8)
        down = np.full((h + 2 * line, line), 255, np.uint8)
        left, top = max(x - line, 0), max(y - line, 0)
        right, bottom = min(x + w, canvas.size[0] - line), min(y + h, canvas.size[1] - line)
        canvas.paint(across, x - line, top, colour)
        canvas.paint(across, x - line, bottom, colour)
        canvas.paint(down, left, y - line, colour)
        canvas.paint(down, right, y - line, colour)

    def _draw_label(self, canvas: Canvas, name: str, box: Box, colour: str) -> None:
        ink = label_ink(name, self._label_height)
        height, width = ink.shape
        x = max(min(int(box.x) - self._line, canvas.size[0] - width), 0)
        y = int(box.y) - self._line - height
        if y < 0:
            below = int(box.bottom) + self._line
            y = below if below + height <= canvas.size[1] else 0
        is_light = ImageColor.getcolor(colour, "L") > 110  # type: ignore[operator]
        canvas.paint(np.full_like(ink, 255), x, y, colour)
        canvas.paint(ink, x, y, "black" if is_light else "white")

    def _draw_trail(self, canvas: Canvas, result: ObjectResult, time: float) -> None:
        trail = self._trails.setdefault(result.object, deque())
        trail.append((time, result.centroid))
        while trail[0][0] < time - self._style.trails:
            trail.popleft()
        for is_seen, stretch in groupby((point for _, point in trail), key=bool):
            if is_seen:  # no line is drawn across the time that it was hidden
                canvas.polyline([p for p in stretch if p], self._colour(result), self._line)


def _tint(mask: Mask) -> Pixels:
    """A see-through inside with a solid edge."""
    shape = mask.crop.view(np.uint8)
    inside = cv2.erode(shape, None, borderValue=(0,))  # type: ignore[call-overload]
    alpha: Pixels = shape * np.uint8(255) - inside * np.uint8(255 - _MASK_OPACITY)
    return alpha
