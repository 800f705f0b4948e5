"""Hindsight between two prompts: the later one is tracked back over what the earlier one lost."""

from itertools import pairwise

from followspot.runs.planning.timeline import Layout, Repair
from followspot.runs.storage.review import RISK_THRESHOLD
from followspot.runs.storage.store import Store

BACKFILL_SECONDS = 2.0  # a longer loss is most likely a real absence
SAME_OBJECT = 0.2  # the least IoU of its boxes on two frames in a row


def find_backfills(layout: Layout, store: Store, fps: float) -> tuple[Repair, ...]:
    """Where a track reaches a prompt hidden or on something else, back to when doubt began."""
    meetings = [
        (before, after)
        for stretches in layout.values()
        for before, after in pairwise(stretches)
        if before.tracklet.step > 0 and before.stop == after.start == after.tracklet.prompt.frame
    ]
    boxes = store.sure_boxes({after.start - k for _, after in meetings for k in (0, 1)})
    backfills = []
    for (start, frame, earlier), (_, _, later) in meetings:
        marked, arrived = boxes.get((frame, later.key)), boxes.get((frame - 1, earlier.key))
        is_tracked = (frame - 1, earlier.key) in boxes
        if not (marked and is_tracked) or marked.iou(arrived) >= SAME_OBJECT:
            continue
        earliest = max(start + 1, frame - int(BACKFILL_SECONDS * fps))
        if doubtful := store.doubtful(earlier.key, earliest, frame, RISK_THRESHOLD):
            began = max(n for n in doubtful if n - 1 not in doubtful)
            backfills.append(Repair(later.key, began, None, back=True))
    return tuple(backfills)
