"""One marked object since its latest prompt: its bounded state, and its part in each frame."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from followspot.geometry import Box, Window
from followspot.masks import Mask
from followspot.methods.base import Memory, Recall, State
from followspot.results import ObjectResult, TrackState
from followspot.settings import FULL_SIDE
from followspot.tracking.batching import Step
from followspot.tracking.cuts import CutDetector
from followspot.tracking.evidence import Identity
from followspot.tracking.fitted import sigmoid
from followspot.tracking.flow import Carried
from followspot.tracking.frames import EncodedFrame
from followspot.tracking.hypotheses import Award, Bid, Hypothesis
from followspot.tracking.marks.decoding import Marked
from followspot.tracking.risk import Risk, risk_of
from followspot.tracking.segmenter import Segmentation, Segmenter

BORROWING_COST = 0.5  # logits, for a mask that the object's own memories did not find
DOUBTFUL_MARK = 0.5  # a mark's confidence; a track is never surer than such a mark


@dataclass(eq=False)
class Proposal:
    """One object's working notes on one frame, which are dropped once it is committed."""

    bid: Bid
    recall: Recall | None = None
    predicted: Box | None = None  # by the method's own motion model, if it has one
    looks: list[Segmentation] = field(default_factory=list)
    carried: Carried | None = None
    beside: Sequence[Box] = ()  # where marked objects close by, and distractors, are expected
    is_cut: bool = False
    is_trusted: bool = False  # whether its award is fit to learn from; set by the commit
    prompted: "Tracklet | None" = None  # the one that a prompt on this frame has started
    distractors: list[Bid] = field(default_factory=list)  # in the order of the tracklet's

    @property
    def bids(self) -> list[Bid]:
        return [self.bid, *self.distractors]


