"""Where an object was last seen, how large it usually is, and where it is heading."""

import math

import numpy as np

from followspot.geometry import Box
from followspot.masks import Mask
from followspot.methods.base import State
from followspot.tracking.windows import size_of

MOMENTUM = 0.9  # the share of its velocity that an object is expected to keep
COASTING_SECONDS = 0.2  # unseen for longer, it is expected to have stopped
# The window grows quickly and shrinks slowly, since a partly hidden object comes back whole.
GROWTH_SECONDS, SHRINK_SECONDS = 0.065, 0.2
WHOLE = 0.7  # the share of its usual area below which an object is seen only in part
RELUCTANCE = 6.0  # how many times more slowly its size is learnt while it touches another
MISSHAPEN = 0.2  # the log of a mask's area over the usual, at which its centre is doubted
LEAST_TRUST = 0.3
LEAP = 2.5  # how far it may move at once, in its own sizes
SPRINT = 7.5  # and after that, in sizes a second


class MotionModel(State):
    """Constant velocity, damped. Times are in seconds, and lengths in source pixels."""

    def __init__(self, mask: Mask, shape_seconds: float) -> None:
        self.box = mask.box  # the last sighting
        self.usual = self.extent = Box(0, 0, *mask.box[2:])  # its shape, and the one to frame
        self.outline = mask  # the last that showed just the whole object
        self.usual_area = float(mask.area)
        self.velocity = np.zeros(2)
        self.unseen = 0.0  # since the last sighting
        self.step = 0.0  # since the last frame
        self.shape_seconds = shape_seconds

    def predict(self, seconds: float) -> None:
        self.step, self.unseen = seconds, self.unseen + seconds

    def update(self, mask: Mask, jumped: bool = False, whole: bool = True) -> None:
        """After a jump nothing is known of its velocity. Only a `whole` view teaches its size."""
        box = mask.box
        misshapen = 0.0 if whole else abs(math.log(mask.area / self.usual_area)) / MISSHAPEN
        if jumped or self.nearness(box) <= 0.01:
            self.velocity = np.zeros(2)
        elif self.unseen:  # or this only corrects a sighting on the same frame
            # In a contact, a mask of the wrong size has the wrong centre, so the course is kept.
            box = self._steer(box, trust=max(math.exp(-(misshapen**2)), LEAST_TRUST))
        if misshapen < 1:
            self.outline = mask
        shape = Box(0, 0, box.w, box.h)
        lag = GROWTH_SECONDS if shape.area > self.extent.area else SHRINK_SECONDS
        self.extent = self.extent.towards(shape, 1 - math.exp(-self.step / lag))
        rate = 1 - math.exp(-self.step / self.shape_seconds / (1 if whole else RELUCTANCE))
        self.usual = self.usual.towards(shape, rate)
        self.usual_area += rate * (mask.area - self.usual_area)
        self.box, self.unseen = box, 0.0

    def _steer(self, box: Box, trust: float) -> Box:
        """Update the velocity, and give the box at its filtered place. `trust` is the gain."""
        on_course = np.add(self.box.centre, self.velocity * min(self.unseen, COASTING_SECONDS))
        surprise = trust * (box.centre - on_course)
        travelled = on_course + trust * surprise - self.box.centre
        self.velocity = (self.velocity + travelled / self.unseen) / 2
        x, y = (on_course + surprise).tolist()
        return Box.around(x, y, box.w, box.h) if trust < 1 else box

    def stay_within(self, host: Box) -> None:
        """Go on as expected, but no further than the middle part of the box that covers it."""
        centre = np.clip(
            self.expected.centre,
            *(np.add(host.centre, np.multiply(host[2:], k)) for k in (-0.3, 0.3)),
        )
        self.box, self.unseen = Box.around(float(centre[0]), float(centre[1]), *self.box[2:]), 0.0

    @property
    def expected(self) -> Box:
        dx, dy = (MOMENTUM * min(self.unseen, COASTING_SECONDS) * self.velocity).tolist()
        return self.box.moved(dx, dy)

    @property
    def expected_mask(self) -> Mask:
        return self.outline.moved_to(self.expected)

    @property
    def size(self) -> float:
        return size_of(self.extent)

    @property
    def faded(self) -> bool:
        """Whether it was last seen only in part, as when going behind something or out of view."""
        return self.box.area < WHOLE * self.usual.area

    def distance(self, box: Box) -> float:
        """From where the object was or is expected, whichever is nearer."""
        return min(math.dist(box.centre, each.centre) for each in (self.box, self.expected))

    def nearness(self, box: Box) -> float:
        """1 at no distance, and 1/e at the object's size plus a frame's travel."""
        scale = self.size + math.hypot(*self.velocity) * self.step
        return math.exp(-((self.distance(box) / scale) ** 2))

    def reach(self, box: Box) -> float:
        """The way to the box, as a share of the furthest that the object can have gone."""
        size = max(self.size, size_of(box))
        top_speed = 2 * math.hypot(*self.velocity) + SPRINT * size
        return self.distance(box) / (LEAP * size + top_speed * self.unseen)
