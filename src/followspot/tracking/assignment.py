"""One decision for a frame: which hypothesis each object gets, and which pixels."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from followspot.geometry import close_pairs
from followspot.masks import Mask, box_of
from followspot.tracking.hypotheses import Award, Bid, Hypothesis
from followspot.tracking.ownership import divide

# Two masks can be two objects if together they exceed the larger by this share of the smaller.
ROOM_FOR_TWO = 0.35
CONTINUITY = 5.0  # logits for lying exactly on the expected mask, which tells look-alikes apart
PROMPT_WORTH = 1e3  # a person's word outweighs any evidence

Option = tuple[Bid, Hypothesis]


def assign(bids: Sequence[Bid], fixed: Sequence[Mask], max_overlap: float) -> dict[Bid, Award]:
    """The hypotheses of highest total score of which no two are the same object.

    `fixed` masks are other objects, already settled.
    """
    options = [(bid, each) for bid in bids for each in bid.hypotheses if each.score > 0]
    overlaps = _overlaps(options)
    clashes = [pair for pair, share in overlaps.items() if share > max_overlap and _is_one(*pair)]
    while True:
        chosen = dict(_best_set(options, clashes))
        masks = divide(chosen, fixed)
        empty = [(bid, each) for bid, each in chosen.items() if masks[bid] is None]
        if not empty:
            break
        options.remove(min(empty, key=_worth))
    claims = {bid: _worst_claim(bid, chosen, overlaps) for bid in bids}
    guests = _guests(bids, masks)
    guests |= {host: bid for bid, (_, host) in claims.items() if host and bid not in chosen}
    boxes = {bid: mask.box for bid, mask in masks.items() if mask}
    holders, touching = list(boxes), set(guests)
    for i, j in close_pairs(list(boxes.values()), 0):
        if holders[i].competes_with(holders[j]):
            touching |= {holders[i], holders[j]}
    awards = {}
    for bid in bids:
        own, (contested, rival) = masks.get(bid), claims[bid]
        rivals = [] if own else [box for other, box in boxes.items() if bid.competes_with(other)]
        host = box_of(masks.get(rival)) if rival and not own else None
        awards[bid] = Award(
            chosen.get(bid), own, contested, rival, host, guests.get(bid), bid in touching, rivals
        )
    return awards


def _worst_claim(
    bid: Bid, chosen: Mapping[Bid, Hypothesis], overlaps: Mapping[tuple[Option, Option], float]
) -> tuple[float, Bid | None]:
    """The rival that was awarded the most of the bid's best hypothesis, and that share."""
    wanted = bid, max(bid.hypotheses, key=lambda each: each.score, default=None)
    claims = [
        (share, other[0])
        for pair, share in overlaps.items()
        for own, other in (pair, pair[::-1])
        if own == wanted and chosen.get(other[0]) is other[1]
    ]
    return max(claims, key=lambda claim: claim[0], default=(0.0, None))


def _guests(bids: Sequence[Bid], masks: Mapping[Bid, Mask | None]) -> dict[Bid, Bid]:
    """For each object whose mask lies where a rival is thought to be covered, that rival."""
    return {
        host: bid
        for bid in bids
        if bid.is_covered and bid.expected and not masks.get(bid)
        for host, mask in masks.items()
        if mask and bid.competes_with(host) and mask.box.intersection(bid.expected.box)
    }


def _overlaps(options: Sequence[Option]) -> dict[tuple[Option, Option], float]:
    """For each pair of rival hypotheses that share pixels, their share of the smaller mask."""
    overlaps = {}
    for i, j in close_pairs([each.mask.box for _, each in options], 0):
        (bid, mine), (other, theirs) = pair = options[i], options[j]
        if bid.competes_with(other) and (shared := mine.mask.overlap(theirs.mask)):
            overlaps[pair] = shared / min(mine.mask.area, theirs.mask.area)
    return overlaps


def _is_one(first: Option, second: Option) -> bool:
    """Whether two overlapping masks are one object, and not two that touch."""
    (bid, mine), (other, theirs) = first, second
    if mine.prompted and theirs.prompted:
        return False
    if mine.exclusive or theirs.exclusive:
        return True
    union = mine.mask.area + theirs.mask.area - mine.mask.overlap(theirs.mask)
    return not has_room(union, bid.usual_area, other.usual_area)


def has_room(area: float, first: float, second: float) -> bool:
    """Whether so many pixels can be two objects of these usual areas."""
    return area >= max(first, second) + ROOM_FOR_TWO * min(first, second)


def _worth(option: Option) -> float:
    hypothesis = option[1]
    return (
        PROMPT_WORTH if hypothesis.prompted else hypothesis.score + CONTINUITY * hypothesis.overlap
    )


def _best_set(options: Sequence[Option], clashes: Sequence[tuple[Option, Option]]) -> list[Option]:
    """At most one option a bid, and none that clash, with the highest total worth."""
    best: dict[Bid, Option] = {}
    for option in options:
        best[option[0]] = max(best.get(option[0], option), option, key=_worth)
    firsts = set(best.values())
    if not any(a in firsts and b in firsts for a, b in clashes):
        return list(best.values())
    from highspy import Highs  # seldom needed

    solver = Highs()
    solver.silent()
    solver.setOptionValue("mip_rel_gap", 0.0)
    taken = {option: solver.addBinary() for option in options}
    pairs = [(a, b) for a, b in clashes if a in taken and b in taken]
    for bid in best:
        pairs += combinations(((bid, each) for each in bid.hypotheses if (bid, each) in taken), 2)
    solver.addConstrs(taken[a] + taken[b] <= 1 for a, b in pairs)
    worths = np.array([_worth(option) for option in options])
    worths -= 1e-4 * np.arange(len(options)) / len(options)  # a tie goes to the older object
    solver.maximize(
        solver.qsum(w * taken[o] for w, o in zip(worths.tolist(), options, strict=True))
    )
    values = solver.vals(list(taken.values()))
    return [option for option, value in zip(options, values, strict=True) if value > 0.5]