class Tracklet(State):
    """In the papers' full view: one look at the whole frame, whose chosen mask is the object."""

    def __init__(
        self, segmenter: Segmenter, frame: EncodedFrame, marked: Marked, prompted: Sequence[Memory]
    ) -> None:
        self.settings = settings = segmenter.settings
        self.masks = segmenter.method.masks(settings)
        self.memories = segmenter.method.memories(settings, prompted)
        self.masks.observe(marked.segmentation.chosen)
        self.identity = Identity(marked.mask, marked.segmentation.signature, settings)
        self.cuts = CutDetector(frame.thumbnail, settings.cut_threshold)
        self.age = 0  # frames
        self.ceiling = marked.confidence if marked.confidence < DOUBTFUL_MARK else 1.0
        self.looked_at = frame.index
        self.remembered: tuple[int, ...]
        self.window, self.remembered = marked.segmentation.window, ()  # at the last look

    def predict(self, frame: EncodedFrame, name: str) -> Proposal:
        """Start a frame with all that needs no network. Several objects may do so at once."""
        identity, motion = self.identity, self.identity.motion
        self.age += 1
        motion.predict(frame.seconds)
        is_cut = self.cuts.is_cut(frame.thumbnail)
        identity.cut |= is_cut
        return Proposal(
            identity.bid(name), predicted=self.masks.advance(frame.elapsed), is_cut=is_cut
        )

    def propose(
        self,
        segmenter: Segmenter,
        frame: EncodedFrame,
        proposal: Proposal,
        others: Sequence[Box],
    ) -> Step[None]:
        """Offer hypotheses. `others` are where objects close by are expected."""
        seen = yield from self._look(
            segmenter, frame, proposal, Window(0, 0, *frame.size, FULL_SIDE)
        )
        self._offer(proposal, seen)

    def search(
        self,
        segmenter: Segmenter,
        frame: EncodedFrame,
        proposal: Proposal,
        awards: Mapping[Bid, Award],
        fixed: Sequence[Mask],
    ) -> Step[bool]:
        """Add hypotheses if the awards leave it in doubt, and say whether it did."""
        yield []
        return False

    def bid_for(self, proposal: Proposal, rivals: Sequence[Hypothesis]) -> None:
        """Also offer masks that another object found, for when the two have been one mask."""
        for theirs in rivals:
            is_new = all(theirs.mask.iou(each.mask) < 0.8 for each in proposal.bid.hypotheses)
            if (
                is_new
                and theirs.segmentation
                and (own := self._weigh(proposal, theirs.segmentation))
            ):
                own.score -= BORROWING_COST
                proposal.bid.hypotheses.append(own)

    def commit(
        self,
        segmenter: Segmenter,
        frame: EncodedFrame,
        proposal: Proposal,
        awards: Mapping[Bid, Award],
        fixed: Sequence[Mask],
    ) -> Step[ObjectResult]:
        award, identity = awards[proposal.bid], self.identity
        hypothesis, state = award.hypothesis, self._next_state(award)
        risk = risk_of(award, identity, proposal.is_cut)
        if not award.is_carried and (proposal.looks or award.mask):
            proposal.is_trusted = self._trusts(award)
            yield from self._remember(segmenter, frame, proposal, award)
        if award.mask:
            identity.see(
                award.mask, state, award.touching, bool(hypothesis and hypothesis.is_swollen)
            )
        else:
            identity.miss(award.host, award.rivals)
        return self.result(proposal.bid.name, award, self._confidence(hypothesis), risk)

    def result(self, name: str, award: Award, confidence: float, risk: Risk) -> ObjectResult:
        return ObjectResult(
            name,
            award.mask,
            min(confidence, self.ceiling),
            window=self.window,
            memories=self.remembered,
            unsure=self.identity.state == "unsure",
            carried=award.is_carried,
            key_frame=self.looked_at if award.is_carried else None,
            risk=risk.level,
            reason=risk.reason,
            rival=risk.rival,
        )

    def _look(
        self,
        segmenter: Segmenter,
        frame: EncodedFrame,
        proposal: Proposal,
        window: Window,
        erased: Sequence[Mask] = (),
        centre: tuple[float, float] | None = None,
    ) -> Step[Segmentation]:
        recall = proposal.recall = proposal.recall or self.memories.recall(self.age)
        encoding = yield from frame.encode(window, erased)
        centre = centre if self.identity.is_lost else None
        seen = yield from segmenter.segment(
            frame, encoding, recall, self.masks, self.identity.motion, centre
        )
        proposal.looks.append(seen)
        return seen

    def _offer(self, proposal: Proposal, seen: Segmentation) -> None:
        """The method's choice, and the look's other good masks, for when a rival takes that."""
        if (first := self._weigh(proposal, seen)) is None:
            return
        proposal.bid.hypotheses.append(first)
        ranked = sorted(zip(seen.candidates, seen.scores, strict=True), key=lambda c: -c[1].total)
        ceiling = first.score
        for candidate, score in ranked:
            mask = candidate.mask
            is_good = mask and candidate.quality > self.settings.good_quality
            if (
                mask
                and is_good
                and mask.iou(first.mask) < 0.8
                and (other := self._weigh(proposal, seen.choosing(candidate, score)))
            ):
                other.score = ceiling = min(other.score, ceiling - 0.5)
                other.overlap = min(other.overlap, first.overlap)  # or a stale shape would win
                proposal.bid.hypotheses.append(other)

    def _weigh(self, proposal: Proposal, seen: Segmentation) -> Hypothesis | None:
        """The network's word is final, so the score only ranks this object against others."""
        if (mask := seen.chosen.mask) is None:
            return None
        worth = seen.chosen.quality * sigmoid(seen.chosen.presence)
        return Hypothesis(mask, 2 + 4 * (worth + self.identity.motion.expected.iou(mask.box)), seen)

    def _confidence(self, hypothesis: Hypothesis | None) -> float:
        seen = hypothesis.segmentation if hypothesis else None
        return seen.chosen.quality * sigmoid(seen.chosen.presence) if seen else 0.0

    def _next_state(self, award: Award) -> TrackState:
        return "tracked" if award.mask else "hidden"

    def _trusts(self, award: Award) -> bool:
        """Whether the award is fit to be remembered."""
        return award.mask is not None

    def _is_passable(self, award: Award) -> bool:
        """Whether an award that is not trusted may still guide the next look."""
        return False

    def _remember(
        self, segmenter: Segmenter, frame: EncodedFrame, proposal: Proposal, award: Award
    ) -> Step[None]:
        seen = final_look(segmenter, proposal, award)
        proposal.recall = proposal.recall or self.memories.recall(self.age)
        self.window, self.looked_at = seen.window, frame.index
        self.remembered = tuple(memory.frame for memory, _ in proposal.recall.memories)
        if proposal.is_trusted or self.memories.wants_doubtful or self._is_passable(award):
            rejected = [each for each in seen.candidates if each.pointer is not seen.chosen.pointer]
            binary = self.memories.pins(self.age, seen.chosen, rejected)
            memory = yield from segmenter.memorise(frame, seen, self.age, binary)
            memory.trusted = proposal.is_trusted or not award.mask
            self.memories.add(memory)
        else:
            self.memories.skip()
        self.masks.observe(seen.chosen)


def final_look(segmenter: Segmenter, proposal: Proposal, award: Award) -> Segmentation:
    """The look that stands for the frame, with just the pixels that were awarded."""
    hypothesis = award.hypothesis
    if hypothesis and hypothesis.segmentation and award.mask:
        return hypothesis.segmentation.limited_to(award.mask)
    seen = proposal.looks[0]
    return segmenter.hidden(seen) if seen.chosen.mask else seen
