"""What the formats share: the frames, the classes, and the images."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path

from followspot.errors import FollowspotError
from followspot.media.encoding import write_image
from followspot.media.prefetch import FILE_THREADS, Background
from followspot.media.sources import Frame, Source
from followspot.prompts import check_object_name
from followspot.results import FrameResult
from followspot.runs.ledger import Ledger, plain_name
from followspot.runs.outputs import Progress, chosen_objects, tracked_frames
from followspot.runs.storage.entries import Row
from followspot.runs.storage.folder import Run


class Dataset:
    def __init__(
        self,
        run: Run,
        every: int,
        classes: str | Mapping[str, str] | None,
        class_order: Sequence[str],
        progress: Progress | None,
        source: Source | None,
        ledger: Ledger | None,
    ) -> None:
        """Without a `source`, no images are written. A single file has no `ledger`."""
        self._ledger = ledger
        self.run, self._source, self._progress = run, source, progress
        self.frames = tracked_frames(run)[::every]
        self.width, self.height = run.frame_size
        self.ids = {name: number for number, name in enumerate(run.objects, 1)}
        self.class_of = _classes(run, classes)
        self.has_given_classes = bool(classes or class_order)
        self.class_order = list(class_order)
        self.number_classes(_checked_order(self.class_order, self.class_of))
        self.name = plain_name(run.name)
        if ledger:
            if self.name.casefold() in {share.name.casefold() for share in ledger.others}:
                identity = f"{ledger.own.source} {ledger.own.run}".encode()
                self.name += f"-{hashlib.sha256(identity).hexdigest()[:6]}"
            ledger.own.name = self.name

    @property
    def ledger(self) -> Ledger:
        """What the folder that is being written to already holds."""
        assert self._ledger is not None
        return self._ledger

    def number_classes(self, classes: list[str]) -> None:
        self.classes = classes
        self.class_number = {o: classes.index(c) for o, c in self.class_of.items()}  # from 0

    def visible_rows(self) -> Iterator[Row]:
        return (row for row in self.run.rows() if row.visible and row.frame in self.frames)

    def results(self) -> Iterator[FrameResult]:
        """The chosen frames on which anything is tracked. Others may hold unmarked objects."""
        for shown in self.run.shown_frames(self.frames.start, self.frames.stop):
            if shown.frame in self.frames:
                yield shown.result()
                if self._source is None:
                    self._report(shown.frame)

    def stem(self, frame: int) -> str:
        """Holds the video's name, so that several videos' images can share a folder."""
        return f"{self.name}_{frame:06}"

    def write_start(self, folder: Path) -> None:
        """Where a sequence that is numbered afresh lies in its source."""
        (folder / "first_frame.txt").write_text(f"{self.frames.start}\n")

    def write_images(
        self,
        folder: Path,
        stem: Callable[[int], str],
        only: set[int] | None = None,
        suffix: str = ".jpg",
    ) -> None:
        if self._source is None:
            return
        folder.mkdir(parents=True, exist_ok=True)

        def write(frame: Frame) -> None:
            write_image(folder / f"{stem(frame.index)}{suffix}", frame.rgb())

        with closing(Background(FILE_THREADS)) as writers:
            for frame in self._pictures(self._source):
                if only is None or frame.index in only:
                    writers.submit(write, frame)
                self._report(frame.index)

    def _pictures(self, source: Source) -> Iterator[Frame]:
        if self.frames.step > 1:
            return map(source.frame, self.frames)
        return source.frames(self.frames.start, self.frames.stop)

    def _report(self, frame: int) -> None:
        if self._progress:
            self._progress(self.frames.index(frame) + 1, len(self.frames))


def _checked_order(order: list[str], class_of: Mapping[str, str]) -> list[str]:
    for name in order:
        check_object_name(name)
        if order.count(name) > 1:
            raise FollowspotError(f"--class-order names {name!r} twice")
    used = list(dict.fromkeys(class_of.values()))
    if order and (absent := [name for name in used if name not in order]):
        raise FollowspotError(f"--class-order lacks {absent[0]!r}: add it, or give --class")
    return order or used


def _classes(run: Run, given: str | Mapping[str, str] | None) -> dict[str, str]:
    chosen = dict.fromkeys(run.objects, given) if isinstance(given, str) else dict(given or {})
    chosen_objects(run, chosen)
    for class_name in chosen.values():
        check_object_name(class_name)
    return {name: chosen.get(name, name) for name in run.objects}
