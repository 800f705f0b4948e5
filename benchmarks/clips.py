"""Labelled clips, the marks that people make on them, and the figures that a result earns.

A clip is a folder with video.mp4 and either groundtruth.txt (x,y,w,h a frame, zeros where the
object is away) or gt.txt (MOT). It may have masks/*.png. Two more sets are made from `long`:
`cutaways`, where the object vanishes at a cut and returns elsewhere, and `strangers`, where the
video goes on with another person. SET-backwards has a set's clips from their last frames to their
first. Choose no setting by those: they are the check on settings chosen forwards.
"""

import zlib
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from make_cutaways import PARTS, plan

from followspot import Box, Mask, Prompt
from followspot.masks import depth_of
from followspot.media.frames import Frame
from followspot.media.sources import open_source
from followspot.runs.annotations import Video, read_annotations
from followspot.runs.storage.review import RISK_THRESHOLD

STRANGERS = """Jogging-1+Woman Girl2+Human7 Woman+Jogging-1 Human7+Girl2 Crossing+Human7
Bolt+basketball basketball+Bolt person12_1+Woman Freeman1+DragonBaby DragonBaby+Freeman1
wakeboard7+Crossing Human7+Woman Woman+Girl2 Skiing+MotorRolling"""
ON_OBJECT = 0.1  # the least IoU of a box that is on its object
SHORTEST_ERROR = 5  # frames


@dataclass
class Clip:
    name: str  # SET/NAME
    truth: np.ndarray  # (objects, frames, 4)
    parts: list  # of (video, first frame, count, crop or None), shown one after another
    starts: dict = field(default_factory=lambda: {0: 0})  # the frame on which each is marked
    masks: list = field(default_factory=list)  # paths
    backwards: bool = False

    @property
    def fps(self):
        with open_source(self.parts[0][0]) as source:
            return float(source.fps)

    def frames(self):
        index, size = 0, None
        for video, first, count, crop in self.parts:
            with open_source(video) as source:
                for frame in source.frames(first, first + count, reverse=self.backwards):
                    if len(self.parts) > 1:
                        rgb = frame.crop(*crop) if crop else frame.rgb()
                        size = size or rgb.shape[1::-1]
                        frame = Frame(index, 0.0, size, cv2.resize(rgb, size))
                    yield frame
                    index += 1

    def frame(self, index):
        return next(islice(self.frames(), index, None))

    def mask(self, index):
        return Mask.from_array(cv2.imread(str(self.masks[index]), cv2.IMREAD_GRAYSCALE))

    def prompt(self, number, kind):
        """A tight box, a box with each side 5% to 20% too far out, or a click in the middle."""
        name, index = str(number), self.starts[number]
        box = Box(*self.truth[number, index].tolist())
        if kind == "click":
            middle = deepest(self.mask(index)) if self.masks else box.centre
            return Prompt(name, index, points=[middle])
        random = np.random.default_rng(zlib.crc32(self.name.partition("/")[2].encode()))
        return Prompt(name, index, grown(box, random.uniform(0.05, 0.2, 4) * (kind == "loose")))


def grown(box, margins):
    """`margins` are left, top, right and bottom, as shares of the box."""
    left, top, right, bottom = np.multiply(margins, (box.w, box.h) * 2).tolist()
    return Box(box.x - left, box.y - top, box.w + left + right, box.h + top + bottom)


def deepest(mask):
    x, y = cv2.minMaxLoc(depth_of(mask.crop))[3]
    return mask.x + x, mask.y + y


@cache
def clips_of(footage: Path, name: str):
    if name == "cutaways":
        made = (_cutaway(clip, seed) for seed in (0, 1) for clip in clips_of(footage, "long"))
        return [clip for clip in made if clip]
    if name == "strangers":
        return [_strangers(footage / "long", pair) for pair in STRANGERS.split()]
    if name.endswith("-backwards"):
        return list(map(_backwards, clips_of(footage, name.removesuffix("-backwards"))))
    return [read_clip(video.parent) for video in sorted((footage / name).glob("**/video.mp4"))]


def truth_in(folder):
    """(objects, frames, 4) boxes, in the order of their ids, with zeros where one is absent."""
    if not (folder / "gt.txt").exists():
        return np.loadtxt(folder / "groundtruth.txt", delimiter=",")[None]
    with open_source(folder / "video.mp4") as source:
        found = read_annotations(folder / "gt.txt", Video.of(source))
    ids = sorted({item.track for item in found.items})
    truth = np.zeros((len(ids), max(found.frames) + 1, 4))
    for item in found.items:
        truth[ids.index(item.track), item.frame] = item.box
    return truth


