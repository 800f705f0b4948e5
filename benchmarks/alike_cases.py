"""Frames on which finding by example is fitted and judged, each with every object of its kind."""

from typing import NamedTuple

import numpy as np
from clips import truth_in

from followspot import Box, Prompt
from followspot.finding.alike.examples import Example
from followspot.finding.alike.search import ExampleSearch
from followspot.media.sources import open_source

# Model-labelled: every object of the labelled one's kind on frame 0, where a clip labels only one.
BOXES = {
    "varied/Animal3": "504,172,49,54 571,182,46,58 765,204,40,56 230,186,25,36",
    "varied/S1606": """247,181,53,27 110,182,67,28 85,203,70,26 69,224,71,31 41,251,66,32
        217,201,57,26 195,221,69,30 174,247,69,31 0,207,41,25 0,229,36,28 803,132,61,20
        797,145,65,26 901,129,57,24 375,478,55,62""",
    "varied/group1_3": "546,220,39,101 629,248,35,100 692,188,46,100",
    "long/zebrafish1": "338,96,103,32 533,234,99,23 1547,111,53,96 379,518,49,86 443,591,54,98",
    "returns/group2_2": "620,316,29,65 689,272,21,60 845,446,25,62",
    "varied/birds": "261,132,54,154 326,132,69,156",
}


class Case(NamedTuple):
    clip: str
    example: int  # which object of frame 0
    frame: int  # that is searched


def _cases(clip, *pairs):
    return [Case(clip, *pair) for pair in pairs]


# The clips of one object have no other of its kind in view.
_ALONE = "masks/goat returns/car14 varied/Dog varied/wakeboard4 varied/Gull1"
FITTED = [
    *_cases("groups/three_flies", (0, 0), (1, 100), (2, 40)),
    *_cases("groups/zebrafish_fasttrack", (3, 0), (2, 80), (8, 190)),
    *_cases("groups/TUD-Campus", (1, 0), (0, 40), (2, 20)),
    *_cases("varied/Animal3", (0, 0), (3, 0)),
    *_cases("varied/S1606", (0, 0), (7, 0)),
    *_cases("varied/group1_3", (0, 0), (2, 0)),
    *_cases("long/zebrafish1", (0, 0), (3, 0)),
    *(Case(clip, 0, 30) for clip in _ALONE.split()),
    *(Case(clip, 0, 10) for clip in ("returns/person9", "masks/drift-chicane")),
]
_ALONE_TOO = "masks/camel masks/libby varied/CarScale long/Skiing"
JUDGED = [
    *_cases("groups/two_flies_clip", (0, 500), (1, 1000)),
    *_cases("groups/TUD-Stadtmitte", (0, 50), (1, 0), (3, 100)),
    *_cases("crowd/ADL-Rundle-6", (0, 100)),
    *_cases("returns/group2_2", (0, 0), (2, 0)),
    *_cases("varied/birds", (1, 0)),
    *(Case(clip, 0, 20) for clip in _ALONE_TOO.split()),
]


def boxes_of(footage, clip, frame):
    if clip in BOXES:
        return [Box.checked(each.split(",")) for each in BOXES[clip].split()]
    return [Box(*box) for box in truth_in(footage / clip)[:, frame].tolist() if box[2] > 0]


def searched(footage, case, tracker, min_score=None):
    """The frame, the example's mask on frame 0, and the finds."""
    with open_source(footage / case.clip / "video.mp4") as source:
        first, frame = source.frame(0), source.frame(case.frame)
    box = boxes_of(footage, case.clip, 0)[case.example]
    mask = tracker.preview(first, Prompt(box=box)).mask
    search = ExampleSearch(tracker.network, [Example.cut(first, mask)], frame.size, min_score)
    return frame, mask, search.detect(frame)


def hits(found, truth, least_iou=0.3):
    """How many true boxes have a find of their own. The animals' boxes are not tight."""
    ious = np.array([[a.iou(b) for b in truth] for a in found]).reshape(len(found), len(truth))
    count = 0
    while ious.size and ious.max() >= least_iou:
        row, column = np.unravel_index(ious.argmax(), ious.shape)
        ious[row], ious[:, column], count = 0, 0, count + 1
    return count
