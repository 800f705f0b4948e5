"""Camcorders' interlaced H.264 has a packet for each field. No encoder at hand writes that."""

import av
import numpy as np
from made_media import SIZE, assert_same_by_every_route, number_of, picture, plain_decode

from followspot.media.sources import open_source

COLUMNS, FIELD_ROWS = SIZE[0] // 16, SIZE[1] // 32  # macroblocks


def golomb(value):
    return f"{value + 1:b}".rjust(2 * (value + 1).bit_length() - 1, "0")


def aligned(bits):
    return bits + "0" * (-len(bits) % 8)


def unit(header, bits):
    bits = aligned(bits + "1")
    escaped = bytearray()
    for byte in int(bits, 2).to_bytes(len(bits) // 8, "big"):
        if escaped[-2:] == b"\0\0" and byte < 4:
            escaped.append(3)
        escaped.append(byte)
    return b"\0\0\0\1" + bytes([header]) + escaped


def parameter_sets():
    """ITU-T H.264, 7.3.2: main profile, field pictures, 25 frames a second."""
    timing = "0000" + "1" + f"{1:032b}{50:032b}" + "1" + "0000"
    sequence = f"{77:08b}{0:08b}{30:08b}" + "".join(map(golomb, (0, 0, 2, 1))) + "0"
    sequence += golomb(COLUMNS - 1) + golomb(FIELD_ROWS - 1) + "0010" + "1" + timing
    return unit(0x67, sequence) + unit(0x68, "11" + "00" + "111" + "000" + "111" + "000")


def field(index, is_bottom):
    """One slice of uncompressed macroblocks. Every fourth frame starts afresh."""
    is_fresh = index % 4 == 0 and not is_bottom
    luma = picture(index)[is_bottom::2, :, 1].clip(16, 235)
    bits = golomb(0) + golomb(7) + golomb(0) + f"{index % 4:04b}" + f"1{is_bottom}"
    bits += (golomb(index) + "00" if is_fresh else "0") + "1"
    for row, column in np.ndindex(FIELD_ROWS, COLUMNS):
        samples = [*luma[row * 16 :, column * 16 :][:16, :16].flat, *[128] * 128]
        bits = aligned(bits + golomb(25)) + "".join(f"{sample:08b}" for sample in samples)
    return parameter_sets() + unit(0x65, bits) if is_fresh else unit(0x61, bits)


def test_two_fields_are_one_frame(tmp_path):
    bare, wrapped = tmp_path / "a.h264", tmp_path / "a.mts"
    bare.write_bytes(b"".join(field(index, side) for index in range(12) for side in (0, 1)))
    with av.open(bare) as reader, av.open(wrapped, "w", format="mpegts") as writer:
        stream = writer.add_stream_from_template(reader.streams.video[0])
        for number, packet in enumerate(p for p in reader.demux(video=0) if p.size):
            packet.pts = packet.dts = round(number / 50 / packet.time_base)
            packet.stream = stream
            writer.mux(packet)
    expected = plain_decode(bare)
    assert [number_of(rgb) for rgb in expected] == list(range(12))
    for path in (bare, wrapped):
        with open_source(path) as source:
            assert_same_by_every_route(source, expected)
            assert (source.fps, source.frame(10).time, source.notes) == (25, 0.4, [])
