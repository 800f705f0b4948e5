"""Bodies, smoothing, headings and zones, on made-up numbers."""

import json

import cv2
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.signal import savgol_filter

from followspot import Arena, FollowspotError, Mask
from followspot.runs.measuring.samples import Samples
from followspot.runs.measuring.smoothing import smoothed
from followspot.runs.measuring.summary import visits
from followspot.runs.measuring.trajectories import Clock, Trajectory
from followspot.runs.storage.bodies import Body
from followspot.runs.storage.samples import CUT, SAMPLE, touching

bitmaps = arrays(bool, st.tuples(st.integers(1, 9), st.integers(1, 9))).filter(np.any)
SQUARE = [[0, 0], [100, 0], [100, 100], [0, 100]]


def path_of(x, **fields):
    """A body 20 pixels long on the x axis, at 25 frames a second."""
    values = np.zeros(len(x), SAMPLE)
    usual = {"frame": np.arange(len(x)), "x": x, "length": 20, "width": 8}
    usual["centroid"] = np.outer(x, (1, 0))
    for name, column in (usual | fields).items():
        values[name] = column
    values["time"] = values["frame"] / 25
    none = np.zeros(len(x), bool)
    samples = Samples(values, none, values["leap"] == CUT, none.astype(int))
    return Trajectory(samples, Arena(), Clock("s", 0.04, 0.5, False))


@given(st.integers(0, 179), st.sampled_from([1, 8]))
def test_a_body_leaves_out_a_tail_at_any_angle_and_size(degrees, size):
    bitmap, centre = np.zeros((160 * size, 160 * size), np.uint8), np.array([80, 80]) * size
    along = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    cv2.ellipse(bitmap, centre, (30 * size, 13 * size), degrees, 0, 360, 1, -1)
    cv2.line(bitmap, centre, (centre - 75 * size * along).astype(int), 1, 4 * size)
    body = Body.of(Mask.from_array(bitmap))
    assert np.hypot(*(centre + 0.5 - body[:2])) < size
    facing = along @ (np.cos(body.axis), np.sin(body.axis))
    assert abs(facing) > np.cos(np.radians(2)) and body.trail * facing < 0


@given(st.integers(0, 359), st.integers(60, 120))
def test_a_spread_wing_as_large_as_the_body_does_not_turn_it(degrees, spread):
    bitmap, wing = np.zeros((200, 200), np.uint8), np.radians(degrees + spread)
    middle = (100 + 33 * np.array([np.cos(wing), np.sin(wing)])).astype(int)
    cv2.ellipse(bitmap, (100, 100), (44, 15), degrees, 0, 360, 1, -1)
    cv2.ellipse(bitmap, middle, (33, 14), degrees + spread, 0, 360, 1, -1)
    body = Body.of(Mask.from_array(bitmap))
    assert abs((np.degrees(body.axis) - degrees + 90) % 180 - 90) < 5
    assert np.hypot(body.x - 100.5, body.y - 100.5) < 3


@given(bitmaps)
def test_every_mask_has_a_body_inside_its_box(bitmap):
    mask = Mask.from_array(bitmap)
    body = Body.of(mask)
    assert np.isfinite(body).all() and body.length >= body.width > 0
    assert mask.x < body.x < mask.box.right and mask.y < body.y < mask.box.bottom


@given(st.lists(st.tuples(bitmaps, st.integers(0, 14), st.integers(0, 14)), max_size=4))
def test_masks_touch_across_one_pixel_and_no_more(placed):
    masks = {str(k): Mask.from_array(*each, (30, 30)) for k, each in enumerate(placed)}
    pixels = {key: np.argwhere(mask.to_array()) for key, mask in masks.items()}
    expected = {
        (a, b)
        for a in masks
        for b in masks
        if a != b and abs(pixels[a][:, None] - pixels[b]).max(axis=2).min() <= 2
    }
    assert {(a, b) for a, others in touching(masks).items() for b in others} == expected


@given(st.lists(st.floats(0.01, 0.2), min_size=1, max_size=40), st.floats(0, 5))
def test_smoothing_keeps_a_steady_course_whatever_the_timing(periods, seconds):
    times = np.cumsum([0, *periods])
    line, joined = np.outer(times, (3, -7)), np.arange(len(times)) < len(periods)
    assert smoothed(line, times, joined, seconds) == pytest.approx(line, abs=1e-6)


@pytest.mark.parametrize("fps", [14, 30, 240])
def test_smoothing_is_in_seconds(fps):
    def left_of_a_wave(hertz):
        times = np.arange(4 * fps) / fps
        wave = np.sin(2 * np.pi * hertz * times)[:, None]
        return smoothed(wave, times, times < times[-1], 0.5)[fps:-fps].std() / wave.std()

    assert left_of_a_wave(0.5) > 0.99 and left_of_a_wave(4) < 0.05


