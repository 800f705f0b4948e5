"""Many videos' first masks on a few pictures, to check a batch before its long work."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageColor

from followspot.geometry import Box, Pixels, Window
from followspot.masks import Mask
from followspot.media.frames import Frame, fit
from followspot.runs.rendering.labels import label_ink

COLUMNS, MAX_TILES = 4, 48  # of one sheet
# In pixels. A tile is a caption, the frame, and a row of close-ups, as animals are often specks.
WIDTH, CAPTION, HEIGHT, CLOSE_UP, GAP = 480, 24, 320, 80, 8
_GROUND, _PLAIN, _ALERT = (24, 26, 32), "#ffffff", "#ff6b6b"
_LEAST_MARKER = 14  # the side of the box around a speck


class Outlined(NamedTuple):
    name: str
    colour: str
    mask: Mask


def tile_of(title: str, frame: Frame, objects: Sequence[Outlined], is_amiss: bool) -> Pixels:
    count = f"{len(objects)} object{'s' * (len(objects) != 1)}"
    tile = _captioned(title, f"frame {frame.index}, {count}", is_amiss)
    scale = min(WIDTH / frame.size[0], HEIGHT / frame.size[1])
    whole = _view(frame, Box(0, 0, *frame.size), scale, objects)
    for _, colour, mask in objects:
        x, y = (scale * value for value in mask.box.centre)
        box = Box.around(x, y, *(max(scale * side + 6, _LEAST_MARKER) for side in mask.box[2:]))
        cv2.rectangle(whole, tuple(map(round, box)), ImageColor.getrgb(colour))
    _paste(tile, whole, (WIDTH - whole.shape[1]) // 2, CAPTION + (HEIGHT - len(whole)) // 2)
    for place, each in enumerate(objects[: WIDTH // CLOSE_UP]):
        span = 1.5 * max(*each.mask.box[2:], 8)
        part = Window.covering(Box.around(*each.mask.box.centre, span, span), frame.size, 0).box
        close = _view(frame, part, (CLOSE_UP - 2) / max(part[2:]), [each])
        _write(close, each.name, 0, 0, 14, _PLAIN)
        _paste(tile, close, place * CLOSE_UP, CAPTION + HEIGHT + 2)
    return tile


def failed_tile(title: str) -> Pixels:
    return _captioned(title, "failed", is_amiss=True)


def sheet_of(tiles: Sequence[Pixels]) -> Image.Image:
    height, width = (side + GAP for side in tiles[0].shape[:2])
    columns, rows = min(len(tiles), COLUMNS), -(-len(tiles) // COLUMNS)
    sheet = np.zeros((rows * height + GAP, columns * width + GAP, 3), np.uint8)
    for number, tile in enumerate(tiles):
        row, column = divmod(number, COLUMNS)
        _paste(sheet, tile, GAP + column * width, GAP + row * height)
    return Image.fromarray(sheet)


def _captioned(title: str, facts: str, is_amiss: bool) -> Pixels:
    tile = np.full((CAPTION + HEIGHT + CLOSE_UP, WIDTH, 3), _GROUND, np.uint8)
    _write(tile, title if len(title) < 34 else f"…{title[-32:]}", 0, 2, 20, _PLAIN)
    left = WIDTH - label_ink(facts, 20).shape[1]
    _write(tile, facts, left, 2, 20, _ALERT if is_amiss else _PLAIN)
    return tile


def _view(frame: Frame, part: Box, scale: float, objects: Sequence[Outlined]) -> Pixels:
    """That part of the frame, scaled, with the masks' outlines."""
    size = max(round(part.w * scale), 1), max(round(part.h * scale), 1)
    view = fit(frame.crop(*map(int, part)), size).copy()
    for _, colour, mask in objects:
        contours, _ = cv2.findContours(
            mask.crop.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE
        )
        shift = np.array([mask.x - part.x, mask.y - part.y]) + 0.5
        scaled = [((contour + shift) * scale).astype(np.int32) for contour in contours]
        cv2.polylines(view, scaled, True, ImageColor.getrgb(colour), 1, cv2.LINE_AA)
    return view


def _write(picture: Pixels, text: str, x: int, y: int, height: int, colour: str) -> None:
    ink = label_ink(text, height)[..., None] / 255
    tag = ink * ImageColor.getrgb(colour) + (1 - ink) * _GROUND
    _paste(picture, tag.astype(np.uint8), x, y)


def _paste(picture: Pixels, part: Pixels, x: int, y: int) -> None:
    room = picture[y : y + len(part), x : x + part.shape[1]]
    room[:] = part[: len(room), : room.shape[1]]
