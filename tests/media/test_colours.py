"""Videos are made from known light, by the standards' forward formulas."""

import av
import numpy as np
import pytest
from made_media import write_video

from followspot.errors import FollowspotError
from followspot.media.sources import open_source

PATCHES = np.array([[20, 20, 20], [118, 118, 118], [180, 40, 40], [40, 150, 60], [50, 60, 170]])
TO_BT2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]])
TO_LMS = np.array([[1688, 2146, 262], [683, 2951, 462], [99, 309, 3688]]) / 4096
TO_ICTCP = np.array([[2048, 2048, 0], [6610, -13613, 7003], [17933, -17390, -543]]) / 4096
TO_YCBCR = np.array([[0.2627, 0.678, 0.0593], [-0.13963, -0.36037, 0.5], [0.5, -0.45979, -0.04021]])
TO_YCGCO = np.array([[1, 2, 1], [-1, 2, -1], [2, 0, -2]]) / 4
NITS = (PATCHES / 255) ** 2.4 @ TO_BT2020.T * 203
NOISE = np.random.default_rng(0).integers(0, 256, (128, 160, 3), np.uint8)


def pq(nits):
    power = (nits / 10_000) ** (2610 / 16384)
    return ((3424 / 4096 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)


def hlg(nits):
    scene = (nits / 1000) ** (1 / 1.2)
    upper = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), upper)


def write_patches(path, signal, matrix, transfer, primaries=9):
    """A 16 x 16 patch for each row of luma and chroma, in 10 bits."""
    codes = ((signal * (219, 224, 224) + (16, 128, 128)) * 4).round().astype("<u2")
    frame = av.VideoFrame(16 * len(codes), 16, "yuv420p10le")
    for plane, values in zip(frame.planes, codes.T, strict=True):
        rows = np.frombuffer(memoryview(plane), "<u2").reshape(plane.height, -1)
        rows[:, : plane.width] = values.repeat(plane.width // len(codes))
    with av.open(path, "w") as file:
        stream = file.add_stream("libx264", 25, {"qp": "0"}, width=frame.width, height=16)
        stream.pix_fmt, codec = "yuv420p10le", stream.codec_context
        codec.colorspace, codec.color_trc, codec.color_primaries = matrix, transfer, primaries
        codec.color_range = 1
        file.mux([*stream.encode(frame), *stream.encode()])
    return path


@pytest.mark.parametrize(
    ("signal", "tags"),
    [
        (hlg(NITS) @ TO_YCBCR.T, (9, 18)),
        (pq(NITS) @ TO_YCBCR.T, (9, 16)),
        (pq(NITS @ TO_LMS.T) @ TO_ICTCP.T, (14, 16)),
        (PATCHES / 255 @ TO_YCGCO.T, (8, 1, 1)),
    ],
    ids=["HLG", "PQ", "ICtCp", "YCgCo"],
)
def test_ordinary_colours_come_back(tmp_path, signal, tags):
    with open_source(write_patches(tmp_path / "a.mp4", signal, *tags)) as source:
        assert source.frame(0).rgb()[8, 8::16] == pytest.approx(PATCHES, abs=4)
        luma = source.frame(0).yuv()[0]  # which overlays are drawn on
    assert luma[8, 24] == pytest.approx(16 + 118 / 255 * 219, abs=3)


def test_highlights_stay_apart(tmp_path):
    greys = pq(np.array([100, 203, 400, 1000, 4000])[:, None].repeat(3, 1)) @ TO_YCBCR.T
    with open_source(write_patches(tmp_path / "a.mp4", greys, 9, 16)) as source:
        levels = source.frame(0).rgb()[8, 8::16, 1].astype(int)
    assert (np.diff(levels) > 2).all() and 220 < levels[1] < 235


def test_a_matrix_that_is_not_read_is_named(tmp_path):
    with pytest.raises(FollowspotError, match="colour matrix 11"):
        open_source(write_patches(tmp_path / "a.mp4", PATCHES / 512, 11, 1))


@pytest.mark.parametrize("pixels", ["yuv420p", "yuv420p10le", "yuv422p10le"])
@pytest.mark.parametrize(
    "coding",
    [
        "tff=1",
        "chromaloc=0",
        "chromaloc=2",
        "chromaloc=2:transfer=arib-std-b67:colormatrix=bt2020nc",
    ],
)
def test_a_decoded_frames_crop_is_that_part_of_the_whole(tmp_path, pixels, coding):
    path = write_video(tmp_path / "a.mp4", [NOISE], pixels=pixels, options={"x264-params": coding})
    with open_source(path) as source:
        part, whole = next(source.frames()).crop(51, 37, 40, 30), next(source.frames()).rgb()
    assert np.array_equal(part, whole[37:67, 51:91])
