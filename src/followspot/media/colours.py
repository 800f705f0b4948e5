"""From a video's own colours to ordinary RGB, where FFmpeg's scaler is not enough."""

import re
from functools import cache
from typing import NamedTuple

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from followspot.errors import FollowspotError
from followspot.geometry import Pixels

# FFmpeg's numbers, which are those of ITU-T H.273.
_YCGCO, _ICTCP = 8, 14
_PLAIN_MATRICES = (0, 1, 2, 4, 5, 6, 7, 9)
_PQ, _HLG = 16, 18
_BT709_PRIMARIES = 1

_PLANAR = re.compile(r"yuvj?4\d\dp(\d+le)?")
_TOP = 65535
_WHITE_NITS = 203  # ITU-R BT.2408: what paper white is in HDR
_KNEE = 0.5  # of white: darker tones keep their light, and brighter ones are rolled off

_FROM_YCGCO = np.array([[1, -1, 1], [1, 1, 0], [1, -1, -1]])
# ITU-R BT.2100, which gives these in 4096ths, and BT.2087.
_TO_ICTCP = {
    _PQ: np.array([[2048, 2048, 0], [6610, -13613, 7003], [17933, -17390, -543]]) / 4096,
    _HLG: np.array([[2048, 2048, 0], [3625, -7465, 3840], [9500, -9212, -288]]) / 4096,
}
_BT2020_TO_LMS = np.array([[1688, 2146, 262], [683, 2951, 462], [99, 309, 3688]]) / 4096
_BT709_TO_BT2020 = np.array(
    [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
)


class Colours(NamedTuple):
    """A frame's tags. They are read once, as PyAV changes them while it converts the frame."""

    matrix: int
    transfer: int
    primaries: int

    @classmethod
    def of(cls, stored: av.VideoFrame) -> "Colours":
        colours = cls(stored.colorspace, stored.color_trc, stored.color_primaries)
        is_own = colours.matrix in (_YCGCO, _ICTCP) and _PLANAR.fullmatch(stored.format.name)
        if not (colours.has_plain_matrix or is_own):
            raise FollowspotError(
                f"the video has colour matrix {colours.matrix} of H.273, which is not read: "
                "convert it to BT.709 or BT.2020"
            )
        return colours

    @property
    def has_plain_matrix(self) -> bool:
        """Whether FFmpeg's scaler knows the matrix."""
        return self.matrix in _PLAIN_MATRICES

    @property
    def is_hdr(self) -> bool:
        return self.transfer in (_PQ, _HLG) or self.matrix == _ICTCP

    def to_rgb(self, stored: av.VideoFrame) -> Pixels:
        """It uses nothing measured on the picture, so a part converts as in the whole."""
        transfer = _HLG if self.transfer == _HLG else _PQ
        gamut = np.eye(3) if self.primaries == _BT709_PRIMARIES else np.linalg.inv(_BT709_TO_BT2020)
        if self.matrix == _ICTCP:
            signal = _through(stored, np.linalg.inv(_TO_ICTCP[transfer]))
            gamut = gamut @ np.linalg.inv(_BT2020_TO_LMS)
        elif self.matrix == _YCGCO:
            signal = _through(stored, _FROM_YCGCO)
        else:
            format = "rgb48le" if self.is_hdr else "rgb24"
            signal = VideoReformatter().reformat(stored, format=format, threads=1).to_ndarray()
        if self.is_hdr:
            light = cv2.transform(_tone_curve(transfer).take(signal), gamut)  # clips to 16 bits
            return _gamma_curve().take(light.view(np.uint16)).view(np.uint8)
        is_deep = signal.dtype == np.uint16
        return (cv2.convertScaleAbs(signal, alpha=255 / _TOP) if is_deep else signal).view(np.uint8)


def plane_bytes(plane: av.video.plane.VideoPlane) -> Pixels:
    """A plane's memory as (rows, bytes a row), padding included."""
    return np.frombuffer(memoryview(plane), np.uint8).reshape(plane.height, plane.line_size)


def _through(stored: av.VideoFrame, matrix: np.ndarray) -> np.ndarray:
    """(h, w, 3) in 16 bits: `matrix` times luma from 0 to 1 and chroma from -0.5 to 0.5."""
    bits, planes = stored.format.components[0].bits, []
    for plane in stored.planes:
        values = plane_bytes(plane).view("<u2" if bits > 8 else np.uint8)[:, : plane.width]
        down, across = -(-stored.height // plane.height), -(-stored.width // plane.width)
        planes.append(values.repeat(down, 0).repeat(across, 1)[: stored.height, : stored.width])
    zeros, spans = np.array([16, 128, 128]) << bits - 8, np.array([219, 224, 224]) << bits - 8
    if stored.color_range == ColorRange.JPEG:
        zeros[0], spans[:] = 0, 2**bits - 1
    scaled = matrix * _TOP / spans
    return cv2.transform(
        np.dstack(planes).astype(np.uint16), np.column_stack([scaled, -scaled @ zeros])
    )


@cache
def _tone_curve(transfer: int) -> np.ndarray:
    """From a 16-bit HDR signal to 16-bit linear light on an ordinary screen."""
    signal = np.linspace(0, 1, _TOP + 1)
    if transfer == _PQ:
        root = signal ** (1 / 78.84375)
        ratio = np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
        nits = 10_000 * ratio ** (1 / 0.1593017578125)
    else:
        upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        nits = 1000 * np.where(signal <= 0.5, signal**2 / 3, upper) ** 1.2  # on a 1000-nit screen
    light = nits / _WHITE_NITS
    above = np.maximum(light - _KNEE, 0)
    rolled = np.minimum(light, _KNEE) + (1 - _KNEE) * above / (above + 1 - _KNEE)
    return np.asarray((rolled * _TOP).round(), np.uint16)


@cache
def _gamma_curve() -> np.ndarray:
    """From 16-bit linear light to the 8-bit signal of a BT.1886 screen."""
    return np.asarray((np.linspace(0, 1, _TOP + 1) ** (1 / 2.4) * 255).round(), np.uint8)
