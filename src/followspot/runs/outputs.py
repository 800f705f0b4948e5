"""Writing what is made from a run: whole or not at all, and never over anything unasked."""

import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import filelock

from followspot.errors import FollowspotError
from followspot.media.prefetch import prefetch
from followspot.media.sources import Frame, Source
from followspot.media.stills import IMAGE_SUFFIXES
from followspot.results import FrameResult
from followspot.runs.ledger import Ledger, files_under
from followspot.runs.storage import files
from followspot.runs.storage.folder import Run

Progress = Callable[[int, int], None]  # frames done, and frames in all

_STAGING = ".followspot-partial-"


def tracked_frames(run: Run) -> range:
    if not (frames := run.frames):
        raise FollowspotError(f"the run in {run.path} has no results yet")
    return frames


def chosen_objects(run: Run, names: Iterable[str]) -> list[str]:
    """The names, checked; or all the run's if there are none."""
    chosen = list(dict.fromkeys([names] if isinstance(names, str) else names))
    for name in chosen:
        if name not in run.objects:
            known = ", ".join(map(repr, run.objects))
            raise FollowspotError(f"the run has no object {name!r}; it has {known}")
    return chosen or run.objects


def frames_with_results(
    run: Run, source: Source, progress: Progress | None = None, span: range | None = None
) -> Iterator[tuple[Frame, FrameResult]]:
    """Every frame of `span`, or from the run's first to its last, with or without results."""
    span = span or tracked_frames(run)
    results = run.results(span.start, span.stop)
    result = next(results, None)
    with closing(prefetch(source.frames(span.start, span.stop))) as frames:
        for done, frame in enumerate(frames, 1):
            if result is not None and result.frame == frame.index:
                yield frame, result
                result = next(results, None)
            else:
                yield frame, FrameResult(frame.index, (), frame.time)
            if progress:
                progress(done, len(span))


@contextmanager
def new_file(run: Run, out: Path, overwrite: bool) -> Iterator[Path]:
    """Yield a temporary path that becomes `out` if the block succeeds."""
    _protect_inputs([run], [out])
    if out.is_dir():
        raise FollowspotError(f"{out} is a folder: name a file")
    if os.path.lexists(out) and not overwrite:
        raise FollowspotError(f"{out} exists: choose another name, or give --overwrite")
    out.parent.mkdir(parents=True, exist_ok=True)
    # Not `files.partial_path`: a run that is still going may be writing its overlay there.
    with _staging(run, out.parent) as staging:
        yield staging / out.name
        (staging / out.name).replace(out)


@contextmanager
def new_folder(
    run: Run, out: Path, overwrite: bool, ledger: Ledger | None = None
) -> Iterator[Path]:
    """Yield a temporary folder whose files move to `out` if the block succeeds.

    With `overwrite` they join what is there, and replace this run's earlier files only.
    """
    _protect_inputs([run], [out])
    if out.is_file():
        raise FollowspotError(f"{out} is a file: name a folder")
    existed = out.exists()
    if existed:
        _remove_abandoned(out)
        if any(out.iterdir()) and not overwrite:
            raise FollowspotError(
                f"{out} is not empty: choose another folder, or give --overwrite to add this "
                "run's files to it, in place of its earlier ones"
            )
    ledger = ledger or Ledger([run], out)
    out.mkdir(parents=True, exist_ok=True)
    try:
        with _staging(run, out) as staging:
            yield staging
            new = files_under(staging)
            stale = ledger.stale(new)
            _protect_inputs(ledger.runs, {out, *((out / name).parent for name in new | stale)})
            ledger.check(new)
            ledger.move_in(staging, new, stale)
    finally:
        if not existed and not any(out.iterdir()):
            out.rmdir()


@contextmanager
def _staging(run: Run, target: Path) -> Iterator[Path]:
    """A folder from which files can be renamed into `target`.

    It is in the run's folder if that is on the same disk, so that a kill leaves nothing in a
    data set, or among files to be published.
    """
    disk, places = target.stat().st_dev, (run.path, target.resolve().parent)
    fit = (place for place in places if place.stat().st_dev == disk and os.access(place, os.W_OK))
    parent = next(fit, target)
    _remove_abandoned(parent)
    staging = parent / f"{_STAGING}{uuid.uuid4().hex[:12]}"
    with _locked(staging):
        staging.mkdir()
        try:
            yield staging
        finally:
            shutil.rmtree(staging)


def _remove_abandoned(parent: Path) -> None:
    """Remove what killed exports left there. One that still runs holds its lock."""
    for staging in filter(Path.is_dir, parent.glob(f"{_STAGING}*")):
        with suppress(OSError), _locked(staging):
            shutil.rmtree(staging)


@contextmanager
def _locked(staging: Path) -> Iterator[None]:
    path = staging.with_suffix(".lock")
    lock = filelock.FileLock(path, blocking=False)
    lock.acquire()  # its Timeout is an OSError
    try:
        yield
    finally:
        lock.release()
        path.unlink(missing_ok=True)


def _protect_inputs(runs: Iterable[Run], outs: Iterable[Path]) -> None:
    sources: set[Path] = set()
    parts: set[Path] = set()
    for run in runs:
        origin = run.record.source
        places = (origin.path, origin.relative_path and run.path / origin.relative_path)
        sources.update(Path(place).resolve() for place in places if place)
        own = files.RECORD, files.STORE, files.TRACKS, files.ARENA, files.LABELS
        parts.update(run.path.resolve() / name for name in own)
    for out in outs:
        target = out.resolve()
        # One more image in a folder of frames would be taken for a frame.
        is_frame = target.suffix.lower() in IMAGE_SUFFIXES and target.parent in sources
        if target in sources or is_frame:
            raise FollowspotError(
                f"writing {out} would change the run's source: choose another place"
            )
        if target in parts:
            raise FollowspotError(f"{out} is part of the run: choose another name")
