"""A TIFF stack: which of its pages make each frame, and when."""

import math
import threading
import warnings
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from statistics import median_low
from typing import Any
from xml.etree import ElementTree

import numpy as np
from tifffile import TiffFile, TiffFrame, TiffPage, TiffPageSeries

from followspot.errors import FollowspotError
from followspot.media.images import ImageSet, one_each
from followspot.media.planes import Planes
from followspot.media.tiff import DAMAGED, channel_count, check_page, shown
from followspot.media.tiff_codecs import stored_values

Page = TiffPage | TiffFrame | None
Axes = list[tuple[str, int]]  # tifffile's letter and the length of each, outermost first

_UNNAMED = "IQ"
_TIME_AXES = f"T{_UNNAMED}ZC"  # the first of these that a file has is its time
_SECONDS = {
    **dict.fromkeys(("ns", "nsec", "nanosecond"), Fraction(1, 10**9)),
    **dict.fromkeys(("us", "µs", "μs", "\\u00b5s", "usec", "microsecond"), Fraction(1, 10**6)),
    **dict.fromkeys(("ms", "msec", "millisecond"), Fraction(1, 1000)),
    **dict.fromkeys(("s", "sec", "second"), Fraction(1)),
    **dict.fromkeys(("m", "min", "minute"), Fraction(60)),
    **dict.fromkeys(("h", "hr", "hour"), Fraction(3600)),
    **dict.fromkeys(("d", "day"), Fraction(86_400)),
}


def open_stack(path: Path, planes: Planes, keeps_times: bool) -> ImageSet:
    with ExitStack() as cleanup:
        try:
            stack = _Stack(cleanup.enter_context(TiffFile(path)))
            images = stack.images(path, planes, keeps_times)
        except DAMAGED:
            raise FollowspotError(f"{path} is not an image that can be read") from None
        images.close = cleanup.pop_all().close
    return images


def open_pages(path: Path) -> ImageSet:
    """A frame for each page, whatever the file says of them."""
    try:
        file = TiffFile(path)
    except DAMAGED:
        raise FollowspotError(f"{path} is not an image that can be read") from None
    stack = _Stack(file)
    return ImageSet([path], one_each(len(file.pages)), stack.read_page, close=file.close)


