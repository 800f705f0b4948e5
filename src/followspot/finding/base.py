"""What a source of detections is."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

from followspot.detections import Detection
from followspot.media.frames import Frame, Source

if TYPE_CHECKING:
    from followspot.network.base import Network


class Detector(ABC):
    """A frame in, detections out.

    A batch pickles it for its workers, so it loads nothing large before `start`.
    """

    every = 0.5  # seconds between its looks, unless a run says otherwise
    rest = 1.0  # how many times longer it waits while all of a known count are accounted for

    sure_score = -math.inf  # a detection with less can confirm an object, but not start one

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """What it looks for, ready for JSON. A run records this, and resumes only with the same."""

    @property
    def frames(self) -> Collection[int] | None:
        """The only frames that it can answer for, once it has started; None if it can for any."""
        return None

    def start(self, source: Source, network: "Network") -> None:  # noqa: B027 (optional)
        """Get ready for this source, or refuse it. It may be called again, for any source."""

    @abstractmethod
    def detect(self, frame: Frame) -> Sequence[Detection]:
        """All that it believes in on this frame, tracked already or not: it applies its own
        threshold. It is asked now and then, and its answer must not depend on earlier frames."""
