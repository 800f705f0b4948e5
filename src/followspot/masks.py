"""Masks in source pixels, stored as a crop so that their cost follows the object's size."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from pycocotools import mask as coco

from followspot.geometry import Bitmap, Box


@dataclass(frozen=True, eq=False)
class Mask:
    """A non-empty set of pixels. Build one with `from_array` or `from_rle`."""

    crop: Bitmap  # (h, w), tight around the true pixels
    x: int
    y: int
    frame_size: tuple[int, int]  # width, height

    @classmethod
    def from_array(
        cls, bitmap: Any, x: int = 0, y: int = 0, frame_size: tuple[int, int] | None = None
    ) -> "Mask | None":
        """The non-zero pixels of a whole frame, or of its part at (x, y); None if none are."""
        bitmap = np.asarray(bitmap, dtype=bool)
        extent = Box.of(bitmap)
        if extent is None:
            return None
        crop = bitmap[_slices(extent)].copy()
        size = frame_size or (bitmap.shape[1], bitmap.shape[0])
        return cls(crop, x + int(extent.x), y + int(extent.y), size)

    @classmethod
    def from_rle(cls, rle: Any) -> "Mask | None":
        """Read COCO's compressed run-length form."""
        height, width = rle["size"]
        extent = Box(*coco.toBbox(rle))
        crop = coco.decode(rle)[_slices(extent)]
        return cls.from_array(crop, int(extent.x), int(extent.y), (width, height))

    def __repr__(self) -> str:
        return f"Mask(box={self.box}, area={self.area}, frame_size={self.frame_size})"

    @cached_property
    def box(self) -> Box:
        return Box(self.x, self.y, self.crop.shape[1], self.crop.shape[0])

    @cached_property
    def area(self) -> int:
        return int(np.count_nonzero(self.crop))

    @cached_property
    def centroid(self) -> tuple[float, float]:
        bitmap = self.crop.view(np.uint8)
        counts = (cv2.reduce(bitmap, axis, cv2.REDUCE_SUM, dtype=cv2.CV_32S) for axis in (0, 1))
        x, y = (int(each.ravel() @ np.arange(each.size)) / self.area + 0.5 for each in counts)
        return self.x + x, self.y + y

    def within(self, region: Box) -> Bitmap:
        """The mask over a whole-pixel region of the frame, as (h, w)."""
        bitmap = np.zeros((int(region.h), int(region.w)), dtype=bool)
        if shared := self.box.intersection(region):
            bitmap[_slices(shared, region)] = self.crop[_slices(shared, self.box)]
        return bitmap

    def to_array(self) -> Bitmap:
        """The whole frame, as (height, width)."""
        return self.within(Box(0, 0, *self.frame_size))

    def to_rle(self) -> dict[str, Any]:
        """COCO's compressed run-length form, ready for JSON."""
        width, height = self.frame_size
        # COCO's runs go down the columns; only the crop is scanned for their edges.
        columns = cv2.copyMakeBorder(
            cv2.transpose(self.crop.view(np.uint8)), 0, 0, 1, 1, cv2.BORDER_CONSTANT
        )
        changes = (columns[:, 1:] != columns[:, :-1]).ravel().nonzero()[0]
        column, row = np.divmod(changes, len(self.crop) + 1)
        edges = (self.x + column) * height + self.y + row
        if len(self.crop) == height:  # a run that goes on into the next column has no edge there
            edges, repeats = np.unique(edges, return_counts=True)
            edges = edges[repeats == 1]
        rest = width * height - int(edges[-1])
        runs = [int(edges[0]), *(edges[1:] - edges[:-1]).tolist(), *([rest] if rest else [])]
        plain: Any = {"size": [height, width], "counts": runs}
        packed: Any = coco.frPyObjects(plain, height, width)
        return {"size": [height, width], "counts": packed["counts"].decode("ascii")}

    def overlap(self, other: "Mask") -> int:
        """How many pixels both hold."""
        shared = self.box.intersection(other.box)
        return int(np.count_nonzero(self.within(shared) & other.within(shared))) if shared else 0

    def iou(self, other: "Mask") -> float:
        shared = self.overlap(other)
        return shared / (self.area + other.area - shared)

    def without(self, other: "Mask") -> "Mask | None":
        if self.box.intersection(other.box) is None:
            return self
        rest = self.crop & ~other.within(self.box)
        return Mask.from_array(rest, self.x, self.y, self.frame_size)

    def moved_to(self, box: Box) -> "Mask":
        """Centred on the box, which may put it partly outside the picture."""
        x, y, _, _ = Box.around(*box.centre, *self.box[2:])
        return Mask(self.crop, round(x), round(y), self.frame_size)

    def fitted_to(self, box: Box) -> "Mask | None":
        """Moved and stretched to fill the box, to whole pixels; None if that is out of view."""
        left, top, right, bottom = map(round, (box.x, box.y, box.right, box.bottom))
        size = max(right - left, 1), max(bottom - top, 1)
        crop = cv2.resize(self.crop.view(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT)
        fitted = Mask(crop.view(bool), left, top, self.frame_size)
        if (shown := fitted.box.intersection(Box(0, 0, *self.frame_size))) is None:
            return None
        return Mask.from_array(fitted.within(shown), int(shown.x), int(shown.y), self.frame_size)

    def union(self, other: "Mask") -> "Mask":
        box = self.box.hull(other.box)
        return Mask(self.within(box) | other.within(box), int(box.x), int(box.y), self.frame_size)

    def holds(self, point: tuple[float, float]) -> bool:
        """A point on the picture's right or bottom edge counts as its last pixel."""
        x, y = (
            min(int(value), size - 1) for value, size in zip(point, self.frame_size, strict=True)
        )
        return bool(self.within(Box(x, y, 1, 1)).item())

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Mask)
            and (self.box, self.frame_size) == (other.box, other.frame_size)
            and np.array_equal(self.crop, other.crop)
        )


