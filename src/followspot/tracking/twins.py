"""Look-alikes that are known not to be the object, because it could not have got there."""

from followspot.geometry import Box
from followspot.methods.base import State
from followspot.tracking.course import Course

MAX_TWINS = 8
FORGOTTEN_AFTER = 30  # frames without a sight of a twin
# Only what is there as the object goes is a twin; what comes later may be the object again.
NEW_TWIN_FRAMES = 10
# An object that went all at once may have jumped after all, so it has fewer twins, which lapse.
ABRUPT_NEW_TWIN_FRAMES, ABRUPT_LAPSE = 3, 30


class Twins(State):
    """Each is followed by place alone, as the search comes across it."""

    def __init__(self) -> None:
        self.courses: list[Course] = []

    def advance(self, elapsed: float) -> None:
        for twin in self.courses:
            twin.unseen += elapsed
        self.courses = [twin for twin in self.courses if twin.unseen <= FORGOTTEN_AFTER]

    def claim(self, box: Box, own: Course, own_is_sure: bool = True) -> bool:
        """Whether a convincing sighting is a twin, known or new, and so not the object.

        While the object's own place is in doubt, being far from it makes no new twin.
        """
        if own.unseen > ABRUPT_LAPSE and not own.faded:
            return False
        nearest = min(self.courses, key=lambda twin: twin.distance(box), default=None)
        if nearest and nearest.can_reach(box) and nearest.distance(box) < own.distance(box):
            if nearest.unseen:
                nearest.arrive(box)
            return True
        late = own.unseen > (NEW_TWIN_FRAMES if own.faded else ABRUPT_NEW_TWIN_FRAMES)
        if late or not own_is_sure or own.can_reach(box):
            return False
        self.courses = [*self.courses, Course(box)][-MAX_TWINS:]
        return True
