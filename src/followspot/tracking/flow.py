"""Carrying a key frame's mask to another frame by optical flow, and checking it there.

The flow is affine, and measured on the object's own pixels: a search for the best shift, then
Lucas-Kanade in its inverse compositional form. A large object's limbs are then bent into place by
dense flow. On a small one, dense flow lets the background drag the outline.
"""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np

from followspot.geometry import Box, Floats, Pixels, Window
from followspot.masks import Mask
from followspot.methods.base import State
from followspot.pictures import Picture
from followspot.tracking.frames import halved, shrunk

SIZE = 24  # the object is scaled to about this many pixels across, which are "cells" below
MAX_MAGNIFICATION = 2.5
REACH = 13  # cells from the expected place that are searched
ITERATIONS = 3
STIFFNESS = 0.15  # against stretching and turning, as a share of the evidence for a shift
LARGE, DENSE_SIDE = 60.0, 128  # pixels: the least size for dense flow, and that of its pictures
NOISE = 15.0  # levels added to the object's contrast, so that a plain one is not judged on noise

# Row and column of each cell of the search, then the factor by which its error is raised.
_OFFSETS = np.square(np.linspace(-1, 1, 2 * REACH + 1, dtype=np.float32))
_DISTANCE_PENALTY = 1 + _OFFSETS[:, None] + _OFFSETS
_IDENTITY = np.eye(3)


class Carried(NamedTuple):
    mask: Mask
    residual: float  # how unlike the key frame's the pixels under it are, in the object's contrasts
    travel: float  # of its furthest-moved parts since the key frame, in the object's sizes


