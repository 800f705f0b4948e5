"""Where to look for a lost object, at a cost per frame that the frame's size does not change.

Two sources take turns. Template matching proposes places at the object's own scale, which
finds a small object in a large frame at once if it looks as it did. A sweep of wide windows
covers the whole frame in the end, however the object has changed.
"""

import math

import cv2
import numpy as np

from followspot.geometry import Box, Pixels, Window
from followspot.methods.base import State
from followspot.tracking.scene import Encoding, Scene, shrunk

TEMPLATE_SIZE = 12  # pixels that the object's size is shrunk to for matching
MAX_MATCHED_SIDE = 720  # of the part of the shrunk frame that one frame's matching covers
TEMPLATE_MARGIN = 0.2  # of the object's size, on each side
COLOUR_DISTANCE = 64  # levels of difference that cost as much as losing all correlation
REFUSED_PLACES = 5  # proposals that are not made again until as many others have been
_PLAIN = 16.0  # a sum of squared levels


class Search(State):
    def __init__(self) -> None:
        self.templates: list[tuple[Pixels, float]] = []  # each with its scale; prompted, newest
        self.refused: list[Box] = []
        self.proposals = self.sweeps = 0

    def learn(self, encoding: Encoding, box: Box, size: float) -> None:
        """Keep the object's look, from a window's pixels."""
        window, pixels = encoding.window, encoding.pixels
        scale, margin = min(TEMPLATE_SIZE / size, 1.0), 2 * TEMPLATE_MARGIN * size
        part = Box.around(*box.centre, box.w + margin, box.h + margin).intersection(window.box)
        assert part is not None
        low, high = window.corners_of(part, window.side)
        left, top = np.floor(low).astype(int)
        right, bottom = np.ceil(high).astype(int)
        template = shrunk(pixels[top:bottom, left:right], part.w * scale, part.h * scale)
        self.templates[1:] = [(template, scale)]
        self.refused, self.sweeps = [], 0

    def propose(self, scene: Scene, seen: Box | None) -> tuple[float, float] | None:
        """The centre of the best match that was not proposed lately and is not `seen`."""
        self.proposals += 1
        # The prompted template gets one turn in three, and each template visits every part.
        prompted_turns, newest = divmod(self.proposals, 3)
        turn = self.proposals - prompted_turns if newest else prompted_turns
        template, scale = self.templates[-1 if newest else 0]
        span = MAX_MATCHED_SIDE / scale
        parts = tiles(scene.size, span * 1.8, span, 0.95)
        part = Window.covering(parts[turn % len(parts)], scene.size, 0)
        picture = shrunk(scene.picture.crop(*part[:4]), part.w * scale, part.h * scale)
        height, width = template.shape[:2]
        if height > picture.shape[0] or width > picture.shape[1]:
            return None
        match = _match(picture, template)
        sx, sy = part.w / picture.shape[1], part.h / picture.shape[0]
        for box in self.refused + ([seen] if seen else []):
            x = (box.centre[0] - part.x) / sx - width / 2
            y = (box.centre[1] - part.y) / sy - height / 2
            corners = (round(x - width), round(y - height)), (round(x + width), round(y + height))
            cv2.rectangle(match, *corners, (-math.inf,), cv2.FILLED)
        _, best, _, (x, y) = cv2.minMaxLoc(match)
        if not best > 0:
            self.refused = []
            return None
        box = Box(part.x + x * sx, part.y + y * sy, width * sx, height * sy)
        self.refused = [*self.refused, box][-REFUSED_PLACES:]
        return box.centre

    def sweep(self, scene: Scene, near: Box, span: float) -> Box:
        """The next tile of the frame, those nearest the last sighting first."""
        regions = tiles(scene.size, span, span, 0.85)
        regions.sort(key=lambda region: math.dist(region.centre, near.centre))
        self.sweeps += 1
        return regions[(self.sweeps - 1) % len(regions)]


def tiles(frame_size: tuple[int, int], w: float, h: float, stride: float) -> list[Box]:
    """Boxes of w x h that cover the frame, at most `stride` of their size apart."""

    def centres(length: int, span: float) -> list[float]:
        if span >= length:
            return [length / 2]
        count = math.ceil((length - span) / (span * stride)) + 1
        return np.linspace(span / 2, length - span / 2, count).tolist()

    width, height = frame_size
    return [Box.around(x, y, w, h) for y in centres(height, h) for x in centres(width, w)]


def _match(picture: Pixels, template: Pixels) -> np.ndarray:
    """High where both the pattern and the colours agree; the correlation alone ignores colour."""
    # Both terms follow from one correlation, which takes most of the time, and from window sums.
    height, width = template.shape[:2]
    colour = template.mean(axis=(0, 1), dtype=np.float32)
    pattern = template - colour
    values = picture - np.tile(colour, (picture.shape[1], 1))
    product = cv2.matchTemplate(values, pattern, cv2.TM_CCORR)

    def window_sums(grid: np.ndarray) -> np.ndarray:
        sums = cv2.boxFilter(grid, -1, (width, height), anchor=(0, 0), normalize=False)
        return sums[: product.shape[0], : product.shape[1]]

    def squared_lengths(grid: np.ndarray) -> np.ndarray:
        return cv2.transform(np.square(grid), np.ones((1, 3)))

    energy, own_energy = window_sums(squared_lengths(values)), np.square(pattern).sum()
    spread = energy - squared_lengths(window_sums(values)) / (height * width)
    # A plain patch has no pattern: its spread is rounding alone.
    correlation = product / np.sqrt(np.maximum(spread, _PLAIN) * max(own_energy, _PLAIN))
    distance = np.sqrt(np.maximum(energy - 2 * product + own_energy, 0) / template.size)
    return correlation + 1 - distance / COLOUR_DISTANCE
