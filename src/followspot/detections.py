"""What a detector answers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from followspot.errors import FollowspotError
from followspot.geometry import Box
from followspot.masks import Mask
from followspot.prompts import DEFAULT_OBJECT, check_object_name, checked_mask


@dataclass(frozen=True, init=False)
class Detection:
    """Something seen on one frame, in source pixels. It has no identity."""

    box: Box
    score: float  # higher is surer; 0 to 1 from most detectors
    label: str  # its class
    mask: Mask | None  # taken as it is; without one, the box is read as a drawn one would be

    def __init__(
        self,
        box: Sequence[float],
        score: float = 1.0,
        label: str = DEFAULT_OBJECT,
        mask: Mask | np.ndarray | None = None,
    ) -> None:
        check_object_name(label, "a class")
        if not math.isfinite(score):
            raise FollowspotError(f"a detection's score is a number, not {score}")
        vars(self).update(
            box=Box.checked(box), score=float(score), label=label, mask=checked_mask(mask)
        )
