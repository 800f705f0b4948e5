"""The demo's clip: a fish swims behind a rock, comes out, and passes another just like it."""

import math
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from followspot.geometry import Box
from followspot.media.encoding import FINE, VideoWriter
from followspot.media.frames import Frame

DEMO_BOX = Box(24, 144, 80, 45)  # the fish on frame 0
FRAMES = 72
FPS = Fraction(24)
WIDTH, HEIGHT = 640, 360

_SPRITE = (112, 80)  # width and height of the picture that a fish is drawn in
_FINENESS = 3  # fish are drawn this much larger, then shrunk, for smooth edges


class _Layer(NamedTuple):
    colour: np.ndarray  # (h, w, 3), 0 to 255
    alpha: np.ndarray  # (h, w), 0 to 1


def write_demo_clip(path: Path) -> list[Box | None]:
    """Write the clip. Returns the box of what is in sight of the fish on each frame."""
    random = np.random.default_rng(7)
    sea, rock = _sea(random), _rock(random)
    boxes = []
    video = VideoWriter(Path(path), FPS, FINE | {"threads": "1"})  # the same on any machine
    try:
        for index in range(FRAMES):
            picture = sea.copy()
            _lay(picture, *_fish(_look_alike_place, index))
            fish, x, y = _fish(_target_place, index)
            _lay(picture, fish, x, y)
            _lay(picture, rock, 0, 0)
            covered = rock.alpha[y : y + _SPRITE[1], x : x + _SPRITE[0]]
            box = Box.of(fish.alpha * (1 - covered) > 0.5)
            boxes.append(box and box._replace(x=box.x + x, y=box.y + y))
            frame = Frame(index, float(index / FPS), (WIDTH, HEIGHT), picture)
            video.add_planes(frame.yuv(), frame.time)
    finally:
        video.close()
    return boxes


def _target_place(index: float) -> tuple[float, float]:
    return 66 + 7.0 * index, 178 + 20 * math.sin(index / 9 - 0.5)


def _look_alike_place(index: float) -> tuple[float, float]:
    return 578 - 2.0 * index, 232 - 0.45 * index + 4 * math.sin(index / 7)


def _lay(picture: np.ndarray, layer: _Layer, x: int, y: int) -> None:
    height, width = layer.alpha.shape
    part = picture[y : y + height, x : x + width]
    part[:] = cv2.blendLinear(layer.colour, part, layer.alpha, 1 - layer.alpha)


def _fish(place: Callable[[float], tuple[float, float]], index: int) -> tuple[_Layer, int, int]:
    """A fish heading along its path, and where its top-left corner goes."""
    (cx, cy), (next_x, next_y) = place(index), place(index + 1)
    x, y = int(cx) - _SPRITE[0] // 2, int(cy) - _SPRITE[1] // 2
    columns, rows = (np.arange(side * _FINENESS, dtype=np.float32) / _FINENESS for side in _SPRITE)
    dx, dy = np.meshgrid(columns + (x - cx), rows + (y - cy))
    dx *= math.copysign(1, next_x - cx)
    tilt = 0.6 * math.atan2(next_y - cy, abs(next_x - cx))
    along = dx * math.cos(tilt) + dy * math.sin(tilt)  # towards the nose
    down = dy * math.cos(tilt) - dx * math.sin(tilt)
    down += 3.5 * math.sin(index * 0.8) * (np.clip(-along, 0, None) / 38) ** 2  # the tail's beat
    colour, shape = _paint_fish(along, down)
    small = cv2.resize(colour.clip(0, 255).astype(np.uint8), _SPRITE, interpolation=cv2.INTER_AREA)
    alpha = cv2.resize(shape.astype(np.float32), _SPRITE, interpolation=cv2.INTER_AREA)
    return _Layer(small, alpha), x, y


