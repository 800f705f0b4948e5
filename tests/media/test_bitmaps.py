import io

import cv2
import numpy as np
import pytest
from PIL import Image

from followspot.errors import FollowspotError
from followspot.media.bitmaps import read_bitmap, read_drawing

SHAPE = cv2.ellipse(np.zeros((120, 160), np.uint8), (70, 55), (33, 19), 25, 0, 360, 1, -1) > 0
GREY = SHAPE * np.uint8(255)
SOLID = np.full_like(GREY, 255)
NOISE = np.random.default_rng(0).integers(1, 256, (*SHAPE.shape, 3), np.uint8)


@pytest.fixture
def saved(tmp_path):
    def save(values, name="m.png", **options):
        Image.fromarray(values).save(tmp_path / name, **options)
        return tmp_path / name

    return save


def coloured(inside, outside):
    return np.where(SHAPE[..., None], inside, outside).astype(np.uint8)


def with_clear(grey, part):
    alpha = SOLID.copy()
    alpha[part] = 0
    return np.dstack([grey, alpha])


def through_jpeg(values):
    Image.fromarray(values).save(buffer := io.BytesIO(), "JPEG", quality=60)
    return np.asarray(Image.open(buffer))


EXACT = {
    "black on white": 255 - GREY,
    "red on white": coloured((255, 0, 0), (255, 255, 255)),
    "white on grey": coloured((255, 255, 255), (30, 30, 30)),
    "a clear row": with_clear(GREY, 0),
    "a clear row through the middle": with_clear(GREY, 100),
    "a clear row, black on white": with_clear(255 - GREY, -1),
    "a clear margin": with_clear(GREY, np.pad(np.zeros((116, 156), bool), 2, constant_values=1)),
    "a faint layer": np.dstack([SOLID, GREY // 3]),
    "several labels": np.where(np.arange(160) < 70, GREY, SHAPE),
    "a cut-out": np.dstack([NOISE, GREY]),
    "a cut-out on black": coloured(NOISE, 0),
}


@pytest.mark.parametrize("kind", EXACT)
def test_a_drawing_gives_its_shape(saved, kind):
    assert np.array_equal(read_drawing(saved(EXACT[kind])), SHAPE)


@pytest.mark.parametrize(
    ("values", "name"),
    [
        *((v, f"m.{e}") for v in (GREY, 255 - GREY) for e in ("jpg", "webp", "avif")),
        (coloured((128, 0, 0), 0), "m.jpg"),
        (coloured((0, 0, 255), 255), "m.webp"),
        (through_jpeg(GREY), "m.png"),
        (cv2.GaussianBlur(GREY, None, 1.5), "m.png"),
    ],
)
def test_compression_and_soft_edges_do_not_grow_it(saved, values, name):
    assert (read_drawing(saved(values, name, quality=60)) ^ SHAPE).sum() < 0.03 * SHAPE.sum()


def test_a_large_white_object_at_the_edge_stays_the_object(saved):
    bust = np.zeros_like(GREY)
    bust[25:, 10:150] = 255
    assert np.array_equal(read_drawing(saved(bust)), bust > 0)
    assert np.array_equal(read_drawing(saved(np.dstack([SOLID, bust]))), bust > 0)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (np.where(np.arange(120)[:, None] > 40, SOLID, 0), "either may be the object"),
        (NOISE, "more shades"),
        (np.dstack([SOLID, 255 - GREY]), "the rest is transparent"),
        (with_clear(0 * GREY, 0), "the rest is transparent"),
    ],
)
def test_what_is_ambiguous_is_named(saved, values, cause):
    with pytest.raises(FollowspotError, match=f"ambiguous.*{cause}"):
        read_drawing(saved(values))


def test_a_data_sets_mask_is_never_turned_over(saved):
    assert np.array_equal(read_bitmap(saved(255 - GREY)), ~SHAPE)
