"""A folder of images: which of its files make each frame, in what order, and when."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from statistics import median_low

import numpy as np
from natsort import natsort_keygen, natsorted, ns

from followspot.errors import FollowspotError
from followspot.media.images import MISSING, ImageSet
from followspot.media.planes import Planes
from followspot.media.stills import IMAGE_SUFFIXES, still_images, still_size

_UNREAD_SUFFIXES = {".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf", ".rw2", ".jxl", ".exr"}
_WORD_START = r"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))"
_TIME, _SLICE, _CHANNEL = (
    re.compile(rf"{_WORD_START}(?i:{labels})[_-]?(\d+)")
    for labels in ("t|tp|time", "z|slice", "ch|chan|channel")
)
# "c1" alone may be a camera or a clip, so these count only beside a time. "w" is a wavelength.
_SHORT_CHANNEL = re.compile(rf"{_WORD_START}(?i:ch|chan|channel|c|w)[_-]?(\d+)")
_DECIMAL = re.compile(r"(?<![\d.])(\d+)(?:\.(\d+))?(?![\d]|\.\d)")
_SPARSEST = 100  # numbers for each file; sparser ones are identifiers, and count no frames


def open_folder(folder: Path, planes: Planes) -> ImageSet:
    paths, strays = list_images(folder, IMAGE_SUFFIXES | {".gif"})
    _refuse_unread(folder, paths)
    paths, places = _places(folder, paths, planes)
    stems = _in_order(list(dict.fromkeys(stem for stem, _, _ in places)))
    _refuse_twins(folder, paths, places)
    channels, slices = (sorted({place[axis] for place in places}) for axis in (1, 2))
    frame_of = {stem: frame for frame, stem in enumerate(stems)}
    cells = [(frame_of[stem], channels.index(c), slices.index(z)) for stem, c, z in places]
    order = sorted(range(len(paths)), key=cells.__getitem__)
    images = still_images([paths[number] for number in order])
    grid = np.full((len(stems), len(channels), len(slices)), MISSING)
    grid[tuple(np.array(cells)[order].T)] = range(len(paths))
    images.grid, images.planes = planes.select(str(folder), grid), planes
    if strays:
        names = ", ".join(sorted(path.name for path in strays)[:5])
        images.notes.append(f"images that are not named like the frames are left out: {names}")
    images.ticks = _ticks(stems, images.notes)
    return images


def list_images(folder: Path, suffixes: Collection[str]) -> tuple[list[Path], set[Path]]:
    """The frames' files in natural order, whatever the letter case, and the images left out."""
    if not (images := _files(folder, suffixes)):
        raise FollowspotError(f"the folder {folder} holds no images that can be read")
    images = natsorted(sorted(images), key=lambda path: path.stem, alg=ns.IGNORECASE)
    strays = _strays(images)
    return [path for path in images if path not in strays], strays


def _files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    return [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in suffixes and not path.name.startswith(".") and path.is_file()
    ]


def _strays(images: list[Path]) -> set[Path]:
    """Such as "preview.png" among numbered frames, which would shift every frame's number."""
    prefixes = {path: _split_name(path)[0] for path in images}
    usual, uses = Counter(prefixes.values()).most_common(1)[0]
    if 2 * uses <= len(images):
        return set()
    model = next(path for path in images if prefixes[path] == usual)
    if not _split_name(model)[1]:
        return set()
    others = (path for path in images if prefixes[path] != usual or not _split_name(path)[1])
    size = still_size(model)
    return {path for path in others if not _split_name(path)[1] or still_size(path) != size}


def _split_name(path: Path) -> tuple[str, str]:
    """What stands before the name's first digit, and the rest."""
    prefix = re.split(r"\d", path.stem, maxsplit=1)[0]
    return prefix.casefold(), path.stem[len(prefix) :]


def _refuse_unread(folder: Path, paths: list[Path]) -> None:
    """A raw file beside its JPEG is no loss. One without it is a frame that would be dropped."""
    stems, prefix = {path.stem for path in paths}, _split_name(paths[0])[0]
    for path in sorted(_files(folder, _UNREAD_SUFFIXES)):
        if path.stem not in stems and _split_name(path)[0] == prefix:
            raise FollowspotError(f"{path} is a frame that cannot be read: save it as PNG or TIFF")


Place = tuple[str, int, int]  # the frame's name, and the channel's and the slice's numbers


