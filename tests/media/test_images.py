import cv2
import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_media import SIZE, assert_same_by_every_route, marker, marker_in, number_of, picture
from PIL import Image

from followspot.errors import FollowspotError
from followspot.media.folders import _in_order
from followspot.media.sources import is_live, open_images, open_source

PICTURES = [picture(index) for index in range(12)]


def write_folder(folder, name="{}.png", pictures=PICTURES, **options):
    folder.mkdir(exist_ok=True)
    for index, values in enumerate(pictures):
        Image.fromarray(values).save(folder / name.format(index), **options)
    return folder


def write_stack(path, pictures, **options):
    first, *rest = map(Image.fromarray, pictures)
    first.save(path, save_all=True, append_images=rest, **options)
    return path


def numbers(source):
    return [number_of(frame.rgb()) for frame in source.frames()]


@pytest.mark.parametrize(
    "name", ["{}.png", "{:05}.PNG", "cage 2 é frame-{} (final).bmp", "t{}_ch1.TIF", "v1.{}.ppm"]
)
def test_names_are_in_natural_order(tmp_path, name):
    with open_source(write_folder(tmp_path / "mes données", name), fps=12.5) as source:
        assert_same_by_every_route(source, PICTURES)
        assert (source.size, source.frame(10).time, source.notes) == (SIZE, 0.8, [])


def test_descriptive_names_in_mixed_case_and_formats(tmp_path):
    names = ["shot1 start.png", "Shot2 enters.JPG", "SHOT10.jpeg", "shot011 end.webp"]
    for name, values in zip(names, PICTURES, strict=False):
        Image.fromarray(values).save(tmp_path / name)
    with open_source(tmp_path) as source:
        assert numbers(source) == [0, 1, 2, 3]


def test_stray_files_are_left_out(tmp_path):
    folder = write_folder(tmp_path / "frames", "frame{}.png")
    for name in ("._frame1.png", ".DS_Store", "Thumbs.db", "groundtruth.txt", "frame3.json"):
        (folder / name).write_bytes(b"stray")
    (folder / "frame99.png").mkdir()
    Image.new("RGB", (8, 8)).save(folder / "cover.jpg")
    Image.new("RGB", (8, 8)).save(folder / "fig1.png")
    with open_source(folder) as source:
        assert_same_by_every_route(source, PICTURES)
        assert source.notes[0].endswith("left out: cover.jpg, fig1.png")


@pytest.mark.parametrize(
    "twin", ["3.jpg", "3_mask.png", "3 - Copy.png", "3 (1).png", "3 copy 2.png"]
)
def test_two_images_for_one_frame_are_refused(tmp_path, twin):
    Image.new("RGB", SIZE).save(write_folder(tmp_path) / twin)
    with pytest.raises(FollowspotError, match="keep one image for each frame") as refusal:
        open_source(tmp_path)
    assert twin in str(refusal.value)


def test_an_empty_folder_is_refused(tmp_path):
    (tmp_path / "notes.txt").write_text("no frames")
    with pytest.raises(FollowspotError, match="holds no images"):
        open_source(tmp_path)


@pytest.mark.parametrize("ending", ["jpg", "png", "tif"])
@pytest.mark.parametrize(
    ("orientation", "store"),
    [(2, np.fliplr), (3, lambda a: np.rot90(a, 2)), (6, np.rot90), (8, lambda a: np.rot90(a, -1))],
)
def test_exif_orientation(tmp_path, ending, orientation, store):
    exif = Image.Exif()
    exif[274] = orientation
    write_folder(tmp_path, "{}." + ending, [store(rgb).copy() for rgb in PICTURES[:3]], exif=exif)
    with open_source(tmp_path) as source:
        assert (source.size, numbers(source)) == (SIZE, [0, 1, 2])
        assert marker_in(source.frame(2).rgb()) == marker(2)


@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGBA", "CMYK"])
def test_any_mode_becomes_rgb(tmp_path, mode):
    Image.fromarray(picture(5)).convert(mode).save(tmp_path / "5.tif")
    with open_images([tmp_path / "5.tif"]) as source:
        rgb = source.frame(0).rgb()
        assert (rgb.shape, rgb.dtype, number_of(rgb)) == ((64, 96, 3), np.uint8, 5)


def test_a_size_change_is_scaled_to_the_first(tmp_path):
    write_folder(tmp_path, pictures=[picture(0), picture(1).repeat(3, 0).repeat(3, 1)])
    with open_source(tmp_path) as source:
        assert_same_by_every_route(source, PICTURES[:2])
        assert "changes size" in source.notes[0]


