"""Where an object was last seen, how large it usually is, and where it is heading."""

import math

import numpy as np

from followspot.geometry import Box
from followspot.masks import Mask
from followspot.methods.base import State
from followspot.settings import Settings
from followspot.tracking.shapes import proportions_of
from followspot.tracking.windows import size_of

WHOLE = 0.7  # the share of its usual area below which an object is seen only in part
LEAP = 1.35  # times the last sighting's area
MISSHAPEN = 0.2  # the log of a mask's area over the usual, at which its centre is doubted


class MotionModel(State):
    """Constant velocity, damped. Times are in seconds, and lengths in source pixels."""

    def __init__(self, mask: Mask, settings: Settings) -> None:
        self.settings = settings
        self.box, self.area = mask.box, mask.area  # of the last sighting
        self.is_swollen = False  # the last sighting
        self.usual = self.extent = Box(0, 0, *mask.box[2:])  # its shape, and the one to frame
        self.outline = mask  # the last that showed just the whole object
        self.usual_area, self.proportions = float(mask.area), proportions_of(mask)
        self.velocity, self.knows_velocity = np.zeros(2), False
        self.unseen = 0.0  # since the last sighting
        self.step = 0.0  # since the last frame

    def predict(self, seconds: float) -> None:
        self.step, self.unseen = seconds, self.unseen + seconds

    def update(
        self, mask: Mask, jumped: bool = False, whole: bool = True, swollen: bool = False
    ) -> None:
        """After a jump nothing is known of its velocity. Only a `whole` view teaches its size."""
        box, settings, self.is_swollen = mask.box, self.settings, swollen
        whole = whole and not swollen
        misshapen = 0.0 if whole else abs(math.log(mask.area / self.usual_area)) / MISSHAPEN
        if jumped or self.nearness(box) <= 0.01:
            self.velocity = np.zeros(2)
        elif self.unseen:  # or this only corrects a sighting on the same frame
            # In a contact, a mask of the wrong size has the wrong centre, so the course is kept.
            box = self._steer(box, trust=max(math.exp(-(misshapen**2)), settings.contact_gain))
        if misshapen < 1:
            self.outline = mask
        shape = Box(0, 0, box.w, box.h)
        # The window shrinks slowly, since a partly hidden object comes back whole.
        lag = settings.growth_seconds if shape.area > self.extent.area else settings.shrink_seconds
        lag = settings.contact_shape_seconds if swollen else lag
        self.extent = self.extent.towards(shape, 1 - math.exp(-self.step / lag))
        lag = settings.shape_seconds if whole else settings.contact_shape_seconds
        rate = 1 - math.exp(-self.step / lag)
        self.usual = self.usual.towards(shape, rate)
        self.usual_area += rate * (mask.area - self.usual_area)
        if whole:
            self.proportions = self.proportions + rate * (proportions_of(mask) - self.proportions)
        self.box, self.area, self.unseen = box, mask.area, 0.0

    def _steer(self, box: Box, trust: float) -> Box:
        """Update the velocity, and give the box at its filtered place. `trust` is the gain."""
        on_course = np.add(self.box.centre, self.velocity * self._coasted)
        surprise = trust * (box.centre - on_course)
        travelled = on_course + trust * surprise - self.box.centre
        measured = travelled / self.unseen
        self.velocity = (self.velocity + measured) / 2 if self.knows_velocity else measured
        self.knows_velocity = True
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
    def _coasted(self) -> float:
        return min(self.unseen, self.settings.coasting_seconds)

    @property
    def expected(self) -> Box:
        (vx, vy), seconds = self.velocity.tolist(), self.settings.momentum * self._coasted
        return self.box.moved(seconds * vx, seconds * vy)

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

    def outgrown_by(self, mask: Mask) -> bool:
        """Whether a mask has leapt past the usual area.

        An object that comes closer passes that area too, but step by step. One that comes into
        view may leap.
        """
        leaps = mask.area > LEAP * self.area and not self.box.is_at_edge(mask.frame_size)
        is_sudden = self.unseen <= self.step and (leaps or self.is_swollen)
        return is_sudden and mask.area > self.settings.max_swelling * self.usual_area

    def distance(self, box: Box) -> float:
        """From where the object was or is expected, whichever is nearer."""
        centre = box.centre
        return min(math.dist(centre, self.box.centre), math.dist(centre, self.expected.centre))

    def nearness(self, box: Box) -> float:
        """1 at no distance, and 1/e at the object's size plus a frame's travel."""
        scale = self.size + math.hypot(*self.velocity.tolist()) * self.step
        return math.exp(-((self.distance(box) / scale) ** 2))

    def reach(self, box: Box) -> float:
        """The way to the box, as a share of the furthest that the object can have gone."""
        size = max(self.size, size_of(box))
        top_speed = 2 * math.hypot(*self.velocity) + self.settings.max_speed * size
        return self.distance(box) / (self.settings.max_leap * size + top_speed * self.unseen)
