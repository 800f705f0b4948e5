"""What the object has looked like, and how strongly a look agrees with it.

In a small window the network's presence score is generous to any blob near the centre, so two
cheap opinions are added to it: the encoder's mean feature under the mask, and the mask's colours.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from followspot.geometry import Floats
from followspot.methods.base import State
from followspot.methods.prototypes import unit
from followspot.tracking.looks import Look

# Cosines at which the object and other things are about equally common, and logits per unit.
EVEN_FEATURES, FEATURE_WEIGHT = 0.85, 25.0
EVEN_COLOURS, COLOUR_WEIGHT = 0.9, 10.0
MAX_COLOUR_PENALTY = 4.0  # light changes, and things turn round
FAIR_QUALITY, QUALITY_WEIGHT = 0.5, 5.0  # a poorer mask counts against a sighting
GALLERY_SIZE = 16
NOVEL = 0.95  # a view less like the gallery than this is added to it

_LAB_BINS, _LAB_RANGES = [8, 16, 16], [0, 256, 64, 192, 64, 192]


@dataclass(frozen=True)
class Signature(State):
    features: Floats  # unit length
    colours: Floats  # the square root of a histogram, so that a product is Bhattacharyya's

    @classmethod
    def of(cls, look: Look) -> "Signature":
        logits, coarse = look.chosen.logits, look.encoding.coarse
        inside = (logits >= min(logits.max(), 0)).astype(np.uint8)
        share = cv2.resize(
            inside.astype(np.float32), coarse.shape[:2], interpolation=cv2.INTER_AREA
        )
        lab = cv2.cvtColor(cv2.resize(look.encoding.pixels, logits.shape), cv2.COLOR_RGB2LAB)
        lab[..., 1:] = lab[..., 1:].clip(64, 191)
        counts = cv2.calcHist([lab], [0, 1, 2], inside, _LAB_BINS, _LAB_RANGES).reshape(_LAB_BINS)
        for axis in range(3):  # so that a colour near a bin's edge counts on both sides
            counts = np.moveaxis(np.tensordot(_spread(_LAB_BINS[axis]), counts, (1, axis)), 0, axis)
        features = unit(np.einsum("yx,yxc->c", share, coarse))
        return cls(features, np.sqrt(counts / counts.sum()).ravel())


def _spread(bins: int) -> Floats:
    return np.maximum(2 - np.abs(np.arange(bins) - np.arange(bins)[:, None]), 0).astype(np.float32)


class Appearance(State):
    def __init__(self, prompted: Look) -> None:
        self.gallery = [Signature.of(prompted)]  # the prompted view, then distinct later ones
        self.newest = self.gallery[0]

    def evidence(self, look: Look) -> float:
        """Like a logit that the look's mask is this object; about 7 in easy tracking."""
        features, colours = self._likeness(Signature.of(look), [*self.gallery, self.newest])
        return (
            look.chosen.presence
            + QUALITY_WEIGHT * min(look.chosen.quality - FAIR_QUALITY, 0)
            + FEATURE_WEIGHT * (features - EVEN_FEATURES)
            + max(COLOUR_WEIGHT * (colours - EVEN_COLOURS), -MAX_COLOUR_PENALTY)
        )

    def learn(self, look: Look) -> None:
        self.newest = Signature.of(look)
        if min(self._likeness(self.newest, self.gallery)) < NOVEL:
            self.gallery.append(self.newest)
            del self.gallery[1 : 1 - GALLERY_SIZE]

    @staticmethod
    def _likeness(seen: Signature, known: list[Signature]) -> tuple[float, float]:
        return (
            max(float(seen.features @ each.features) for each in known),
            max(float(seen.colours @ each.colours) for each in known),
        )