def test_damaged_images(tmp_path):
    folder = write_folder(tmp_path)
    for name in ("4.png", "11.png"):
        (folder / name).write_bytes((folder / name).read_bytes()[:200])
    with open_source(folder) as source:
        assert_same_by_every_route(source, [*PICTURES[:4], PICTURES[3], *PICTURES[5:11]])
        assert "only the first 11" in source.notes[0] and "4.png" in source.notes[1]


DEPTHS = {
    "16 bits": lambda grey: grey.astype(np.uint16) * 257,
    "12 bits of 16": lambda grey: grey.astype(np.uint16) * 16,
    "10 bits of 16": lambda grey: grey.astype(np.uint16) * 4,
    "thermal": lambda grey: grey.astype(np.uint16) * 3 + 29_000,
    "big-endian": lambda grey: (grey.astype(np.uint16) * 16).astype(">u2"),
    "signed": lambda grey: grey.astype(np.int32) * 9 - 1000,
    "unit floats": lambda grey: grey.astype(np.float32) / 255,
    "large floats": lambda grey: grey.astype(np.float32) * 77,
}


@pytest.mark.parametrize("depth", DEPTHS)
def test_deep_stacks_are_usable_and_steady(tmp_path, depth):
    greys = [rgb[..., 1] for rgb in PICTURES]
    greys[0], greys[7] = greys[0] // 8, greys[7] // 2  # a dark frame must stay dark
    with open_source(write_stack(tmp_path / "a.tif", map(DEPTHS[depth], greys))) as source:
        pictures = [frame.rgb() for frame in source.frames()]
        assert_same_by_every_route(source, pictures)
    assert (number_of(pictures[9]), marker_in(pictures[9])) == (9, marker(9))
    assert pictures[0].max() < 50 and 110 < pictures[7].max() < 135
    assert len({rgb.max() for rgb in pictures[8:]}) == 1


def test_a_hot_pixel_does_not_darken_the_rest(tmp_path):
    deep = [rgb[..., 1].astype(np.uint16) * 4 for rgb in PICTURES]
    for values in deep:
        values[50, 50] = 65535
    with open_source(write_folder(tmp_path, pictures=deep)) as source:
        assert numbers(source) == list(range(12))


@pytest.mark.parametrize("kind", ["png", "tif", "stack"])
def test_deep_colour_keeps_its_low_bits(tmp_path, kind):
    deep = [rgb[..., ::-1].astype(np.uint16) * 4 for rgb in PICTURES]
    if kind == "stack":
        cv2.imwritemulti(str(path := tmp_path / "a.tif"), deep)
    else:
        for index, values in enumerate(deep):
            cv2.imwrite(str((path := tmp_path) / f"{index}.{kind}"), values)
    with open_source(path) as source:
        assert source.frame(7).rgb() == pytest.approx(picture(7) / 1.1, abs=1)


@pytest.mark.parametrize("compression", [None, "tiff_lzw", "tiff_adobe_deflate"])
def test_a_stack_with_imagej_timing(tmp_path, compression):
    header = "ImageJ=1.54f\nimages=12\nframes=12\nfinterval=0.25\n"
    path = write_stack(tmp_path / "A.TIFF", PICTURES, compression=compression, description=header)
    with open_source(path) as source:
        assert_same_by_every_route(source, PICTURES)
        assert (source.fps, source.frame(6).time, source.notes) == (4, 1.5, [])


def test_a_truncated_stack(tmp_path):
    path = write_stack(tmp_path / "a.tif", PICTURES)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 13 // 24])
    with open_source(path) as source:
        assert_same_by_every_route(source, PICTURES[:6])
        assert source.notes == ["the images are truncated or damaged: only the first 6 can be read"]


def test_a_folder_of_stacks_is_refused(tmp_path):
    write_stack(tmp_path / "a.tif", PICTURES)
    with pytest.raises(FollowspotError, match="give that file, not its folder"):
        open_source(tmp_path)


@pytest.mark.parametrize("size", ["17000 10", "60000 60000"])
def test_a_huge_picture_is_refused_from_its_header(tmp_path, size):
    (tmp_path / "1.pgm").write_text(f"P5 {size} 255 ")
    with pytest.raises(FollowspotError, match="limit"):
        open_source(tmp_path)


def test_a_folder_named_like_a_camera_is_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert is_live("7")
    write_folder(tmp_path / "7")
    assert not is_live("7") and open_source("7").count == 12


