"""What the object has looked like, and how strongly a look agrees with it.

In a small window the network's presence score is generous to any blob near the centre, so two
cheap opinions are added to it: the encoder's mean feature under the mask, and the mask's colours.
"""

from followspot.methods.base import State
from followspot.tracking.looks import Look
from followspot.tracking.signatures import Signature

# Cosines at which the object and other things are about equally common, and logits per unit.
EVEN_FEATURES, FEATURE_WEIGHT = 0.85, 25.0
EVEN_COLOURS, COLOUR_WEIGHT = 0.9, 10.0
MAX_COLOUR_PENALTY = 4.0  # light changes, and things turn round
FAIR_QUALITY, QUALITY_WEIGHT = 0.5, 5.0  # a poorer mask counts against a sighting
GALLERY_SIZE = 16
NOVEL = 0.95  # a view less like the gallery than this is added to it


class Appearance(State):
    def __init__(self, prompted: Look) -> None:
        self.gallery = [prompted.signature]  # the prompted view, then distinct later ones
        self.newest = self.gallery[0]

    def evidence(self, look: Look) -> float:
        """Like a logit that the look's mask is this object; about 7 in easy tracking."""
        features, colours = self._likeness(look.signature, [*self.gallery, self.newest])
        return (
            look.chosen.presence
            + QUALITY_WEIGHT * min(look.chosen.quality - FAIR_QUALITY, 0)
            + FEATURE_WEIGHT * (features - EVEN_FEATURES)
            + max(COLOUR_WEIGHT * (colours - EVEN_COLOURS), -MAX_COLOUR_PENALTY)
        )

    def learn(self, look: Look) -> None:
        self.newest = look.signature
        if min(self._likeness(self.newest, self.gallery)) < NOVEL:
            self.gallery.append(self.newest)
            del self.gallery[1 : 1 - GALLERY_SIZE]

    @staticmethod
    def _likeness(seen: Signature, known: list[Signature]) -> tuple[float, float]:
        return (
            max(float(seen.features @ each.features) for each in known),
            max(float(seen.colours @ each.colours) for each in known),
        )
