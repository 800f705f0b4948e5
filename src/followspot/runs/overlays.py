"""A run's `overlay.mp4`: drawn as the frames go by where that is possible, or else afterwards."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from followspot.media.sources import Frame, Source
from followspot.results import FrameResult
from followspot.runs.outputs import frames_with_results
from followspot.runs.rendering.overlay import OverlayWriter
from followspot.runs.storage import files
from followspot.runs.storage.folder import Run


class GrowingOverlay:
    """Becomes the run's overlay when finished, if it was given every frame in order."""

    def __init__(self, run: Run, source: Source) -> None:
        self._path, self._live, self._plan = run.path / files.OVERLAY, source.live, run.plan
        # A live source cannot be drawn again, so whatever a kill leaves of it should be found.
        self._draft = self._path if source.live else files.partial_path(self._path)
        self._video = ExitStack()
        self._writer = self._video.enter_context(OverlayWriter(self._draft, source, run.colours))
        self._next: int | None = None
        self._whole = True

    def add(self, frame: Frame, result: FrameResult) -> None:
        self._whole &= self._live or self._next in (None, frame.index)
        self._next = frame.index + 1
        if self._whole:
            self._writer.add(frame, result)

    def finish(self, run: Run) -> None:
        self._video.close()
        if self._whole and self._next and run.plan is self._plan and not self._live:
            self._draft.replace(self._path)
            self._path.with_name(files.OUTDATED_OVERLAY).unlink(missing_ok=True)

    def close(self) -> None:
        try:
            self._video.close()
        finally:
            files.partial_path(self._path).unlink(missing_ok=True)


def draw_overlay(run: Run, source: Source, progress: Callable[[], object] | None = None) -> Path:
    """Draw every frame from the run's first result to its last, calling `progress` after each."""
    with closing(GrowingOverlay(run, source)) as overlay:
        for frame, result in frames_with_results(run, source):
            overlay.add(frame, result)
            if progress:
                progress()
        overlay.finish(run)
    return run.path / files.OVERLAY