class FlowTemplate(State):
    """A key frame's mask, and its pixels."""

    def __init__(self, picture: Picture, mask: Mask, bends: bool = True) -> None:
        self.mask, box = mask, mask.box
        self.scale = min(SIZE / math.sqrt(box.area), MAX_MAGNIFICATION)  # cells a pixel
        width, height = (int(side * self.scale) + 6 for side in box[2:])
        self.pixels = self._patch(picture, box.centre, width, height)
        bitmap = mask.crop.view(np.uint8) * np.uint8(255)
        inside = (
            self._resampled(bitmap, box, box.centre, (width, height), cv2.BORDER_CONSTANT) / 255
        )
        # The outline is all that a plain object has to be aligned by, so a rim around it counts.
        weights = np.maximum(inside, cv2.dilate(inside, np.ones((3, 3), np.uint8)) / 2) + 1e-3
        self.weights = np.repeat(weights[..., None] / weights.sum() / 3, 3, axis=2)
        deviations = self.pixels - 3 * (self.weights * self.pixels).sum(axis=(0, 1))
        self.contrast = math.sqrt((self.weights * np.square(deviations)).sum())
        self.steps, self.restoring = self._solver()
        self.dense: tuple[Window, Pixels] | None = None  # the key frame around a large object
        if bends and math.sqrt(mask.area) >= LARGE:
            region = Window.covering(
                Box.around(*box.centre, 1.15 * box.w + 16, 1.15 * box.h + 16), picture.size, 0
            )
            self.dense = region, _grey(picture, region)

    def carry(self, picture: Picture, expected: Box) -> Carried | None:
        """The mask on another frame, where its object is thought to be at about `expected`."""
        if picture.size != self.mask.frame_size:
            return None
        height, width = self.pixels.shape[:2]
        around = self._patch(picture, expected.centre, width + 2 * REACH, height + 2 * REACH)
        middle = np.array([width - 1, height - 1]) / 2
        # From the template's cells to those `around`; its last row is 0, 0, 1.
        warp = np.eye(3)
        warp[:2, 2] = self._best_shift(around)
        for iteration in range(ITERATIONS + 1):
            seen = cv2.warpAffine(
                around,
                warp[:2],
                (width, height),
                flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR,
                borderMode=cv2.BORDER_REPLICATE,
            )
            error = (seen - self.pixels).ravel()
            if iteration < ITERATIONS:
                step = self.steps @ error + self.restoring @ (warp - _IDENTITY).ravel()
                warp = warp @ cv2.invert(_IDENTITY + step.reshape(3, 3))[1]
        linear = warp[:2, :2]
        centre = linear @ middle + warp[:2, 2]
        place = expected.centre + (centre - middle - REACH) / self.scale
        if (mask := self._warped_mask(picture, linear, place)) is None:
            return None
        residual = float(np.einsum("n,n->", self.weights.ravel(), np.abs(error))) / (
            self.contrast + NOISE
        )
        box = self.mask.box
        travel = (
            math.dist(place, box.centre) / math.sqrt(box.area)
            + np.abs(linear - _IDENTITY[:2, :2]).max() / 2
        )
        return Carried(mask, residual, float(travel))

    def _solver(self) -> tuple[Floats, Floats]:
        """Matrices from the pixels' errors, and from the warp so far, to a Gauss-Newton step."""
        height, width = self.pixels.shape[:2]
        along_x, along_y = (cv2.Sobel(self.pixels, -1, dx, 1 - dx, scale=1 / 8) for dx in (1, 0))
        x, y = ((np.arange(n, dtype=np.float32) - (n - 1) / 2) * 2 / SIZE for n in (width, height))
        factors = x[:, None], y[:, None, None], 1
        jacobian = np.stack([g * f for g in (along_x, along_y) for f in factors]).reshape(6, -1)
        weighted = jacobian * self.weights.ravel()
        hessian = weighted @ jacobian.T
        stiffness = np.diag([1, 1, 0, 1, 1, 0]) * STIFFNESS * (hessian[2, 2] + hessian[5, 5])
        inverse = np.linalg.inv(hessian + stiffness + 0.05 * np.eye(6))
        # The six parameters act about the middle, in half sizes. The warp is a 3 x 3 of cells.
        rows = np.array([[2 / SIZE, 0, 0], [0, 2 / SIZE, 0], [x[0], y[0], 1]])
        to_warp = np.kron(_IDENTITY[:, :2], rows) @ inverse
        from_warp = np.kron(_IDENTITY[:2], _IDENTITY * SIZE / 2)
        return to_warp.astype(np.float32) @ weighted, to_warp @ stiffness @ from_warp

    def _best_shift(self, around: Floats) -> Any:
        """The least weighted squared difference, from two correlations."""
        energies = cv2.transform(np.square(around), np.ones((1, 3)))
        weighted = self.weights * self.pixels
        errors: Any = cv2.matchTemplate(energies, self.weights[..., 0], cv2.TM_CCORR)
        errors -= 2 * cv2.matchTemplate(around, weighted, cv2.TM_CCORR)
        floor = float((weighted * self.pixels).sum()) + 0.05 * self.contrast**2 + 2
        return cv2.minMaxLoc((errors + floor) * _DISTANCE_PENALTY)[2]

    def _warped_mask(self, picture: Picture, linear: Floats, centre: Floats) -> Mask | None:
        box = self.mask.box
        if not (np.isfinite(centre).all() and np.abs(linear).max() < 2):
            return None
        reach = np.abs(linear) @ box[2:] * (0.575 if self.dense else 0.5) + (8 if self.dense else 1)
        around = Box(*np.floor(centre - reach), *np.ceil(2 * reach) + 1)
        if (inside := around.intersection(Box(0, 0, *picture.size))) is None:
            return None
        region = Window.covering(inside, picture.size, 0)

        def moved(key: np.ndarray, source: Box, size: tuple[int, int], border: int) -> Any:
            """A picture of `source` on the key frame, warped into one of `region` on this frame."""
            into, out_of = np.divide(size, region[2:4]), np.divide(source[2:], key.shape[::-1])
            corner = centre + linear @ (np.subtract(source[:2], box.centre) + out_of / 2)
            warp = _affine(into[:, None] * linear * out_of, into * (corner - region[:2]) - 0.5)
            return cv2.warpAffine(key, warp, size, borderMode=border)

        soft = moved(
            self.mask.crop.view(np.uint8) * np.uint8(255), box, region[2:4], cv2.BORDER_CONSTANT
        )
        if self.dense and min(region.w, region.h) >= LARGE / 2:
            now = _grey(picture, region)
            soft = _bent(
                soft,
                now,
                moved(self.dense[1], self.dense[0].box, now.shape[::-1], cv2.BORDER_REPLICATE),
            )
        return Mask.from_array(soft > 127, region.x, region.y, picture.size)

    def _patch(self, picture: Picture, centre: tuple[float, float], width: int, height: int) -> Any:
        region = Box.around(*centre, width / self.scale + 4, height / self.scale + 4)
        window = Window.covering(region, picture.size, 0)
        patch = self._resampled(
            picture.crop(*window[:4]), window.box, centre, (width, height), cv2.BORDER_REPLICATE
        )
        return cv2.GaussianBlur(patch - 128, (3, 3), 0.8)

    def _resampled(
        self,
        crop: np.ndarray,
        source: Box,
        centre: tuple[float, float],
        size: tuple[int, int],
        border: int,
    ) -> Any:
        """A float32 grid of cells around `centre`, from the pixels of `source`."""
        step = 1  # source pixels a pixel of the crop
        while self.scale * step < 0.7 and min(crop.shape[:2]) > 1:
            crop, step = halved(crop), 2 * step
        zoom, (width, height) = self.scale * step, size
        x = (width + zoom - 1) / 2 - self.scale * (centre[0] - source.x)
        y = (height + zoom - 1) / 2 - self.scale * (centre[1] - source.y)
        warp = np.array([[zoom, 0, x], [0, zoom, y]])
        return cv2.warpAffine(crop, warp, size, borderMode=border).astype(np.float32)


def _affine(linear: Floats, shift: Floats) -> Floats:
    return np.concatenate([linear, shift[:, None]], axis=1)


def _grey(picture: Picture, region: Window) -> Any:
    scale = min(DENSE_SIDE / math.sqrt(region.w * region.h), 1)
    small = shrunk(picture.crop(*region[:4]), max(scale * region.w, 24), max(scale * region.h, 24))
    return cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)


def _bent(soft: Pixels, now: Pixels, key: Pixels) -> Any:
    """The mask, moved by the flow between two smaller pictures of the same region."""
    estimator: Any = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    estimator.setFinestScale(0)
    estimator.setVariationalRefinementIterations(0)  # they double the time, and mend no mask
    flow = estimator.calc(now, key, None)  # backwards, so that each pixel knows where to read
    flow = cv2.transform(flow, np.diag(np.divide(soft.shape, now.shape)[::-1]))
    offsets: Any = cv2.resize(flow, soft.shape[::-1])
    return cv2.remap(soft, offsets, None, cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP)
