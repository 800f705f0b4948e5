"""One tracklet's result on one frame, as it is stored and as it is shown."""

import json
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from followspot.geometry import Box, Window
from followspot.masks import Mask
from followspot.results import ObjectResult, TrackState
from followspot.runs.planning.timeline import Shown, original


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
    state: TrackState
    carried: bool


class Entry(NamedTuple):
    """The columns of the store's `results` table."""

    frame: int
    tracklet: str
    propagation: int  # counts the passes over the source; masks of one pass never overlap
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
    unsure: bool = False
    carried: bool = False
    risk: float = 0.0
    reason: str = ""
    rival: str | None = None  # a tracklet's original key, which no renaming or swap changes

    @classmethod
    def of(cls, frame: int, tracklet: str, propagation: int, result: ObjectResult) -> "Entry":
        window = json.dumps(result.window and list(map(int, result.window)))
        memories = json.dumps(list(map(int, result.memories)))
        hidden = cls(
            frame,
            tracklet,
            propagation,
            round(float(result.confidence), 4),
            window,
            memories,
            unsure=bool(result.unsure),
            carried=bool(result.carried),
            risk=round(float(result.risk), 4),
            reason=result.reason,
            rival=result.rival,
        )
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

    @property
    def box(self) -> Box | None:
        return Box(self.x or 0, self.y or 0, self.w, self.h) if self.w and self.h else None

    def result(self, name: str, number: int, class_name: str | None = None) -> ObjectResult:
        window, memories = json.loads(self.window), tuple(json.loads(self.memories))
        return ObjectResult(
            name,
            self.mask(),
            self.confidence,
            number,
            window and Window(*window),
            memories,
            unsure=bool(self.unsure),
            carried=bool(self.carried),
            risk=self.risk,
            reason=self.reason,
            rival=self.rival,
            class_name=class_name,
        )

    def row(self, name: str, time: float) -> Row:
        visible = self.bits is not None
        geometry = self.x, self.y, self.w, self.h, self.cx, self.cy, self.area
        state: TrackState = "hidden" if not visible else "unsure" if self.unsure else "tracked"
        return Row(
            self.frame, time, name, visible, self.confidence, *geometry, state, bool(self.carried)
        )


def settle(shown: Iterable[Shown], entries: Mapping[str, Entry]) -> list[tuple[Shown, Entry]]:
    """The entries that are shown, in object order. A contested pixel goes to the later pass.

    The tracker leaves stored results their pixels, so what is still contested was claimed by a
    prompt. Settling it on reading keeps the loser whole for an undo.
    """
    pairs = [(place, entries[place.tracklet]) for place in shown if place.tracklet in entries]
    if len({entry.propagation for _, entry in pairs}) < 2:
        return pairs
    boxes = [(entry, box) for _, entry in pairs if (box := entry.box)]
    settled = []
    for place, entry in pairs:
        own, result = entry.box, None
        for later, box in boxes if own else ():
            if own and own.intersection(box) and _claim(later) > _claim(entry):
                result, taken = result or entry.result("", 0), later.mask()
                if result.mask and taken and result.mask.overlap(taken):
                    rest = result.mask.without(taken)
                    result = replace(result, mask=rest, confidence=result.confidence * bool(rest))
                    entry = Entry.of(entry.frame, entry.tracklet, entry.propagation, result)
        settled.append((place, entry))
    return settled


def _claim(entry: Entry) -> tuple[bool, int]:
    """A repair has no prompt of its own, and so takes nothing from a track that has."""
    return original(entry.tracklet) == entry.tracklet, entry.propagation


def rival_name(rival: str | None, shown: Iterable[Shown]) -> str | None:
    """The name that a result's rival has on its frame, if it is still there."""
    return next((each.name for each in shown if rival and original(each.tracklet) == rival), None)
