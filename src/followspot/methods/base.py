"""What policies see, and the two protocols that they follow.

`age` counts an object's frames from its latest prompt, which is age 0, in whichever
direction it is tracked.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import cv2
import numpy as np

from followspot.geometry import Bitmap, Box, Floats, Window, resize
from followspot.masks import Mask, drop_specks
from followspot.methods.prototypes import lengths_of
from followspot.network.base import Output
from followspot.settings import Settings

PROMPT_ROW = 6  # of the temporal embedding; row 0 is the newest memory's


class State:
    """Its attributes are saved in a snapshot: numbers, text, arrays, containers, other State."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """One of the decoder's masks."""

    logits: Floats  # (side / 4, side / 4), over the window
    quality: float  # the decoder's own estimate of its IoU
    presence: float  # the logit that the object is in the window at all
    pointer: Floats  # (256,)
    window: Window
    frame_size: tuple[int, int]
    keep_specks: bool = False
    expected: Box | None = None  # where the tracker's motion model puts the object
    usual: Box | None = None  # the object's usual width and height, at the origin

    @cached_property
    def window_logits(self) -> Floats:
        return resize(self.logits, self.window.side, self.window.side)

    @property
    def source_logits(self) -> Floats:
        """(window.h, window.w): a value for each source pixel."""
        return resize(self.logits, self.window.w, self.window.h)

    @cached_property
    def box(self) -> Box | None:
        """The extent of the positive logits in source pixels, specks included, as in SAMURAI."""
        if (cells := Box.of(self.logits > 0)) is None:
            return None
        # Only those cells and their neighbours need be enlarged to the window's pixels.
        left, top = max(int(cells.x) - 1, 0), max(int(cells.y) - 1, 0)
        part = self.logits[top : int(cells.bottom) + 1, left : int(cells.right) + 1]
        zoom = self.window.side // len(self.logits)
        extent = Box.of(resize(part, zoom * part.shape[1], zoom * part.shape[0]) > 0)
        return extent and self.window.to_source(
            extent.moved(zoom * left, zoom * top), self.window.side
        )

    @cached_property
    def raw_mask(self) -> Mask | None:
        """The mask in source pixels, specks included."""
        return Mask.from_array(self.source_logits > 0, *self.window[:2], self.frame_size)

    @cached_property
    def mask(self) -> Mask | None:
        """The mask in source pixels, as it is reported."""
        mask = self.raw_mask
        return mask if mask is None or self.keep_specks else drop_specks(mask)

    @cached_property
    def cells(self) -> Bitmap:
        """SAMITE's hard mask on the (g, g) grid. A visible object has at least one cell."""
        count = len(self.logits) // 4
        cells = resize(self.logits, count, count) >= 0
        if not cells.any() and self.logits.max() > 0:
            x, y = cv2.minMaxLoc(self.logits)[3]
            cells[y // 4, x // 4] = True
        return cells


class Score(NamedTuple):
    total: float  # the highest wins
    motion: float | None = None  # IoU with the predicted box, where there is one


@dataclass(eq=False)
class Memory(State):
    """What is known of one frame. Policies keep the ones that they may want."""

    age: int
    frame: int
    tokens: Output  # (n, 64), from the memory encoder
    pointer: Floats  # (256,)
    cells: Bitmap  # (g, g), the hard mask
    features: Floats | None  # (g, g, 256), the encoder's; kept only for SAMITE's check
    foreground: Floats  # (256,), the mean feature under the mask
    background: Floats
    quality: float
    presence: float
    motion: float | None
    box: Box | None  # None where the object was hidden
    window: Window
    pinned: bool = False
    trusted: bool = True  # false while the focus view is still testing a sighting

    @property
    def visible(self) -> bool:
        return self.box is not None

    @cached_property
    def feature_lengths(self) -> Floats:
        assert self.features is not None
        return lengths_of(self.features)


@dataclass(frozen=True)
class Recall:
    """What one frame attends to."""

    memories: list[tuple[Memory, int]]  # each with its temporal row; the newest comes last
    pointers: list[tuple[Floats, float]]  # each with its distance in time, 1 at 15 frames
    scores: dict[int, float] = field(default_factory=dict)  # by frame, for `--explain`


class MaskPolicy(State, ABC):
    """Chooses among a frame's candidates. Each object has its own, made anew at each prompt."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def advance(self, elapsed: float) -> Box | None:
        """Start a frame, `elapsed` frame periods after the last; give the expected box, if any."""
        return None

    @abstractmethod
    def score(self, candidate: Candidate) -> Score:
        """Rate a candidate, changing no state: a frame may be looked at several times."""

    def observe(self, chosen: Candidate) -> None:
        """End the frame, or the prompted one, with its winner; hidden, its box is None."""


class MemoryPolicy(State, ABC):
    """Keeps a bounded set of memories. Each object has its own, made anew at each prompt."""

    wants_doubtful = True  # if false, no memory is made where the object is hidden or unsure

    def __init__(self, settings: Settings, prompted: Sequence[Memory]) -> None:
        self.settings = settings
        self.prompted = list(prompted)  # oldest first; the last is at age 0
        self.pointers: list[tuple[Floats, int]] = []  # with their ages

    @abstractmethod
    def add(self, memory: Memory) -> None:
        """Offered every frame that the network looked at after the prompt, in order.

        A frame on which the focus view changes its side is offered twice, once at each side.
        """

    @abstractmethod
    def recall(self, age: int) -> Recall:
        """The memories and pointers for the frame of this age."""

    def skip(self) -> None:
        """Stands in for `add` on a frame of which no memory was made."""

    def pins(self, age: int, chosen: Candidate, rejected: Sequence[Candidate]) -> bool:
        """Whether this frame's memory is made from its binary mask, as a prompted one is."""
        return False

    def keep_pointer(self, memory: Memory) -> None:
        self.pointers = [*self.pointers, (memory.pointer, memory.age)]
        del self.pointers[: -self.settings.recent_pointers]

    def standard_recall(self, age: int, recent: Sequence[Memory], **extra: Any) -> Recall:
        """SAM 2.1's layout: the prompts, then `recent` (oldest first), and the kept pointers."""
        rows = np.arange(len(recent))[::-1].tolist()
        memories = [(memory, PROMPT_ROW) for memory in self.prompted]
        pointers = [(self.prompted[-1].pointer, 0), *self.pointers]
        span = self.settings.recent_pointers
        return Recall(
            memories + list(zip(recent, rows, strict=True)),
            [(pointer, (age - then) / span) for pointer, then in pointers],
            **extra,
        )
