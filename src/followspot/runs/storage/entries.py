"""One leg's result on one frame, as it is stored, and the rule that a pixel has one owner."""

import json
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from followspot.geometry import Window
from followspot.masks import Mask
from followspot.results import ObjectResult
from followspot.runs.planning.timeline import Shown


class Row(NamedTuple):
    """A row of `tracks.csv`. Its geometry is None while the object is hidden."""

    frame: int
    time: float
    object: str
    visible: bool
    confidence: float
    x: int | None
    y: int | None
    w: int | None
    h: int | None
    cx: float | None
    cy: float | None
    area: int | None


class Entry(NamedTuple):
    """The columns of the store's `results` table."""

    frame: int
    leg: str
    sweep: int  # counts up; masks of one sweep never overlap
    confidence: float
    window: str  # JSON
    memories: str  # JSON
    x: int | None = None
    y: int | None = None
    w: int | None = None
    h: int | None = None
    cx: float | None = None
    cy: float | None = None
    area: int | None = None
    # The mask is kept twice: `bits` loads in a time that follows the object's size and not the
    # frame's, and `rle` lets masks.jsonl be written again without loading any mask.
    bits: bytes | None = None
    rle: str | None = None  # JSON
    frame_width: int | None = None
    frame_height: int | None = None

    @classmethod
    def of(cls, frame: int, leg: str, sweep: int, result: ObjectResult) -> "Entry":
        window = json.dumps(result.window and list(map(int, result.window)))
        memories = json.dumps(list(map(int, result.memories)))
        hidden = cls(frame, leg, sweep, round(float(result.confidence), 4), window, memories)
        if (mask := result.mask) is None:
            return hidden
        cx, cy = mask.centroid
        return hidden._replace(
            x=int(mask.x),
            y=int(mask.y),
            w=mask.crop.shape[1],
            h=mask.crop.shape[0],
            cx=round(cx, 2),
            cy=round(cy, 2),
            area=mask.area,
            bits=zlib.compress(np.packbits(mask.crop).data, 1),
            rle=json.dumps(mask.to_rle(), separators=(",", ":")),
            frame_width=mask.frame_size[0],
            frame_height=mask.frame_size[1],
        )

    def mask(self) -> Mask | None:
        if self.bits is None:
            return None
        assert self.w and self.h and self.frame_width and self.frame_height
        packed = np.frombuffer(zlib.decompress(self.bits), np.uint8)
        crop = np.unpackbits(packed, count=self.w * self.h).view(bool).reshape(self.h, self.w)
        return Mask(crop, self.x or 0, self.y or 0, (self.frame_width, self.frame_height))

    def result(self, name: str, number: int) -> ObjectResult:
        window, memories = json.loads(self.window), tuple(json.loads(self.memories))
        return ObjectResult(
            name, self.mask(), self.confidence, number, window and Window(*window), memories
        )

    def row(self, name: str, time: float) -> Row:
        geometry = self.x, self.y, self.w, self.h, self.cx, self.cy, self.area
        return Row(self.frame, time, name, self.bits is not None, self.confidence, *geometry)

    def may_overlap(self, other: "Entry") -> bool:
        if self.bits is None or other.bits is None:
            return False
        (x, y, w, h), (ox, oy, ow, oh) = (
            (e.x or 0, e.y or 0, e.w or 0, e.h or 0) for e in (self, other)
        )
        return x < ox + ow and ox < x + w and y < oy + oh and oy < y + h

    def without(self, other: "Entry") -> "Entry":
        result, taken = self.result("", 0), other.mask()
        if not (result.mask and taken and result.mask.overlap(taken)):
            return self
        rest = result.mask.without(taken)
        result = replace(result, mask=rest, confidence=result.confidence if rest else 0.0)
        return Entry.of(self.frame, self.leg, self.sweep, result)


def settle(shown: Iterable[Shown], entries: Mapping[str, Entry]) -> list[tuple[Shown, Entry]]:
    """The entries that are shown, in object order. A contested pixel goes to the later sweep.

    A sweep has already left to earlier results the pixels that are theirs, so what is still
    contested was claimed by a prompt. Settling it here keeps the loser whole for an undo.
    """
    pairs = [(place, entries[place.leg]) for place in shown if place.leg in entries]
    if len({entry.sweep for _, entry in pairs}) < 2:
        return pairs
    settled = []
    for place, entry in pairs:
        for _, rival in pairs:
            if rival.sweep > entry.sweep and entry.may_overlap(rival):
                entry = entry.without(rival)
        settled.append((place, entry))
    return settled
