"""Two made-up animals on a floor that a slanted camera sees, with every figure known.

Red walks an arc, is hidden for a while, and rests with a wing out. Blue comes up to it and backs
off. The truth is worked out from their shapes on the floor, and not from any picture.
"""

from fractions import Fraction

import cv2
import numpy as np
import shapely
from shapely import affinity
from stand_in import COLOURS

from followspot import Prompt
from followspot.media.encoding import VideoWriter
from followspot.media.frames import Frame

SIZE, FPS, COUNT = (640, 400), 30, 360
HIDDEN = range(45, 60)
MOVING = 2.0  # cm/s
CORNERS = [[110, 40], [530, 40], [620, 370], [20, 370]]
ZONES = {
    "right": {"polygon": [[34, 0], [60, 0], [60, 40], [34, 40]], "unit": "cm"},
    "nest": {"centre": [30, 33], "radius": 11, "unit": "cm"},
}
ARENA = {"scale": {"corners": CORNERS, "width": 60, "height": 40, "unit": "cm"}, "zones": ZONES}
_ZONES = {"right": shapely.box(34, 0, 60, 40), "nest": shapely.Point(30, 33).buffer(11, 256)}
_FLOOR = np.float32([[0, 0], [60, 0], [60, 40], [0, 40]])
_TO_PIXELS = cv2.getPerspectiveTransform(_FLOOR, np.float32(CORNERS))
_BODY = affinity.scale(shapely.Point(0, 0).buffer(1), 3, 1.4)
_TAIL = shapely.LineString([(-2, 0), (-6, 0)]).buffer(0.25)
_WING = shapely.LineString([(0, 0), (-1, -4)]).buffer(0.5)


def _eased(time, start, stop):
    return (1 - np.cos(np.pi * np.clip((time - start) / (stop - start), 0, 1))) / 2


def pose(name, time):
    """x and y in centimetres, and the heading in radians."""
    if name == "red":
        turn = np.pi * (1.5 * _eased(time, -1, 6) + 0.6 * _eased(time, 9, 13) - 1)
        return 30 + 13 * np.cos(turn), 20 + 13 * np.sin(turn), turn + np.pi / 2
    y = 16 + 13.1 * _eased(time, 4.5, 6) - 9 * _eased(time, 9, 10.5)
    return 30 + 0 * y, y, np.pi / 2 + 0 * y


def _shape(name, time):
    parts = [_BODY, _TAIL]
    if name == "red" and 6.5 < time < 8.5:
        parts.append(_WING)
    x, y, heading = pose(name, time)
    turned = affinity.rotate(shapely.union_all(parts), heading, (0, 0), use_radians=True)
    return affinity.translate(turned, x, y)


def _in_pixels(shape):
    return cv2.perspectiveTransform(shapely.get_coordinates(shape)[None], _TO_PIXELS)[0]


def prompt_on(name, frame):
    x, y, right, bottom = shapely.Polygon(_in_pixels(_shape(name, frame / FPS))).bounds
    centre = _in_pixels(shapely.Point(pose(name, frame / FPS)[:2]))
    return Prompt(name, frame, (x, y, right - x, bottom - y), centre)


def prompts():
    return [prompt_on(name, 0) for name in COLOURS]


def write_arena_clip(path):
    video = VideoWriter(path, Fraction(FPS), {"preset": "ultrafast", "qp": "1"})
    ground = np.full((*SIZE[::-1], 3), 90, np.uint8)
    cv2.fillPoly(ground, [np.array(CORNERS)], (170, 170, 170))
    for index in range(COUNT):
        picture = ground.copy()
        for name in ("blue",) if index in HIDDEN else ("red", "blue"):
            sixteenths = (_in_pixels(_shape(name, index / FPS)) - 0.5) * 16
            cv2.fillPoly(picture, [sixteenths.round().astype(np.int32)], COLOURS[name], shift=4)
        video.add_planes(Frame(index, 0, SIZE, picture).yuv(), index / FPS)
    video.close()
    return path


def truth(name):
    """The figures of `followspot measure --moving 2`."""
    times = np.arange(COUNT) / FPS
    seen = ~np.isin(np.arange(COUNT), HIDDEN if name == "red" else ())
    x, y, _ = pose(name, times)
    steps = np.hypot(np.diff(x), np.diff(y))[seen[1:] & seen[:-1]]
    gaps = np.array([_shape("red", t).distance(_shape("blue", t)) for t in times])
    figures = {
        "distance": steps.sum(),
        "mean_speed": steps.mean() * FPS,
        "max_speed": steps.max() * FPS,
        "time_visible": seen.sum() / FPS,
        "time_hidden": (~seen).sum() / FPS,
        "time_moving": (steps * FPS > MOVING).sum() / FPS,
        "time_in_contact": (gaps < 0.2).sum() / FPS,  # a gap of about two pixels
    }
    for zone, shape in _ZONES.items():
        inside = shapely.intersects_xy(shape, x, y) & seen
        figures[f"zone_{zone}_time"] = inside.sum() / FPS
        figures[f"zone_{zone}_entries"] = (np.diff(inside[seen].astype(int), prepend=0) > 0).sum()
        figures[f"zone_{zone}_latency"] = times[inside][0] if inside.any() else np.nan
    return figures
