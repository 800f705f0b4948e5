"""Recordings with channels, slices and their own clocks, as stacks and as folders."""

from fractions import Fraction

import numpy as np
import pytest
import tifffile
from made_media import assert_same_by_every_route, number_of, picture, write_video
from PIL import Image

from followspot.errors import FollowspotError
from followspot.media.sources import Planes, open_source

RGB = np.stack([picture(index) for index in range(12)])
GREY = RGB[..., 1]
# (time, slice, channel, y, x): every plane spells its own number, and lights its own pixel.
CODES = np.arange(12 * 3 * 2).reshape(12, 3, 2)
HYPER = np.stack([picture(code)[..., 1] for code in CODES.flat]).reshape(12, 3, 2, 64, 96)


def write(path, values, axes, kind="imagej", options=None, **metadata):
    metadata = {"axes": axes, **metadata}
    tifffile.imwrite(path, values, metadata=metadata, **{kind: True}, **(options or {}))
    return path


def write_files(folder, name):
    for t, z, c in np.ndindex(CODES.shape):
        tifffile.imwrite(folder / name.format(t=t, z=z, c=c + 1), HYPER[t, z, c])
    return folder


def pictures(path, **planes):
    with open_source(path, planes=Planes(**planes)) as source:
        return np.stack([frame.rgb() for frame in source.frames()])


