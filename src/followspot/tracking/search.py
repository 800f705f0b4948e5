"""Where to look for a lost object, at a cost per frame that the frame's size does not change.

Three sources take turns. Template matching finds a small object in a large frame at once, if it
looks as it did. Its colours find it in another pose. A sweep of wide windows covers the whole
frame in the end, however the object has changed.
"""

import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from followspot.geometry import Box, Pixels, Window
from followspot.methods.base import State
from followspot.settings import Settings
from followspot.tracking.appearance import LAB_BINS, Gallery, histogram, to_lab
from followspot.tracking.evidence import Identity
from followspot.tracking.frames import EncodedFrame, Encoding, shrunk

SWEEP_SPAN, PROPOSAL_SPAN = 2.0, 1.2  # of the windows, in spans of a close look
TEMPLATE_SIZE = 12  # pixels that the object's size is shrunk to for matching
MAX_MATCHED_SIDE = 720  # of the part of the shrunk frame that one frame's matching covers
TEMPLATE_MARGIN = 0.2  # of the object's size, on each side
COLOUR_DISTANCE = 64  # levels of difference that cost as much as losing all correlation
REFUSED_PLACES = 5  # proposals that are not made again until as many others have been
_KINDS = ("newest", "colours", "prompted", "colours")  # of proposals, in turn
_PLAIN = 16.0  # a sum of squared levels


class Search(State):
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.lost = 0.0  # seconds since the object was last tracked, or since a cut
        self.after_cut = False
        self.turn: int | None = None  # counts the frames that search; None on the others
        self.turns, self.due = 0, 0.0
        self.templates: list[tuple[Pixels, float]] = []  # each with its scale; prompted, newest
        self.refused: list[Box] = []
        self.proposals = self.sweeps = 0

    def advance(self, seconds: float, was_tracked: bool, is_cut: bool) -> None:
        """Start a frame. A search is eager at first, and then costs no more than tracking does."""
        if was_tracked or is_cut:
            self.lost, self.turns, self.due, self.after_cut = 0.0, 0, 0.0, is_cut
            self.refused, self.sweeps, self.proposals = [], 0, 0
        else:
            self.lost += seconds
        self.turn = None
        # An eager search takes 30 turns a second, whatever the frame rate.
        pause = 1 / 30 if self._is_eager else self.settings.search_seconds
        if self.lost >= self.due - 1e-6:
            self.turn, self.turns = self.turns, self.turns + 1
            self.due = max(self.due, self.lost - seconds) + pause

    @property
    def _is_eager(self) -> bool:
        return self.lost < self.settings.eager_seconds

    @property
    def looks_home(self) -> bool:
        """Whether this frame looks where the object was last seen."""
        if self._is_eager:
            return self.turn is not None and (self.turn < 3 or self.turn % 2 == 0)
        return self.turn is not None and self.turn % 4 == 1

    def regions(
        self, frame: EncodedFrame, identity: Identity, held: Box | None, taken: Sequence[Box]
    ) -> Iterator[Box]:
        """Where else to look on this frame. `held` is an unconfirmed sighting."""
        motion, hurried = identity.motion, self._is_eager and not held
        span = self.settings.context * motion.size
        if (turn := self.turn) is None:
            return
        if hurried and turn < 2 and not self.after_cut:
            yield Box.around(*motion.expected.centre, SWEEP_SPAN * span, SWEEP_SPAN * span)
        elif turn % 4 == 3:
            yield self.sweep(frame, motion.box, SWEEP_SPAN * span)
        for _ in range(2 if hurried and self.after_cut else hurried or turn % 2 == 0):
            if centre := self.propose(frame, identity, [*taken, *filter(None, [held])]):
                yield Box.around(*centre, PROPOSAL_SPAN * span, PROPOSAL_SPAN * span)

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

    def propose(
        self, frame: EncodedFrame, identity: Identity, known: Sequence[Box]
    ) -> tuple[float, float] | None:
        """The centre of the best match that was not proposed lately and is not `known`."""
        lap, kind = divmod(self.proposals, len(_KINDS))
        self.proposals += 1
        template, scale = self.templates[0 if _KINDS[kind] == "prompted" else -1]
        span = MAX_MATCHED_SIDE / scale
        parts = tiles(frame.size, span * 1.8, span, 0.95)
        part = Window.covering(parts[(lap + kind) % len(parts)], frame.size, 0)
        picture = shrunk(frame.picture.crop(*part[:4]), part.w * scale, part.h * scale)
        height, width = template.shape[:2]
        if height > picture.shape[0] or width > picture.shape[1]:
            return None
        if _KINDS[kind] == "colours":
            match = _match_colours(picture, identity.gallery, width, height)
        else:
            match = _match(picture, template)
        sx, sy = part.w / picture.shape[1], part.h / picture.shape[0]
        for box in (*self.refused, *known):
            left, top = (box.x - part.x) / sx - width / 2, (box.y - part.y) / sy - height / 2
            corners = (
                (round(left) - 1, round(top) - 1),
                (round(left + box.w / sx) + 1, round(top + box.h / sy) + 1),
            )
            cv2.rectangle(match, *corners, (-math.inf,), cv2.FILLED)
        _, best, _, (x, y) = cv2.minMaxLoc(match)
        if not best > 0:
            self.refused = []
            return None
        box = Box(part.x + x * sx, part.y + y * sy, width * sx, height * sy)
        self.refused = [*self.refused, box][
            -(2 if self._is_eager and not self.after_cut else REFUSED_PLACES) :
        ]
        return box.centre

    def sweep(self, frame: EncodedFrame, near: Box, span: float) -> Box:
        """The next tile of the frame, those nearest the last sighting first."""
        regions = tiles(frame.size, span, span, 0.85)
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


def _match_colours(picture: Pixels, gallery: Gallery, width: int, height: int) -> np.ndarray:
    """High where a box has more of the object's rarer colours than its surroundings have."""
    lab = to_lab(picture)
    own = np.mean([np.square(view.colours) for view in gallery.views], axis=0)
    everywhere = histogram(lab).ravel()
    share = own / (own + 2 * everywhere / everywhere.sum() + 1e-5)
    bins = (lab[..., 0] >> 5, (lab[..., 1] - 64) >> 3, (lab[..., 2] - 64) >> 3)
    likely = share.astype(np.float32).reshape(LAB_BINS)[bins]
    inner = cv2.blur(likely, (max(round(0.7 * width), 1), max(round(0.7 * height), 1)))
    match = inner - 0.7 * cv2.blur(likely, (2 * width, 2 * height))
    rows, columns = len(match) - height + 1, match.shape[1] - width + 1
    return np.ascontiguousarray(match[height // 2 :, width // 2 :][:rows, :columns])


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
