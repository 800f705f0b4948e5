"""Unmarked look-alikes, which are followed so that they can win their own pixels."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from followspot.geometry import Box, Window
from followspot.masks import Mask
from followspot.methods.base import PROMPT_ROW, Memory, Recall, Score, State
from followspot.methods.prototypes import unit
from followspot.methods.steady import SteadyShape
from followspot.pictures import Picture
from followspot.prompts import Prompt
from followspot.tracking.assignment import has_room
from followspot.tracking.batching import Step, together
from followspot.tracking.evidence import Identity
from followspot.tracking.flow import FlowTemplate
from followspot.tracking.frames import EncodedFrame, coverage
from followspot.tracking.hypotheses import Award, Bid
from followspot.tracking.marks.decoding import decode_marks
from followspot.tracking.segmenter import Segmentation, Segmenter
from followspot.tracking.windows import close_window

NEAR = 0.1  # the least nearness of a mask that a distractor bids for
IN_VIEW = 0.8  # of its box: with this much in its marked object's window, it looks through that
LEAST_OVERLAP = 0.15  # of its expected mask, with one that it would share with its marked object
LOST_RESIDUAL = 0.55  # at which flow no longer says where a distractor is
PEAK = 0.45  # of the object's own likeness, that a place needs to be decoded
PLACES = 2  # that are decoded on one frame
LEAST_CONTRAST = -1.75  # under which a mask is a patch of the background


class Distractor(State):
    """It costs a look only while it is close to its marked object. Further off, flow carries it."""

    def __init__(self, identity: Identity, mask: Mask, memory: Memory, picture: Picture) -> None:
        self.identity, self.mask, self.memories = identity, mask, [memory]
        self.template: FlowTemplate | None = FlowTemplate(picture, mask, bends=False)
        self.has_looked = False  # on this frame
        self.merged = 0.0  # seconds since it last had a mask of its own
        self.age = 0.0  # seconds for which its marked object has been hidden

    def predict(self, frame: EncodedFrame) -> None:
        motion, self.has_looked = self.identity.motion, False
        motion.predict(frame.seconds)
        carried = self.template.carry(frame.picture, motion.expected) if self.template else None
        if carried and carried.residual < LOST_RESIDUAL:
            self.mask = carried.mask
            motion.update(carried.mask)
        else:
            self.template, self.merged = None, self.merged + frame.seconds

    def bid(
        self,
        segmenter: Segmenter,
        frame: EncodedFrame,
        name: str,
        rivals: Sequence[Segmentation],
        own: Identity,
        looks_too: bool,
    ) -> Step[Bid]:
        """For each mask that its `own` marked object has found, and for one of its own look."""
        identity, motion, settings = self.identity, self.identity.motion, segmenter.settings
        seen, expected = list(rivals), motion.expected_mask
        if looks_too:
            self.has_looked = True
            encoding = yield from frame.encode(self._window(frame, rivals))
            newest_first = enumerate(reversed(self.memories), 1)
            recall = Recall(
                list(zip(self.memories, (PROMPT_ROW, 0), strict=False)),
                [(memory.pointer, age / settings.recent_pointers) for age, memory in newest_first],
            )
            policy = SteadyShape(settings)
            centre = motion.expected.centre
            seen.append(
                (yield from segmenter.segment(frame, encoding, recall, policy, motion, centre))
            )
        found = [each for look in seen if (each := identity.weigh(look, expected))]
        found = [each for each in found if self._may_hold(each.mask, own)]
        for each in found:
            each.score -= settings.mark_advantage
        return replace(identity.bid(name), hypotheses=found, is_distractor=True)

    def _window(self, frame: EncodedFrame, rivals: Sequence[Segmentation]) -> Window:
        """One that is encoded already saves two thirds of a look."""
        motion, settings = self.identity.motion, self.identity.settings
        box, side = motion.expected, settings.sides.usual
        for window in (each.window for each in rivals if each.window.side == side):
            if (inside := box.intersection(window.box)) and inside.area > IN_VIEW * box.area:
                return window
        return close_window(box.centre, motion.extent, frame.size, settings)._replace(side=side)

    def _may_hold(self, mask: Mask, own: Identity) -> bool:
        """It never searches, so it is where it was heading or nowhere.

        Any bid adds to the assignment's total, so one for a mask that is plainly the marked
        object's would push that onto its second choice.
        """
        motion, theirs = self.identity.motion, own.motion
        near = motion.nearness(mask.box)
        if own.state == "tracked" and near < theirs.nearness(mask.box):
            # An object that comes closer outgrows its usual area, but not all at once.
            area, expected = max(theirs.usual_area, theirs.area), motion.expected_mask
            is_on_it = mask.overlap(expected) > LEAST_OVERLAP * expected.area
            return is_on_it and has_room(mask.area, motion.usual_area, area)
        return near > NEAR

    def commit(
        self, segmenter: Segmenter, frame: EncodedFrame, award: Award, is_in_the_way: bool
    ) -> Step[None]:
        """`is_in_the_way` says that it holds much of its marked object's best mask."""
        identity, hypothesis = self.identity, award.hypothesis
        if not (hypothesis and award.mask and hypothesis.segmentation):
            if self.has_looked:  # otherwise nothing is known of it, and it keeps its course
                self.template = None
                identity.miss(award.host, award.rivals)
            return
        self.mask = award.mask
        if award.is_whole and not is_in_the_way:
            self.merged = 0.0
        self.template = (
            None if award.touching else FlowTemplate(frame.picture, award.mask, bends=False)
        )
        identity.see(award.mask, "tracked", award.touching)
        identity.gallery.learn(hypothesis.segmentation.signature)
        seen = hypothesis.segmentation.limited_to(award.mask)
        self.memories[1:] = [(yield from segmenter.memorise(frame, seen, 0, binary=False))]


