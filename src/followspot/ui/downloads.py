"""The files that the page offers, and the commands that make the same on the command line."""

import logging
import shlex
import shutil
import threading
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

from followspot.runs.exports import FORMATS, export
from followspot.runs.job import Job
from followspot.runs.outputs import tracked_frames
from followspot.runs.rendering.blur import Blur
from followspot.runs.rendering.render import render
from followspot.runs.storage import files
from followspot.runs.storage.folder import Run
from followspot.settings import OPTIONS, Settings
from followspot.ui.tasks import Task

_FOLDER = ".followspot-download"  # in the run folder, as /tmp may be too small for the frames
_COPIES = {"tracks": files.TRACKS, "masks": files.MASKS}
# By kind: the file's name, `render`'s arguments, and the command's options.
_VIDEOS: dict[str, tuple[str, dict[str, Any], str]] = {
    "trails": ("trails.mp4", {"trails": 2.0}, "--trails"),
    "blur": ("blur.mp4", {"blur": True}, "--blur"),
    "blur-cover": ("blur-covered.mp4", {"blur": Blur(gaps="cover")}, "--blur --gaps cover"),
    "blur-allow": ("blur-unchecked.mp4", {"blur": Blur(gaps="allow")}, "--blur --gaps allow"),
    "cutout": ("cutout.mov", {"cutout": True}, "--cutout"),
}
_UPRIGHT = "9:16"
KINDS = (*_COPIES, "overlay", *_VIDEOS, "follow", "plot", *FORMATS)


def prepare(job: Job, kind: str, images: bool, task: Task, followed: str = "") -> Path:
    """Write one download, in place of the one before."""
    job.publish()
    run, folder = job.run, job.run.path / _FOLDER
    task.total = len(tracked_frames(run))
    discard(run)
    folder.mkdir()

    def progress(*counts: int) -> None:
        task.check_halt()
        task.advance()
        if counts:  # a blur may track first, and then counts afresh
            task.done, task.total = counts

    if kind in FORMATS:
        images &= FORMATS[kind].has_images
        out = folder / (kind if images else _annotations_name(kind))
        export(run, kind, out, images=images, progress=progress)
        return _zipped(out, task.check_halt) if out.is_dir() else out
    if kind in _VIDEOS:
        name, style, _ = _VIDEOS[kind]
        return render(run, folder / name, progress=progress, **style)
    if kind == "follow":
        followed = followed or run.objects[0]
        return render(
            run, folder / "follow.mp4", follow=followed, aspect=_UPRIGHT, progress=progress
        )
    if kind == "plot":
        from followspot.runs.rendering.plot import plot

        return plot(run, folder / "plot.png")
    # A copy, as the run's own file changes with the next edit, perhaps in mid-download.
    made = job.draw_overlay(progress) if kind == "overlay" else run.path / _COPIES[kind]
    return Path(shutil.copy(made, folder))


@contextmanager
def noting(task: Task) -> Iterator[None]:
    """What the command would print of this thread's work becomes the task's `notes`."""
    log, heard, thread = (
        logging.getLogger("followspot"),
        BufferingHandler(100),
        threading.get_ident(),
    )
    heard.addFilter(lambda record: record.thread == thread)
    log.addHandler(heard)
    try:
        yield
    finally:
        log.removeHandler(heard)
        task.details["notes"] = [record.getMessage() for record in heard.buffer]


def discard(run: Run) -> None:
    shutil.rmtree(run.path / _FOLDER, ignore_errors=True)


def commands(run: Run) -> dict[str, str]:
    """By download, and under "track" the one that repeats the whole run in a new folder.

    The run's own files need no command, and have their path instead.
    """
    folder = run.path
    words = {"track": _track_words(run), "ui": ["ui", folder], "plot": ["plot", folder]}
    for kind in FORMATS:
        start = ["export", folder, "--format", kind, "--out"]
        alone = folder / _annotations_name(kind)
        words[kind] = [*start, folder / kind]
        words[f"{kind} alone"] = [*start, alone] if alone.suffix else [*start, alone, "--no-images"]
    words |= {kind: ["render", folder, *_VIDEOS[kind][2].split()] for kind in _VIDEOS}
    for name in run.objects:
        words[f"follow {name}"] = ["render", folder, f"--follow={name}", "--aspect", _UPRIGHT]
    words["overlay"] = ["render", folder, "--overwrite"]
    lines = {kind: shlex.join(["followspot", *map(str, rest)]) for kind, rest in words.items()}
    return lines | {kind: shlex.quote(str(folder / name)) for kind, name in _COPIES.items()}


def _annotations_name(kind: str) -> str:
    """Without the frames, a format is one file if it can be."""
    return kind + (FORMATS[kind].suffix or "")


def _track_words(run: Run) -> list[object]:
    record, defaults = run.record, Settings().to_dict()
    words: list[object] = ["track", record.source.path, "--prompts", run.path / files.RECORD]
    words += ["--out", run.path.with_name(f"{run.path.name}-again")]
    if record.start or record.stop:
        words += ["--frames", f"{record.start}:{record.stop or ''}"]
    if record.source.fps_given:
        words += ["--fps", record.source.fps_given]
    for name, number in record.source.planes.items():
        words += [f"--{name}", number]
    for name, value in run.settings.to_dict().items():
        if value != defaults[name]:
            words += [f"--{name}", value] if name in OPTIONS else ["--set", f"{name}={value}"]
    return words


def _zipped(folder: Path, check_halt: Callable[[], None]) -> Path:
    path = folder.with_suffix(".zip")
    with zipfile.ZipFile(path, "w") as archive:
        for file in sorted(folder.rglob("[!.]*")):
            check_halt()
            is_packed = file.suffix in (".jpg", ".png")
            method = zipfile.ZIP_STORED if is_packed else zipfile.ZIP_DEFLATED
            archive.write(file, file.relative_to(folder.parent), method)
    shutil.rmtree(folder)
    return path