def _places(folder: Path, paths: list[Path], planes: Planes) -> tuple[list[Path], list[Place]]:
    """Each file's place, from names such as "exp_t000_z03_ch00", within the chosen series."""
    stems = [path.stem for path in paths]
    times, rests = _take(_TIME, stems)
    if not 1 < len(set(times)) < len(times):
        planes.chosen_series(str(folder), [folder.name])
        axes = []
        for pattern in (_CHANNEL, _SLICE):
            numbers, rests = _take(pattern, stems)
            is_axis = 1 < len(set(rests)) < len(set(stems))  # and not itself the frames' counter
            axes.append(numbers if is_axis else [0] * len(stems))
            stems = rests if is_axis else stems
        return paths, list(zip(stems, *axes, strict=True))
    channels, rests = _take(_SHORT_CHANNEL, rests)
    slices, rests = _take(_SLICE, rests)
    places = list(zip(map(str, times), channels, slices, strict=True))
    # Files that still share a place differ in something else, such as a well or a position.
    titles = natsorted(set(rests)) if len(set(places)) < len(places) else [folder.name]
    title = titles[planes.chosen_series(str(folder), titles)]
    kept = [number for number, rest in enumerate(rests) if rest == title or len(titles) == 1]
    return [paths[number] for number in kept], [places[number] for number in kept]


def _take(pattern: re.Pattern[str], stems: list[str]) -> tuple[list[int], list[str]]:
    """Each name's last number with that label, and the name without it; 0s if any lacks one."""
    numbers, rests = [], []
    for stem in stems:
        if not (matches := list(pattern.finditer(stem))):
            return [0] * len(stems), stems
        numbers.append(int(matches[-1][1]))
        rests.append(stem[: matches[-1].start()] + stem[matches[-1].end() :])
    return numbers, rests


def _refuse_twins(folder: Path, paths: list[Path], places: list[Place]) -> None:
    """Such as "7.jpg" with "7.png", "7_mask.png" or "7 (2).png": which of them is the frame?"""
    stems = {stem for stem, _, _ in places}

    def core(stem: str) -> str:
        original = re.sub(r"(?<=\d)\D*?(?i: \(\d+\)|copy \d+)$", "", stem)
        return re.sub(r"(?<=\d)\D+$", "", original if original in stems else stem)

    is_numbered = len(set(map(core, stems))) > 1  # else the letters after the digits count frames
    seen: dict[Place, Path] = {}
    for path, (stem, *plane) in zip(paths, places, strict=True):
        twin = seen.setdefault((core(stem) if is_numbered else stem, plane[0], plane[1]), path)
        if twin != path:
            raise FollowspotError(
                f"{folder} holds {twin.name} and {path.name}: keep one image for each frame there"
            )


def _has_decimals(stems: Sequence[str]) -> bool:
    """Whether "1.5" is one number. Beside "1.9", "1.10" is two: a writer would drop that 0."""
    tails = {tail for stem in stems for _, tail in _DECIMAL.findall(stem) if tail}
    widths = set(map(len, tails))
    return bool(tails) and (len(widths) == 1 or not any(t[1:].endswith("0") for t in tails))


def _in_order(stems: list[str]) -> list[str]:
    if not _has_decimals(stems):
        return natsorted(stems, alg=ns.IGNORECASE)
    width = max(len(tail) for stem in stems for _, tail in _DECIMAL.findall(stem))
    natural = natsort_keygen(alg=ns.IGNORECASE)

    def padded(number: re.Match[str]) -> str:
        return f"{number[1]}.{(number[2] or '').ljust(width, '0')}"

    return sorted(stems, key=lambda stem: natural(_DECIMAL.sub(padded, stem)))


def _counter(stems: Sequence[str]) -> list[Fraction] | None:
    """The first of the names' numbers that varies, if it rises from each frame to the next."""
    pattern = re.compile(r"\d+(?:\.\d+)?" if _has_decimals(stems) else r"\d+")
    for column in zip(*map(pattern.findall, stems), strict=False):
        if len(set(column)) > 1:
            numbers = list(map(Fraction, column))
            return numbers if all(a < b for a, b in pairwise(numbers)) else None
    return None


def _ticks(stems: Sequence[str], notes: list[str]) -> list[float] | None:
    """Times in frame periods, by the names' numbers. Their usual step is one period."""
    if not (numbers := _counter(stems)):
        return None
    steps = [later - earlier for earlier, later in pairwise(numbers)]
    step, uses = Counter(sorted(steps)).most_common(1)[0]
    step = step if uses > 1 else median_low(steps)
    ticks = [float((number - numbers[0]) / step) for number in numbers]
    if gap := next((n for n, each in enumerate(steps, 1) if 2 * each > 3 * step), None):
        jump = f"the names jump from {stems[gap - 1]} to {stems[gap]}"
        # 120059 is followed by 120100, and 20240131 by 20240201.
        is_clock = numbers[0] // 100 < numbers[-1] // 100 and all(n % 100 < 60 for n in numbers)
        if (is_clock and len(str(numbers[-1])) > 3) or ticks[-1] > _SPARSEST * len(ticks):
            notes.append(f"{jump}, as a clock's or a serial's do; frames are evenly spaced")
            return None
        notes.append(f"{jump}; frames are counted without gaps, and `time` keeps the gaps")
    return ticks