def read_clip(folder):
    name, video = f"{folder.parent.name}/{folder.name}", folder / "video.mp4"
    truth = truth_in(folder)
    if not (folder / "gt.txt").exists():
        masks = sorted(folder.glob("masks/*.png"))
        return Clip(name, truth, [(video, 0, truth.shape[1], None)], masks=masks)
    # Each is marked where it is first wholly in view and clear of the others.
    with open_source(video) as source:
        is_whole = (truth[..., :2] >= 0) & (truth[..., :2] + truth[..., 2:] <= source.size)
    others = overlaps(truth[:, None], truth) * ~np.eye(len(truth), dtype=bool)[..., None]
    clear = is_whole.all(axis=-1) & (truth[..., 2] > 0) & (others.max(axis=1) < 0.2)
    starts = {k: int(row.argmax()) for k, row in enumerate(clear) if row.any()}
    return Clip(name, truth, [(video, 0, truth.shape[1], None)], starts)


def _backwards(clip):
    """Marked on the last frame that shows the object clear of the picture's edge."""
    video, truth = clip.parts[0][0], clip.truth[0]
    with open_source(video) as source:
        is_inside = (truth[:, :2] > 0) & (truth[:, :2] + truth[:, 2:] < source.size)
    count = int(np.flatnonzero(is_inside.all(axis=1))[-1]) + 1
    name = clip.name.replace("/", "-backwards/")
    return Clip(name, truth[None, :count][:, ::-1], [(video, 0, count, None)], backwards=True)


def _cutaway(clip, seed):
    video = clip.parts[0][0]
    with open_source(video) as source:
        planned = plan(clip.truth[0], *source.size, np.random.default_rng(seed))
    if not planned:
        return None
    first, crops = planned
    firsts = first + np.cumsum((0, *PARTS[:-1]))
    parts = [
        (video, int(a), n, tuple(map(int, c))) for a, n, c in zip(firsts, PARTS, crops, strict=True)
    ]
    truth = [clip.truth[0, a : a + n] - (x, y, 0, 0) for _, a, n, (x, y, _, _) in parts]
    truth[1] = 0 * truth[1]
    return Clip(f"cutaways/{video.parent.name}-{seed}", np.concatenate(truth)[None], parts)


def _strangers(folder, pair):
    own, other = (read_clip(folder / name) for name in pair.split("+"))
    parts = [(clip.parts[0][0], 0, n, None) for clip, n in zip((own, other), PARTS, strict=False)]
    truth = np.concatenate([own.truth[0, : PARTS[0]], np.zeros((PARTS[1], 4))])
    return Clip(f"strangers/{pair}", truth[None], parts)


def overlaps(a, b):
    """The IoU of boxes along the last axis."""
    low = np.maximum(a[..., :2], b[..., :2])
    high = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:])
    shared = np.maximum(high - low, 0).prod(axis=-1)
    return shared / np.maximum(a[..., 2] * a[..., 3] + b[..., 2] * b[..., 3] - shared, 1e-9)


def figures(clip, boxes, risks):
    """Percentages and counts, from (objects, frames, 4) boxes and (objects, frames) risks."""
    truth = clip.truth
    counted = np.arange(truth.shape[1]) > [[clip.starts.get(k, np.inf)] for k in range(len(truth))]
    present, shown = counted & (truth[..., 2] > 0), counted & (boxes[..., 2] > 0)
    own, nearest = overlaps(boxes, truth), overlaps(boxes[:, None], truth).max(axis=1)
    if clip.name.startswith(("cutaways", "strangers")):
        back = PARTS[0] + PARTS[1]
        found = {"found": 100 * np.mean(own[0, back + 5 :] > 0.5)} if len(own[0]) > back else {}
        return {"hidden": 100 * np.mean(~shown[0, PARTS[0] : back])} | found
    right = shown & (own >= ON_OBJECT) & (own >= nearest - 0.2)
    wrong = shown & present & ~right
    shares = {"right": right.sum() / present.sum(), "wrong": wrong.sum() / present.sum()}
    if len(truth) == 1:
        held = [truth[0, 0]]
        for box, is_shown in zip(boxes[0, 1:], shown[0, 1:], strict=True):
            held.append(box if is_shown else held[-1])
        scored = overlaps(np.array(held), truth[0])[truth[0, :, 2] > 0]
        shares["auc"] = np.mean([scored > level / 20 for level in range(21)])
        shares["f"] = 2 * own[shown].sum() / (shown.sum() + present.sum())
    listed = _joined(risks >= RISK_THRESHOLD, round(clip.fps / 2)) | (counted & ~shown)
    shares["needless"] = (listed & right).sum() / max(right.sum(), 1)
    errors = [
        listed[k, max(start - 2, 0) : start + SHORTEST_ERROR].any()
        for k, row in enumerate(wrong)
        for start, stop in _runs(row)
        if stop - start >= SHORTEST_ERROR
    ]
    counts = {"errors": len(errors), "flagged": int(sum(errors))}
    return {name: 100 * float(share) for name, share in shares.items()} | counts


def _runs(flags):
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def _joined(flags, gap):
    """With short gaps filled, as the review's spans are."""
    for row in flags:
        for start, stop in _runs(~row):
            row[start:stop] = start > 0 and stop < len(row) and stop - start <= gap
    return flags
