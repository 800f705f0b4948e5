"""Running a job in a terminal: the progress bar, Ctrl-C and the summary."""

import math
import shlex
import signal
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from followspot.errors import FollowspotError
from followspot.runs.job import Job
from followspot.runs.storage import files
from followspot.runs.storage.folder import Run
from followspot.settings import METHODS

_LISTED_SPANS = 10
_LISTED_OBJECTS = 10


def follow(job: Job, overlay: bool) -> int:
    """Finish a job with a progress bar, print its summary, and return the exit status."""
    total = job.frames_left()
    if total != 0:
        job.engine.network()  # so that loading it does not count against the rate
    results = job.track(overlay=overlay, bursts=True)
    live, began, count = job.run.record.source.live, time.monotonic(), 0
    try:
        with _pausing(job) as interrupted, _bar("tracking", total) as bar:
            for _ in results:
                count += 1
                if count > (
                    bar.total or math.inf
                ):  # a correction can put other objects out of date
                    bar.total = count + (job.frames_left() or 0)
                bar.update()
    except FollowspotError:
        if live and count:
            job.publish()
            _summarise(job.run, count, time.monotonic() - began)
        raise
    seconds = time.monotonic() - began
    run = job.run
    finished = not (job.pending() or job.unscanned)
    if overlay and finished and not live and run.frames and not (run.path / files.OVERLAY).exists():
        with _bar("overlay", len(run.frames)) as bar:
            job.draw_overlay(bar.update)
    _summarise(run, count, seconds)
    if interrupted and not finished:
        print(f"Stopped, with nothing lost. To go on:\n  {_resume_command(run)}")
        return 128 + interrupted[0]
    if job.blocked:
        raise FollowspotError(
            f"{job.blocked}. All is saved: close it, and run {_resume_command(run)}"
        )
    return 0


def _resume_command(run: Run) -> str:
    words = ["track", run.record.source.path or run.name, "--out", str(run.path), "--resume"]
    if (method := run.settings.method) not in METHODS:
        words += ["--method", method]
    return shlex.join(["followspot", *words])


def _bar(label: str, total: int | None) -> tqdm:
    # A log file gets a line now and then, not ten a second.
    interval = 0.1 if sys.stderr.isatty() else 10
    return tqdm(desc=label, total=total, unit=" frames", mininterval=interval, disable=total == 0)


@contextmanager
def _pausing(job: Job) -> Iterator[list[int]]:
    """A first Ctrl-C or `kill` pauses the job, and a second acts as usual.

    Yields a list, to which the first signal's number is added when it comes.
    """
    received: list[int] = []
    in_main = threading.current_thread() is threading.main_thread()
    usual = {n: signal.getsignal(n) for n in (signal.SIGINT, signal.SIGTERM) if in_main}

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def pause(number: int, _: object) -> None:
        received.append(number)
        job.pause()
        restore()

    for number in usual:
        signal.signal(number, pause)
    try:
        yield received
    finally:
        restore()


def _summarise(run: Run, count: int, seconds: float) -> None:
    if count:
        print(f"Tracked {count} frames in {seconds:.1f} s ({count / seconds:.1f} a second).")
    else:
        print("No frame needed tracking.")
    if run.record.source.live:
        print(f"Dropped {run.record.dropped} frames to keep up with the source.")
    for note in run.record.notes:
        print(f"Note on {run.name}: {note}.")
    if finding := run.record.finding:
        wanted = f", though the count is {finding['count']}"
        is_short = len(run.objects) < (finding["count"] or 0)
        print(f"Objects: {len(run.objects) or 'none found'}{wanted * is_short}.")
    tracked, seen = Counter[str](), Counter[str]()
    for row in run.rows():
        tracked[row.object] += 1
        seen[row.object] += row.visible
    for name in run.objects[:_LISTED_OBJECTS]:
        print(f"  {name}: visible on {seen[name]} of {tracked[name]} frames")
    if len(run.objects) > _LISTED_OBJECTS:
        print(f"  and {len(run.objects) - _LISTED_OBJECTS} more objects")
    _list_spans(run)
    names = (files.TRACKS, files.MASKS, files.OVERLAY, files.RECORD)
    print(f"Results in {run.path}: {', '.join(n for n in names if (run.path / n).exists())}")


def _list_spans(run: Run) -> None:
    spans = [span for span in run.review if not span.checked]
    print("Worth reviewing, riskiest first:" if spans else "Nothing stands out for review.")
    for span in spans[:_LISTED_SPANS]:
        frames = f"{span.start}:{span.stop}"
        minutes, seconds = divmod(round(run.result(span.start).time or 0, 1), 60)
        clock = f"{minutes:.0f}:{seconds:04.1f}"
        what = f"{span.kind:<15} {', '.join(span.objects)}".rstrip()
        print(f"  frames {frames:<12} at {clock:<8} risk {span.risk:.2f}  {what}")
    if len(spans) > _LISTED_SPANS:
        print(f"  and {len(spans) - _LISTED_SPANS} more in {files.RECORD}")
