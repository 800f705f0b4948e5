"""A soft edge for a mask that is already known, from the decoder's logits."""

import math

import cv2
import numpy as np

from followspot.geometry import Box, Pixels
from followspot.masks import Mask
from followspot.prompts import Prompt
from followspot.tracking.batching import Step
from followspot.tracking.frames import EncodedFrame
from followspot.tracking.marks.decoding import decode_marks
from followspot.tracking.segmenter import Segmenter
from followspot.tracking.windows import close_window

BAND = 1.5  # cells of the decoder's grid by which the edge may move, to either side
LEAST_IOU = 0.6  # below this the network has seen something else, and the mask's own edge stays
GAIN = 2.0  # the plain sigmoid would leave a haze of background around the object
SLOPE = 3.0  # logits a pixel, by which alpha is brought to 0 or 1 beyond the band


def matte(segmenter: Segmenter, frame: EncodedFrame, mask: Mask) -> Step[tuple[Box, Pixels]]:
    """A part of the frame, and its (h, w) alpha from 0 to 255."""
    window = close_window(mask.box.centre, mask.box, frame.size, segmenter.settings)
    prompt = Prompt(box=mask.box, mask=mask)
    _, candidates = yield from decode_marks(segmenter, frame, window, prompt)
    overlaps = [mask.iou(each.raw_mask) if each.raw_mask else 0.0 for each in candidates]
    best = candidates[int(np.argmax(overlaps))]
    cell = max(window.w, window.h) / len(best.logits)
    band = BAND * cell if max(overlaps) >= LEAST_IOU else 0.0
    reach = 2 * math.ceil(band + 3)
    grown = Box.around(*mask.box.centre, mask.box.w + reach, mask.box.h + reach)
    region = grown.intersection(window.box)
    assert region is not None
    x, y, w, h = map(int, region)
    logits = GAIN * best.source_logits[y - window.y :, x - window.x :][:h, :w]
    bitmap = mask.within(region).view(np.uint8)
    inside, outside = (cv2.distanceTransform(each, cv2.DIST_L2, 5) for each in (bitmap, 1 - bitmap))
    depth = np.where(bitmap, inside - 0.5, 0.5 - outside).clip(-reach, reach)
    logits = logits.clip(SLOPE * (depth - band), SLOPE * (depth + band))
    alpha = (1 + np.tanh(logits / 2)) / 2  # the sigmoid, in a form that cannot overflow
    return region, (255 * alpha).round().astype(np.uint8)
