"""What measuring needs of a mask. It is stored with each result, so measuring loads no masks."""

import itertools
import math
from collections.abc import Mapping

import cv2
import numpy as np

from followspot.geometry import Box
from followspot.masks import Mask
from followspot.runs.storage.bodies import Body
from followspot.runs.storage.entries import Entry
from followspot.runs.storage.review import RISK_THRESHOLD, SCENE_CUT

TOUCH = 2  # pixels, centre to centre: masks touch across a gap of one
_REACH = cv2.getStructuringElement(cv2.MORPH_RECT, (2 * TOUCH + 1,) * 2)

# One result, as the store's `bodies` table packs it. A hidden object's box and body are NaN.
SAMPLE = np.dtype(
    [
        ("frame", "<i8"),
        ("time", "<f8"),
        ("propagation", "<i4"),
        ("confidence", "<f4"),
        ("box", "<f4", 4),
        ("centroid", "<f4", 2),  # of the whole mask
        *((name, "<f4") for name in Body._fields),
        ("leap", "u1"),  # the tracker's note of a break in the motion: 0, JUMP or CUT
    ]
)
JUMP, CUT = 1, 2
_LEAPS = {"jump": JUMP, SCENE_CUT: CUT}
_NOWHERE = (math.nan,) * len(Body._fields)


def samples_of(entries: Mapping[str, Entry], time: float) -> dict[str, tuple[bytes, list[str]]]:
    """For each of one frame's results, its packed `SAMPLE` and the keys of those it touches."""
    masks = {key: mask for key, entry in entries.items() if (mask := entry.mask())}
    touches = touching(masks)
    found = {}
    for key, entry in entries.items():
        body = Body.of(masks[key]) if key in masks else _NOWHERE
        centroid = masks[key].centroid if key in masks else _NOWHERE[:2]
        head = entry.frame, time, entry.propagation, entry.confidence, entry.box or _NOWHERE[:4]
        leap = _LEAPS.get(entry.reason, 0) if entry.risk >= RISK_THRESHOLD else 0
        sample = np.array((*head, centroid, *body, leap), SAMPLE)
        found[key] = sample.tobytes(), touches.get(key, [])
    return found


def touching(masks: Mapping[str, Mask]) -> dict[str, list[str]]:
    """For each mask that touches others, their keys."""
    found: dict[str, list[str]] = {}
    ordered = sorted(masks.items(), key=lambda pair: pair[1].x)
    for place, (key, mask) in enumerate(ordered, 1):
        near = _grown(mask.box)
        for other_key, other in itertools.islice(ordered, place, None):
            if other.x >= near.right:
                break
            if shared := near.intersection(other.box):
                region = _grown(shared)
                reach = cv2.dilate(mask.within(region).view(np.uint8), _REACH)
                if reach[other.within(region)].any():
                    found.setdefault(key, []).append(other_key)
                    found.setdefault(other_key, []).append(key)
    return found


def _grown(box: Box) -> Box:
    return Box(box.x - TOUCH, box.y - TOUCH, box.w + 2 * TOUCH, box.h + 2 * TOUCH)
