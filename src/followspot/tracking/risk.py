"""How likely a track is to go wrong on a frame, and why."""

from typing import NamedTuple

from followspot.tracking.evidence import Identity
from followspot.tracking.fitted import sigmoid
from followspot.tracking.hypotheses import Award

CUT_RISK, MERGED_RISK = 0.6, 0.7
NEGLIGIBLE = 0.1  # a risk that needs no reason
SWOLLEN = 1.3  # times the usual area: a mask this large may hold a distractor too
DIVIDED = 0.65  # of its hypothesis: an object that kept less was one mask with its rival
CLEAR_QUALITY = 0.8  # the decoder doubts a mask that has run into something else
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
        if seen := award.hypothesis.segmentation:
            risks.append(Risk(1 - seen.chosen.quality / CLEAR_QUALITY, "unclear outline"))
    worst = max(risks, key=lambda risk: risk.level, default=Risk())
    if is_cut:  # which is then the cause of all other doubts
        return Risk(worst.level, "scene cut")
    return worst if worst.level >= NEGLIGIBLE else Risk(worst.level)


def _contact(award: Award, identity: Identity) -> Risk:
    """Touching is harmless. Tracks swap when two objects are one mask, and as they part."""
    assert award.hypothesis and award.mask
    other = award.guest or award.rival
    swelling = award.mask.area / identity.motion.usual_area
    hides_rival = award.guest and (swelling > SWOLLEN or not award.guest.is_distractor)
    is_merged = hides_rival or identity.covered > 0 or (award.rival and award.kept < DIVIDED)
    level = MERGED_RISK if is_merged else 1 - award.kept
    return Risk(level, "contact", other.name if other and not other.is_distractor else None)