LAYOUTS = {
    "ImageJ": lambda at: write(at / "a.tif", HYPER, "TZCYX"),
    "ImageJ, one IFD": lambda at: write(at / "a.tif", HYPER, "TZCYX", options={"truncate": True}),
    "OME": lambda at: write(at / "a.ome.tif", HYPER, "TZCYX", "ome"),
    "OME, time innermost and LZW": lambda at: write(
        at / "a.ome.tif", HYPER.transpose(2, 1, 0, 3, 4), "CZTYX", "ome", {"compression": "lzw"}
    ),
    "Leica's names": lambda at: write_files(at, "exp_t{t:03}_z{z}_ch{c:02}.tif"),
    "channel first": lambda at: write_files(at, "C{c}-expT{t}Z{z}.tif"),
    "Micro-Manager's names": lambda at: write_files(
        at, "img_channel{c:03}_position000_time{t:09}_z{z:03}.tif"
    ),
    "no label for time": lambda at: write_files(at, "{t:04}_ch{c}_z{z}.tif"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_time_is_the_time_axis(tmp_path, layout):
    path = LAYOUTS[layout](tmp_path)
    green, magenta = HYPER.max(axis=1).swapaxes(0, 1)
    with open_source(path) as source:
        assert_same_by_every_route(source, np.stack([magenta, green, magenta], axis=-1))
        assert source.notes == []
    assert np.array_equal(pictures(path, channel=1)[..., 1], magenta)
    assert list(map(number_of, pictures(path, channel=0, slice=2))) == list(CODES[:, 2, 0])
    with pytest.raises(FollowspotError, match="no channel 2: counting from 0, the last is 1"):
        open_source(path, planes=Planes(channel=2))


@pytest.mark.parametrize("axes", ["TYX", "ZYX", "CYX"])
@pytest.mark.parametrize("kind", ["imagej", "ome", "shaped"])
def test_a_stacks_only_axis_is_its_time(tmp_path, axes, kind):
    assert np.array_equal(pictures(write(tmp_path / "a.tif", GREY, axes, kind))[..., 0], GREY)


def test_pages_appended_one_by_one_are_frames(tmp_path):
    for grey in GREY:
        tifffile.imwrite(tmp_path / "a.tif", grey, append=True)
    assert np.array_equal(pictures(tmp_path / "a.tif")[..., 0], GREY)


def test_axes_without_names_are_refused(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", HYPER[:, 0], photometric="minisblack")
    with pytest.raises(FollowspotError, match="12 x 2 pages, and does not name those axes"):
        open_source(tmp_path / "a.tif")


@pytest.mark.parametrize("kind", ["stack", "folder"])
def test_one_of_several_series_is_chosen(tmp_path, kind):
    path = tmp_path / "a.ome.tif" if kind == "stack" else tmp_path
    if kind == "stack":
        with tifffile.TiffWriter(path, ome=True) as file:
            for well in (0, 1):
                file.write(HYPER[:, 0, well], metadata={"axes": "TYX", "Name": f"well{well}"})
    else:
        for t, well in np.ndindex(12, 2):
            tifffile.imwrite(path / f"well{well}_t{t}.tif", HYPER[t, 0, well])
    with pytest.raises(FollowspotError, match=r"2 series \(0: well0.*1: well1.*--series"):
        open_source(path)
    assert np.array_equal(pictures(path, series=1)[..., 0], HYPER[:, 0, 1])


def test_a_missing_channel_repeats_and_shifts_nothing(tmp_path):
    folder = write_files(tmp_path, "t{t}_z{z}_ch{c}.tif")
    for path in folder.glob("t4_z?_ch2.tif"):
        path.unlink()
    read = pictures(folder, slice=0)
    assert [number_of(rgb) for rgb in read] == list(CODES[:, 0, 0])
    assert np.array_equal(read[4, ..., 0], HYPER[3, 0, 1])


def test_a_cut_off_hyperstack_keeps_its_channels_apart(tmp_path):
    path = write(tmp_path / "a.tif", HYPER, "TZCYX")
    path.write_bytes(path.read_bytes()[: HYPER[:7].nbytes + 9000])
    with open_source(path, planes=Planes(channel=1, slice=0)) as source:
        assert [number_of(frame.rgb()) for frame in source.frames()] == list(CODES[:7, 0, 1])
        assert "only the first 7" in source.notes[0]


@pytest.mark.parametrize(
    ("kind", "stated", "interval"),
    [
        ("imagej", {"finterval": 50, "tunit": "ms"}, "1/20"),
        ("imagej", {"finterval": 5, "tunit": "min"}, 300),
        ("imagej", {"finterval": 2, "tunit": "hours"}, 7200),
        ("imagej", {"finterval": "5.0E-4"}, "1/2000"),
        ("imagej", {"finterval": 0.0333333, "fps": 7}, "1/30"),
        ("imagej", {"fps": 10}, "1/10"),
        ("ome", {"TimeIncrement": 2.5}, "5/2"),
        ("ome", {"TimeIncrement": 250, "TimeIncrementUnit": "µs"}, "1/4000"),
    ],
)
def test_the_stated_interval_is_used(tmp_path, kind, stated, interval):
    with open_source(write(tmp_path / "a.tif", GREY, "TYX", kind, **stated)) as source:
        assert source.fps == 1 / Fraction(interval)
        assert source.frame(6).time == float(6 * Fraction(interval))


def test_each_planes_own_time_prevails_and_fps_replaces_it(tmp_path):
    planes = {"DeltaT": [100, 200, 300, 900], "DeltaTUnit": ["ms"] * 4}
    path = write(tmp_path / "a.tif", GREY[:4], "TYX", "ome", TimeIncrement=1, Plane=planes)
    with open_source(path) as source, open_source(path, fps=2) as given:
        assert (source.times(), given.times()) == ([0, 0.1, 0.2, 0.8], [0, 0.5, 1, 1.5])


def test_an_unknown_unit_asks_for_the_rate(tmp_path):
    path = write(tmp_path / "a.tif", GREY, "TYX", finterval=3, tunit="cycles")
    with pytest.raises(FollowspotError, match=r"'cycles'.*--fps"):
        open_source(path)
    with open_source(path, fps=4) as source:
        assert source.fps == 4


@pytest.mark.parametrize("order", "<>")
def test_deep_planar_colour(tmp_path, order):
    deep = RGB.transpose(0, 3, 1, 2).astype(np.uint16) * 257
    options = {"photometric": "rgb", "planarconfig": "separate", "byteorder": order}
    tifffile.imwrite(tmp_path / "a.tif", deep, **options)
    assert np.array_equal(pictures(tmp_path / "a.tif"), RGB)


def test_white_is_zero_and_one_bit(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", 255 - GREY, photometric="miniswhite")
    assert np.array_equal(pictures(tmp_path / "a.tif")[..., 0], GREY)
    Image.fromarray(GREY[0] > 99).save(tmp_path / "b.tif", compression="group4")
    assert np.array_equal(pictures(tmp_path / "b.tif")[0, ..., 0], (GREY[0] > 99) * 255)


@pytest.mark.parametrize("kind", ["stack", "video"])
def test_a_warm_object_in_any_one_frame_keeps_its_shades(tmp_path, kind):
    thermal = GREY[[0] * 40].astype(np.uint16) + 29_000
    thermal[13, 40:50, 40:50], thermal[13, 40:50, 50:60] = 29_600, 30_000
    if kind == "stack":
        path = write(tmp_path / "a.tif", thermal, "TYX")
    else:
        deep = {"codec": "ffv1", "pixels": "gray16le", "given_as": "gray16le"}
        path = write_video(tmp_path / "a.mkv", thermal, **deep)
    warm, warmer = pictures(path)[13, 45, [45, 55], 0]
    assert 100 < warm < warmer - 60 and warmer < 255


def test_a_video_has_no_planes_to_choose(tmp_path):
    with pytest.raises(FollowspotError, match="no slice 1"):
        open_source(write_video(tmp_path / "a.mp4", 2), planes=Planes(slice=1))
