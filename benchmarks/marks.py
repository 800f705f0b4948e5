"""The first mask from the marks that people make, on each clip's first frame.

    python benchmarks/marks.py FOOTAGE [tracking options]

On `masks`: the mask's IoU from boxes with several margins, and from a simulated person who clicks
in the middle of the largest error. On `groups`: how many animals one click each finds.
"""

import argparse
from pathlib import Path

import numpy as np
from clips import clips_of, deepest, grown

from followspot import Box, Prompt, Tracker
from followspot.cli.options import add_tracking_options, settings_from
from followspot.masks import depth_of

MARGINS = (-0.05, 0, 0.1, 0.2)
GOAL, MOST_CLICKS = 0.85, 10


def clicking(tracker, frame, truth):
    """The IoU after each click, until the goal."""
    points, negatives, ious, missing, extra = [], [], [], truth, None
    while len(ious) < MOST_CLICKS and max(ious, default=0) < GOAL:
        worst = max(filter(None, (missing, extra)), key=lambda error: depth_of(error.crop).max())
        (points if worst is missing else negatives).append(np.add(deepest(worst), 0.5))
        mask = tracker.preview(frame, Prompt(points=points, negative_points=negatives)).mask
        ious.append(mask.iou(truth))
        missing, extra = truth.without(mask), mask.without(truth)
    return ious


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("footage", type=Path)
    add_tracking_options(parser)
    options = parser.parse_args()
    tracker = Tracker(settings_from(options))
    firsts = [(clip.frame(0), clip.mask(0)) for clip in clips_of(options.footage, "masks")]
    for margin in MARGINS:
        prompts = [Prompt(box=grown(truth.box, [margin] * 4)) for _, truth in firsts]
        pairs = zip(firsts, prompts, strict=True)
        ious = [truth.iou(tracker.preview(frame, prompt).mask) for (frame, truth), prompt in pairs]
        print(f"box, margin {margin:+.0%} a side: IoU {np.mean(ious):.3f}", flush=True)
    runs = [clicking(tracker, *first) for first in firsts]
    print(
        f"one click: IoU {np.mean([ious[0] for ious in runs]):.3f}; "
        f"{np.mean([len(ious) for ious in runs]):.1f} clicks to {GOAL}, at most {MOST_CLICKS}; "
        f"{sum(ious[-1] < GOAL for ious in runs)} never; "
        f"worst change {min(np.diff(ious, append=1).min() for ious in runs):+.3f}"
    )
    for clip in clips_of(options.footage, "groups"):
        found = [
            Box(*clip.truth[k, start]).iou(
                tracker.preview(clip.frame(start), clip.prompt(k, "click")).box
            )
            for k, start in clip.starts.items()
        ]
        print(f"{clip.name}: box IoU from one click", *np.round(found, 2), flush=True)


if __name__ == "__main__":
    main()
