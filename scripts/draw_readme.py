"""Draws the README's moving picture: the demo's clip, tracked with the default settings.

python scripts/draw_readme.py
"""

import tempfile
from pathlib import Path

from PIL import Image

from followspot import Job, Plan, Prompt, Request, open_source, render
from followspot.media.demo_clip import DEMO_BOX, FPS, write_demo_clip

PICTURE = Path(__file__).resolve().parents[1] / "docs" / "images" / "demo.webp"
SHOWN = (0, 70, 640, 330)  # left, top, right and bottom: a low picture leaves room for the text


def main():
    with tempfile.TemporaryDirectory() as folder:
        write_demo_clip(clip := Path(folder, "demo.mp4"))
        request = Request(clip, Plan.of([Prompt("fish", box=DEMO_BOX)]))
        with Job.create(Path(folder, "run"), request) as job:
            list(job.track())
        with open_source(render(job.run, Path(folder, "trails.mp4"), trails=1)) as video:
            first, *rest = (Image.fromarray(frame.rgb()).crop(SHOWN) for frame in video.frames())
    first.save(PICTURE, save_all=True, append_images=rest, duration=round(1000 / FPS), quality=70)
    print(f"Wrote {PICTURE}: {PICTURE.stat().st_size / 1000:.0f} kB")


if __name__ == "__main__":
    main()
