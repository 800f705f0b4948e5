"""Many runs from one manifest. A bad video costs only its own run."""

import csv
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from tqdm import tqdm

from followspot.errors import FORESEEN, FollowspotError, one_line
from followspot.runs.detectors import Finding
from followspot.runs.engine import check_method
from followspot.runs.first_masks import write_contact_sheets
from followspot.runs.job import Job
from followspot.runs.manifest import read_manifest
from followspot.runs.measuring.arena import Arena
from followspot.runs.measuring.labels import Labels
from followspot.runs.parallel import check_workers, run_tasks
from followspot.runs.request import Request
from followspot.runs.storage import files
from followspot.runs.storage.folder import Run
from followspot.runs.storage.opening import check_vacant, claim_folder
from followspot.runs.storage.tables import guard_cell
from followspot.settings import Settings

if TYPE_CHECKING:
    from followspot.network.base import Network

SUMMARY = files.BATCH
_SUMMARY_SECONDS_PER_ROW = 0.001  # between rewrites, so that a long list is not rewritten each time


class Outcome(NamedTuple):
    """A row of batch.csv."""

    run: str
    video: str
    status: str  # waiting, done or failed
    frames: int | None = None
    spans_to_review: int | None = None
    message: str = ""  # why it failed, or what was noted of its video
    worst_risk: float | None = None  # of its spans to review, and then that span's reason
    worst_reason: str = ""


class _Video(NamedTuple):
    waiting: Outcome
    folder: Path
    request: Request
    overwrite: bool
    overlay: bool
    progress: bool
    labels: Labels
    arena: Arena | None

    def save_notes(self) -> None:
        """Also for a run that is done, so that --resume takes in a mended manifest."""
        self.labels.save(self.folder)
        if self.arena:
            self.arena.save(self.folder)


def run_batch(
    manifest: str | Path,
    out: str | Path,
    settings: Settings | None = None,
    *,
    find: Any = None,
    resume: bool = False,
    overwrite: bool = False,
    overlay: bool = True,
    workers: int | None = None,
    ray_address: str | None = None,
    progress: bool = False,
    on_sheet: Callable[[Path], object] = lambda _: None,
) -> Iterator[Outcome]:
    """Track each video into a folder inside `out`, and yield each outcome once it is known.

    Every video is checked before the first is tracked, so most failures come at once. Then the
    contact sheets of their first masks are written, and `on_sheet` is given each one's path.
    """
    out, settings = Path(out).resolve(), (settings or Settings()).portable()
    check_workers(workers, ray_address, settings)
    check_method(settings)
    finding = Finding.of(find)
    listings = read_manifest(Path(manifest))
    if Path(manifest).resolve() == out / SUMMARY:
        raise FollowspotError(f"the batch would replace its own manifest: rename {SUMMARY}")
    with ExitStack() as cleanup:
        claim_folder(out, cleanup)
        if not (resume or overwrite):
            earlier = [path for each in listings for path in files.results_in(out / each.name)]
            check_vacant(earlier or [*out.glob(SUMMARY)])
        table = {each.name: Outcome(each.name, str(each.video), "waiting") for each in listings}
        cleanup.callback(_write_summary, out, table)
        sized = []
        requests: dict[str, Request | None] = dict.fromkeys(table)  # None where it failed
        for listing in listings:
            name, folder = listing.name, out / listing.name
            try:
                request = listing.request(settings, finding)
                arena = Arena.read(path) if (path := listing.options.get("arena")) else None
                how = overwrite, overlay, progress
                video = _Video(table[name], folder, request, *how, listing.labels, arena)
                if not _is_done(video):
                    with request.open_source() as source:
                        if arena:
                            arena.check_fits(source.size)
                        sized.append((len(request.span[: source.count]), video))
                    requests[name] = request
                    continue
                video.save_notes()
                table[name] = _done(table[name], Run.open(folder))
                requests[name] = request
            except FORESEEN as error:
                table[name] = _failed(table[name], error)
            yield table[name]
        videos = [video for _, video in sorted(sized, key=lambda pair: -pair[0])]
        _try_summary(out, table)
        in_parallel = partial(
            run_tasks, settings=settings, workers=workers, ray_address=ray_address
        )
        if not all(_has_begun(video) for video in videos):
            for path in write_contact_sheets(out, requests, in_parallel, progress):
                on_sheet(path)
        written = time.monotonic()
        for video, found in in_parallel(_track, videos):
            outcome = _failed(video.waiting, found) if isinstance(found, Exception) else found
            table[outcome.run] = outcome
            if time.monotonic() - written > len(table) * _SUMMARY_SECONDS_PER_ROW:
                _try_summary(out, table)
                written = time.monotonic()
            yield outcome


def _has_begun(video: _Video) -> bool:
    return not video.overwrite and (video.folder / files.RECORD).exists()


def _is_done(video: _Video) -> bool:
    if not _has_begun(video):
        return False
    video.request.check_resumes(video.folder)
    drawn = (video.folder / files.OVERLAY).exists()
    return Run.open(video.folder).complete and (drawn or not video.overlay)


def _track(video: _Video, network: "Network") -> Outcome:
    if video.overwrite:
        job = Job.create(video.folder, video.request, overwrite=True, network=network)
    else:  # which also lets a task whose worker died go on where it was
        job = Job.resume(video.folder, video.request, network=network)
    with job:
        video.save_notes()
        job.publish()
        for _ in tqdm(
            job.track(overlay=video.overlay, bursts=True),
            desc=video.waiting.run,
            total=job.frames_left(),
            unit=" frames",
            leave=False,
            disable=None if video.progress else True,  # None: only in a terminal
        ):
            pass
        if video.overlay:
            job.draw_overlay()
        if job.blocked:
            raise FollowspotError(f"{job.blocked}: close it, and add --resume")
        return _done(video.waiting, job.run)


def _done(waiting: Outcome, run: Run) -> Outcome:
    notes = "; ".join(run.record.notes)
    done = Outcome(waiting.run, waiting.video, "done", len(run.frames), len(run.review), notes)
    worst = next(iter(run.review), None)
    return done._replace(
        worst_risk=worst.risk if worst else 0.0, worst_reason=worst.reason if worst else ""
    )


def _failed(waiting: Outcome, error: Exception) -> Outcome:
    return waiting._replace(status="failed", message=one_line(error))


def _try_summary(out: Path, table: Mapping[str, Outcome]) -> None:
    """Windows lets nobody write a file that Excel has open. Only the last write must succeed."""
    with suppress(PermissionError):
        _write_summary(out, table)


def _write_summary(out: Path, table: Mapping[str, Outcome]) -> None:
    with (
        files.replace_atomically(out / SUMMARY) as partial,
        partial.open("w", encoding="utf-8", errors="replace", newline="") as file,
    ):
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(Outcome._fields)
        for outcome in table.values():
            writer.writerow(guard_cell(cell) if isinstance(cell, str) else cell for cell in outcome)
