"""Which object a box means. People draw them tight, loose, or cutting a little off."""

from dataclasses import replace

import numpy as np

from followspot.geometry import Box, Window
from followspot.methods.base import Candidate
from followspot.prompts import Prompt
from followspot.tracking.batching import Step
from followspot.tracking.frames import EncodedFrame
from followspot.tracking.marks.readings import Reading, decode_readings
from followspot.tracking.segmenter import Segmenter

# SAM 2 learnt from tight boxes and fills what it is given, so the box is also tried smaller.
SCALES = (1.0, 0.86, 0.72)
# A mask that passes a side by more than this share of the box is more than the person meant.
MAX_OVERSHOOT = 0.15
EDGE_SLOPE = 5.0  # logits a cell, about that of the decoder's own edges


def read_box(
    segmenter: Segmenter, frame: EncodedFrame, window: Window, box: Box
) -> Step[list[Reading]]:
    boxes = [Box.around(*box.centre, scale * box.w, scale * box.h) for scale in SCALES]
    readings = yield from decode_readings(
        segmenter, frame, [(window, Prompt(box=b)) for b in boxes]
    )
    readings = [reading for reading in readings if _part(reading, box).any()]
    for reading in readings:
        reading.cues |= _box_cues(reading, box)
    return readings


def trimmed(reading: Reading, box: Box) -> Candidate:
    """The reading, cut at each side of the box that it passes by far: a face, and not its body."""
    candidate, far = reading.candidate, _margins(reading.box, box) < -MAX_OVERSHOOT
    cells = len(candidate.logits)
    low, high = candidate.window.corners_of(box, cells)
    low, high = np.where(far[:2], low, -np.inf), np.where(far[2:], high, np.inf)
    centres = np.arange(cells)[:, None] + 0.5
    depth_x, depth_y = np.minimum(centres - low, high - centres).T  # cells inside the cuts
    ceiling = np.minimum.outer(depth_y, depth_x) * EDGE_SLOPE
    return replace(candidate, logits=np.minimum(candidate.logits, ceiling, dtype=np.float32))


def _box_cues(reading: Reading, box: Box) -> dict[str, float]:
    tried = reading.prompt.box
    assert tried is not None
    part = _part(reading, tried)
    return {
        "scale": tried.w / box.w,
        "slack": max(_margins(reading.box, box).max(), 0),
        "misfit": np.abs(_margins(reading.box, tried)).clip(0, 0.3).mean(),
        # An object touches its box here and there, while the ground runs along its sides.
        "rim": np.concatenate([part[0], part[-1], part[:, 0], part[:, -1]]).mean(),
    }


def _margins(inner: Box, box: Box) -> np.ndarray:
    """Left, top, right and bottom, as shares of the box; negative where `inner` sticks out."""
    gaps = inner.x - box.x, inner.y - box.y, box.right - inner.right, box.bottom - inner.bottom
    return np.divide(gaps, (box.w, box.h) * 2)


def _part(reading: Reading, box: Box) -> np.ndarray:
    """The reading's grid inside the box; at least one cell."""
    cells = len(reading.grid)
    corners = reading.encoding.window.corners_of(box, cells).round().astype(int)
    (left, top), (right, bottom) = corners.clip(0, [[cells - 1], [cells]])
    return reading.grid[top : max(bottom, top + 1), left : max(right, left + 1)]
