"""What the formats share: the runs, their frames, the classes, and the images."""

import hashlib
import itertools
import logging
from array import array
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from followspot.errors import FollowspotError
from followspot.media.encoding import write_image
from followspot.media.prefetch import FILE_THREADS, Background
from followspot.media.sources import Frame
from followspot.prompts import check_object_name
from followspot.results import FrameResult
from followspot.runs.annotations.frames import FIRST_FRAME
from followspot.runs.exports.doubts import Doubts, doubts_of
from followspot.runs.ledger import Ledger, Share, plain_name
from followspot.runs.outputs import Progress, tracked_frames
from followspot.runs.storage.entries import Row
from followspot.runs.storage.folder import Run

_log = logging.getLogger(__name__)


class Options(NamedTuple):
    images: bool
    every: int | None
    keep_doubtful: bool
    is_sequence: bool  # every frame is written


class Dataset:
    """The runs of one export."""

    ledger: Ledger  # what the folder already holds; a single file has none

    def __init__(
        self,
        runs: Mapping[str, Run],
        options: Options,
        classes: str | Mapping[str, str] | None,
        class_order: Sequence[str],
        progress: Progress | None,
    ) -> None:
        self.options, self.class_order, self._progress = options, list(class_order), progress
        _check_classes(runs, classes)
        self.clips = [Clip(self, name, run, classes) for name, run in runs.items()]
        has_own_classes = any(run.plan.classes for run in runs.values())
        self.has_given_classes = bool(classes or class_order or has_own_classes)
        used = list(dict.fromkeys(c for clip in self.clips for c in clip.class_of.values()))
        self.classes = _checked_order(self.class_order, used if len(runs) == 1 else sorted(used))
        self._done, self._total = 0, sum(len(clip.frames) for clip in self.clips)
        if not options.is_sequence:
            self._check_pictures()

    def join(self, ledger: Ledger) -> None:
        """Give each run a name of its own in that folder: the one that it had, if any."""
        self.ledger = ledger
        taken = {share.name.casefold() for share in [*ledger.others, *ledger.own]}
        for clip, share in zip(self.clips, ledger.own, strict=True):
            if not share.name:
                digest = hashlib.sha256(f"{share.source} {share.run}".encode()).hexdigest()
                share.name = clip.name + f"-{digest[:6]}" * (clip.name.casefold() in taken)
                taken.add(share.name.casefold())
            clip.share = share

    def advance(self) -> None:
        self._done += 1
        if self._progress:
            self._progress(min(self._done, self._total), self._total)

    def report_left_out(self) -> None:
        for clip in self.clips if not self.options.is_sequence else ():
            if count := clip.doubts.is_doubtful[:: clip.frames.step].sum():
                _log.warning(
                    "%s: left out %d of %d frames, on which an object may be wrong or unlabelled",
                    *(clip.run.path, count, len(clip.frames)),
                )

    def _check_pictures(self) -> None:
        self._total = sum(len(clip.kept) for clip in self.clips)
        if not self._total:
            raise FollowspotError(
                "on every frame an object may be wrong or unlabelled: correct the run, end the "
                "objects that have left, or give --keep-doubtful"
            )
        ordered = sorted(self.clips, key=lambda clip: (clip.video, clip.frames.start))
        for first, second in itertools.pairwise(ordered):
            if first.video == second.video and second.frames.start < first.frames.stop:
                raise FollowspotError(
                    f"{first.run.path} and {second.run.path} have the same frames of one video, "
                    "so each would leave the other's objects unlabelled: export one of them"
                )


