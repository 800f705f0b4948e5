"""DAVIS 2017: a palette PNG for each frame from 0, whose values are the objects' ids."""

import json
import zlib
from contextlib import closing
from pathlib import Path

import numpy as np
from PIL import Image

from followspot.errors import FollowspotError
from followspot.media.prefetch import FILE_THREADS, Background
from followspot.results import FrameResult
from followspot.runs.annotations.davis import MASKS, MAX_OBJECTS, SEMANTICS
from followspot.runs.exports.dataset import Clip, Dataset
from followspot.runs.exports.splits import TRAIN, VAL

_VOID = 255  # neither an object nor the background


def write_clip(clip: Clip, folder: Path) -> None:
    masks = folder / MASKS / "Full-Resolution" / clip.name
    masks.mkdir(parents=True)
    # Its readers sort names as text, so a long video needs more digits on every name.
    digits = max(len(str(clip.frames[-1])), 5)
    palette, values, doubtful = _palette(), _values(clip), clip.doubts.results

    def stem(frame: int) -> str:
        return f"{frame:0{digits}}"

    def write(result: FrameResult) -> None:
        ids = np.zeros((clip.height, clip.width), np.uint8)
        for one in result:
            if mask := one.mask:
                value = _VOID if (result.frame, one.object) in doubtful else values[one.object]
                height, width = mask.crop.shape
                ids[mask.y : mask.y + height, mask.x : mask.x + width][mask.crop] = value
        image = Image.fromarray(ids)
        image.putpalette(palette)
        image.save(masks / f"{stem(result.frame)}.png", compress_type=zlib.Z_RLE)

    untracked = set(clip.frames)
    with closing(Background(FILE_THREADS)) as writers:
        for result in clip.results():
            writers.submit(write, result)
            untracked.remove(result.frame)
        for frame in untracked:
            writers.submit(write, FrameResult(frame, ()))
    clip.write_images(folder / "JPEGImages" / "Full-Resolution" / clip.name, stem)


def write_lists(dataset: Dataset, folder: Path) -> None:
    """They name the sequences of all the runs in the folder."""
    ledger = dataset.ledger
    shares = [*ledger.others, *ledger.own]
    sets = {
        split: [s.name for s in shares if (s.split or TRAIN) == split] for split in (TRAIN, VAL)
    }
    if not sets[VAL]:  # the only list that its tools read by default
        sets = {VAL: sets[TRAIN]}
    lists = {f"ImageSets/2017/{split}.txt": names for split, names in sets.items()}
    ledger.common |= {*lists, SEMANTICS}
    ledger.check(ledger.common)
    earlier = ledger.folder / SEMANTICS
    known = json.loads(earlier.read_bytes()) if earlier.exists() else {}
    semantics = {share.name: known.get(share.name, {}) for share in ledger.others}
    for clip in dataset.clips:
        semantics[clip.name] = {n: clip.class_of[name] for name, n in _values(clip).items()}
    (folder / SEMANTICS).write_text(json.dumps(semantics))
    for path, names in lists.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text("".join(f"{name}\n" for name in names), encoding="utf-8")


def _values(clip: Clip) -> dict[str, int]:
    """Each object's pixel value: its id, if all of those fit."""
    if len(clip.ids) > MAX_OBJECTS:
        raise FollowspotError(f"DAVIS holds {MAX_OBJECTS} objects, not {len(clip.ids)}")
    if max(clip.ids.values()) <= MAX_OBJECTS:
        return clip.ids
    return {name: number for number, name in enumerate(clip.ids, 1)}


def _palette() -> bytes:
    """PASCAL VOC's, which deals an id's bits out to red, green and blue from their top bit down."""
    return bytes(
        sum((number >> (3 * place + channel) & 1) << (7 - place) for place in range(3))
        for number in range(256)
        for channel in range(3)
    )
