"""Where on a frame to look closely: the encoder sees all of it once, coarsely."""

import math
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np

from followspot.finding.alike.examples import SIDE, Example
from followspot.geometry import Box, Floats, Pixels, Window
from followspot.methods.prototypes import unit
from followspot.network.base import STRIDE, Network
from followspot.pictures import ArrayPicture, Picture
from followspot.prompts import Point
from followspot.tracking.batching import Step, run_together
from followspot.tracking.frames import EncodedFrame, coverage, shrunk
from followspot.tracking.search import tiles

CELLS = SIDE // STRIDE
COARSEST, FINEST = 2.0, 4.0  # cells across an example's size
USUAL_CELLS = 1500  # in a frame, where that lies between those two
MAX_CELLS = 60_000  # however small the example, which bounds time and memory
SHARED = 1.5  # examples whose sizes differ by less than this factor share one scan
PLAIN = 0.25  # a tile with less than this share of the example's detail is not encoded
LEAST_HEAT = 0.35  # of a place that is worth a close look
SHRINKAGE = 30.0  # how far the features' covariance is drawn towards a sphere
TURNS = (0, 90, 135, 225)  # degrees, of the views that make an example's mean feature
TILES_AT_ONCE = 32


class Place(NamedTuple):
    heat: float  # 0 for the frame's mean feature, and 1 for the example's
    point: Point
    example: int


class _Prototype(NamedTuple):
    """An example as a tile shows it."""

    feature: Floats
    detail: float


class Scanner:
    def __init__(
        self, network: Network, examples: Sequence[Example], frame_size: tuple[int, int]
    ) -> None:
        self.network = network
        self.scales: dict[float, dict[int, _Prototype]] = {}  # by a tile's span, then by example
        smallest = 0.0
        for number, example in sorted(enumerate(examples), key=lambda pair: pair[1].size):
            if example.size > SHARED * smallest:
                smallest, span = example.size, _span(example.size, frame_size)
            views = run_together(network, (_prototype(example, span, each) for each in TURNS))
            mean = _Prototype(*(np.mean(values, axis=0) for values in zip(*views, strict=True)))
            self.scales.setdefault(span, {})[number] = mean

    def places(self, picture: Picture) -> list[Place]:
        """The cells that are like an example, the likest first."""
        places = []
        for span, prototypes in self.scales.items():
            least = PLAIN * min(each.detail for each in prototypes.values())
            regions = tiles(picture.size, span, span, 1 - 1 / CELLS)
            windows = [Window.covering(region, picture.size, SIDE) for region in regions]
            windows = [w for w in windows if _detail(picture.crop(*w[:4])).max() > least]
            if windows:
                sought = np.stack([each.feature for each in prototypes.values()])
                heats = _heats(self._features(picture, windows), sought)
                for window, heat in zip(windows, heats, strict=True):
                    places += _hot_cells(window, heat, list(prototypes))
        return sorted(places, reverse=True)

    def _features(self, picture: Picture, windows: Sequence[Window]) -> Floats:
        """(tiles, g, g, 256), of unit length. The finer levels are dropped as it goes."""
        features: list[Floats] = []
        left = iter(windows)
        while some := list(islice(left, TILES_AT_ONCE)):
            encodings = run_together(self.network, map(EncodedFrame(picture, 0).encode, some))
            features += [unit(each.features.astype(np.float32)) for each in encodings]
        return np.stack(features)


def _span(size: float, frame_size: tuple[int, int]) -> float:
    """A tile's side in source pixels."""
    area = math.prod(frame_size)
    cell = min(max(math.sqrt(area / USUAL_CELLS), size / FINEST), size / COARSEST)
    return min(CELLS * max(cell, math.sqrt(area / MAX_CELLS)), max(min(frame_size), 2 * size))


def _prototype(example: Example, span: float, degrees: float) -> Step[_Prototype]:
    pixels, mask = example.view(span, degrees, mirrored=False)
    window = Window(0, 0, SIDE, SIDE, SIDE)
    encoding = yield from EncodedFrame(ArrayPicture(pixels), 0).encode(window)
    weights, detail = coverage(mask, window, CELLS) ** 2, _detail(pixels)
    feature = np.einsum("yx,yxc->c", weights / weights.sum(), unit(encoding.features))
    return _Prototype(feature, detail[coverage(mask, window, len(detail)) > 0].max())


def _detail(tile: Pixels) -> Pixels:
    """How far each point of a coarse grid is from the colour of the two cells around it."""
    small = shrunk(tile, 4 * CELLS, 4 * CELLS)
    detail: Pixels = cv2.absdiff(small, cv2.blur(small, (9, 9))).max(axis=-1)
    return detail


def _heats(features_nggc: Floats, prototypes_kc: Floats) -> Floats:
    """(n, g, g, k): a linear discriminant of each prototype against the frame.

    Much shrinkage keeps what the frame is full of, such as cells, from counting as background.
    """
    cells = features_nggc.reshape(-1, features_nggc.shape[-1])
    mean = cells.mean(axis=0)
    covariance = cells.T @ cells / len(cells) - np.outer(mean, mean)
    sphere = (SHRINKAGE * covariance.diagonal().mean() + 1e-6) * np.eye(len(mean), dtype=np.float32)
    offsets = (prototypes_kc - mean).T
    directions = np.linalg.solve(covariance + sphere, offsets)
    directions /= np.maximum((directions * offsets).sum(axis=0), 1e-6)
    heats: Floats = features_nggc @ directions - mean @ directions
    return heats


def _hot_cells(window: Window, heat_ggk: Floats, examples: Sequence[int]) -> list[Place]:
    heat, nearest = heat_ggk.max(axis=-1), heat_ggk.argmax(axis=-1)
    heat = (heat + cv2.GaussianBlur(heat, (3, 3), 0)) / 2  # a lone cell is less than a cluster
    hot = np.argwhere(heat > LEAST_HEAT).tolist()
    return [
        Place(
            float(heat[y, x]),
            window.to_source(Box(x, y, 1, 1), CELLS).centre,
            examples[nearest[y, x]],
        )
        for y, x in hot
    ]
