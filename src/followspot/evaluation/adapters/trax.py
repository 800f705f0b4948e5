"""Followspot as a TraX tracker, for the VOT toolkit. Its arguments are NAME=VALUE settings."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from followspot.errors import FollowspotError, import_extra
from followspot.evaluation.datasets.footage import read_image
from followspot.geometry import Box
from followspot.masks import Mask
from followspot.prompts import Prompt
from followspot.results import ObjectResult
from followspot.settings import Settings
from followspot.tracking.tracker import Tracker


@dataclass
class _Target:
    """An object is answered in the form in which it was marked."""

    box: Box | None  # the last one seen; None for an object that was marked by a mask

    def answer(self, trax: Any, found: ObjectResult | None) -> tuple[Any, dict[str, str]]:
        mask = found.mask if found else None
        if self.box:
            self.box = mask.box if mask else self.box
            region = trax.Rectangle.create(*self.box)
        elif mask:
            region = trax.Mask.create(np.ascontiguousarray(mask.crop, np.uint8), mask.x, mask.y)
        else:
            region = trax.Mask.create(np.zeros((1, 1), np.uint8))
        return region, {"confidence": f"{found.confidence if found and mask else 0:.4f}"}


def serve(settings: Settings | None = None) -> None:
    """Answer the toolkit that started this process until it says to quit."""
    trax = import_extra("trax", "vot")
    tracker = Tracker(settings)
    targets: list[_Target] = []
    regions = [trax.Region.RECTANGLE, trax.Region.POLYGON, trax.Region.MASK]
    with trax.Server(
        regions, [trax.Image.PATH], tracker_name="Followspot", multiobject=True
    ) as server:
        while (request := server.wait()).type != trax.TraxStatus.QUIT:
            if request.type == trax.TraxStatus.INITIALIZE:
                tracker, targets = Tracker(settings, network=tracker.network), []
            frame = read_image(Path(request.image[trax.ImageChannel.COLOR].path()))
            prompts = []
            for region, _ in request.objects or ():
                box, mask = _marking(region, (frame.shape[1], frame.shape[0]))
                # An object marked by nothing keeps its place in the answers, always hidden.
                if mask or (box and box.intersection(Box(0, 0, frame.shape[1], frame.shape[0]))):
                    prompts.append(Prompt(str(len(targets)), box=box, mask=mask))
                targets.append(_Target(box))
            found = {each.object: each for each in tracker.update(frame, prompts)}
            server.status([each.answer(trax, found.get(str(n))) for n, each in enumerate(targets)])


def _marking(region: Any, frame_size: tuple[int, int]) -> tuple[Box | None, Mask | None]:
    if region.type == "rectangle":
        return Box(*region.bounds()), None
    if region.type == "polygon":
        corners_n2 = np.array(list(region))
        return Box(*corners_n2.min(axis=0).tolist(), *np.ptp(corners_n2, axis=0).tolist()), None
    if region.type != "mask" or 0 in region.size():
        return None, None
    # A mask comes as a crop, which may reach beyond the picture.
    x, y = region.offset()
    mask = Mask.from_array(region.array(), x, y, frame_size)
    return None, mask and Mask.from_array(mask.to_array())


def main(assignments: Sequence[str]) -> None:
    try:
        serve(Settings().with_assignments(assignments))
    except FollowspotError as error:
        sys.exit(f"followspot: {error}")


if __name__ == "__main__":
    main(sys.argv[1:])