def box_of(mask: Mask | None) -> Box | None:
    return mask.box if mask else None


def rest_of(mask: Mask, others: Iterable[Mask | None]) -> Mask | None:
    """Its pixels that none of the others hold."""
    rest: Mask | None = mask
    for other in filter(None, others):
        rest = rest and rest.without(other)
    return rest


def depth_of(bitmap: Bitmap) -> np.ndarray:
    """Each pixel's distance from the nearest one that is not set, or from the outside."""
    return cv2.distanceTransform(np.pad(bitmap, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]


def lobes_of(bitmap: Bitmap, most: int, neck: float = 0.55) -> list[Bitmap]:
    """The bitmap divided among its thickest parts, largest first.

    A `neck` that joins two is at most this share of the greatest thickness.
    """
    depth = depth_of(bitmap)
    thin = (depth <= neck * depth.max()).view(np.uint8)
    nearest = cv2.distanceTransformWithLabels(thin, cv2.DIST_L2, 3)[1]
    areas = np.bincount(nearest[bitmap])
    return [bitmap & (nearest == k) for k in np.argsort(-areas)[:most] if areas[k]]


def largest_piece(mask: Mask) -> Mask:
    """The largest 8-connected part."""
    labels, _, areas = _pieces(mask)
    return _keep(mask, labels, [int(areas.argmax())])


def drop_specks(mask: Mask) -> Mask:
    """Without pieces that are small for their distance from the largest one.

    A limb that shows past an occluder is near or sizeable, and stays.
    """
    labels, boxes, areas = _pieces(mask)
    if len(areas) == 1:
        return mask
    main = boxes[areas.argmax()]
    reach = max(main.w, main.h) * np.sqrt(areas / areas.max())
    return _keep(mask, labels, [k for k, box in enumerate(boxes) if main.gap(box) <= reach[k]])


def _pieces(mask: Mask) -> tuple[np.ndarray, list[Box], np.ndarray]:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.crop.view(np.uint8))
    return labels, [Box(*row) for row in stats[1:, :4].tolist()], stats[1:, cv2.CC_STAT_AREA]


def _keep(mask: Mask, labels: np.ndarray, pieces: list[int]) -> Mask:
    kept = Mask.from_array(np.isin(labels, np.add(pieces, 1)), mask.x, mask.y, mask.frame_size)
    assert kept is not None
    return kept


def _slices(box: Box, origin: Box | None = None) -> tuple[slice, slice]:
    x, y = (int(box.x - origin.x), int(box.y - origin.y)) if origin else (int(box.x), int(box.y))
    return slice(y, y + int(box.h)), slice(x, x + int(box.w))
