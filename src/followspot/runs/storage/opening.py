"""The checks and locks that come before a run folder may be written."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import filelock

from followspot.errors import FollowspotError
from followspot.runs.storage import files
from followspot.runs.storage.origin import Origin
from followspot.runs.storage.record import Record


def lock_folder(folder: Path, cleanup: ExitStack) -> None:
    """Hold the folder until `cleanup` closes. The system lets go of it if the process dies."""
    lock = filelock.FileLock(folder / files.LOCK, blocking=False, thread_local=False)
    try:
        cleanup.enter_context(lock)
    except filelock.Timeout:
        raise FollowspotError(f"another run is writing to {folder}") from None


def claim_folder(folder: Path, cleanup: ExitStack) -> None:
    """Make and lock a folder. If nothing comes to be written there, a new one goes again."""
    if folder.exists() and not folder.is_dir():
        raise FollowspotError(f"{folder} is a file, not a folder")
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as held:
        lock_folder(folder, held)
        if is_new:
            cleanup.callback(_remove_if_unused, folder)
        cleanup.push(held.pop_all())


def check_vacant(earlier: Sequence[Path]) -> None:
    if earlier:
        raise FollowspotError(
            f"{earlier[0]} exists: add --resume to go on, --overwrite to start again, "
            "or use another --out"
        )


def check_replaceable(folder: Path, source: Origin, overwrite: bool) -> None:
    earlier = files.results_in(folder)
    if source.path in [str(path.resolve()) for path in earlier]:
        raise FollowspotError(f"a run in {folder} would replace its own source: use another --out")
    if not overwrite:
        check_vacant(earlier)


def forget_other_arena(folder: Path, source: Origin) -> None:
    """A scale and zones outlive tracking the same source again, but would mislead on another."""
    with suppress(FollowspotError):
        if Record.load(folder).source.fingerprint != source.fingerprint:
            (folder / files.ARENA).unlink(missing_ok=True)


def _remove_if_unused(folder: Path) -> None:
    if folder.is_dir() and {path.name for path in folder.iterdir()} <= {files.LOCK}:
        (folder / files.LOCK).unlink(missing_ok=True)
        folder.rmdir()
