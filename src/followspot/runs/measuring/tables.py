"""Measure runs into a table: a row for each object, each bin of time, or each frame."""

import csv
import logging
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np

from followspot.errors import FollowspotError, import_extra
from followspot.runs.measuring.arena import Arena
from followspot.runs.measuring.labels import Labels
from followspot.runs.measuring.summary import Figures, bin_edges, is_inside, summarise
from followspot.runs.measuring.trajectories import (
    FRAMES,
    Clock,
    Trajectory,
    arena_for,
    no_seconds,
    trajectories,
)
from followspot.runs.outputs import Progress, chosen_objects, new_file, tracked_frames
from followspot.runs.sheets import read_text
from followspot.runs.storage import files
from followspot.runs.storage.folder import Run
from followspot.runs.storage.tables import guard_cell, unguard_cell

Runs = Run | str | Path | Iterable[Run | str | Path]

_SUMMARY = ["start", "stop", "distance", "mean_speed", "max_speed", "time_visible", "time_hidden"]
_SUMMARY += ["time_moving", "time_in_contact"]
_PER_FRAME = ["frame", "time", "x", "y", "heading", "speed", "step", "visible", "in_contact"]
_NUMBER = re.compile(r"[-+]?\d*\.?\d+")  # such as a dose of -5, which is no formula
_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Options:
    arena: Arena | str | Path | None = None  # in place of each run's own
    bin: float | None = None  # seconds
    per_frame: bool = False
    smooth: float | None = None  # seconds
    moving: float | None = None  # the speed above which an object moves, in the table's units
    fps: float | None = None  # in place of the source's times
    objects: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.bin is not None and not 0 < self.bin < math.inf:
            raise FollowspotError(f"a bin is a number of seconds above 0, not {self.bin}")
        if self.moving is not None and not 0 <= self.moving < math.inf:
            raise FollowspotError(f"--moving is a speed from 0, not {self.moving}")
        if self.per_frame and (self.bin or self.moving is not None):
            raise FollowspotError("--bin and --moving are for totals, and not for --per-frame")


class _Listed(NamedTuple):
    run: Run
    arena: Arena
    labels: Labels
    objects: list[str]


class Table:
    """Checks every run at once, and measures each only as its rows are read."""

    def __init__(self, runs: Runs, options: Options | None = None) -> None:
        self._options = options = options or Options()
        given = options.arena
        given = Arena.read(given) if isinstance(given, str | Path) else given
        wanted = [options.objects] if isinstance(options.objects, str) else options.objects
        self._listed: dict[str, _Listed] = {}
        for name, run in find_runs(runs).items():
            if Clock.of(run, options.smooth, options.fps).unit == FRAMES:
                if options.bin:
                    raise no_seconds(run, "--bin")
                _log.warning("%s has no frame rate, so its times are in frames: give --fps", name)
            objects = [each for each in run.objects if not wanted or each in wanted]
            self._listed[name] = _Listed(
                run, arena_for(run, given), Labels.of_run(run.path), objects
            )
        listed = self._listed.values()
        self.runs = [each.run for each in listed]
        chosen_objects(self.runs[0], set(wanted).difference(*(each.objects for each in listed)))
        if len(units := sorted({each.arena.unit for each in listed})) > 1:
            _log.warning("Lengths are in %s: see the column length_unit", " and ".join(units))
        figures = self._figure_names(dict.fromkeys(z for each in listed for z in each.arena.zones))
        own = (c for each in listed for name in each.objects for c in each.labels.of(name))
        taken = {"run", "object", *figures}
        self._own = {column: f"manifest_{column}" if column in taken else column for column in own}
        self.columns = ["run", "object", *self._own.values(), *figures]

    def rows(self, progress: Progress | None = None) -> Iterator[list[Any]]:
        """What is not known, or does not apply to a run, is None or NaN."""
        options = self._options
        for done, (name, (run, arena, labels, objects)) in enumerate(self._listed.items(), 1):
            paths = trajectories(run, arena, options.smooth, options.fps)
            edges = bin_edges(list(paths.values()), options.bin)
            for each in objects:
                own = labels.of(each)
                head = [name, each, *map(own.get, self._own)]
                rest = self.columns[len(head) :]
                if options.per_frame:
                    found = _frames(paths[each])
                else:
                    found = summarise(paths[each], edges, options.moving, float(run.fps))
                yield from ([*head, *map(figures.get, rest)] for figures in found)
            if progress:
                progress(done, len(self._listed))

    def to_dataframe(self) -> Any:
        return import_extra("pandas", "pandas").DataFrame(self.rows(), columns=self.columns)

    def save(
        self, out: str | Path, overwrite: bool = False, progress: Progress | None = None
    ) -> Path:
        out = Path(out)
        if out.suffix.lower() != ".csv":
            raise FollowspotError(f"the table is a .csv file, not {out.name}")
        if out.name in (files.TRACKS, files.BATCH) and out.exists():
            raise FollowspotError(f"{out} is part of a run or a batch: choose another name")
        with (
            new_file(self.runs[0], out, overwrite) as path,
            path.open("w", encoding="utf-8", errors="replace", newline="") as file,
        ):
            self.write(file, progress)
        return out

    def write(self, file: TextIO, progress: Progress | None = None) -> None:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(guard_cell, self.columns))
        writer.writerows(map(_cell, row) for row in self.rows(progress))

    def _figure_names(self, zones: Iterable[str]) -> list[str]:
        stated = ["length_unit", "time_unit", "smoothing"]
        if self._options.per_frame:
            return [*_PER_FRAME, *(f"zone_{zone}" for zone in zones), *stated]
        of_zones = (f"zone_{z}_{what}" for z in zones for what in ("time", "entries", "latency"))
        return [*_SUMMARY, *of_zones, *stated, "moving_above"]


