"""The options by which `track` and `correct` mark objects."""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from followspot.errors import FollowspotError

if TYPE_CHECKING:
    from followspot.runs.prompt_files import Marking

_COORDINATES = ("--box", "--point", "--negative-point")
_MORE_NUMBERS = re.compile(r"[-+.\d,;\s]*[\d,][-+.\d,;\s]*[)\]]?")


def add_marking_options(parser: argparse.ArgumentParser, frame_help: str) -> None:
    group = parser.add_argument_group(
        "marking", "in pixels from the top left; each may be repeated"
    )
    for option, value, text in (
        ("--box", "X,Y,W,H", "a box around an object"),
        ("--point", "X,Y", "a point on an object"),
        ("--negative-point", "X,Y", "a point that is not on it"),
        ("--mask", "IMAGE", "an image of the object on a plain or transparent background"),
    ):
        group.add_argument(
            option, action="append", default=[], metavar=f"[NAME=]{value}", help=text
        )
    group.add_argument(
        "--prompts",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="JSON or CSV with prompts on any frames; or MOT, COCO, CVAT, YOLO or DAVIS labels",
    )
    group.add_argument("--frame", type=int, metavar="N", help=frame_help)


def marking_from(arguments: argparse.Namespace, unnamed: str) -> "Marking":
    """A mark with no name is of the object `unnamed`. Several such boxes or masks are of several
    objects, which get that name with a number."""
    from followspot.runs.prompt_files import Marking, read_mask

    marking = Marking()
    boxes = [_named(text) for text in arguments.box]
    masks = [(None, t) if Path(t).is_file() else _named(t, first=True) for t in arguments.mask]
    for kind, pairs in (("box", boxes), ("mask", masks)):
        several = sum(name is None for name, _ in pairs) > 1
        for number, (name, text) in enumerate(pairs, 1):
            shape: Any = _numbers(text, "X,Y,W,H") if kind == "box" else read_mask(Path(text))
            fallback = f"{unnamed}{number}" if several else unnamed
            marking.add(fallback if name is None else name, None, **{kind: shape})
    marked = [name for name, _ in marking.shapes] or [unnamed]
    for kind, texts in (("points", arguments.point), ("negative_points", arguments.negative_point)):
        for name, text in map(_named, texts):
            if name is None and len(marked) > 1:
                raise FollowspotError(f"say whose point {text} is, as in {marked[0]}={text}")
            marking.add(
                marked[0] if name is None else name, None, **{kind: [_numbers(text, "X,Y")]}
            )
    for path in arguments.prompts:
        marking.add_file(path)
    return marking


def frame_range(text: str) -> tuple[int, int | None]:
    """`A:B`, where either may be left out."""
    if not (found := re.fullmatch(r"\s*(\d*)\s*:\s*(\d*)\s*", text)):
        raise argparse.ArgumentTypeError(f"frames are A:B, counted from 0, not {text!r}")
    return int(found[1] or 0), int(found[2]) if found[2] else None


def _named(text: str, first: bool = False) -> tuple[str | None, str]:
    if "=" not in text:
        return None, text
    name, value = text.split("=", 1) if first else text.rsplit("=", 1)
    return name.strip(), value


def _numbers(text: str, form: str) -> list[float]:
    try:
        numbers = [float(part) for part in re.split(r"\s*[,;]\s*|\s+", text.strip(" ()[]"))]
    except ValueError:
        numbers = []
    if len(numbers) != len(form.split(",")):
        what = "a point is two" if form == "X,Y" else "a box is four"
        raise FollowspotError(f"{what} numbers {form}, not {text!r}")
    return numbers


def join_coordinates(words: Sequence[str]) -> list[str]:
    """Make `--box -3, 5, 40, 40` one word: argparse would see an option and three strays."""
    joined: list[str] = []
    for word in words:
        option, equals, value = joined[-1].partition("=") if joined else ("", "", "")
        if option in _COORDINATES and not equals and not word.startswith("--"):
            joined[-1] += f"={word}"
        elif option in _COORDINATES and _lacks_numbers(option, value, word):
            joined[-1] += f" {word}"
        else:
            joined.append(word)
    return joined


def _lacks_numbers(option: str, value: str, word: str) -> bool:
    given = len(re.findall(r"[\d.]+", value.rpartition("=")[2]))
    return given < (4 if option == "--box" else 2) and bool(_MORE_NUMBERS.fullmatch(word))
