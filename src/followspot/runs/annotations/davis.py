"""DAVIS: a palette PNG for each frame, whose values are the objects' ids."""

import json
from pathlib import Path

import numpy as np
from PIL import Image

from followspot.errors import FollowspotError
from followspot.masks import Mask
from followspot.runs.annotations.frames import Video
from followspot.runs.annotations.records import Annotation, Annotations
from followspot.runs.annotations.shapes import parsing, whole
from followspot.runs.sheets import read_text

MASKS, SEMANTICS = "Annotations", "davis_semantics.json"
MAX_OBJECTS = 254  # 0 is the background, and 255 means "not labelled"


def read(folder: Path, video: Video) -> Annotations:
    sequences = {path.parent.name: path.parent for path in sorted(folder.glob(f"{MASKS}/**/*.png"))}
    with parsing(folder):
        name = video.choose(sequences, folder)
        has_classes = (folder / SEMANTICS).is_file()
        classes = json.loads(read_text(folder / SEMANTICS)).get(name, {}) if has_classes else {}
    found = Annotations()
    for path in sorted(sequences[name].glob("[!.]*.png")):
        with parsing(path), Image.open(path) as image:
            video.check_size(*image.size)
            if image.mode not in ("P", "L"):
                raise FollowspotError("a DAVIS mask is a palette or grey PNG")
            frame = video.images[path.stem] if path.stem in video.images else whole(path.stem)
            found.frames.add(frame)
            ids = np.asarray(image)
            if image.mode == "L":  # DAVIS 2016 has one object, in white
                ids = np.where(ids == 255, 1, ids)
            counts = Image.fromarray(ids).histogram()
            for track in np.flatnonzero(counts[: MAX_OBJECTS + 1]).tolist():
                if track and (mask := Mask.from_array(ids == track, 0, 0, video.size)):
                    found.items.append(
                        Annotation(frame, mask.box, mask, track, classes.get(str(track)))
                    )
    return found
