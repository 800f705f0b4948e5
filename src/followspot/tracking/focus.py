"""A tracklet in the focus view: flow where it can, a small look where it must, a search if lost."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from followspot.geometry import Box, Window
from followspot.masks import Mask, box_of
from followspot.methods.base import Memory
from followspot.prompts import Prompt
from followspot.results import ObjectResult, TrackState
from followspot.tracking.batching import Step
from followspot.tracking.evidence import EVEN_EVIDENCE
from followspot.tracking.fitted import sigmoid
from followspot.tracking.frames import EncodedFrame
from followspot.tracking.hypotheses import Award, Bid, Hypothesis
from followspot.tracking.keyframes import KeyFrame, first_interval
from followspot.tracking.marks.decoding import Marked, sparse_prompt, take_mask
from followspot.tracking.neighbours import Neighbours
from followspot.tracking.search import Search
from followspot.tracking.segmenter import Segmentation, Segmenter, decode_call
from followspot.tracking.tracklet import Proposal, Tracklet
from followspot.tracking.trust import Trust
from followspot.tracking.windows import close_window, is_cut_off, outgrows

CARRIED_OVERLAP = 0.7  # a look's usual IoU with the expected mask, for a carried one to rank by
SELF_LIKENESS = 0.9  # of features: a larger mask this like the object may be the object, grown
PART_QUALITY = 0.4  # that a mask needs to replace a swollen one


class FocusTracklet(Tracklet):
    def __init__(
        self, segmenter: Segmenter, frame: EncodedFrame, marked: Marked, prompted: Sequence[Memory]
    ) -> None:
        super().__init__(segmenter, frame, marked, prompted)
        settings = self.settings
        self.carries = bool(segmenter.method.key_frames and settings.key_seconds)
        score = settings.key_evidence - settings.evidence
        self.key = KeyFrame(frame.picture, marked.mask, score, 0.0) if self.carries else None
        self.seeker = Search(settings)
        self.seeker.learn(marked.segmentation.encoding, marked.mask.box, self.identity.motion.size)
        self.neighbours = Neighbours(settings, self.identity)
        self.side = marked.segmentation.window.side  # of its close looks
        self.trust = Trust(settings, self.identity)

    def predict(self, frame: EncodedFrame, name: str) -> Proposal:
        proposal, identity = super().predict(frame, name), self.identity
        is_followed = identity.state == "tracked" or identity.covered > 0
        self.seeker.advance(frame.seconds, is_followed, proposal.is_cut)
        self.neighbours.predict(frame, proposal.is_cut)
        if proposal.is_cut:
            self.key = None
        if self.key:
            proposal.carried = self.key.carry(frame, identity.motion.expected, self.settings)
        return proposal

    def propose(
        self, segmenter: Segmenter, frame: EncodedFrame, proposal: Proposal, others: Sequence[Box]
    ) -> Step[None]:
        key, carried, identity = self.key, proposal.carried, self.identity
        proposal.beside = [*others, *self.neighbours.places]
        longest = self._longest_carry(frame, proposal.beside) if carried else 0.0
        if carried and longest:
            proposal.bid.expected = carried.mask
        if key and carried and key.accepts(carried, self.settings, longest):
            hypothesis = Hypothesis(carried.mask, key.score, overlap=CARRIED_OVERLAP)
            proposal.bid.hypotheses.append(hypothesis)
        elif not self.carries or identity.state != "hidden" or self.seeker.looks_home:
            yield from self._look_home(segmenter, frame, proposal)
            looks = proposal.looks[-1:]
            yield from self.neighbours.bid(segmenter, frame, proposal, looks, identity.place)
            for bid in proposal.distractors:
                if bid.is_covered or proposal.bid.is_covered:
                    self.bid_for(proposal, [each for each in bid.hypotheses if each.score > 0])

    def search(
        self,
        segmenter: Segmenter,
        frame: EncodedFrame,
        proposal: Proposal,
        awards: Mapping[Bid, Award],
        fixed: Sequence[Mask],
    ) -> Step[bool]:
        award, own = awards[proposal.bid], proposal.bid
        is_tracked = self._next_state(award) == "tracked"
        if is_tracked and award.is_whole:
            return False
        rivals = {b: a.mask for b, a in awards.items() if a.mask and own.competes_with(b)}
        marked = [*fixed, *(mask for bid, mask in rivals.items() if not bid.is_distractor)]
        erases = self.settings.erase_rivals
        has_lost = not award.is_whole and any(each.score > 0 for each in own.hypotheses)
        if has_lost and (erases or not proposal.looks):
            erased = [*fixed, *rivals.values()] if erases else []
            yield from self._look_home(segmenter, frame, proposal, erased)
        at_home = len(proposal.looks)
        if not (is_tracked or self.identity.covered):
            taken = [*(mask.box for mask in marked), *self.neighbours.places]
            for region in self.seeker.regions(frame, self.identity, box_of(award.mask), taken):
                yield from self._glance(
                    segmenter, frame, proposal, region, marked if erases else []
                )
        yield from self.neighbours.bid(segmenter, frame, proposal, proposal.looks[at_home:])
        return True

    def commit(
        self,
        segmenter: Segmenter,
        frame: EncodedFrame,
        proposal: Proposal,
        awards: Mapping[Bid, Award],
        fixed: Sequence[Mask],
    ) -> Step[ObjectResult]:
        award = awards[proposal.bid]
        unconfirmed = self.trust.still_unconfirmed(award)
        result = yield from super().commit(segmenter, frame, proposal, awards, fixed)
        self.trust.unconfirmed = max(unconfirmed - frame.seconds, 0)
        if not result.carried:
            self._learn(frame, proposal, award)
        if proposal.is_trusted and award.mask:
            yield from self._change_side(segmenter, frame, award.mask)
        if proposal.looks and segmenter.method.distractors and self.settings.max_distractors:
            yield from self.neighbours.commit(segmenter, frame, proposal, awards, fixed)
        return result

    def _weigh(self, proposal: Proposal, seen: Segmentation) -> Hypothesis | None:
        found = self.identity.weigh(seen, proposal.bid.expected)
        if found and self.identity.motion.outgrown_by(found.mask):
            box = found.mask.box
            holds_another = any(
                (shared := box.intersection(each)) and shared.area > each.area / 2
                for each in proposal.beside
            )
            found.is_swollen = holds_another or found.cues["features"] < SELF_LIKENESS
        return found

    def _evidence(self, hypothesis: Hypothesis) -> float:
        return hypothesis.score + self.settings.evidence

    def _confidence(self, hypothesis: Hypothesis | None) -> float:
        return sigmoid(self._evidence(hypothesis) - EVEN_EVIDENCE) if hypothesis else 0.0

    def _next_state(self, award: Award) -> TrackState:
        return self.trust.state_after(award)

    def _trusts(self, award: Award) -> bool:
        return self.trust.is_trusted(award)

    def _is_passable(self, award: Award) -> bool:
        return self.trust.is_passable(award)

    def _longest_carry(self, frame: EncodedFrame, rivals: Sequence[Box]) -> float:
        """In seconds, for an object that moves. Flow would follow whatever passes over it."""
        settings, motion = self.settings, self.identity.motion
        box = motion.expected
        if any(
            (shared := box.intersection(each))
            and shared.area > settings.crossing_overlap * box.area
            for each in rivals
        ):
            return 0.0
        is_crowded = box.is_at_edge(frame.size) or any(
            box.gap(each) < settings.contact_distance * motion.size for each in rivals
        )
        return (settings.contact_seconds or 0) if is_crowded else math.inf

    def _look_home(
        self,
        segmenter: Segmenter,
        frame: EncodedFrame,
        proposal: Proposal,
        erased: Sequence[Mask] = (),
    ) -> Step[None]:
        """Where flow, a lead, or else the motion model puts the object."""
        motion, expected = self.identity.motion, proposal.bid.expected
        centre = (self.identity.lead or box_of(expected) or motion.expected).centre
        place = Box.around(*centre, *motion.extent[2:])
        yield from self._look_closely(segmenter, frame, proposal, place, erased)

    def _look_closely(
        self,
        segmenter: Segmenter,
        frame: EncodedFrame,
        proposal: Proposal,
        place: Box,
        erased: Sequence[Mask],
    ) -> Step[None]:
        window = close_window(place.centre, place, frame.size, self.settings, self.side)
        seen = yield from self._look(segmenter, frame, proposal, window, erased, place.centre)
        if (box := seen.box) and is_cut_off(box, window, frame.size):
            shape = Box(0, 0, max(box.w, place.w), max(box.h, place.h))
            window = close_window(box.centre, shape, frame.size, self.settings, self.side)
            seen = yield from self._look(segmenter, frame, proposal, window, erased, box.centre)
        if (
            segmenter.method.keeps_size
            and not self.identity.is_lost
            and (found := self._weigh(proposal, seen))
            and found.is_swollen
        ):
            seen = yield from self._look_within(segmenter, frame, seen, place.centre)
            proposal.looks[-1] = seen
        self._offer(proposal, seen)

    def _look_within(
        self,
        segmenter: Segmenter,
        frame: EncodedFrame,
        swollen: Segmentation,
        centre: tuple[float, float],
    ) -> Step[Segmentation]:
        """Decode a look again from a box of the usual size, to shed what is not the object."""
        motion, window = self.identity.motion, swollen.window
        marks = sparse_prompt(Prompt(box=Box.around(*centre, *motion.usual[2:])), window)
        (decoded,) = yield [decode_call(swollen.encoding, swollen.conditioned, *marks)]
        presence = swollen.chosen.presence  # the network is sure of whatever is given a box
        options = [
            swollen.choosing(replace(each, presence=presence), self.masks.score(each))
            for each in (*swollen.candidates, *segmenter.candidates(frame, window, decoded, motion))
            if each.quality > PART_QUALITY and each.mask and not motion.outgrown_by(each.mask)
        ]
        return max(options, key=lambda each: each.score.total, default=swollen)

    def _glance(
        self,
        segmenter: Segmenter,
        frame: EncodedFrame,
        proposal: Proposal,
        region: Box,
        erased: Sequence[Mask],
    ) -> Step[None]:
        """Whatever turns up gets a close look, so that all hypotheses are judged alike."""
        window = Window.covering(region, frame.size, self.settings.sides.usual)
        seen = yield from self._look(segmenter, frame, proposal, window, erased, region.centre)
        rough, usual = self._weigh(proposal, seen), self.identity.motion.extent
        if rough is None or self._evidence(rough) < self.settings.glance_evidence:
            return
        box = rough.mask.box
        if all(box.iou(each.mask.box) <= 0.5 for each in proposal.bid.hypotheses):
            place = Box.around(*box.centre, math.sqrt(box.w * usual.w), math.sqrt(box.h * usual.h))
            yield from self._look_closely(segmenter, frame, proposal, place, erased)

    def _change_side(self, segmenter: Segmenter, frame: EncodedFrame, mask: Mask) -> Step[None]:
        """Once it has grown or shrunk enough, hand a trusted mask over to the other side.

        The encoder's features differ so much between sides that it would be unlike itself.
        """
        place = Box.around(*mask.box.centre, *self.identity.motion.extent[2:])
        if not outgrows(self.side, place, frame.size, self.settings):
            return
        window = close_window(place.centre, place, frame.size, self.settings)
        seen, _, _, given = yield from take_mask(segmenter, frame, window, mask)
        self.memories.add((yield from segmenter.memorise(frame, seen, self.age, False, given)))
        self.identity.gallery.learn(seen.signature)
        self.side = window.side

    def _learn(self, frame: EncodedFrame, proposal: Proposal, award: Award) -> None:
        """From a frame that was not carried."""
        identity, settings, won = self.identity, self.settings, award.hypothesis
        earlier, self.key = self.key, None
        if not (won and won.segmentation and award.mask):
            twins = self.neighbours.places
            new = (
                h for h in proposal.bid.hypotheses if all(h.mask.box.iou(at) < 0.3 for at in twins)
            )
            if refused := max(new, key=lambda each: each.score, default=None):
                identity.refuse(refused)
            return
        seen, evidence = won.segmentation, self._evidence(won)
        if identity.state != "tracked":
            return
        self.trust.observe(won.score)
        if seen.chosen.quality <= settings.good_quality:
            return
        if proposal.is_trusted and evidence >= settings.learn_evidence:
            identity.gallery.learn(seen.signature)
            if evidence >= settings.key_evidence and not identity.motion.faded:
                self.seeker.learn(seen.encoding, award.mask.box, identity.motion.size)
        # Distractors do not bid on carried frames, where a share would pass for the whole object.
        is_shared = proposal.distractors and not award.is_whole
        is_plain = not (is_shared or won.is_swollen)
        if self.carries and is_plain and evidence >= settings.key_evidence:
            interval = (
                earlier.next_interval(proposal.carried, award.mask, settings)
                if earlier
                else first_interval(award.mask, settings)
            )
            self.key = KeyFrame(frame.picture, award.mask, won.score, interval)
