"""Time the page in a real browser, on a generated half hour of 1080p H.264.

    python benchmarks/page.py [--keyframes N]

Each time runs from the key press or the mouse's release to the drawing of its result.
"""

import argparse
import json
import random
import statistics
import sys
import tempfile
import time
from fractions import Fraction
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import av
import cv2
import numpy as np
from playwright.sync_api import expect, sync_playwright

from followspot.media.demo_clip import write_demo_clip
from followspot.media.sources import open_source

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from page_driver import LAPTOP, NO_BROWSER, Driver, find_browser, launched

FPS, FRAMES, MAGNIFIED = 30, 54_000, 3
TO_AND_FRO = [*range(15), *range(15, 0, -1)]  # frames of the demo clip that make a loop
TRACKING_SECONDS = 6
STOPWATCH = """([name, value]) => {
  const canvas = document.getElementById("picture");
  let began;
  for (const kind of ["keydown", "pointerup"]) {
    addEventListener(kind, (event) => (began = event.timeStamp), { capture: true, once: true });
  }
  window.lap = new Promise((done) => {
    const observer = new MutationObserver(() => {
      if (!began || canvas.dataset[name] !== value) return;
      observer.disconnect();
      setTimeout(() => done((performance.now() - began) / 1000)); // after the paint
    });
    observer.observe(canvas, { attributes: true });
  });
}"""


def write_long_video(path: Path, keyframes: int) -> list[tuple[float, ...]]:
    """One group of pictures is encoded, and its packets repeated. Gives the loop's true boxes."""
    demo, group = path.with_name("demo.mp4"), path.with_name("group.mp4")
    boxes = write_demo_clip(demo)
    grain = np.random.default_rng(0).integers(0, 12, (1080 + keyframes, 1920, 3), np.uint8)
    with open_source(demo) as source, av.open(group, "w") as file:
        options = {"preset": "veryfast", "b": "4M", "g": str(keyframes), "sc_threshold": "0"}
        stream = file.add_stream("libx264", FPS, options, width=1920, height=1080)
        for index in range(keyframes):
            small = source.frame(TO_AND_FRO[index % len(TO_AND_FRO)]).rgb()
            picture = cv2.add(cv2.resize(small, (1920, 1080)), grain[index : index + 1080])
            file.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        file.mux(stream.encode())
    with av.open(group) as short, av.open(path, "w") as file:
        stream = file.add_stream_from_template(short.streams.video[0])
        packets = [packet for packet in short.demux() if packet.size]
        for start in range(0, FRAMES, keyframes):
            for packet in packets:
                shift = round(Fraction(start, FPS) / packet.time_base)
                copy = av.Packet(bytes(packet))
                copy.pts, copy.dts = packet.pts + shift, packet.dts + shift
                copy.time_base, copy.is_keyframe = packet.time_base, packet.is_keyframe
                copy.duration, copy.stream = packet.duration, stream
                file.mux(copy)
    return [tuple(MAGNIFIED * side for side in boxes[index]) for index in TO_AND_FRO]


def timed(tab: Driver, attribute: str, value: int, action, *arguments) -> float:
    tab.page.evaluate(STOPWATCH, [attribute, str(value)])
    action(*arguments)
    return tab.page.evaluate("window.lap")


def time_seeks(tab: Driver) -> list[float]:
    seconds = []
    for frame in random.Random(0).sample(range(FRAMES), 15):
        tab["frame"].fill(str(frame))
        seconds.append(timed(tab, "frame", frame, tab.press, "Enter"))
    return seconds


def time_steps(tab: Driver, start: int, step: int, count: int = 40) -> list[float]:
    """Each step is asked for as soon as the one before it is drawn."""
    tab.go_to(start)
    key = "ArrowRight" if step > 0 else "ArrowLeft"
    return [timed(tab, "frame", start + k * step, tab.press, key) for k in range(1, count + 1)]


def time_previews(
    tab: Driver, boxes: list[tuple[float, ...]], by_click: bool, aiming: float = 0.0
) -> list[float]:
    """The pointer rests on the object for `aiming` seconds first, as a person's does."""
    seconds = []
    for frame in range(30_000, 30_006):
        tab.page.mouse.move(0, 0)
        tab.go_to(frame)
        x, y, w, h = box = boxes[frame % len(boxes)]
        gesture = (tab.click, x + w / 2, y + h / 2) if by_click else (tab.draw_box, box)
        if aiming:
            tab.page.mouse.move(*tab.on_screen(x + w / 2, y + h / 2))
            time.sleep(aiming)
        seconds.append(timed(tab, "masks", 1, *gesture))
        tab.press("Control+z")
        tab.shows(frame, masks=0)
    return seconds


def tracking_rate(address: str) -> float:
    def progress() -> tuple[int, float]:
        with build_opener(ProxyHandler({})).open(f"{address}api/state") as answer:
            return json.load(answer)["task"]["done"], time.monotonic()

    first, began = progress()
    time.sleep(TRACKING_SECONDS)
    last, ended = progress()
    return (last - first) / (ended - began)


def measure(tab: Driver, address: str, boxes: list[tuple[float, ...]]) -> None:
    def report(name: str, seconds: list[float]) -> None:
        print(f"| {name} | {statistics.median(seconds):.3f} | {max(seconds):.3f} |", flush=True)

    tab.wait_for_model()
    print("| Seconds | Median | Slowest |\n|---|---|---|")
    report("Mask preview from a box", time_previews(tab, boxes, by_click=False))
    report("Mask preview from a click", time_previews(tab, boxes, by_click=True))
    report("The same after a second of aiming", time_previews(tab, boxes, True, aiming=1.0))
    report("Step forwards", time_steps(tab, 20_040, 1))
    report("Step backwards", time_steps(tab, 40_040, -1))
    report("Seek anywhere", time_seeks(tab))

    tab.go_to(0)
    tab.draw_box(boxes[0])
    tab.press("Enter")
    expect(tab["track-status"]).to_contain_text("frames/s")
    watched = tracking_rate(address)
    report("Step forwards while tracking", time_steps(tab, 0, 1, 20))
    tab.page.close()
    print(f"\nTracking: {watched:.1f} frames/s while watched, ", end="")
    print(f"{tracking_rate(address):.1f} with the tab closed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--keyframes",
        type=int,
        default=60,
        choices=range(30, 301, 30),
        metavar="N",
        help="frames from one keyframe to the next, a multiple of 30 (default: 60)",
    )
    keyframes = parser.parse_args().keyframes
    browser_path = find_browser() or sys.exit(f"This {NO_BROWSER}")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        video = Path(folder, "half-hour.mp4")
        boxes = write_long_video(video, keyframes)
        began = time.monotonic()
        with launched(video) as (_, address):
            seconds, megabytes = time.monotonic() - began, video.stat().st_size / 1e6
            print(f"{megabytes:.0f} MB, a keyframe in {keyframes}; opened in {seconds:.1f} s\n")
            browser = playwright.chromium.launch(executable_path=browser_path)
            measure(Driver(browser.new_page(viewport=LAPTOP), address), address, boxes)


if __name__ == "__main__":
    main()
