"""Small videos whose every picture shows its own number and a marker at a known place."""

from fractions import Fraction

import av
import numpy as np

from followspot.geometry import Box

SIZE = (96, 64)


def marker(index):
    return Box(8 + index % 30 * 2, 24, 12, 8)


def picture(index, size=SIZE):
    """Eight bars along the top spell the number; the marker is white on a dark moving texture."""
    width, height = size
    y, x = np.mgrid[:height, :width]
    waves = [np.sin((x + index) / 3), np.sin((y - index) / 4), np.sin((x + y) / 5)]
    rgb = (60 + 30 * np.stack(waves, axis=-1)).astype(np.uint8)
    rgb[: height // 8] = ((index >> (x[0] * 8 // width) & 1) * 160)[:, None]
    left, top, w, h = marker(index)
    rgb[top : top + h, left : left + w] = 255
    return rgb


def number_of(rgb):
    height, width = rgb.shape[:2]
    bars = rgb[height // 16, (np.arange(8) * 2 + 1) * width // 16, 1]
    return int(((bars > 80) << np.arange(8)).sum())


def marker_in(rgb):
    return Box.of(rgb[..., 1] > 200)


def write_video(
    path,
    pictures=40,
    *,
    codec="libx264",
    pixels="yuv420p",
    fps=25,
    times=None,
    options=None,
    container=None,
    container_options=None,
    prepare=None,
    given_as="rgb24",
):
    """`pictures` is a count or arrays; `times` are seconds; `prepare` may change the stream."""
    pictures = list(map(picture, range(pictures)) if isinstance(pictures, int) else pictures)
    with av.open(f"file:{path}", "w", format=container, options=container_options or {}) as file:
        stream = file.add_stream(codec, Fraction(fps), options or {})
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
        stream.codec_context.pix_fmt = pixels
        stream.codec_context.thread_count = 1
        tick = Fraction(1, 1000) if times else 1 / Fraction(fps)
        stream.codec_context.time_base = tick
        if prepare:
            prepare(stream)
        for index, values in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(values, format=given_as)
            frame.pts, frame.time_base = round(times[index] / tick) if times else index, tick
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


def plain_decode(path):
    with av.open(f"file:{path}") as file:
        return [frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)]


def assert_same_by_every_route(source, expected):
    """Forwards, from an offset, backwards, by seeking and by stepping: the same frames."""
    count = len(expected)
    forwards = list(source.frames())
    times = [frame.time for frame in forwards]
    assert [frame.index for frame in forwards] == list(range(count))
    assert source.exact_count() == source.count == count
    assert source.times() == times == sorted(set(times)) and times[0] == 0

    def check(frames, indices):
        frames = list(frames)
        assert [frame.index for frame in frames] == list(indices)
        for frame in frames:
            assert frame.time == times[frame.index]
            assert np.array_equal(frame.rgb(), expected[frame.index]), f"frame {frame.index}"

    check(forwards, range(count))
    check(source.frames(reverse=True), reversed(range(count)))
    check(source.frames(count // 3, count - 1, reverse=True), range(count - 2, count // 3 - 1, -1))
    for start in range(count):
        check(source.frames(start, start + 2), range(start, min(start + 2, count)))
    order = [count - 1, *range(count - 2, -1, -1), *np.random.default_rng(0).permutation(count)]
    check(map(source.frame, order), order)
    check(source.frames(count), [])
