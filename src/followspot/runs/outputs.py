"""Writing what is made from a run: whole or not at all, and never over anything unasked."""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from followspot.errors import FollowspotError
from followspot.media.prefetch import prefetch
from followspot.media.sources import Frame, Source
from followspot.media.stills import IMAGE_SUFFIXES
from followspot.results import FrameResult
from followspot.runs.storage import files
from followspot.runs.storage.folder import Run

Progress = Callable[[int, int], None]  # frames done, and frames in all

_STAGING = ".followspot-partial-"
_CONTENTS = ".followspot-files.json"  # so that overwriting removes nothing that a user added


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
    run: Run, source: Source, progress: Progress | None = None
) -> Iterator[tuple[Frame, FrameResult]]:
    """Every frame from the run's first to its last, also those on which nothing is tracked."""
    span = tracked_frames(run)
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
    _protect_inputs(run, out)
    if out.is_dir():
        raise FollowspotError(f"{out} is a folder: name a file")
    if os.path.lexists(out) and not overwrite:
        raise FollowspotError(f"{out} exists: choose another name, or give --overwrite")
    out.parent.mkdir(parents=True, exist_ok=True)
    # Not `files.partial_path`: a run that is still going may be writing its overlay there.
    with tempfile.TemporaryDirectory(prefix=_STAGING, dir=out.parent) as staging:
        yield Path(staging, out.name)
        Path(staging, out.name).replace(out)


@contextmanager
def new_folder(run: Run, out: Path, overwrite: bool) -> Iterator[Path]:
    """Yield a temporary folder whose files move to `out` if the block succeeds."""
    _protect_inputs(run, out)
    if out.is_file():
        raise FollowspotError(f"{out} is a file: name a folder")
    existed = out.exists()
    # What a killed export left behind does not stand in the way of trying again.
    is_used = existed and any(not path.name.startswith(_STAGING) for path in out.iterdir())
    if is_used and not overwrite:
        raise FollowspotError(f"{out} is not empty: choose another folder, or give --overwrite")
    out.mkdir(parents=True, exist_ok=True)
    staging = Path(tempfile.mkdtemp(prefix=_STAGING, dir=out))
    try:
        yield staging
        _move_in(run, staging, out)
    finally:
        shutil.rmtree(staging)
        if not existed and not any(out.iterdir()):
            out.rmdir()


def _move_in(run: Run, staging: Path, out: Path) -> None:
    new = _files_under(staging)
    listing = out / _CONTENTS
    listed = set(json.loads(listing.read_bytes())) if listing.exists() else set()
    # Only names that are really there count, so a listing cannot point outside its folder.
    stale = (listed - new) & _files_under(out)
    for folder in {(out / name).parent for name in new | stale}:
        _protect_inputs(run, folder)
    for name in stale:
        (out / name).unlink()
    listing.write_text(json.dumps(sorted(new)))
    for name in new:
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (staging / name).replace(out / name)


def _files_under(folder: Path) -> set[str]:
    return {
        Path(parent, name).relative_to(folder).as_posix()
        for parent, _, names in os.walk(folder)
        for name in names
    }


def _protect_inputs(run: Run, out: Path) -> None:
    origin, target = run.record.source, out.resolve()
    places = [Path(origin.path)] if origin.path else []
    places += [run.path / origin.relative_path] if origin.relative_path else []
    # One more image in a folder of frames would be taken for a frame.
    touched = (target, target.parent) if target.suffix.lower() in IMAGE_SUFFIXES else (target,)
    if any(place.resolve() in touched for place in places):
        raise FollowspotError(f"writing {out} would change the run's source: choose another place")
    if target in (run.path.resolve() / name for name in (files.RECORD, files.STORE)):
        raise FollowspotError(f"{out} is part of the run: choose another name")
