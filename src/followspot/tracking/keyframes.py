"""When an object needs the network, and when its last mask can be carried."""

import math

from followspot.geometry import Box
from followspot.masks import Mask
from followspot.methods.base import State
from followspot.pictures import Picture
from followspot.settings import Settings
from followspot.tracking.flow import Carried, FlowTemplate
from followspot.tracking.frames import EncodedFrame

LOST = 1.5  # times the greatest residual that is accepted
FIRST_INTERVAL = 0.25  # of the longest, for each unit of tolerated drift


class KeyFrame(State):
    """The newest frame that the network looked at, and how long its mask may be carried.

    That interval follows how far the carried mask had drifted from the network's at each key
    frame: long for a rigid object, and down to no carrying at all for a dancer.
    """

    def __init__(self, picture: Picture, mask: Mask, score: float, interval: float) -> None:
        self.template, self.score = FlowTemplate(picture, mask), score
        self.interval, self.age = interval, 0.0  # seconds

    def carry(self, frame: EncodedFrame, expected: Box, settings: Settings) -> Carried | None:
        """Go on to the next frame. None where flow does not even say where to look."""
        assert settings.max_residual is not None
        self.age += frame.seconds
        carried = self.template.carry(frame.picture, expected)
        return carried if carried and carried.residual < LOST * settings.max_residual else None

    def accepts(self, carried: Carried, settings: Settings, longest: float) -> bool:
        """`longest` limits the interval, but not that of an object at rest."""
        assert settings.max_residual is not None
        swelling = abs(math.log(carried.mask.area / self.template.mask.area))
        if carried.residual > settings.max_residual or swelling > math.log(settings.key_swelling):
            return False
        if carried.travel < settings.rest_distance and carried.residual < settings.max_residual / 4:
            return self.age < settings.rest_seconds
        return self.age < min(self.interval, longest) - 1e-6

    def next_interval(self, carried: Carried | None, seen: Mask, settings: Settings) -> float:
        assert settings.key_seconds is not None
        if seen.area < (1 - settings.key_shrinkage) * self.template.mask.area:
            return 0.0  # it is going behind something, which flow ignores
        drift = 1 - carried.mask.iou(seen) if carried else 1.0
        size, tolerated = math.sqrt(seen.area), _tolerated_drift(seen, settings)
        # A tiny mask is much ground, which flow may follow.
        longest = settings.key_seconds * min(size / settings.tiny_size, 1) ** 2
        return min(self.age * min(max(tolerated / max(drift, 1e-3), 0.5), 2.5), longest)


def first_interval(seen: Mask, settings: Settings) -> float:
    """In seconds, while nothing is known of the drift."""
    assert settings.key_seconds is not None
    return FIRST_INTERVAL * settings.key_seconds * _tolerated_drift(seen, settings)


def _tolerated_drift(seen: Mask, settings: Settings) -> float:
    """Less for a large object, whose masks are steadier from one look to the next."""
    assert settings.max_drift is not None
    return settings.max_drift * min(settings.steady_size / math.sqrt(seen.area), 1) ** 1.7
