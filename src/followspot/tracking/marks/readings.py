"""A reading is one mask that a mark might mean. Its cues say how much it is like an object."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from followspot.geometry import Bitmap, Box, Window
from followspot.masks import Mask, drop_specks
from followspot.methods.base import Candidate
from followspot.methods.prototypes import mean_feature
from followspot.prompts import Prompt
from followspot.tracking.appearance import contrast_of
from followspot.tracking.batching import Step, together
from followspot.tracking.frames import EncodedFrame, Encoding
from followspot.tracking.marks.decoding import decode_marks
from followspot.tracking.segmenter import Segmenter


@dataclass(eq=False)
class Reading:
    candidate: Candidate
    encoding: Encoding
    prompt: Prompt  # what it was decoded from
    token: int  # which of the decoder's four masks it is
    grid: Bitmap  # the mask over the logits' grid, where a large picture costs no more
    box: Box  # in source pixels, as is `area`
    area: float
    cues: dict[str, float] = field(default_factory=dict)

    def likeness(self, other: "Reading") -> float:
        """From 0 to 1, like an IoU, also across windows."""
        return self.box.iou(other.box) * min(self.area, other.area) / max(self.area, other.area)


def decode_readings(
    segmenter: Segmenter, frame: EncodedFrame, asked: Sequence[tuple[Window, Prompt]]
) -> Step[list[Reading]]:
    """Every mask that the decoder offers for these prompts, each in its window."""
    decoded = yield from together(decode_marks(segmenter, frame, *each) for each in asked)
    readings = []
    for (window, prompt), (encoding, candidates) in zip(asked, decoded, strict=True):
        cells = window.side // 4
        for token, candidate in enumerate(candidates):
            if (found := Mask.from_array(candidate.logits > 0)) is None:
                continue
            found = drop_specks(found)
            box, area = window.to_source(found.box, cells), found.area * window.box.area / cells**2
            reading = Reading(candidate, encoding, prompt, token, found.to_array(), box, area)
            reading.cues = _object_cues(reading)
            readings.append(reading)
    return readings


def _object_cues(reading: Reading) -> dict[str, float]:
    logits, inside, features = reading.candidate.logits, reading.grid, reading.encoding.features
    bitmap: Any = inside.view(np.uint8)
    own = logits[inside]
    near_misses = np.count_nonzero((logits > -3) & ~inside)
    return {
        "quality": reading.candidate.quality,
        "stability": np.count_nonzero(own > 1) / np.count_nonzero(logits > -1),
        "depth": math.log1p(own.mean()),  # how far above 0 its logits lie
        "haze": near_misses / (own.size + near_misses),
        "contrast": contrast_of(mean_feature(features, bitmap), bitmap, reading.encoding),
    }