@pytest.mark.parametrize(
    "fields",
    [
        {"leap": CUT * (np.arange(20) == 10)},
        {"leap": CUT * (np.arange(20) == 9)},  # as a backward pass marks it
        {"frame": np.r_[0:10, 15:25]},
    ],
)
def test_nothing_crosses_a_cut_or_a_gap(fields):
    x = np.r_[0:10, 500:510]
    path = path_of(x, **fields)
    assert path.position[:, 0] == pytest.approx(x) and np.nansum(path.step) == pytest.approx(18)


def test_a_long_rest_adds_up_to_nothing_and_a_slow_crawl_counts_whole():
    jitter = np.random.default_rng(0).normal(0, 0.3, 5000)
    assert np.nansum(path_of(jitter, length=100).step) < 2
    assert np.nansum(path_of(np.linspace(0, 30, 5000), length=100).step) == pytest.approx(30)


def test_a_wing_that_is_briefly_taken_for_the_trunk_moves_nothing():
    x, wrong = np.arange(60.0), np.isin(np.arange(60), range(20, 30))
    centroid = np.column_stack([x, 0 * x + 5])
    path = path_of(x, y=12 * wrong, axis=1.2 * wrong, branched=1, centroid=centroid)
    assert np.nansum(path.step) == pytest.approx(59) and path.heading == pytest.approx(0)


def test_the_front_stays_while_it_backs_up_and_is_learned_for_a_wide_head():
    x = np.r_[np.linspace(200, 100, 50), np.linspace(100, 120, 20), [np.nan] * 3, [120] * 20]
    path = path_of(x, taper=0.2)  # narrow towards +x, which is this animal's tail
    assert abs(path.heading[path.visible]) == pytest.approx(180)


def test_one_that_never_moves_faces_away_from_its_tail():
    assert abs(path_of(np.zeros(9), trail=0.1).heading) == pytest.approx(180)
    assert path_of(np.zeros(9), trail=-0.1).heading == pytest.approx(0)


def test_trembling_on_an_edge_and_hiding_are_not_entries():
    trembling = 100 + 0.8 * np.sin(np.arange(100) / 4)
    x = np.r_[[130] * 20, trembling, [90] * 20, [np.nan] * 5, [90] * 20, [130] * 20, [90] * 20]
    inside, entries = visits(path_of(x, y=50), shapely.Polygon(SQUARE))
    assert np.diff(inside.astype(int)).clip(0).sum() > 4 and entries.sum() == 2


@given(st.lists(st.integers(-20, 20), min_size=8, max_size=8), st.integers(0, 3), st.booleans())
def test_four_corners_in_either_order_give_true_lengths_and_no_mirror(shifts, first, backwards):
    corners = np.roll(np.add(SQUARE, np.reshape(shifts, (4, 2))), first, 0)[:: 1 - 2 * backwards]
    scale = {"corners": corners.tolist(), "width": 4, "height": 3, "unit": "m"}
    arena = Arena.from_dict({"scale": scale})
    floor = arena.to_units(corners)
    assert np.hypot(*(floor[1:] - floor[0]).T) == pytest.approx([4, 5, 3], abs=1e-4)
    assert shapely.LinearRing(floor).is_ccw == shapely.LinearRing(corners).is_ccw
    assert arena.to_pixels(floor) == pytest.approx(corners, abs=1e-3)
    assert Arena.from_dict(json.loads(json.dumps(arena.to_dict()))).to_dict() == arena.to_dict()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{'zones': {}}", "not JSON"),
        ('{"zone": {}}', "zone: Extra inputs"),
        ('{"scale": {"unit": "cm", "length": 3}}', "give points and length"),
        ('{"scale": {"unit": "cm", "length": 0, "points": [[0,0],[9,9]]}}', "greater than 0"),
        ('{"scale": {"unit": "cm", "length": 1, "points": [[4,4],[4,4]]}}', "pixel apart"),
        (
            '{"scale": {"unit":"m", "width":1, "height":1, "corners": [[0,0],[9,9],[9,0],[0,9]]}}',
            "in order around it",
        ),
        ('{"zones": {"a": {"polygon": [[0,0],[9,9],[9,0],[0,9]]}}}', "zones.a: its outline"),
        ('{"zones": {"a": {"centre": [NaN, 0], "radius": 1}}}', "zones.a.centre"),
        ('{"zones": {"a": {"center": [0,0], "radius": 1, "unit": "cm"}}}', "there is no scale"),
        ('{"zones": {"a": {}, "a ": {}}}', "given twice"),
    ],
)
def test_a_bad_arena_is_refused_with_its_cause(tmp_path, text, message):
    (tmp_path / "a.json").write_text(text, encoding="utf-8-sig")
    with pytest.raises(FollowspotError, match=message):
        Arena.read(tmp_path / "a.json")


@pytest.mark.parametrize(("count", "window"), [(200, 15), (9, 9), (40, 5)])
def test_smoothing_is_scipys_savitzky_golay_filter_twice(count, window):
    values = np.random.default_rng(0).normal(size=(count, 2))
    ours = smoothed(values, np.arange(count), np.arange(count) < count - 1, window)
    once = savgol_filter(values, window, 2, axis=0)
    assert ours == pytest.approx(savgol_filter(once, window, 2, axis=0))
