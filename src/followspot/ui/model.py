"""The network, loaded in the background so that the page is of use at once."""

import threading
from typing import TYPE_CHECKING, Any

import numpy as np

from followspot.prompts import Prompt
from followspot.runs.engine import Engine
from followspot.settings import Settings
from followspot.ui.failures import explain

if TYPE_CHECKING:
    from followspot.network.base import Network


class Model:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._network: Network | None = None
        self._error: str | None = None
        self._loading = threading.Lock()
        self.load()

    @property
    def is_ready(self) -> bool:
        return self._network is not None

    @property
    def is_loading(self) -> bool:
        return self._loading.locked()

    def load(self) -> None:
        """Start loading, or try again after a failure."""
        if not self.is_ready and self._loading.acquire(blocking=False):
            self._error = None
            # A daemon, so that Ctrl-C need not wait for a download.
            threading.Thread(target=self._load, name="load network", daemon=True).start()

    def network_for(self, settings: Settings) -> "Network | None":
        """The network, if it is loaded and another run with these settings can share it."""
        return self._network if settings == self._engine.settings else None

    def status(self) -> dict[str, Any]:
        state = "ready" if self.is_ready else "failed" if self._error else "loading"
        return {"state": state, "error": self._error}

    def _load(self) -> None:
        try:
            self._rehearse()
            self._network = self._engine.network()
        except Exception as error:
            self._error = explain(error)
        finally:
            self._loading.release()

    def _rehearse(self) -> None:
        """The first use of a window size is slow, and should not be a user's preview."""
        tracker, blank = self._engine.tracker(), np.zeros((720, 720, 3), np.uint8)
        if self._engine.settings.view == "focus":
            tracker.preview(blank, Prompt(box=(160, 160, 400, 400)))
            tracker.preview(blank, Prompt(points=[(360, 360)]))
