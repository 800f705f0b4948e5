"""From a decoder's planes to upright RGB, converting no more than is looked at."""

import re
import threading
from dataclasses import dataclass

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from followspot.geometry import Pixels
from followspot.media.colours import Colours, plane_bytes
from followspot.media.frames import Frame, fit
from followspot.media.levels import Levels
from followspot.pictures import check_picture_size, thumbnail_of

# Formats in which a part converts to the very values that it has in the whole.
_CROPPABLE = re.compile(r"(yuvj?4(20|22|44)p(10le|12le)?|gray|gbrp)")
_MARGIN = 16  # pixels: covers the reach of chroma interpolation, and keeps chroma aligned
BT709, BT601 = 1, 6  # FFmpeg's AVColorSpace
_LIKE_BT601 = (2, 5, BT601)  # untagged, BT.470BG, SMPTE 170M


@dataclass(frozen=True)
class Layout:
    """How a stream's stored pictures become its frames: scale, then transpose, then flip."""

    stored_size: tuple[int, int]  # of the first picture
    scaled_size: tuple[int, int]  # with square pixels, before turning
    transpose: bool
    flip_x: bool
    flip_y: bool
    levels: Levels | None = None

    @classmethod
    def of(cls, first: av.VideoFrame, stream: av.VideoStream) -> "Layout":
        aspect = stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio or 1
        scaled = max(round(first.width * aspect), 1), first.height
        check_picture_size(*scaled)
        a, b, c, d = 1, 0, 0, 1  # a stored (x, y) is shown at (ax + cy, bx + dy)
        if (matrix := first.side_data.get("DISPLAYMATRIX")) is not None:
            a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        transpose = abs(b) > abs(a)
        flips = (c < 0, b < 0) if transpose else (a < 0, d < 0)
        return cls((first.width, first.height), scaled, transpose, *flips)

    @property
    def size(self) -> tuple[int, int]:
        return self.scaled_size[::-1] if self.transpose else self.scaled_size

    def upright(self, stored: Pixels) -> Pixels:
        turned = cv2.transpose(stored) if self.transpose else stored
        if self.flip_x or self.flip_y:
            turned = cv2.flip(turned, -1 if self.flip_x and self.flip_y else int(self.flip_x))
        return turned.view(np.uint8)

    def stored_region(self, x: int, y: int, w: int, h: int) -> tuple[int, int, int, int]:
        width, height = self.size
        x = width - x - w if self.flip_x else x
        y = height - y - h if self.flip_y else y
        return (y, x, h, w) if self.transpose else (x, y, w, h)


class DecodedFrame(Frame):
    """A frame that stays in the decoder's format until pixels are asked for."""

    def __init__(self, index: int, time: float, stored: av.VideoFrame, layout: Layout) -> None:
        super().__init__(index, time, layout.size, None)
        self._stored, self._layout = stored, layout
        self._colours, self._range = Colours.of(stored), stored.color_range
        self._lock = threading.Lock()  # PyAV changes a frame's tags while it converts it
        self._regular = (
            (stored.width, stored.height) == layout.scaled_size
            and stored.width % 2 == stored.height % 2 == 0
            and _CROPPABLE.fullmatch(stored.format.name) is not None
            and stored.planes[0].line_size > 0  # bottom-up rows have a negative stride
        )
        # An interlaced picture is converted field by field, and PyAV cannot mark a part as such.
        self._is_croppable = self._regular and not (stored.interlaced_frame or layout.levels)

    def rgb(self) -> Pixels:
        with self._lock:
            if self._rgb is None:
                levels, stored = self._layout.levels, self._stored
                rgb = levels.to_rgb(deep_values(stored)) if levels else self._colours.to_rgb(stored)
                self._rgb = self._layout.upright(fit(rgb, self._layout.scaled_size))
            return self._rgb

    def crop(self, x: int, y: int, w: int, h: int) -> Pixels:
        stored = self._stored
        is_small = 2 * w * h <= stored.width * stored.height
        if self._rgb is not None or not (self._is_croppable and is_small):
            return super().crop(x, y, w, h)
        x, y, w, h = self._layout.stored_region(x, y, w, h)
        left, right = _with_margin(x, x + w, stored.width)
        top, bottom = _with_margin(y, y + h, stored.height)
        rgb = self._colours.to_rgb(self._part(left, top, right - left, bottom - top))
        return self._layout.upright(rgb[y - top : y - top + h, x - left : x - left + w])

    def thumbnail(self) -> Pixels:
        stored = self._stored
        if not (self._regular and stored.format.name.startswith(("yuv", "gray"))):
            return super().thumbnail()
        extra_bits = stored.format.components[0].bits - 8
        luma = plane_bytes(stored.planes[0]).view("<u2" if extra_bits else np.uint8)
        return (thumbnail_of(luma[:, : stored.width]) >> extra_bits).astype(np.uint8)

    def yuv(self) -> list[Pixels]:
        if not self._keeps_planes:
            return super().yuv()
        with self._lock:
            plain = VideoReformatter().reformat(
                self._stored, format="yuv420p", dst_color_range=ColorRange.MPEG, threads=1
            )
        planes = (self._layout.upright(plane_bytes(p)[:, : p.width]) for p in plain.planes)
        # The decoder may still predict from its planes, so they are never drawn on.
        return [plane if plane.flags.owndata else plane.copy() for plane in planes]

    def _part(self, x: int, y: int, w: int, h: int) -> av.VideoFrame:
        stored = self._stored
        if stored.format.components[0].bits > 8 and self._colours.has_plain_matrix:
            # Deep chroma is interpolated by its siting, a tag that only a scaled copy inherits.
            with self._lock:
                part = VideoReformatter().reformat(stored, w, h, interpolation="POINT", threads=1)
        else:
            part = av.VideoFrame(w, h, stored.format.name)
        part.colorspace, part.color_range = self._colours.matrix, self._range
        _copy_part(stored, x, y, part)
        return part

    @property
    def bt709(self) -> bool:
        return self._keeps_planes and self._colours.matrix == BT709

    @property
    def _keeps_planes(self) -> bool:
        is_yuv = self._stored.format.name.startswith("yuv")
        is_plain = self._colours.matrix in (BT709, *_LIKE_BT601) and not self._colours.is_hdr
        return self._regular and is_yuv and is_plain


def is_deep(stored: av.VideoFrame) -> bool:
    """Whether it holds a sensor's values. Deep YUV is graded video, with a fixed range."""
    components = stored.format.components
    has_chroma = stored.format.name.startswith(("yuv", "p0", "p2", "p4", "y2", "xv"))
    return components[0].bits > 8 and not has_chroma and not Colours.of(stored).is_hdr


def deep_values(stored: av.VideoFrame) -> np.ndarray:
    is_grey = stored.format.name.startswith(("gray", "ya"))
    return stored.to_ndarray(format="gray16le" if is_grey else "rgb48le")


def _with_margin(start: int, stop: int, limit: int) -> tuple[int, int]:
    return max(start // _MARGIN - 1, 0) * _MARGIN, min((stop // _MARGIN + 2) * _MARGIN, limit)


def _copy_part(stored: av.VideoFrame, x: int, y: int, part: av.VideoFrame) -> None:
    sample_bytes = (stored.format.components[0].bits + 7) // 8
    for whole, piece in zip(stored.planes, part.planes, strict=True):
        left = x * whole.width // stored.width * sample_bytes
        top = y * whole.height // stored.height
        row = piece.width * sample_bytes
        plane_bytes(piece)[:, :row] = plane_bytes(whole)[
            top : top + piece.height, left : left + row
        ]