def _paint_fish(along: np.ndarray, down: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Colours and outline, from each pixel's place on the fish."""
    radius = np.hypot((along - 8) / 30, down / (16 + 0.08 * along))
    tail = (along < -16) & (abs(down) < 3 - 0.7 * (along + 18)) & (along > -32 - 0.45 * abs(down))
    dorsal = np.hypot((along - 3 + 0.9 * -(down + 12)) / 15, (down + 12) / 11) < 1
    ventral = np.hypot((along - 6 + 0.9 * (down - 12)) / 8, (down - 12) / 9) < 1
    fins = _blend(
        (236, 92, 22), (255, 150, 50), 0.5 + 0.3 * np.sin(14 * np.arctan2(down, 12 - along))
    )
    body = _blend((244, 96, 16), (255, 200, 96), (down + 8) / 24)
    scales = 0.03 * np.sin(1.3 * along + 2 * abs(np.sin(0.6 * down)))
    body *= (0.72 + 0.3 * np.sqrt(np.clip(1 - radius**2, 0, 1)) + scales)[..., None]
    body += 46 * np.exp(-(((along - 12) / 14) ** 2) - ((down + 7) / 3) ** 2)[..., None]
    gill = (abs(np.hypot(along - 31, down) - 13) < 0.6) & (abs(down) < 9)
    body[gill] *= 0.82
    eye = np.hypot(along - 27, down + 3.5)
    body[eye < 3.4] = (250, 240, 215)
    body[eye < 2.2] = (20, 16, 20)
    return np.where(radius[..., None] < 1, body, fins), (radius < 1) | tail | dorsal | ventral


def _sea(random: np.random.Generator) -> np.ndarray:
    y, x = np.mgrid[:HEIGHT, :WIDTH].astype(np.float32)
    water = _blend((38, 150, 186), (8, 58, 104), y / 300)
    slant = x + 0.35 * y
    rays = np.clip(np.sin(slant / 23) * np.sin(slant / 57 + 1), 0, 1) * np.exp(-y / 130)
    water += (44 * rays + 5 * _noise(random, 60))[..., None]
    for level, haze in ((232, 0.2), (262, 0.34)):  # far reefs
        ridge = level + 22 * _noise(random, 90)[0]
        water = _blend(water, (6, 44, 78), haze * np.clip((y - ridge) / 3, 0, 1))
    ripples = np.sin(y * 0.55 + 2.2 * _noise(random, 70))
    sand = _blend((52, 104, 118), (178, 176, 140), (y - 285) / 70)
    sand += (5 * ripples + 4 * _noise(random, 3))[..., None]
    shore = 300 + 7 * _noise(random, 140)[0]
    picture = _blend(water, sand, (y - shore) / 2).clip(0, 255).astype(np.uint8)
    for root in (28, 128, 402, 520, 612):
        for _ in range(7):
            _draw_weed(picture, root + random.normal(0, 11), random)
    for _ in range(26):
        centre = int(random.uniform(0, WIDTH)), int(random.uniform(10, 130))
        cv2.circle(picture, centre, int(random.integers(1, 4)), (110, 190, 214), 1, cv2.LINE_AA)
    return picture


def _draw_weed(picture: np.ndarray, root: float, random: np.random.Generator) -> None:
    up = np.linspace(0, 1, 24)
    spine = root + up * (random.normal(0, 12) + 7 * np.sin(7 * up + random.uniform(0, 6)))
    rows = random.uniform(318, 338) - up * random.uniform(40, 92)
    half_width = 3.6 * np.sin(np.pi * (0.15 + 0.85 * up))
    outline = np.r_[np.c_[spine - half_width, rows], np.c_[spine + half_width, rows][::-1]]
    green = _blend((14, 84, 78), (58, 148, 96), np.array(random.uniform())).tolist()
    cv2.fillPoly(picture, [(outline * 16).astype(np.int32)], green, cv2.LINE_AA, shift=4)


def _rock(random: np.random.Generator) -> _Layer:
    y, x = np.mgrid[:HEIGHT, :WIDTH].astype(np.float32)
    half_width = 60 + 34 * np.clip((y - 215) / 130, 0, 1) ** 2
    across = (x - 262) / half_width
    beyond = np.maximum(np.clip((150 - y) / 78, 0, None), np.clip((y - 322) / 26, 0, None))
    radius = np.hypot(across, beyond) + 0.045 * _noise(random, 36)
    relief = 46 * np.sqrt(np.clip(1.05 - radius**2, 0, None)) + 4.5 * _noise(random, 30)
    slope_y, slope_x = np.gradient(relief)
    light = 0.5 + 0.36 * np.tanh(0.8 * slope_x + 0.9 * slope_y) - (y - 150) / 900
    stone = _blend((16, 34, 52), (128, 150, 152), light + 0.03 * _noise(random, 3))
    moss = np.clip(_noise(random, 22) - 0.3, 0, 0.6)
    colour = _blend(stone, stone * (0.7, 1.12, 0.74), moss)
    alpha = np.clip((1 - radius) * 50, 0, 1)
    return _Layer(colour.clip(0, 255).astype(np.uint8), alpha.astype(np.float32))


def _noise(random: np.random.Generator, scale: int) -> np.ndarray:
    """A smooth random field over the picture, with features of about `scale` pixels and less."""
    field = np.zeros((HEIGHT, WIDTH), np.float32)
    for octave in range(min(4, scale.bit_length() - 1)):
        step = scale >> octave
        coarse = random.standard_normal((HEIGHT // step + 2, WIDTH // step + 2), np.float32)
        field += (
            cv2.resize(coarse, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC).view(np.float32)
            / 2.2**octave
        )
    return field


def _blend(start: ArrayLike, end: ArrayLike, share: np.ndarray) -> np.ndarray:
    """From one colour or picture to another, as `share` goes from 0 to 1."""
    first, last = np.asarray(start, np.float32), np.asarray(end, np.float32)
    return first + (last - first) * np.clip(share, 0, 1)[..., None]