@pytest.mark.parametrize("kind", ["folder", "stack"])
def test_the_fingerprint_notices_one_changed_pixel_and_not_a_copy(tmp_path, kind):
    def fingerprint(name, pictures):
        if kind == "stack":
            path = write_stack(tmp_path / f"{name}.tif", pictures)
        else:
            path = write_folder(tmp_path / name, "{}.bmp", pictures)
        with open_source(path) as source:
            return source.fingerprint()

    pictures = [picture(0, (320, 240))] * 100
    edited = pictures[0].copy()
    edited[120, 160] = 0
    assert fingerprint("a", pictures) == fingerprint("copy", pictures)
    assert fingerprint("b", [pictures[0], edited, *pictures[2:]]) != fingerprint("a", pictures)


def named(folder, names):
    for name, values in zip(names, PICTURES, strict=False):
        Image.fromarray(values).save(folder / (name if name[-1].isalpha() else f"{name}.png"))
    return folder


@pytest.mark.parametrize(
    "names",
    [
        ["1.0", "1.05", "1.1", "1.15"],
        ["t=0", "t=0.25", "t=0.5", "t=0.75", "t=1", "t=1.25"],
        ["9.90", "9.95", "10.00"],
        ["v1.8", "v1.9", "v1.10", "v1.11"],
        ["2024.1.9", "2024.1.10", "2024.1.11"],
        ["0", "10", "20", "30"],
        ["exp1_a.png", "exp1_b.png", "exp1_c.png"],
        ["2024 (1)", "2024 (2)", "2024 (3)"],
        ["z01", "z02", "z03"],
        ["IMG_120058", "IMG_120059", "IMG_120100", "IMG_120101"],
    ],
    ids=lambda names: names[1],
)
def test_evenly_spaced_names(tmp_path, names):
    with open_source(named(tmp_path, names), fps=10) as source:
        assert numbers(source) == list(range(len(names)))
        assert source.times() == pytest.approx([n / 10 for n in range(len(names))])


@given(st.integers(0, 10**6), st.sampled_from([0.01, 0.05, 0.125, 0.25, 0.5, 2.5]))
def test_decimals_are_in_the_order_of_their_values(start, step):
    stems = [f"at {round((start + n) * step, 3)} s" for n in range(12)]
    assert _in_order(sorted(stems, reverse=True)) == stems


def test_missing_frames_keep_their_time(tmp_path):
    with open_source(named(tmp_path, ["f0", "f1", "f2", "f7", "f8"]), fps=10) as source:
        assert source.times() == [0, 0.1, 0.2, 0.7, 0.8]
        assert [frame.elapsed for frame in source.frames()] == [1, 1, 1, 5, 1]
        assert [frame.elapsed for frame in source.frames(reverse=True)] == [1, 1, 5, 1, 1]
        assert "jump from f2 to f7" in source.notes[0]


def test_heic_images_among_jpegs_are_frames(tmp_path):
    named(tmp_path, ["IMG_1.JPG", "IMG_2.png", "IMG_3.JPG", "IMG_4.gif"])
    (tmp_path / "IMG_2.png").unlink()
    pillow_heif.from_pillow(Image.fromarray(PICTURES[1])).save(tmp_path / "IMG_2.HEIC")
    (tmp_path / "IMG_3.DNG").write_bytes(b"the raw file of a frame that is there")
    with open_source(tmp_path) as source:
        assert (numbers(source), source.notes) == ([0, 1, 2, 3], [])
    (tmp_path / "IMG_5.DNG").write_bytes(b"a frame with no other copy")
    with pytest.raises(FollowspotError, match=r"IMG_5\.DNG is a frame that cannot be read"):
        open_source(tmp_path)


@pytest.mark.parametrize("ending", ["webp", "png"])
def test_an_animation_gives_every_frame_at_its_time(tmp_path, ending, monkeypatch):
    monkeypatch.setattr("followspot.media.stills._BLOCK_BYTES", 3 * PICTURES[0].nbytes)
    durations = [40, 40, 200, *[40] * 9]
    path = write_stack(tmp_path / f"a.{ending}", PICTURES, duration=durations, lossless=True)
    with open_source(path) as source:
        assert_same_by_every_route(source, PICTURES)
        assert (source.fps, source.times()[:5]) == (25, [0, 0.04, 0.08, 0.28, 0.32])
    with pytest.raises(FollowspotError, match="give that file, not its folder"):
        open_source(tmp_path)
