import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_media import plain_decode
from run_checks import followspot, on
from stand_in import COLOURS, make_run, write_clip

from followspot.runs.rendering.follow import Crop, _steady

HIDDEN = range(30, 70)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("follow")
    return make_run(folder / "run", write_clip(folder / "a.mp4", 80, HIDDEN), [on("red", 0)])


def test_the_whole_object_is_in_every_frame_where_it_is_seen(run):
    assert followspot("render", run.path, "--follow", "red", "--aspect", "9:16") == 0
    frames = np.array(plain_decode(run.path / "follow.mp4"), int)
    assert frames.shape == (80, 96, 54, 3)
    red = (abs(frames - COLOURS["red"]).max(axis=3) < 70).sum(axis=(1, 2))
    assert (np.delete(red, HIDDEN) > 14 * 14).all() and not red[HIDDEN].any()


def test_it_waits_out_a_loss_and_does_not_jump_at_its_end():
    x = np.r_[[300] * 50, [np.nan] * 200, [1200] * 50]
    left = _steady(np.column_stack([x, x * 0 + 100]), 600, 1920, 18)
    assert left[:170] == pytest.approx(50, abs=1)
    assert np.diff(left).max() < 50 and (left[250:] + 600 >= 1300).all()


def test_it_does_not_tremble_with_the_mask():
    spans = np.random.default_rng(0).normal((900, 100), 4, (300, 2))
    assert abs(np.diff(_steady(spans, 600, 1920, 18))).max() < 0.2


@given(st.lists(st.tuples(st.integers(0, 900), st.integers(1, 100)), min_size=1, max_size=60))
def test_any_object_that_fits_stays_in_a_crop_that_stays_in_the_picture(spans):
    start, extent = np.array(spans, float).T
    left = _steady(np.array(spans, float), 100, 1000, 12)
    assert (left >= 0).all() and (left <= 900).all()
    assert (left <= start).all() and (left + 100 >= start + extent).all()


@pytest.mark.parametrize(
    ("aspect", "zoom", "size"), [("1x1", 1, (96, 96)), ("2.5:1", 1, (160, 64)), (None, 2, (80, 48))]
)
def test_sizes(run, aspect, zoom, size):
    assert Crop(run, "red", aspect, zoom).size == size
