"""Compressed TIFF pages are read without imagecodecs, and as it reads them."""

import subprocess
import sys

import numpy as np
import pytest
import tifffile
from PIL import Image

from followspot.media import tiff_codecs

PIXELS = {
    "grey": ("u1", (), {}),
    "deep grey": ("u2", (), {}),
    "signed": ("i2", (), {}),
    "32 bits": ("i4", (), {}),
    "float": ("f4", (), {}),
    "white is zero": ("u2", (), {"photometric": "miniswhite"}),
    "palette": ("u1", (), {"colormap": np.arange(768, dtype="u2").reshape(3, 256)}),
    "rgb": ("u1", (3,), {"photometric": "rgb"}),
    "rgba": ("u1", (4,), {"photometric": "rgb", "extrasamples": ["assocalpha"]}),
    "cmyk": ("u1", (4,), {"photometric": "separated"}),
    "deep rgb": ("u2", (3,), {"photometric": "rgb"}),
    "deep rgba": ("u2", (4,), {"photometric": "rgb"}),
    "deep planes": ("u2", (3,), {"photometric": "rgb", "planarconfig": "separate"}),
}
CODINGS = {
    "strips": {"compression": "lzw", "rowsperstrip": 16},
    "predicted tiles": {"compression": "lzw", "predictor": True, "tile": (16, 32)},
    "big-endian": {"compression": "lzw", "predictor": True, "byteorder": ">"},
    "packbits": {"compression": "packbits", "bigtiff": True},
    "deflate": {"compression": "zlib", "predictor": True},
}


def noise(kind, *samples):
    values = np.random.default_rng(0).random((2, 37, 50, *samples))
    low, high = (-1, 1) if kind == "f4" else (np.iinfo(kind).min, np.iinfo(kind).max)
    return (low + values * (high - low)).astype(kind)


def assert_read_alike(path, monkeypatch, tolerance=0):
    monkeypatch.setattr(tiff_codecs, "import_extra", lambda *_: pytest.fail("needs the extra"))
    with tifffile.TiffFile(path) as file:
        for page in file.series[0]:
            ours, theirs = tiff_codecs.stored_values(page), page.asarray()
            assert ours.dtype == theirs.dtype
            np.testing.assert_allclose(ours.reshape(theirs.shape) * 1.0, theirs, 0, tolerance)


@pytest.mark.parametrize("coding", CODINGS)
@pytest.mark.parametrize("pixels", PIXELS)
def test_lossless_pages_keep_every_value(tmp_path, monkeypatch, pixels, coding):
    kind, samples, options = PIXELS[pixels]
    values = noise(kind, *samples)
    values = np.moveaxis(values, -1, 1) if "planarconfig" in options else values
    tifffile.imwrite(tmp_path / "a.tif", values, **options, **CODINGS[coding])
    assert_read_alike(tmp_path / "a.tif", monkeypatch)


@pytest.mark.parametrize(
    ("mode", "compression"),
    [("1", "group3"), ("1", "group4"), ("L", "jpeg"), ("RGB", "jpeg"), ("YCbCr", "jpeg"),
     ("LA", "tiff_lzw"), ("L", "zstd")],
)  # fmt: skip
def test_what_libtiff_writes(tmp_path, monkeypatch, mode, compression):
    image = Image.fromarray(noise("u1", 3)[0]).convert(mode)
    image.save(tmp_path / "a.tif", compression=compression)
    assert_read_alike(tmp_path / "a.tif", monkeypatch, tolerance=2 * (compression == "jpeg"))


@pytest.mark.parametrize("bits", [4, 12])
def test_packed_values(tmp_path, monkeypatch, bits):
    values = noise("u1") >> 4 if bits == 4 else noise("u2") >> 4
    tifffile.imwrite(tmp_path / "a.tif", values, bitspersample=bits)
    assert_read_alike(tmp_path / "a.tif", monkeypatch)


def test_a_plain_install_reads_lzw_and_names_the_extra_for_rare_files(tmp_path):
    for compression in ("lzw", "jpeg2000"):
        tifffile.imwrite(tmp_path / f"{compression}.tif", noise("u2"), compression=compression)
    (tmp_path / "photo.heic").write_bytes(b"ftypheic")
    code = """
import sys
sys.modules["imagecodecs"] = sys.modules["pillow_heif"] = None
from followspot import FollowspotError
from followspot.media.sources import open_source
for name in ("lzw.tif", "jpeg2000.tif", "photo.heic"):
    try:
        print(open_source(name).frame(1).rgb().shape)
    except FollowspotError as error:
        print(error)
"""
    read, *refused = subprocess.check_output(
        [sys.executable, "-c", code], cwd=tmp_path, text=True
    ).splitlines()
    assert read == "(37, 50, 3)"
    assert ["pip install '.[images]'" in line for line in refused] == [True, True]
