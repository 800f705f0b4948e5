"""Where an object was last seen, how large it is, and where it is heading."""

import math

import numpy as np

from followspot.geometry import Box
from followspot.methods.base import State
from followspot.tracking.framing import size_of

MOMENTUM = 0.7  # the share of its velocity that an object is expected to keep
COASTING_FRAMES = 3
# The window grows quickly and shrinks slowly, since a partly hidden object comes back whole.
GROWTH_RATE, SHRINK_RATE = 0.4, 0.15
WHOLE = 0.7  # the share of its usual area below which an object is seen only in part
LEAP, SPRINT = 2.5, 0.25  # in its own sizes: how far it may move at once, and a frame after that


class Course(State):
    def __init__(self, box: Box) -> None:
        self.box = box  # the last sighting
        self.shape = box  # only its smoothed width and height are used
        self.velocity = np.zeros(2)  # pixels a frame
        self.unseen = 0.0  # frame periods since the last sighting

    @property
    def expected(self) -> Box:
        dx, dy = (MOMENTUM * min(self.unseen, COASTING_FRAMES) * self.velocity).tolist()
        return self.box.moved(dx, dy)

    @property
    def faded(self) -> bool:
        """Whether it was last seen only in part, as when going behind something or out of view."""
        return self.box.area < WHOLE * self.shape.area

    def distance(self, box: Box) -> float:
        """From where the object was or is expected, whichever is nearer."""
        return min(math.dist(box.centre, each.centre) for each in (self.box, self.expected))

    def nearness(self, box: Box) -> float:
        """1 at no distance, and 1/e at the object's size plus a frame's travel."""
        scale = size_of(self.shape) + math.hypot(*self.velocity)
        return math.exp(-((self.distance(box) / scale) ** 2))

    def can_reach(self, box: Box) -> bool:
        size = max(size_of(self.shape), size_of(box))
        top_speed = 2 * math.hypot(*self.velocity) + SPRINT * size
        return self.distance(box) <= LEAP * size + top_speed * self.unseen

    def arrive(self, box: Box, jumped: bool = False) -> None:
        if jumped or self.nearness(box) <= 0.01:
            self.velocity = np.zeros(2)
        else:
            step = np.subtract(box.centre, self.box.centre) / self.unseen
            self.velocity = (self.velocity + step) / 2
        rate = GROWTH_RATE if box.area > self.shape.area else SHRINK_RATE
        self.box, self.shape, self.unseen = box, self.shape.towards(box, rate), 0.0
