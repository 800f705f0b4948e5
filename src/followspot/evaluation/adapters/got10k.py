"""Followspot as a tracker of the got10k toolkit."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from followspot.errors import import_extra
from followspot.evaluation.annotations import Numbers
from followspot.evaluation.benchmark import shifted
from followspot.geometry import Box
from followspot.settings import Settings
from followspot.tracking.tracker import Tracker

if TYPE_CHECKING:
    from followspot.network.base import Network

_ToolkitTracker: Any = import_extra("got10k.trackers", "got10k").Tracker


class Got10kTracker(_ToolkitTracker):
    """Pass it to any of the toolkit's experiments, which file its results under `name`.

    `origin` is the number that the annotations give the first row and column of pixels.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        name: str = "Followspot",
        origin: int = 1,
        network: "Network | None" = None,
    ) -> None:
        super().__init__(name, is_deterministic=True)
        self._tracker = Tracker(settings, network=network)
        self._origin = origin

    def init(self, image: Image.Image, box: Sequence[float]) -> None:
        self._box = Box.checked(box)
        self._tracker.start(np.asarray(image.convert("RGB")), shifted(self._box, -self._origin))

    def update(self, image: Image.Image) -> Numbers:
        """The last box seen while the object is hidden: the toolkit scores an empty one as 0."""
        (found,) = self._tracker.update(np.asarray(image.convert("RGB")))
        if found.box:
            self._box = shifted(found.box, self._origin)
        return np.array(self._box, float)
