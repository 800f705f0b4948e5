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
from followspot.runs.exports.dataset import Dataset

_SET, _SEMANTICS = "ImageSets/2017/val.txt", "davis_semantics.json"
_MAX_OBJECTS = 254  # 0 is the background, and 255 means "not labelled"


def write_folder(dataset: Dataset, folder: Path) -> None:
    if len(dataset.ids) > _MAX_OBJECTS:
        raise FollowspotError(f"DAVIS holds {_MAX_OBJECTS} objects, not {len(dataset.ids)}")
    masks = folder / "Annotations" / "Full-Resolution" / dataset.name
    masks.mkdir(parents=True)
    # Its readers sort names as text, so a long video needs more digits on every name.
    digits = max(len(str(dataset.frames[-1])), 5)
    palette = _palette()

    def stem(frame: int) -> str:
        return f"{frame:0{digits}}"

    def write(result: FrameResult) -> None:
        ids = np.zeros((dataset.height, dataset.width), np.uint8)
        for one in result:
            if mask := one.mask:
                ids[mask.y :, mask.x :][: mask.crop.shape[0], : mask.crop.shape[1]][mask.crop] = (
                    one.id
                )
        image = Image.fromarray(ids)
        image.putpalette(palette)
        image.save(masks / f"{stem(result.frame)}.png", compress_type=zlib.Z_RLE)

    untracked = set(dataset.frames)
    with closing(Background(FILE_THREADS)) as writers:
        for result in dataset.results():
            writers.submit(write, result)
            untracked.remove(result.frame)
        for frame in untracked:
            writers.submit(write, FrameResult(frame, ()))
    _write_lists(dataset, folder)
    dataset.write_images(folder / "JPEGImages" / "Full-Resolution" / dataset.name, stem)


def _write_lists(dataset: Dataset, folder: Path) -> None:
    """They name the sequences of all the runs in the folder."""
    ledger = dataset.ledger
    ledger.common |= {_SET, _SEMANTICS}
    ledger.check(ledger.common)
    others, earlier = [share.name for share in ledger.others], ledger.folder / _SEMANTICS
    known = json.loads(earlier.read_bytes()) if earlier.exists() else {}
    semantics = {name: known.get(name, {}) for name in others}
    semantics[dataset.name] = {n: dataset.class_of[name] for name, n in dataset.ids.items()}
    (folder / _SET).parent.mkdir(parents=True)
    (folder / _SET).write_text("".join(f"{name}\n" for name in semantics), encoding="utf-8")
    (folder / _SEMANTICS).write_text(json.dumps(semantics))


def _palette() -> bytes:
    """PASCAL VOC's, which deals an id's bits out to red, green and blue from their top bit down."""
    return bytes(
        sum((number >> (3 * place + channel) & 1) << (7 - place) for place in range(3))
        for number in range(256)
        for channel in range(3)
    )
