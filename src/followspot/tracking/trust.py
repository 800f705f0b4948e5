"""How far a tracklet believes the mask that it was awarded, and so what it may learn from it."""

from followspot.methods.base import State
from followspot.results import TrackState
from followspot.settings import Settings
from followspot.tracking.evidence import Identity
from followspot.tracking.hypotheses import Award
from followspot.tracking.motion import WHOLE

RISE, FALL = 0.5, 0.15  # the share of the way by which one look moves the usual score
UNSURE_CREDIT = 2.2  # about what an unsure track's own continuity adds, which confirms nothing


class Trust(State):
    """Its questions are asked before the identity has taken the award in."""

    def __init__(self, settings: Settings, identity: Identity) -> None:
        self.settings, self.identity = settings, identity
        self.usual_score = 0.0  # of its recent looks
        self.unconfirmed = 0.0  # seconds left before a rediscovered object is trusted

    def state_after(self, award: Award) -> TrackState:
        if award.mask is None:
            return "hidden"
        return "unsure" if self.still_unconfirmed(award) else "tracked"

    def still_unconfirmed(self, award: Award) -> float:
        """An object that turns up elsewhere is unsure until its evidence is strong, or a while."""
        if not (award.hypothesis and award.mask):
            return self.unconfirmed
        settings, identity = self.settings, self.identity
        surplus = award.hypothesis.score + settings.evidence - settings.sure_evidence
        if surplus >= UNSURE_CREDIT:
            return 0.0
        nearness = 0.0 if identity.cut else identity.motion.nearness(award.mask.box)
        if nearness < settings.jump_nearness:
            return settings.confirm_seconds if surplus < 0 else 0.0
        return self.unconfirmed

    def is_trusted(self, award: Award) -> bool:
        """Not a mask that is suddenly less like the object.

        A mask slides onto the background in a few frames, and once remembered it stays there.
        """
        least = self.usual_score - self.settings.learn_margin
        return bool(self._is_single(award) and award.hypothesis and award.hypothesis.score > least)

    def is_passable(self, award: Award) -> bool:
        """An object that turns, or comes onto other ground, is unlike itself but keeps its size."""
        seen = award.hypothesis.segmentation if award.hypothesis else None
        if not (seen and award.mask and self._is_single(award)):
            return False
        is_whole = award.mask.area > WHOLE * self.identity.motion.usual_area
        return is_whole and seen.chosen.quality > self.settings.passable_quality

    def observe(self, score: float) -> None:
        """Take in the score of a look that tracked the object."""
        change = score - self.usual_score
        self.usual_score += (RISE if change > 0 else FALL) * change

    def _is_single(self, award: Award) -> bool:
        """Whether it is a tracked mask, and neither a share of one nor one with more in it."""
        return (
            award.hypothesis is not None
            and self.state_after(award) == "tracked"
            and award.is_whole
            and not award.hypothesis.is_swollen
        )