class Clip:
    """One run's part."""

    def __init__(
        self, dataset: Dataset, run_name: str, run: Run, classes: str | Mapping[str, str] | None
    ) -> None:
        self.dataset, self.run_name, self.run = dataset, run_name, run
        options = self._options = dataset.options
        self.frames = tracked_frames(run)[:: 1 if options.is_sequence else options.every]
        self.width, self.height = run.frame_size
        self.video = run.record.source.fingerprint or str(run.path)
        self.share = Share(self.video, "", name=plain_name(run.name))
        self.ids = _ids(run.objects)
        given = dict.fromkeys(run.objects, classes) if isinstance(classes, str) else classes or {}
        self.class_of = {n: given.get(n) or run.plan.classes.get(n, n) for n in run.objects}

    @property
    def name(self) -> str:
        """The video's, as it stands in the names of files."""
        return self.share.name

    @property
    def is_alone(self) -> bool:
        return len(self.dataset.clips) == 1

    @property
    def has_own_folder(self) -> bool:
        """For a sequence: whether it is one of several, in this export or from an earlier one."""
        others = self.dataset.ledger.others
        return not self.is_alone or any(
            share.name in name.split("/")[:-1] for share in others for name in share.files[:1]
        )

    @cached_property
    def class_number(self) -> dict[str, int]:
        """By object, from 0."""
        return {name: self.dataset.classes.index(each) for name, each in self.class_of.items()}

    @cached_property
    def doubts(self) -> Doubts:
        frames = range(self.frames.start, self.frames.stop)
        return doubts_of(self.run, frames, trusting=self._options.keep_doubtful)

    @cached_property
    def kept(self) -> Sequence[int]:
        """A trainer takes whatever is not labelled for background, so a picture is kept only if
        all of its objects are."""
        if self._options.is_sequence:
            return self.frames
        is_sound = self.doubts.is_tracked & ~self.doubts.is_doubtful
        return array("q", itertools.compress(self.frames, is_sound[:: self.frames.step]))

    def visible_rows(self) -> Iterator[Row]:
        return (row for row in self.run.rows() if row.visible and row.frame in self.frames)

    def results(self) -> Iterator[FrameResult]:
        """The kept frames on which anything is tracked."""
        kept = set(self.kept)
        for shown in self.run.shown_frames(self.frames.start, self.frames.stop):
            if shown.frame in kept:
                yield shown.result()
                if not self._options.images:
                    self.dataset.advance()

    def stem(self, frame: int) -> str:
        """Holds the video's name, so that several videos' images can share a folder."""
        return f"{self.name}_{frame:06}"

    def write_start(self, folder: Path) -> None:
        """Where a sequence that is numbered afresh lies in its source."""
        (folder / FIRST_FRAME).write_text(f"{self.frames.start}\n")

    def write_images(self, folder: Path, stem: Callable[[int], str], suffix: str = ".jpg") -> None:
        if not (self._options.images and self.kept):
            return
        try:
            source = self.run.open_source()
        except FollowspotError as error:
            raise FollowspotError(f"{error} (--no-images exports without it)") from None
        folder.mkdir(parents=True, exist_ok=True)

        def write(frame: Frame) -> None:
            write_image(folder / f"{stem(frame.index)}{suffix}", frame.rgb())

        kept = set(self.kept)
        with source, closing(Background(FILE_THREADS)) as writers:
            in_order = source.frames(self.kept[0], self.kept[-1] + 1)
            for frame in map(source.frame, self.kept) if self.frames.step > 1 else in_order:
                if frame.index in kept:
                    writers.submit(write, frame)
                    self.dataset.advance()


def _ids(names: Sequence[str]) -> dict[str, int]:
    """From 1. Objects that are all named by numbers, as annotated ones are, keep those."""
    numbers = {name: int(name) for name in names if name.isdecimal() and 0 < int(name) < 2**31}
    if len(set(numbers.values())) == len(names):
        return numbers
    return {name: number for number, name in enumerate(names, 1)}


def _checked_order(order: list[str], used: list[str]) -> list[str]:
    for name in order:
        check_object_name(name, "a class")
        if order.count(name) > 1:
            raise FollowspotError(f"--class-order names {name!r} twice")
    if order and (absent := [name for name in used if name not in order]):
        raise FollowspotError(f"--class-order lacks {absent[0]!r}: add it, or give --class")
    return order or used


def _check_classes(runs: Mapping[str, Run], given: str | Mapping[str, str] | None) -> None:
    known = dict.fromkeys(name for run in runs.values() for name in run.objects)
    for name, each in (
        dict.fromkeys(known, given) if isinstance(given, str) else given or {}
    ).items():
        check_object_name(each, "a class")
        if name not in known:
            raise FollowspotError(f"there is no object {name!r}, only {', '.join(known)}")
