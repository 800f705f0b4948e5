"""Which videos are for training and which for validation.

Neighbouring frames are too alike to validate on, so a video is wholly in one split.
"""

import hashlib
import logging
from collections import Counter, defaultdict
from collections.abc import Sequence

from followspot.errors import FollowspotError
from followspot.runs.exports.dataset import Clip, Dataset

TRAIN, VAL = "train", "val"
DEFAULT_SHARE = 0.2
_log = logging.getLogger(__name__)


def choose_splits(dataset: Dataset, val: float | Sequence[str] | None) -> None:
    """Without `val`, a video stays in the split that it has there: a model may have seen it."""
    ledger, clips = dataset.ledger, dataset.clips
    earlier = [*ledger.others, *(ledger.own if val is None else ())]
    splits = {share.source: share.split for share in earlier if share.split}
    if isinstance(val, Sequence):
        named = _named(clips, [val] if isinstance(val, str) else val)
        if any(splits.get(video) == TRAIN for video in named):
            raise FollowspotError(f"{ledger.folder} already trains on another run of that video")
        splits |= dict.fromkeys(named, VAL)
    elif val is not None or len(clips) > 1:
        splits |= dict.fromkeys(
            _held_out(clips, splits, DEFAULT_SHARE if val is None else val), VAL
        )
    for clip in clips:
        clip.share.split = splits.get(clip.share.source, TRAIN)


def _named(clips: Sequence[Clip], names: Sequence[str]) -> set[str]:
    videos = {clip.run_name: clip.share.source for clip in clips}
    if unknown := [name for name in names if name not in videos]:
        raise FollowspotError(f"there is no run {unknown[0]!r}, only {', '.join([*videos][:8])}")
    return {videos[name] for name in names}


def _held_out(clips: Sequence[Clip], splits: dict[str, str], share: float) -> list[str]:
    """New videos for validation, chosen by their content. Training keeps every class."""
    if not 0 <= share < 1:
        raise FollowspotError(f"--val is a share of the videos, from 0 to below 1, not {share:g}")
    classes: dict[str, set[str]] = defaultdict(set)
    for clip in (clip for clip in clips if clip.kept):
        classes[clip.share.source].update(clip.class_of.values())
    count, held = len(classes.keys() | splits.keys()), [*splits.values()].count(VAL)
    wanted = min(max(round(share * count), share > 0), count - 1) - held
    trained = Counter(c for video, own in classes.items() if splits.get(video) != VAL for c in own)
    chosen: list[str] = []
    for video in sorted(classes.keys() - splits.keys(), key=_shuffled):
        is_spare = all(trained[name] > 1 for name in classes[video]) or len(classes) == 1
        if len(chosen) < wanted and is_spare:
            chosen.append(video)
            trained.subtract(classes[video])
    if share and not (held or chosen):
        _log.warning(
            "no video can be spared for validation: give --val-run, or share classes by --class"
        )
    return chosen


def _shuffled(video: str) -> bytes:
    return hashlib.sha256(video.encode()).digest()
