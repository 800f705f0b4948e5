import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from pycocotools import mask as coco

from followspot import Box, Mask
from followspot.masks import drop_specks, largest_piece

bitmaps = arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=9)).filter(np.any)
same_size = arrays(bool, (7, 9)).filter(np.any)


@given(bitmaps)
def test_a_mask_keeps_its_pixels_area_and_centroid(bitmap):
    mask = Mask.from_array(bitmap)
    assert np.array_equal(mask.to_array(), bitmap)
    assert mask.area == bitmap.sum()
    assert mask.centroid == pytest.approx(tuple(np.argwhere(bitmap).mean(axis=0)[::-1] + 0.5))


@given(bitmaps)
def test_run_lengths_are_those_of_pycocotools(bitmap):
    mask = Mask.from_array(bitmap)
    expected = coco.encode(np.asfortranarray(bitmap, np.uint8))
    assert mask.to_rle() == {"size": expected["size"], "counts": expected["counts"].decode()}
    assert Mask.from_rle(mask.to_rle()) == mask


@given(same_size, same_size)
def test_set_operations_match_plain_arrays(a, b):
    first, second = Mask.from_array(a), Mask.from_array(b)
    assert first.iou(second) == (a & b).sum() / (a | b).sum()
    assert first.without(second) == Mask.from_array(a & ~b)


@given(same_size, st.tuples(*[st.integers(-12, 12)] * 2), st.integers(1, 3))
def test_a_mask_is_stretched_into_a_box_and_cut_at_the_pictures_edge(bitmap, corner, scale):
    mask = Mask.from_array(bitmap)
    (x, y), large = corner, mask.crop.repeat(scale, axis=0).repeat(scale, axis=1)
    canvas = np.zeros((60, 60), bool)
    canvas[12 + y :, 12 + x :][: large.shape[0], : large.shape[1]] = large
    box = Box(x + 0.3, y - 0.3, *large.shape[::-1])
    assert mask.fitted_to(box) == Mask.from_array(canvas[12:19, 12:21])


def test_far_specks_go_and_a_limb_behind_a_pole_stays():
    bitmap = np.zeros((100, 200), bool)
    bitmap[20:60, 20:60] = True
    bitmap[30:40, 66:76] = True
    bitmap[90:92, 180:182] = True
    mask = Mask.from_array(bitmap)
    assert drop_specks(mask).box == (20, 20, 56, 40)
    assert largest_piece(mask).box == (20, 20, 40, 40)
