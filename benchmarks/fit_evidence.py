"""Fits the weights of the evidence for an identity, and judges them with each clip left out.

    python benchmarks/fit_evidence.py FOOTAGE SET...

It tracks each single-object clip, labels every hypothesis by the true box, and prints weights for
`identity` in followspot/tracking/weights.json. The hypotheses depend on the weights that were
used, so fit again after a large change, and confirm with accuracy.py.
"""

import argparse
from pathlib import Path

import numpy as np
from clips import ON_OBJECT, clips_of, overlaps
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from followspot import Settings, Tracker, load_network
from followspot.tracking.fitted import WEIGHTS

RIGHT = 0.4  # the least IoU of a right hypothesis; those between this and a wrong one are left out
PENALTY = 1e-4
PRESENT = np.array(list(WEIGHTS["identity"].values()), float)


class LoggingTracker(Tracker):
    def __init__(self, **options):
        super().__init__(**options)
        self.log = []  # of (frame, box, cues, whether it was awarded)

    def _commit(self, frame, proposals, awards, fixed):
        (bid,) = (proposal.bid for proposal in proposals.values())
        for each in bid.hypotheses:
            self.log.append((frame.index, each.mask.box, each.cues, each is awards[bid].hypothesis))
        return super()._commit(frame, proposals, awards, fixed)


def logged(clip, network):
    tracker = LoggingTracker(network=network, fps=clip.fps)
    for index, frame in enumerate(clip.frames()):
        tracker.update(frame, [] if index else [clip.prompt(0, "box")])
    return tracker.log


def examples(clip, log):
    """(n, cues + 2): the cues, whether the hypothesis is right, and its weight."""
    rows, last_sound = [], np.inf
    for index, box, cues, is_awarded in log:
        truth = clip.truth[0, index]
        iou = overlaps(np.array(box), truth)
        # Labels often say "absent" while a part is in view, but a made absence is certain.
        is_known = truth[2] or clip.name.startswith(("cutaways", "strangers"))
        if cues and is_known and index <= last_sound and not ON_OBJECT <= iou < RIGHT:
            rows.append([*(cues.get(name, 1) for name in WEIGHTS["identity"]), iou >= RIGHT])
        if is_awarded and is_known:  # once it is wrong, it compares with the wrong object
            last_sound = min(index, last_sound) if iou < ON_OBJECT else np.inf
    table = np.array(rows, float).reshape(-1, len(PRESENT) + 1)
    # A clip's many easy frames must not drown its few hard ones, nor a long clip a short one.
    kind = 2 * (table[:, list(WEIGHTS["identity"]).index("near")] > 0) + table[:, -1].astype(int)
    return np.c_[table, 1 / np.sqrt(np.bincount(kind)[kind])]


def fit(table):
    """Logistic regression."""
    cues, right, weights = table[:, :-2], table[:, -2], table[:, -1] / table[:, -1].sum()
    spread = np.r_[0, cues[:, 1:].std(axis=0)]  # the bias is free

    def loss(w):
        gradient = (weights * (expit(cues @ w) - right)) @ cues + 2 * PENALTY * spread**2 * w
        return log_loss(table, cues @ w) + PENALTY * np.square(spread * w).sum(), gradient

    return minimize(loss, PRESENT, jac=True).x


def log_loss(table, logits):
    return -np.average(log_expit(logits * (2 * table[:, -2] - 1)), weights=table[:, -1])


def report(tables):
    """`tables` are by the video that they come from, so that its cutaways are left out with it."""
    everything = np.concatenate(list(tables.values()))
    left_out = [
        own[:, :-2] @ fit(np.concatenate([each for each in tables.values() if each is not own]))
        for own in tables.values()
    ]
    right, weights = everything[:, -2] > 0, everything[:, -1]
    answers = {"present": everything[:, :-2] @ PRESENT, "left out": np.concatenate(left_out)}
    for name, logits in answers.items():
        refused, taken = (np.average(logits[k] > 0, weights=weights[k]) for k in (right, ~right))
        print(
            f"{name}: log loss {log_loss(everything, logits):.3f}, "
            f"right ones refused {1 - refused:.1%}, wrong ones taken {taken:.1%}"
        )
    print(dict(zip(WEIGHTS["identity"], fit(everything).round(1).tolist(), strict=True)))


def by_video(logs):
    tables = {}
    for clip, log in logs:
        tables.setdefault(clip.parts[0][0].parent.name, []).append(examples(clip, log))
    return {name: np.concatenate(parts) for name, parts in tables.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("footage", type=Path)
    parser.add_argument("sets", nargs="+")
    options = parser.parse_args()
    network = load_network(Settings())
    clips = [clip for name in options.sets for clip in clips_of(options.footage, name)]
    report(by_video((clip, logged(clip, network)) for clip in clips if len(clip.truth) == 1))


if __name__ == "__main__":
    main()
