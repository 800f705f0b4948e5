"""One marked object's distractors: when they are born, what they bid, and when they are dropped."""

from collections.abc import Mapping, Sequence

from followspot.geometry import Box
from followspot.masks import Mask
from followspot.methods.base import State
from followspot.settings import Settings
from followspot.tracking.batching import Step, together
from followspot.tracking.distractors import (
    Distractor,
    follow,
    look_alikes_beside,
    size_ratio,
)
from followspot.tracking.evidence import Identity
from followspot.tracking.frames import EncodedFrame
from followspot.tracking.hypotheses import Award, Bid
from followspot.tracking.segmenter import Segmentation, Segmenter
from followspot.tracking.tracklet import Proposal

SAME_NEARNESS = 0.3


class Neighbours(State):
    def __init__(self, settings: Settings, own: Identity) -> None:
        self.settings, self.own = settings, own
        self.distractors: list[Distractor] = []

    @property
    def places(self) -> list[Box]:
        return [place for each in self.distractors if (place := each.identity.place)]

    def predict(self, frame: EncodedFrame, is_cut: bool) -> None:
        if is_cut:
            self.distractors = []
        for each in self.distractors:
            each.predict(frame)
            each.age = each.age + frame.seconds if self.own.state == "hidden" else 0.0

    def bid(
        self,
        segmenter: Segmenter,
        frame: EncodedFrame,
        proposal: Proposal,
        looks: Sequence[Segmentation],
        beside: Box | None = None,
    ) -> Step[None]:
        """Add their bids for the object's `looks`. One that is `beside` a box looks for itself."""
        name, closest = proposal.bid.name, self._closest(beside) if beside else None
        bids = yield from together(
            each.bid(segmenter, frame, name, looks, self.own, each is closest)
            for each in self.distractors
        )
        for earlier, bid in zip(proposal.distractors, bids, strict=False):
            bid.hypotheses += earlier.hypotheses
        proposal.distractors = bids

    def commit(
        self,
        segmenter: Segmenter,
        frame: EncodedFrame,
        proposal: Proposal,
        awards: Mapping[Bid, Award],
        fixed: Sequence[Mask],
    ) -> Step[None]:
        """After the object's own commit, on a frame where it looked."""
        motion, award = self.own.motion, awards[proposal.bid]
        won, blocker = (
            award.hypothesis,
            award.rival if award.contested > self.settings.max_overlap else None,
        )
        pairs = zip(self.distractors, proposal.distractors, strict=False)
        yield from together(
            each.commit(segmenter, frame, awards[bid], bid is blocker) for each, bid in pairs
        )
        marked = [
            *fixed,
            *(a.mask for bid, a in awards.items() if a.mask and not bid.is_distractor),
        ]
        self.distractors = [each for each in self.distractors if self._lives(each, marked)]
        known = marked + [
            each.mask
            for each in self.distractors
            if each.identity.state == "tracked" and not each.identity.motion.unseen
        ]
        found = self._twins(proposal, known)[:1]
        # Beside a doubtful mask, the look-alike may be the object itself.
        if won and won.segmentation and proposal.is_trusted and not found:
            taken = [*known, won.mask]  # what it lost of its mask is no new neighbour
            found = yield from look_alikes_beside(segmenter, frame, won.segmentation, taken)
        for new in (yield from together(follow(segmenter, frame, each) for each in found)):
            self._add(new)
        self.distractors.sort(
            key=lambda each: (
                each.identity.motion.unseen + motion.box.gap(each.mask.box) / motion.size
            )
        )
        del self.distractors[self.settings.max_distractors :]

    def _closest(self, box: Box) -> Distractor | None:
        """Of those in contact with it. In a herd, a look for each would treble the cost."""
        close = [
            each
            for each in self.distractors
            if box.gap((motion := each.identity.motion).expected)
            < self.settings.contact_distance * motion.size
        ]
        return min(close, key=lambda each: each.identity.motion.distance(box), default=None)

    def _add(self, new: Distractor) -> None:
        """One that went unseen nearby is this one, discovered again, and gives it a velocity."""
        for old in self.distractors:
            motion = old.identity.motion
            if motion.unseen and motion.nearness(new.mask.box) > SAME_NEARNESS:
                motion.update(new.mask)
                new.identity.motion = motion
                self.distractors.remove(old)
                break
        self.distractors.append(new)

    def _twins(self, proposal: Proposal, known: Sequence[Mask]) -> list[Segmentation]:
        """Look-alikes that the search found further off than the object can have gone."""
        return [
            each.segmentation
            for each in proposal.bid.hypotheses
            if each.segmentation
            and each.cues["out_of_reach"]
            and each.score + self.settings.evidence > self.settings.twin_evidence
            and self._is_its_size(each.mask.area)
            and not any(map(each.mask.overlap, known))
        ]

    def _lives(self, distractor: Distractor, marked: Sequence[Mask]) -> bool:
        settings, mask, unseen = self.settings, distractor.mask, distractor.identity.motion.unseen
        is_seen = distractor.identity.state == "tracked" and not unseen
        if is_seen and sum(map(mask.overlap, marked)) > settings.max_overlap * mask.area:
            return False  # it is another marked object
        if (
            self.own.state == "tracked"
            and self.own.motion.box.gap(mask.box) > settings.distractor_range * self.own.motion.size
        ):
            return False
        if distractor.age > settings.distractor_seconds and not self.own.motion.faded:
            return False  # an object that went all at once may have jumped to where this is
        area = max(distractor.identity.motion.usual_area, mask.area)
        # One that only ever gets a share may be sitting on the object itself.
        missed = max(unseen, distractor.merged)
        return missed <= settings.distractor_seconds and self._is_its_size(area, slack=1.5)

    def _is_its_size(self, area: float, slack: float = 1.0) -> bool:
        ratio = size_ratio(area, self.own.motion.usual_area)
        return ratio < slack * self.settings.distractor_size_ratio
