"""Hindsight between two prompts: the later one is tracked back over what the earlier one lost."""

from itertools import pairwise

from followspot.runs.planning.timeline import Layout, Repair
from followspot.runs.storage.store import Store

BACKFILL_SECONDS = 2.0  # a longer loss is most likely a real absence


def find_backfills(layout: Layout, store: Store, fps: float) -> tuple[Repair, ...]:
    """Where a track reaches a sure prompt lost, back to where it was last sure."""
    meetings = [
        (before, after)
        for stretches in layout.values()
        for before, after in pairwise(stretches)
        if before.tracklet.step > 0 and before.stop == after.start == after.tracklet.prompt.frame
    ]
    is_sure = store.sureness({after.start - k for _, after in meetings for k in (0, 1)})
    backfills = []
    for (start, frame, earlier), (_, _, later) in meetings:
        if is_sure.get((frame, later.key)) and is_sure.get((frame - 1, earlier.key)) is False:
            frames = range(max(start + 1, frame - int(BACKFILL_SECONDS * fps)), frame)
            recent = store.sureness(frames)
            after_sure = (n + 1 for n in reversed(frames) if recent.get((n, earlier.key)))
            backfills.append(Repair(later.key, next(after_sure, frames.start), None, back=True))
    return tuple(backfills)
