import numpy as np
from hypothesis import assume, given
from hypothesis.extra.numpy import array_shapes, arrays

from followspot.masks import Mask
from followspot.ui.pictures import outline


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=9)))
def test_an_outline_filled_even_odd_is_the_mask(bitmap):
    mask = Mask.from_array(bitmap)
    assume(mask)
    filled = np.zeros_like(bitmap)
    for polygon in outline(mask):
        corners = np.reshape(polygon, (-1, 2))
        for (x, y), (next_x, next_y) in zip(corners, np.roll(corners, -1, axis=0), strict=True):
            assert x == next_x or y == next_y
            filled[min(y, next_y) : max(y, next_y), x:] ^= True
    assert np.array_equal(filled, bitmap)
