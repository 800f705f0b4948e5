"""Numbers, classes, boxes and masks from the forms in which files hold them."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from pycocotools import mask as coco

from followspot.errors import FollowspotError
from followspot.geometry import Box
from followspot.masks import Mask
from followspot.pictures import MAX_PICTURE_SIDE, check_picture_size
from followspot.prompts import check_object_name
from followspot.runs.sheets import located


@contextmanager
def parsing(place: object) -> Iterator[None]:
    """A value of the wrong kind, or a missing one, becomes one line that says where it is."""
    with located(str(place)):
        try:
            yield
        except KeyError as error:
            raise FollowspotError(f"{error} is missing") from None
        except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
            raise FollowspotError(str(error)[:200]) from None


def number(value: Any) -> float:
    """Where commas do not part the cells, one may be the decimal sign."""
    try:
        if math.isfinite(found := float(str(value).replace(",", "."))):
            return found
    except ValueError:
        pass
    raise FollowspotError(f"{str(value)[:40]!r} is not a number")


def whole(value: Any) -> int:
    if not (found := number(value)).is_integer():
        raise FollowspotError(f"{value} is not a whole number")
    return int(found)


def class_name(value: Any) -> str:
    name = str(value).strip() if isinstance(value, str | int) else value
    check_object_name(name, "a class")
    return str(name)


def box_in(values: Iterable[Any], size: tuple[int, int]) -> Box | None:
    """None for a box that holds nothing of the picture, as labels at its edge often do."""
    if len(numbers := [number(value) for value in values]) != 4 or min(numbers[2:]) < 0:
        raise FollowspotError(f"a box is left, top, width and height, not {numbers}")
    box = Box(*numbers)
    return box if box.intersection(Box(0, 0, *size)) else None


def mask_of_polygons(polygons: Sequence[Any], size: tuple[int, int]) -> Mask | None:
    """Each is x, y, x, y... in pixels. Only their extent is drawn, so cost follows the object."""
    rings = [np.asarray(polygon, float).reshape(-1, 2) for polygon in polygons]
    if not (rings := [ring for ring in rings if len(ring) >= 3]):
        return None
    points = np.concatenate(rings)
    if not np.all(abs(points) <= 2 * MAX_PICTURE_SIDE):
        raise FollowspotError("a polygon reaches far outside the picture")
    low = np.floor(points.min(axis=0)).clip(0, size).astype(int)
    width, height = (np.ceil(points.max(axis=0)).clip(0, size).astype(int) - low).tolist()
    if not (width and height):
        return None
    drawn = coco.frPyObjects([(ring - low).ravel().tolist() for ring in rings], height, width)
    return Mask.from_array(coco.decode(coco.merge(drawn)), int(low[0]), int(low[1]), size)


def unpack_runs(runs: Sequence[int], rows: int, columns: int) -> np.ndarray:
    """Run lengths that start with the background's, as a (rows, columns) bitmap."""
    check_picture_size(columns, rows)
    if sum(runs) != rows * columns:
        raise ValueError("a mask's run lengths do not add up to its size")
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(rows, columns)


def mask_of_rle(rle: Any) -> Mask | None:
    """COCO's run lengths, compressed or as a list."""
    height, width = rle["size"]
    if isinstance(rle["counts"], list):
        return Mask.from_array(unpack_runs(rle["counts"], width, height).T)
    check_picture_size(width, height)
    mask = Mask.from_rle(rle)
    if mask and mask.to_rle()["counts"] != rle["counts"]:
        raise ValueError("a mask's run lengths do not add up to its size")
    return mask
