"""A TIFF page's stored values, whatever its compression.

tifffile alone reads only plain and deflated pages. Its companion imagecodecs is 80 MB, so the
common others go to the libtiff in Pillow and OpenCV, and only the rare ones need that extra.
"""

import io
from itertools import accumulate

import cv2
import numpy as np
from PIL import Image, UnidentifiedImageError
from PIL.TiffImagePlugin import ImageFileDirectory_v2
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PREDICTOR, TIFF, TiffFrame, TiffPage

from followspot.errors import import_extra

JPEGS = (COMPRESSION.JPEG, COMPRESSION.OJPEG)  # whose YCbCr is decoded to RGB
_DEFLATES = (COMPRESSION.ADOBE_DEFLATE, COMPRESSION.DEFLATE)
_BY_TIFFFILE = (COMPRESSION.NONE, *_DEFLATES, COMPRESSION.LZMA)
_BY_OPENCV = (*_DEFLATES, COMPRESSION.LZW, COMPRESSION.PACKBITS)
_BY_PILLOW = (
    *_BY_TIFFFILE, *_BY_OPENCV, *JPEGS, COMPRESSION.ZSTD,
    COMPRESSION.CCITTRLE, COMPRESSION.CCITTFAX3, COMPRESSION.CCITTFAX4,
)  # fmt: skip
_CODING_TAGS = (
    "ImageWidth", "ImageLength", "Compression", "FillOrder", "RowsPerStrip", "T4Options",
    "T6Options", "Predictor", "TileWidth", "TileLength", "JPEGTables", "YCbCrSubSampling",
)  # fmt: skip


def stored_values(page: TiffPage | TiffFrame) -> np.ndarray:
    """As tifffile gives them: plane by plane, with no palette, inversion or turn applied."""
    kind = page.keyframe
    assert kind is not None
    if not _is_plain(kind):
        if kind.compression in _BY_PILLOW and (values := _by_libtiff(page, kind)) is not None:
            return values
        import_extra("imagecodecs", "images")
    return page.asarray(squeeze=False)


def _is_plain(kind: TiffPage) -> bool:
    return (
        kind.compression in _BY_TIFFFILE
        and kind.predictor in (PREDICTOR.NONE, PREDICTOR.HORIZONTAL)
        and kind.bitspersample in (1, 8, 16, 32, 64)
    )


def _by_libtiff(page: TiffPage | TiffFrame, kind: TiffPage) -> np.ndarray | None:
    """None if neither Pillow nor OpenCV has this kind of pixel."""
    segments = page.parent.filehandle.read_segments(
        page.dataoffsets, page.databytecounts, sort=False
    )
    strips = [strip if isinstance(strip, bytes) else b"" for strip, _ in segments]
    count = len(strips) // kind.shaped[0]  # in each plane
    planes = []
    for start in range(0, len(strips), count):
        if (plane := _decode(_as_file(kind, strips[start : start + count]), kind)) is None:
            return None
        planes.append(plane)
    return np.array(planes, kind.dtype)


def _as_file(kind: TiffPage, strips: list[bytes]) -> bytes:
    """One plane as a file of its own, so that libtiff need not walk through a stack to reach it."""
    samples = kind.shaped[-1]
    colours = PHOTOMETRIC.RGB if samples >= 3 else PHOTOMETRIC.MINISBLACK
    if samples == 3 and kind.compression in JPEGS:
        colours = PHOTOMETRIC(kind.photometric)
    stated = (
        {name: kind.tags.valueof(name) for name in _CODING_TAGS}
        | {
            "BitsPerSample": (kind.bitspersample,) * samples,
            "SampleFormat": (kind.sampleformat,) * samples,
            "SamplesPerPixel": samples,
            "PhotometricInterpretation": colours,
            "ExtraSamples": EXTRASAMPLE.UNASSALPHA
            if samples in (2, 4)
            else None,  # left as they are
            "StripOffsets": tuple(
                accumulate(map(len, strips[:-1]), initial=0)
            ),  # from the tags' end
            "StripByteCounts": tuple(map(len, strips)),
        }
    )
    tags = ImageFileDirectory_v2(prefix=b"II" if kind.parent.byteorder == "<" else b"MM")
    tags.update({TIFF.TAGS[name]: value for name, value in stated.items() if value is not None})
    file = io.BytesIO()
    tags.save(file)
    return b"".join([file.getvalue(), *strips])


def _decode(file: bytes, kind: TiffPage) -> np.ndarray | None:
    samples, bits = kind.shaped[-1], kind.bitspersample
    # Pillow keeps only the high byte of colour, and garbles big-endian signed and float values.
    if bits >= 16 and (samples > 1 or kind.parent.byteorder == ">"):
        if samples not in (1, 3, 4) or kind.compression not in _BY_OPENCV:
            return None
        if (bgr := cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_UNCHANGED)) is None:
            raise OSError("the page is damaged")
        return bgr if samples == 1 else bgr[..., [2, 1, 0, 3][:samples]]
    try:
        values = np.asarray(Image.open(io.BytesIO(file), formats=["TIFF"]))
    except UnidentifiedImageError:
        return None
    return values >> (8 - bits) if bits in (2, 4) else values  # Pillow stretches these to 8 bits
