"""How likely a track is to go wrong on a frame, and why."""

from typing import NamedTuple

from followspot.tracking.evidence import SWOLLEN, Identity
from followspot.tracking.fitted import sigmoid
from followspot.tracking.hypotheses import Award

CUT_RISK, MERGED_RISK = 0.6, 0.7
NEGLIGIBLE = 0.1  # a risk that needs no reason
DOUBLED = 1.7  # times the usual area: a mask in lobes this large holds an unknown neighbour
EARLY_DOUBT = 2.0  # logits


class Risk(NamedTuple):
    level: float = 0.0
    reason: str = ""
    rival: str | None = None


def risk_of_mark(confidence: float) -> Risk:
    return Risk(1 - confidence, "doubtful mark" if confidence < 0.5 else "")


def risk_of(award: Award, identity: Identity, is_cut: bool) -> Risk:
    """`identity` is as it was before this frame."""
    risks = [Risk(CUT_RISK, "scene cut")] if is_cut else []
    if award.hypothesis and award.mask:
        strayed = 1.0 if identity.cut else 1 - identity.motion.nearness(award.mask.box)
        risks += [
            # Errors begin at a higher score than they go on at, so doubt is raised early.
            Risk(1 - sigmoid(award.hypothesis.score - EARLY_DOUBT), "low confidence"),
            Risk(0.9 * strayed, "jump"),
            _contact(award, identity),
        ]
    worst = max(risks, key=lambda risk: risk.level, default=Risk())
    if is_cut:  # which is then the cause of all other doubts
        return Risk(worst.level, "scene cut")
    return worst if worst.level >= NEGLIGIBLE else Risk(worst.level)


def _contact(award: Award, identity: Identity) -> Risk:
    """Touching is harmless. Tracks swap when two objects are one mask, and as they part."""
    assert award.hypothesis and award.mask
    other = award.guest or award.rival
    is_swollen = award.mask.area > SWOLLEN * identity.motion.usual_area
    is_doubled = (
        award.hypothesis.exclusive and award.mask.area > DOUBLED * identity.motion.usual_area
    )
    is_merged = is_doubled or (award.guest and (is_swollen or not award.guest.is_distractor))
    is_parting = identity.covered > 0 or (award.hypothesis.exclusive and award.rival is not None)
    level = MERGED_RISK if is_merged or is_parting else 1 - award.kept
    return Risk(level, "contact", other.name if other and not other.is_distractor else None)
