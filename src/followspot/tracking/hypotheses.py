"""What an object offers for a frame, and what the assignment answers."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from followspot.geometry import Box, Floats
from followspot.masks import Mask
from followspot.tracking.segmenter import Segmentation

WHOLE_SHARE = 0.8  # of a hypothesis: with less than this left to it, an object has lost pixels


@dataclass(eq=False)
class Hypothesis:
    """A mask that may be the object."""

    mask: Mask
    score: float  # the logit that it is; only one above 0 can be assigned
    segmentation: Segmentation | None = None  # None where optical flow carried it
    cues: dict[str, float] = field(default_factory=dict)  # what the score was made from
    prompted: bool = False
    exclusive: bool = False  # it is one object, and so never divided with a rival
    is_swollen: bool = False  # it has taken in something else, as a face's mask does the body
    overlap: float = 0.0  # IoU with the mask that was expected


@dataclass(eq=False)
class Bid:
    """One object's hypotheses, and what is known of it that decides contested pixels."""

    name: str  # of the marked object, which its distractors share
    hypotheses: list[Hypothesis]
    usual_area: float
    expected: Mask | None = None
    is_distractor: bool = False
    is_covered: bool = False  # hidden under a rival
    proportions: Floats | None = None  # its usual ones: see `shapes.proportions_of`

    def competes_with(self, other: "Bid") -> bool:
        """A distractor may be another marked object in truth, so it only bars its own."""
        return other is not self and (
            self.name == other.name or not (self.is_distractor or other.is_distractor)
        )


@dataclass(frozen=True)
class Award:
    """What an object gets of a frame."""

    hypothesis: Hypothesis | None = None
    mask: Mask | None = None  # the hypothesis's, less the pixels that others own
    contested: float = 0.0  # the share of its best hypothesis that a rival claimed too
    rival: Bid | None = None
    host: Box | None = None  # of the rival that has taken all of the object
    guest: Bid | None = None  # a rival that lies hidden under it
    touching: bool = False  # its box meets a rival's, so its mask may hold too much or too little
    rivals: Sequence[Box] = ()  # for an object with no mask, all that were awarded one

    @property
    def is_carried(self) -> bool:
        return self.hypothesis is not None and self.hypothesis.segmentation is None

    @property
    def is_whole(self) -> bool:
        """Whether it is a mask of the object's own, and not a share of one."""
        return self.kept > WHOLE_SHARE

    @property
    def kept(self) -> float:
        """The share of the hypothesis that no rival took."""
        return self.mask.area / self.hypothesis.mask.area if self.mask and self.hypothesis else 0.0
