"""Small data sets in the benchmarks' own layouts.

A red square moves with the number of the image, so the stand-in tracker is exact when images and
rows are paired rightly, and only then.
"""

import functools
import io
import zipfile

import numpy as np
from PIL import Image

SIZE = (96, 64)
PERFECT = 100 * 20 / 21  # no overlap is above the last threshold


def square(number, origin=0):
    return 8 + abs(3 * number % 108 - 54) + origin, 20 + number % 2 + origin, 20, 20


def picture(number, size=SIZE, hidden=False):
    pixels = np.full((size[1], size[0], 3), 110, np.uint8)
    x, y, w, h = square(number)
    if not hidden:
        pixels[y : y + h, x : x + w] = (230, 30, 30)
    return pixels


def jpeg(number, size=SIZE, hidden=False):
    return _jpeg(number % 36, size, hidden)


@functools.cache
def _jpeg(number, size, hidden):
    data = io.BytesIO()
    Image.fromarray(picture(number, size, hidden)).save(data, "JPEG", quality=100, subsampling=0)
    return data.getvalue()


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def write_rows(path, rows, separator=","):
    return write(path, "".join(separator.join(map(str, row)) + "\n" for row in rows))


def write_images(folder, numbers, digits, hidden=()):
    for number in numbers:
        write(folder / f"{number:0{digits}}.jpg", jpeg(number, hidden=number in hidden))


def lasot(folder, frames=6, occluded=(), out_of_view=(), rows=None):
    """`rows` replaces the true boxes of some images."""
    numbers = range(1, frames + 1)
    write_images(folder / "img", numbers, 8, hidden=(*occluded, *out_of_view))
    write_rows(folder / "groundtruth.txt", [(rows or {}).get(n, square(n, 1)) for n in numbers])
    write_rows(folder / "full_occlusion.txt", [[int(n in occluded) for n in numbers]])
    write_rows(folder / "out_of_view.txt", [[int(n in out_of_view) for n in numbers]])
    write(folder / "nlp.txt", "a red square")


def got10k(root, split, count=2, frames=6, covered=()):
    names = [f"GOT-10k_{split.title()}_{n:06}" for n in range(1, count + 1)]
    write(root / split / "list.txt", "\n".join(names))
    numbers = range(1, frames + 1)
    for name in names:
        folder = root / split / name
        write_images(folder, numbers, 8, hidden=covered)
        rows = [[f"{value:.4f}" for value in square(n, 1)] for n in numbers]
        write_rows(folder / "groundtruth.txt", rows[:1] if split == "test" else rows)
        if split != "test":
            write_rows(folder / "cover.label", [[0 if n in covered else 8] for n in numbers])
            write_rows(folder / "absence.label", [[int(n in covered)] for n in numbers])
            write_rows(folder / "cut_by_image.label", [[0] for _ in numbers])
            write(folder / "meta_info.ini", f"[METAINFO]\nobject_class: tile\nresolution: {SIZE}\n")
    return names


def trackingnet(chunk, name, frames=12, zipped=False, hidden=(), annotated=1):
    write_rows(chunk / "anno" / f"{name}.txt", map(square, range(annotated)))
    if not zipped:
        write_images(chunk / "frames" / name, range(frames), 1, hidden)
        return
    (chunk / "zips").mkdir(exist_ok=True)
    with zipfile.ZipFile(chunk / "zips" / f"{name}.zip", "w") as archive:
        for number in sorted(range(frames), key=str):
            archive.writestr(f"{number}.jpg", jpeg(number, hidden=number in hidden))


def nfs(root, name, images, rows, stride=1):
    """Of rows made at 240 fps, only every eighth fits an image. The flags all say lost."""
    write_images(root / name / "30" / name, range(1, images + 1), 5)
    table = []
    for row in range(rows):
        x, y, w, h = square(row // stride + 1) if row % stride == 0 else (0, 0, 3, 3)
        table.append((0, x, y, x + w, y + h, row + 1, 1, 1, 0, '"red square"'))
    write_rows(root / name / "30" / f"{name}.txt", table, " ")
    write(root / name / "240" / name / "00001.jpg", jpeg(20))


def otb(folder, images, annotated=None, digits=4, separator=",", file="groundtruth_rect.txt"):
    write_images(folder / "img", images, digits)
    write_rows(folder / file, [square(n, 1) for n in annotated or images], separator)


def own(folder, frames=6, hidden=(), place="img"):
    """A sequence of the `folder` data set."""
    write_images(folder / place, range(frames), 5, hidden)
    rows = [(0, 0, 0, 0) if n in hidden else square(n) for n in range(frames)]
    write_rows(folder / "groundtruth.txt", rows)
