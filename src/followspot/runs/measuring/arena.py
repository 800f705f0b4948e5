"""The floor that objects move on: its scale, and its named zones."""

import json
import math
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

import cv2
import numpy as np
import shapely
from pydantic import (
    AliasChoices,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)

from followspot.errors import FollowspotError
from followspot.runs.sheets import located, read_text
from followspot.runs.storage import files

PIXELS = "px"
MAX_ZONES = 1000
_CIRCLE_SEGMENTS = 32  # to a quarter, which leaves the area 0.04% short

Number = Annotated[float, Field(ge=-1e9, le=1e9)]
Length = Annotated[float, Field(gt=0, le=1e9)]
Point = tuple[Number, Number]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Scale(_Part):
    """Two `points` that are `length` apart, or the `corners` of a `width` by `height` rectangle."""

    unit: Name
    points: tuple[Point, Point] | None = None
    length: Length | None = None
    corners: tuple[Point, Point, Point, Point] | None = None  # `width` runs from the first
    width: Length | None = None
    height: Length | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        given = {name for name, value in self if value is not None} - {"unit"}
        if given not in ({"points", "length"}, {"corners", "width", "height"}):
            raise ValueError("give points and length, or corners, width and height")
        if self.points and math.dist(*self.points) < 1:
            raise ValueError("the two points are less than a pixel apart")
        if self.corners:
            floor = shapely.Polygon(self.corners)
            hull = floor.convex_hull.simplify(0.5)
            if not floor.is_valid or shapely.get_num_coordinates(hull) != 5:
                raise ValueError("give the rectangle's four corners in order around it")
        if self.unit == PIXELS:
            raise ValueError(f"the unit is a real length such as cm, not {PIXELS}")
        return self

    @cached_property
    def matrix(self) -> np.ndarray:
        """The 3 x 3 homography from pixels to units."""
        if self.points and self.length:
            factor = self.length / math.dist(*self.points)
            return np.diag([factor, factor, 1])
        assert self.corners and self.width and self.height
        # Corners that go anticlockwise start at the bottom left, so that nothing is mirrored.
        rows = (0, 0, 1, 1) if shapely.LinearRing(self.corners).is_ccw else (1, 1, 0, 0)
        square = np.array([(0, 1, 1, 0), rows], np.float32).T
        to_square = cv2.getPerspectiveTransform(np.array(self.corners, np.float32), square)
        matrix = np.diag([self.width, self.height, 1]) @ to_square
        return np.asarray(matrix * np.sign(matrix[2] @ (*self.corners[0], 1)))


class Zone(_Part):
    """A polygon or a circle, in pixels or in the scale's unit."""

    polygon: Annotated[list[Point], Field(min_length=3, max_length=1000)] | None = None
    centre: Point | None = Field(None, validation_alias=AliasChoices("centre", "center"))
    radius: Length | None = None
    unit: Name = PIXELS

    @model_validator(mode="after")
    def _check(self) -> Self:
        given = {name for name, value in self if value is not None} - {"unit"}
        if given not in ({"polygon"}, {"centre", "radius"}):
            raise ValueError("give a polygon, or a centre and a radius")
        if not self.shape.is_valid:
            raise ValueError("its outline crosses itself, or encloses nothing")
        return self

    @property
    def shape(self) -> shapely.Polygon:
        if self.polygon:
            return shapely.Polygon(self.polygon)
        return shapely.Point(self.centre).buffer(self.radius, quad_segs=_CIRCLE_SEGMENTS)


class Arena(_Part):
    size: tuple[int, int] | None = None  # of the picture that it was drawn on
    scale: Scale | None = None
    zones: Annotated[dict[Name, Zone], Field(max_length=MAX_ZONES)] = {}

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name, zone in self.zones.items():
            if zone.unit not in (PIXELS, self.unit):
                scale = f"the scale is in {self.unit!r}" if self.scale else "there is no scale"
                raise ValueError(f"the zone {name!r} is in {zone.unit!r}, but {scale}")
            corners = shapely.get_coordinates(zone.shape)
            moved = self.to_units(corners) if zone.unit == PIXELS else self.to_pixels(corners)
            if np.isnan(moved).any():
                raise ValueError(f"the zone {name!r} reaches beyond the floor that is in view")
        return self

    @classmethod
    def from_dict(cls, values: Any) -> "Arena":
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            problem = first["msg"].removeprefix("Value error, ")
            raise FollowspotError(f"{place}: {problem}" if place else problem) from None

    @classmethod
    def read(cls, path: str | Path) -> "Arena":
        """From a JSON file, or from the one in a run's folder."""
        path = Path(path, files.ARENA) if Path(path).is_dir() else Path(path)
        text = read_text(path)
        with located(str(path)):
            try:
                return cls.from_dict(json.loads(text, object_pairs_hook=_without_repeats))
            except (ValueError, RecursionError) as error:
                raise FollowspotError(f"this is not JSON: {error}") from None

    @classmethod
    def of_run(cls, folder: Path) -> "Arena":
        """What was saved there; or else no scale and no zones."""
        return cls.read(folder) if (folder / files.ARENA).exists() else cls()

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)

    def save(self, folder: Path) -> None:
        if not (self.scale or self.zones):
            return (folder / files.ARENA).unlink(missing_ok=True)
        with files.replace_atomically(folder / files.ARENA) as partial:
            partial.write_text(json.dumps(self.to_dict(), indent=1) + "\n", encoding="utf-8")

    def check_fits(self, frame_size: tuple[int, int]) -> None:
        if self.size not in (None, frame_size):
            drawn, actual = ("{} x {}".format(*size or ()) for size in (self.size, frame_size))
            raise FollowspotError(f"the arena was drawn on a picture of {drawn}, not {actual}")

    @property
    def unit(self) -> str:
        return self.scale.unit if self.scale else PIXELS

    @property
    def matrix(self) -> np.ndarray:
        return self.scale.matrix if self.scale else np.eye(3)

    def to_units(self, points_n2: np.ndarray) -> np.ndarray:
        return _projected(points_n2, self.matrix)

    def to_pixels(self, points_n2: np.ndarray) -> np.ndarray:
        return _projected(points_n2, np.linalg.inv(self.matrix))

    def shapes(self) -> dict[str, shapely.Polygon]:
        """The zones in the arena's unit."""
        return {
            name: shapely.transform(zone.shape, self.to_units)
            if zone.unit == PIXELS
            else zone.shape
            for name, zone in self.zones.items()
        }


def _projected(points_n2: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """A point beyond the horizon is on no part of the floor, and becomes NaN."""
    moved = points_n2 @ matrix[:, :2].T + matrix[:, 2]
    return np.asarray(moved[:, :2] / np.where(moved[:, 2:] > 0, moved[:, 2:], np.nan))


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in pairs:
        if name.strip() in found:
            raise FollowspotError(f"{name!r} is given twice")
        found[name.strip()] = value
    return found