def size_ratio(area: float, other: float) -> float:
    return max(area / other, other / area)


def follow(segmenter: Segmenter, frame: EncodedFrame, seen: Segmentation) -> Step[Distractor]:
    mask = seen.chosen.mask
    assert mask is not None
    memory = yield from segmenter.memorise(frame, seen, 0, binary=True)
    return Distractor(
        Identity(mask, seen.signature, segmenter.settings), mask, memory, frame.picture
    )


def look_alikes_beside(
    segmenter: Segmenter, frame: EncodedFrame, own: Segmentation, known: Sequence[Mask]
) -> Step[list[Segmentation]]:
    """Things near the object, with its features and size, that are none of the `known` masks."""
    mask, settings = own.chosen.mask, segmenter.settings
    assert mask is not None
    prompts = [
        Prompt(box=Box.around(*place, *mask.box[2:]), points=[place])
        for place in _likely_places(own, mask.box, known, settings.neighbourhood)
    ]
    decoded = yield from together(decode_marks(segmenter, frame, own.window, p) for p in prompts)

    def likeness(seen: Segmentation) -> float:
        theirs, ours = seen.signature, own.signature
        if theirs.contrast < LEAST_CONTRAST:
            return 0.0
        return float(min(theirs.features @ ours.features, 0.2 + theirs.colours @ ours.colours))

    found: list[Segmentation] = []
    taken = list(known)
    for encoding, candidates in decoded:
        options = [
            Segmentation(encoding, replace(each, presence=5.0), Score(each.quality))
            for each in candidates
            if each.quality > settings.good_quality
            and each.mask
            and size_ratio(each.mask.area, mask.area) < settings.distractor_size_ratio
            and sum(map(each.mask.overlap, taken)) < 0.05 * each.mask.area
            and each.mask.box.iou(mask.box) < 0.2
        ]
        best = max(options, key=likeness, default=None)
        if best and best.chosen.mask and likeness(best) >= settings.distractor_likeness:
            found.append(best)
            taken.append(best.chosen.mask)
    return found


def _likely_places(
    own: Segmentation, box: Box, known: Sequence[Mask], reach: float
) -> list[tuple[float, float]]:
    """Where the window's features are most like the object's, away from the known masks."""
    window, cells, inside = own.window, own.encoding.cells, own.chosen.cells
    features = unit(own.encoding.features)
    direction = own.signature.features - unit(features[~inside].sum(axis=0))
    likeness = np.einsum("yxc,c->yx", features, direction)
    least = PEAK * likeness[inside].mean() if inside.any() else math.inf
    covered = np.zeros_like(likeness)
    for mask in known:
        if mask.box.intersection(window.box):
            covered += coverage(mask, window, cells)
    free = cv2.dilate(covered, np.ones((3, 3), np.uint8)) < 0.3
    margin = 2 * reach * math.sqrt(box.area)
    around = Box.around(*box.centre, box.w + margin, box.h + margin)
    (left, top), (right, bottom) = (
        window.corners_of(around, cells).round().astype(int).clip(0, cells)
    )
    width, height = (
        np.ceil(np.diff(window.corners_of(box, cells), axis=0)[0] / 2).astype(int).tolist()
    )
    smooth: Any = cv2.blur(likeness * free, (width | 1, height | 1))
    peaks = np.full_like(likeness, -1)
    peaks[top:bottom, left:right] = np.where(free & (likeness > least), smooth, -1)[
        top:bottom, left:right
    ]
    places = []
    for _ in range(PLACES):
        _, peak, _, (x, y) = cv2.minMaxLoc(peaks)
        if peak < least / 2:
            break
        places.append(window.to_source(Box(x, y, 1, 1), cells).centre)
        peaks[max(y - height, 0) : y + height + 1, max(x - width, 0) : x + width + 1] = -1
    return places