class _Stack:
    def __init__(self, file: TiffFile) -> None:
        self._file, self._lock = file, threading.Lock()
        self._pages: Sequence[Page] = file.pages
        self._samples = 1  # channels within a page
        self._offset: int | None = None  # of the first page's pixels, where the rest just follow

    def images(self, path: Path, planes: Planes, keeps_times: bool) -> ImageSet:
        series = self._choose_series(str(path), planes)
        first = series.keyframe if series else self._file.pages.first
        check_page(first)
        axes = self._page_axes(series) if series else self._plain_axes()
        self._samples = channel_count(first)
        notes: list[str] = []
        grid = planes.select(str(path), _grid(path, axes, self._samples, notes))
        images = ImageSet([path.absolute()], grid, self._read, planes, notes=notes)
        if series and series.is_multifile:
            parts = (Path(page.parent.filehandle.path) for page in series if page is not None)
            images.files = list(dict.fromkeys(parts))
        if keeps_times:
            images.fps, images.ticks = self._timing(path, series, len(grid))
        return images

    def read_page(self, number: int, channel: int = 0) -> np.ndarray | None:
        with self._lock, suppress(*DAMAGED), warnings.catch_warnings(action="ignore"):
            if self._offset is not None:
                first = self._file.pages.first
                assert first.dtype is not None
                self._file.filehandle.seek(self._offset + number * first.nbytes)
                kind = first.dtype.newbyteorder(self._file.byteorder)
                return shown(first, self._file.filehandle.read_array(kind, first.size), channel)
            if (page := self._pages[number]) is not None and page.keyframe is not None:
                check_page(page.keyframe)
                return shown(page.keyframe, stored_values(page), channel)
        return None

    def _read(self, number: int) -> np.ndarray | None:
        return self.read_page(*divmod(number, self._samples))

    def _choose_series(self, name: str, planes: Planes) -> TiffPageSeries | None:
        """None where the file is just pages, or tifffile can make no sense of its metadata."""
        pages = self._file.pages
        # A writer that appends frame by frame leaves a series for each, which are slow to list.
        is_appended = pages.first.is_shaped and pages.is_multipage and pages[1].aspage().is_shaped
        listed = [] if is_appended else self._file.series
        found = [series for series in listed if series.kind not in ("generic", "uniform")]
        if not found and self._file.is_ome and not self._file.is_imagej:
            raise FollowspotError(f"{name} is damaged, or lacks the files that its OME-XML names")
        if not found:
            planes.chosen_series(name, [name])
            return None
        titles = [s.name or " x ".join(map(str, s.shape)) for s in found]
        return found[planes.chosen_series(name, titles)]

    def _page_axes(self, series: TiffPageSeries) -> Axes:
        """The axes that run over the series' pages, as opposed to within one."""
        self._pages = series
        if series.keyframe is self._file.pages.first and not series.is_multifile:
            self._offset = series.dataoffset
        axes: Axes = []
        for letter, length in zip(series.axes, series.shape, strict=True):
            if math.prod(n for _, n in axes) < series.size // series.keyframe.size:
                axes.append((letter, length))
        return axes

    def _plain_axes(self) -> Axes:
        file, first = self._file, self._file.pages.first
        file.pages.useframes = False  # so that a page of another size is read as that
        stated = file.imagej_metadata or {}
        if stated.get("images", 1) > 1:
            # A file that is cut off. ImageJ writes all the pixels first, and the page list last.
            if first.is_final and not file.pages.is_multipage:
                self._offset = first.dataoffsets[0]
            inner = [("Z", stated.get("slices", 1)), ("C", stated.get("channels", 1))]
            return [("T", stated["images"] // math.prod(n for _, n in inner)), *inner]
        self._pages = pages = [page for page in _readable(file) if not page.is_reduced] or [first]
        return [("I", len(pages))]

    def _timing(
        self, path: Path, series: TiffPageSeries | None, count: int
    ) -> tuple[Fraction | None, list[float] | None]:
        """The frame rate, and each frame's time in frame periods where the file lists them."""
        if series and series.kind in ("ome", "mmstack") and self._file.ome_metadata:
            with suppress(ElementTree.ParseError, IndexError):
                root = ElementTree.fromstring(self._file.ome_metadata)
                pixels = root.findall("{*}Image/{*}Pixels")[self._file.series.index(series)]
                if (timing := _ome_timing(path, pixels, count))[0]:
                    return timing
        stated = self._file.imagej_metadata or {}
        if interval := _seconds(path, stated.get("finterval"), stated.get("tunit", "s")):
            return 1 / interval, None
        return _number(stated.get("fps")), None


def _readable(file: TiffFile) -> list[TiffPage]:
    pages = []
    with suppress(*DAMAGED):
        for number in range(len(file.pages)):
            pages.append(file.pages.get(number).aspage())
    return pages


def _grid(path: Path, axes: Axes, samples: int, notes: list[str]) -> np.ndarray:
    """(frames, channels, slices) numbers, each of which is page * samples + sample."""
    axes = [axis for axis in axes if axis[1] > 1]
    letters = [letter for letter, _ in axes]
    numbers = np.arange(math.prod(n for _, n in axes) * samples)
    numbers = numbers.reshape(*(n for _, n in axes), samples)
    time = next((letters.index(letter) for letter in _TIME_AXES if letter in letters), None)
    channels = [place for place, letter in enumerate(letters) if letter == "C" and place != time]
    slices = [place for place, letter in enumerate(letters) if letter == "Z" and place != time]
    order = [*([] if time is None else [time]), *channels, len(axes), *slices]
    if len(order) <= len(axes):
        lengths = " x ".join(str(n) for _, n in axes)
        raise FollowspotError(
            f"{path} has {lengths} pages, and does not name those axes as time, channels and "
            "slices: save it as OME-TIFF, or as an ImageJ hyperstack"
        )
    if time is not None and letters[time] in "ZC" and len(axes) > 1:
        notes.append("the file has no time axis; its slices are taken as frames")
    frames = 1 if time is None else axes[time][1]
    return numbers.transpose(order).reshape(frames, -1, math.prod(axes[p][1] for p in slices))


def _ome_timing(
    path: Path, pixels: ElementTree.Element, count: int
) -> tuple[Fraction | None, list[float] | None]:
    """When each frame was really taken, or else the interval that was asked for."""
    starts: dict[int, Fraction] = {}
    for plane in pixels.iterfind("{*}Plane[@DeltaT]"):
        seconds = _seconds(path, plane.get("DeltaT"), plane.get("DeltaTUnit", "s")) or Fraction(0)
        frame = int(plane.get("TheT", 0))
        starts[frame] = min(starts.get(frame, seconds), seconds)
    interval = _seconds(path, pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s"))
    if count > 1 and sorted(starts) == list(range(count)):
        times = [starts[frame] for frame in range(count)]
        if min(steps := _steps(times)) > 0:
            period = median_low(steps)
            return 1 / period, [float((time - times[0]) / period) for time in times]
    return (1 / interval if interval else None), None


def _steps(times: Iterable[Fraction]) -> list[Fraction]:
    return [later - earlier for earlier, later in pairwise(times)]


def _seconds(path: Path, amount: Any, unit: Any) -> Fraction | None:
    if (number := _number(amount)) is None:
        return None
    word = str(unit).strip().lower()
    if (factor := _SECONDS.get(word) or _SECONDS.get(word.removesuffix("s"))) is None:
        raise FollowspotError(f"{path} gives its times in {unit!r}: give its rate with --fps")
    return number * factor


def _number(amount: Any) -> Fraction | None:
    """A number above 0. 0.0333333 is taken for the 1/30 that it was rounded from."""
    with suppress(ValueError):
        if (exact := Fraction(str(amount))) > 0:
            simple = exact.limit_denominator(1001)
            return simple if abs(simple - exact) < exact / 100_000 else exact
    return None
