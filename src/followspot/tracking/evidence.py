"""What tells an object from others, and the cues from which the fitted model weighs a mask."""

import math
from collections.abc import Sequence

from followspot.geometry import Box
from followspot.masks import Mask
from followspot.methods.base import State
from followspot.results import TrackState
from followspot.settings import Settings
from followspot.tracking.appearance import Gallery, Signature
from followspot.tracking.fitted import logit
from followspot.tracking.hypotheses import Bid, Hypothesis
from followspot.tracking.motion import MotionModel
from followspot.tracking.segmenter import Segmentation

EVEN_EVIDENCE = 3.5  # at which a mask is as likely right as wrong


class Identity(State):
    """How an object moves, how it looks, and how it was last seen."""

    def __init__(self, mask: Mask, first: Signature, settings: Settings) -> None:
        self.settings = settings
        self.motion = MotionModel(mask, settings)
        self.gallery = Gallery(first, settings.gallery_size)
        self.state: TrackState = "tracked"
        self.covered = 0.0  # seconds for which it may still be under the object that hid it
        self.cut = False  # whether the scene has changed since the last sighting
        # Later masks keep to the part that was marked.
        self.is_partial = mask.box.is_at_edge(mask.frame_size)
        self.lead: Box | None = None  # the newest of a chain of refused masks since that sighting
        self.lead_age = 0.0  # seconds

    @property
    def place(self) -> Box | None:
        """Where it is expected on this frame, unless it is lost."""
        return None if self.state == "hidden" and not self.covered else self.motion.expected

    @property
    def is_lost(self) -> bool:
        """Whether the last frame says little of where it is."""
        return self.state != "tracked" or self.cut

    def bid(self, name: str) -> Bid:
        """With no hypotheses yet."""
        motion = self.motion
        return Bid(
            name,
            [],
            motion.usual_area,
            motion.expected_mask,
            is_covered=self.covered > 0,
            proportions=motion.proportions,
        )

    def weigh(self, seen: Segmentation, expected: Mask | None) -> Hypothesis | None:
        if (mask := seen.chosen.mask) is None:
            return None
        cues = self._cues(seen, mask)
        score = logit("identity", cues) + EVEN_EVIDENCE - self.settings.evidence
        is_followed = expected and self.state != "hidden" and not self.cut
        overlap = mask.iou(expected) if expected and is_followed else 0.0
        return Hypothesis(mask, score, seen, cues, overlap=overlap)

    def see(self, mask: Mask, state: TrackState, touching: bool, swollen: bool = False) -> None:
        """End a frame with a mask."""
        self.motion.update(mask, jumped=self.cut, whole=not touching, swollen=swollen)
        self.state, self.cut, self.covered, self.lead = state, False, 0.0, None

    def miss(self, host: Box | None, rivals: Sequence[Box]) -> None:
        """End a frame with none. An object that a `host` has covered goes along with that one."""
        motion, centre = self.motion, self.motion.expected.centre
        if self.state != "hidden":
            self.covered = self.settings.covered_seconds if host else 0.0
        host = host or min(rivals, key=lambda box: math.dist(box.centre, centre), default=None)
        if self.covered > motion.step and host and host.intersection(motion.expected):
            self.covered -= motion.step
            motion.stay_within(host)
        else:
            self.covered = 0.0
        self.state, self.lead_age = "hidden", self.lead_age + motion.step
        if self.lead_age > self.settings.lead_seconds or self.cut:
            self.lead = None

    def refuse(self, hypothesis: Hypothesis) -> None:
        """Note a mask that was nearly taken. If it goes on from the last, it becomes the lead.

        An object that has turned round is unlike itself, but it is found again and again.
        """
        box, settings = hypothesis.mask.box, self.settings
        nearness = max(self.motion.nearness(box), self._near_lead(box))
        is_fair = settings.lead_evidence < hypothesis.score + settings.evidence <= settings.evidence
        if is_fair and nearness > settings.lead_nearness and not self.cut:
            self.lead, self.lead_age = box, 0.0

    def _near_lead(self, box: Box) -> float:
        if self.lead is None or self.cut:
            return 0.0
        return math.exp(-((math.dist(self.lead.centre, box.centre) / self.motion.size) ** 2))

    def _cues(self, seen: Segmentation, mask: Mask) -> dict[str, float]:
        motion, state = self.motion, "unsure" if self.covered else self.state
        features, colours, layout = self.gallery.likeness(seen.signature)
        if self.is_partial and self.is_lost:
            colours = layout = max(colours, self.gallery.part_likeness(seen.signature))
        colours, layout = max(colours, 0.5), max(layout, 0.5)  # light changes, and things turn
        near, is_lost = 0.0 if self.cut else motion.nearness(mask.box), self.is_lost
        # What vanished whole, and not behind something, may have been swung away by the camera.
        is_long_gone = state == "hidden" and motion.unseen > self.settings.jump_seconds
        may_have_jumped = is_long_gone and not motion.faded
        far = 0.0 if self.cut or may_have_jumped else min(motion.reach(mask.box), 1.5)
        return {
            "presence": min(seen.chosen.presence, 8.0),
            "features": features,
            "colours": colours,
            # With no continuity to go by, colours count for more. These are 0 at a usual likeness.
            "lost_colours": (colours - 0.95) * is_lost,
            "lost_layout": (layout - 0.93) * is_lost,
            "near": near * (state == "tracked"),
            "near_unsure": near * (state == "unsure"),
            # A neighbour is then the likelier find, so the place must be exact.
            "near_hidden": near**3 / math.sqrt(max(30 * motion.unseen, 1)) * (state == "hidden"),
            # An object that moves fast is still outlined clearly. A vague mask aside is another.
            "vague_jump": (1 - near) ** 2 * (1 - seen.chosen.quality) * (not is_lost),
            "lead": self._near_lead(mask.box) * seen.chosen.quality**2,
            "far": far,
            "out_of_reach": float(far > 1),
            "cut": float(self.cut),
        }