def measure(runs: Runs, **options: Any) -> Any:
    """What `followspot measure` writes, as a `pandas.DataFrame`.

    `runs` are runs, their folders or a batch's folder. The options are `arena`, `bin`,
    `per_frame`, `smooth`, `moving`, `fps` and `objects`.
    """
    return Table(runs, Options(**options)).to_dataframe()


def find_runs(runs: Runs) -> dict[str, Run]:
    """By name: a run's folder, or its name in its batch. Names that clash become paths."""
    found: dict[Path, tuple[str, Run]] = {}
    for each in [runs] if isinstance(runs, Run | str | Path) else runs:
        if not isinstance(each, Run) and Path(each, files.BATCH).is_file():
            named = list(_batch_runs(Path(each)))
        else:
            run = each if isinstance(each, Run) else Run.open(each)
            tracked_frames(run)
            named = [(run.path.resolve().name, run)]
        found |= {run.path.resolve(): (name, run) for name, run in named}
    if not found:
        raise FollowspotError("there is no run with results")
    for _, run in found.values():
        if not run.complete:
            _log.warning("%s is not finished; using what it has so far", run.path)
    if len(by_name := dict(found.values())) == len(found):
        return by_name
    return {run.path.as_posix(): run for _, run in found.values()}


def _batch_runs(folder: Path) -> Iterator[tuple[str, Run]]:
    lines = read_text(folder / files.BATCH).splitlines(keepends=True)
    for row in csv.DictReader(lines):
        if not row.get("run"):
            raise FollowspotError(f"{folder / files.BATCH} is changed: `batch --resume` mends it")
        name = unguard_cell(row["run"])
        if (folder / name / files.RECORD).exists() and (run := Run.open(folder / name)).frames:
            yield name, run
        else:
            _log.warning("%s has no results, and is left out", folder / name)


def _frames(path: Trajectory) -> Iterator[Figures]:
    values = (path.frame, path.time, *path.position.T, path.heading, path.speed, path.step)
    flags = path.visible.astype(int), path.contact.astype(int)
    columns = dict(zip(_PER_FRAME, (*values, *flags), strict=True))
    for name, shape in path.arena.shapes().items():
        columns[f"zone_{name}"] = np.where(path.visible, is_inside(path, shape), np.nan)
    for row in zip(*(column.tolist() for column in columns.values()), strict=True):
        yield dict(zip(columns, row, strict=True)) | path.stated


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.8g}"
    return guard_cell(value) if isinstance(value, str) and not _NUMBER.fullmatch(value) else value
