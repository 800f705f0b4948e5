"""Makes clips in which the object vanishes at a cut and returns somewhere else.

    python benchmarks/make_cutaways.py CLIPS OUT [--seed N]

From each sequence in CLIPS (video.mp4 and groundtruth.txt) it takes 15 frames of a crop that
holds the object, 20 of a crop that does not, and 25 with the object at another place. The middle
part is the same scene, so it shows whatever look-alikes the scene has. Score OUT with
`followspot benchmark folder` and `followspot score folder`.
"""

import argparse
from pathlib import Path

import av
import numpy as np

PARTS = (15, 20, 25)
TRIES = 4000


def holds(crop, boxes):
    x, y, w, h = crop
    return (boxes[:, :2] >= (x, y)).all() and (boxes[:, :2] + boxes[:, 2:] <= (x + w, y + h)).all()


def misses(crop, boxes):
    """With a margin, since limbs and heads stick out of their boxes."""
    x, y, w, h = crop
    low, high = boxes[:, :2] - 0.4 * boxes[:, 2:], boxes[:, :2] + 1.4 * boxes[:, 2:]
    return ((high < (x, y)) | (low > (x + w, y + h))).any(axis=1).all()


def plan(truth, width, height, random):
    """The first frame and a crop for each part, as large as can be found; or None."""
    for share in (0.7, 0.6, 0.5, 0.4):
        w, h = int(width * share) // 2 * 2, int(height * max(share, 0.6)) // 2 * 2
        for _ in range(TRIES):
            start = int(random.integers(0, min(len(truth) - sum(PARTS), 60) + 1))
            before, away, after = np.split(truth[start : start + sum(PARTS)], np.cumsum(PARTS)[:2])
            crops = [(*random.integers(0, (width - w + 1, height - h + 1)), w, h) for _ in PARTS]
            jump = (after[0, :2] - crops[2][:2]) - (before[-1, :2] - crops[0][:2])
            fits = holds(crops[0], before) and misses(crops[1], away) and holds(crops[2], after)
            if fits and np.hypot(*jump) > w / 5:
                return start, crops
    return None


def write(clip, out, random):
    truth = np.loadtxt(clip / "groundtruth.txt", delimiter=",")
    with av.open(clip / "video.mp4") as source:
        stream = source.streams.video[0]
        codec = stream.codec_context
        if not (planned := plan(truth, codec.width, codec.height, random)):
            return
        start, crops = planned
        part_of = np.repeat(range(3), PARTS)
        out.mkdir(parents=True)
        rows = []
        with av.open(out / "video.mp4", "w") as target:
            video = target.add_stream("libx264", 30, {"crf": "18", "preset": "veryfast"})
            video.width, video.height = crops[0][2:]
            frames = (f for i, f in enumerate(source.decode(stream)) if i >= start)
            for part, box, frame in zip(part_of, truth[start:], frames, strict=False):
                x, y, w, h = crops[part]
                pixels = frame.to_ndarray(format="rgb24")[y : y + h, x : x + w].copy()
                target.mux(video.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
                rows.append(np.zeros(4) if part == 1 else box - (x, y, 0, 0))
            target.mux(video.encode())
    np.savetxt(out / "groundtruth.txt", rows, fmt="%g", delimiter=",")
    print(out.name, "x".join(map(str, crops[0][2:])))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("clips", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for clip in sorted(path.parent for path in options.clips.glob("*/video.mp4")):
        write(clip, options.out / clip.name, np.random.default_rng(options.seed))


if __name__ == "__main__":
    main()
