"""What tells an object from others, and the cues from which the fitted model weighs a mask."""

import math
from collections.abc import Sequence

from followspot.geometry import Box
from followspot.masks import Mask
from followspot.methods.base import State
from followspot.results import TrackState
from followspot.settings import Settings
from followspot.tracking.appearance import Gallery, Signature
from followspot.tracking.fitted import logit
from followspot.tracking.hypotheses import Hypothesis
from followspot.tracking.motion import MotionModel
from followspot.tracking.segmenter import Segmentation

EVEN_EVIDENCE = 3.5  # at which a mask is as likely right as wrong
JUMP_SECONDS = 0.11  # a look-alike that is in view sooner was there all along
SWOLLEN, SMALLEST_LOBE = 1.3, 0.35  # of the usual area


class Identity(State):
    """How an object moves, how it looks, and how it was last seen."""

    def __init__(self, mask: Mask, first: Signature, settings: Settings) -> None:
        self.settings = settings
        self.motion = MotionModel(mask, settings.shape_seconds)
        self.gallery = Gallery(first, settings.gallery_size)
        self.state: TrackState = "tracked"
        self.covered = 0.0  # seconds for which it may still be under the object that hid it
        self.cut = False  # whether the scene has changed since the last sighting

    @property
    def place(self) -> Box | None:
        """Where it is expected on this frame, unless it is lost."""
        return None if self.state == "hidden" and not self.covered else self.motion.expected

    def weigh(self, seen: Segmentation, expected: Mask | None) -> Hypothesis | None:
        if (mask := seen.chosen.mask) is None:
            return None
        cues = self._cues(seen, mask)
        score = logit("identity", cues) + EVEN_EVIDENCE - self.settings.evidence
        is_followed = expected and self.state != "hidden" and not self.cut
        overlap = mask.iou(expected) if expected and is_followed else 0.0
        return Hypothesis(mask, score, seen, cues, overlap=overlap)

    def weigh_lobes(self, whole: Hypothesis, expected: Mask | None) -> list[Hypothesis]:
        """A mask that is too large may be two objects. Its lobes score less than it does, so one
        is chosen only where another object takes the rest."""
        usual, seen = self.motion.usual_area, whole.segmentation
        if not (seen and self.settings.split_lobes and whole.mask.area > SWOLLEN * usual):
            return []
        lobes = [each for lobe in seen.lobes() if (each := self.weigh(lobe, expected))]
        lobes = [each for each in lobes if each.mask.area > SMALLEST_LOBE * usual]
        if len(lobes) < 2:
            return []
        for each in lobes:
            each.exclusive = whole.exclusive = True
            if whole.score > 0:
                each.score = min(each.score, whole.score - 0.1)
                each.overlap = min(each.overlap, whole.overlap)
        return lobes

    def see(self, mask: Mask, state: TrackState, touching: bool) -> None:
        """End a frame with a mask."""
        self.motion.update(mask, jumped=self.cut, whole=not touching)
        self.state, self.cut, self.covered = state, False, 0.0

    def miss(self, host: Box | None, rivals: Sequence[Box]) -> None:
        """End a frame with none. An object that a `host` has covered goes along with that one."""
        motion, centre = self.motion, self.motion.expected.centre
        if self.state != "hidden":
            self.covered = self.settings.covered_seconds if host else 0.0
        host = host or min(rivals, key=lambda box: math.dist(box.centre, centre), default=None)
        if self.covered > motion.step and host and host.intersection(motion.expected):
            self.covered -= motion.step
            motion.stay_within(host)
        else:
            self.covered = 0.0
        self.state = "hidden"

    def _cues(self, seen: Segmentation, mask: Mask) -> dict[str, float]:
        motion, state = self.motion, "unsure" if self.covered else self.state
        features, colours, layout = self.gallery.likeness(seen.signature)
        colours, layout = max(colours, 0.5), max(layout, 0.5)  # light changes, and things turn
        near, is_lost = (
            0.0 if self.cut else motion.nearness(mask.box),
            state != "tracked" or self.cut,
        )
        # What vanished whole, and not behind something, may have been swung away by the camera.
        may_have_jumped = state == "hidden" and not motion.faded and motion.unseen > JUMP_SECONDS
        is_emerging = state == "hidden" and motion.faded and not self.cut
        far = 0.0 if self.cut or may_have_jumped else min(motion.reach(mask.box), 1.5)
        return {
            "presence": min(seen.chosen.presence, 8.0),
            "features": features,
            "colours": colours,
            # With no continuity to go by, colours count for more. These are 0 at a usual likeness.
            "lost_colours": (colours - 0.95) * is_lost,
            "lost_layout": (layout - 0.93) * is_lost,
            "near": near * (state == "tracked"),
            "near_unsure": near * (state == "unsure"),
            # A neighbour is then the likelier find, so the place must be exact.
            "near_hidden": near**3 / math.sqrt(max(30 * motion.unseen, 1)) * (state == "hidden"),
            "far": far,
            "out_of_reach": float(far > 1),
            # What went from view bit by bit comes back so too, and a part is less like the gallery.
            "emerging": max(1 - motion.reach(mask.box), 0) * is_emerging,
            "cut": float(self.cut),
        }
