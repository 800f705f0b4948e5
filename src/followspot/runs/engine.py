"""Where runs get their network and trackers. Reading or editing a run loads neither."""

import threading
from typing import TYPE_CHECKING

from followspot.settings import Settings

if TYPE_CHECKING:
    from followspot.network.base import Network
    from followspot.tracking.tracker import Tracker


class Engine:
    def __init__(self, settings: Settings, network: "Network | None" = None) -> None:
        self.settings = settings
        self._network = network
        self._loading = threading.Lock()

    def network(self) -> "Network":
        """Loads a user's own method first, so that a mistake in it is met before any work."""
        check_method(self.settings)
        with self._loading:
            if self._network is None:
                from followspot.network.loading import load_network

                self._network = load_network(self.settings)
            return self._network

    def tracker(self, explain: bool = False, fps: float = 30.0) -> "Tracker":
        from followspot.tracking.tracker import Tracker

        return Tracker(self.settings, network=self.network(), explain=explain, fps=fps)


def check_method(settings: Settings) -> None:
    from followspot.methods.catalogue import method_for

    method_for(settings)
