"""A tracker that needs no weights, a clip for it, and quick ways to make a run.

It follows patches of one colour. Like the real tracker it has a state that every frame changes, and
its confidence shows that state, so a run that is resumed wrongly differs from an unbroken one.

`python -m stand_in ...`, with this folder on the path, is the `followspot` command on the stand-in.
"""

import json
import os
import sys
import time
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from unittest import mock

import cv2
import numpy as np

from followspot.detections import Detection
from followspot.geometry import Box, Window
from followspot.masks import Mask
from followspot.media.encoding import VideoWriter
from followspot.media.frames import Frame
from followspot.pictures import as_picture
from followspot.results import FrameResult, ObjectResult, Workings
from followspot.runs.job import Job
from followspot.runs.planning.plan import Plan
from followspot.runs.request import Request
from followspot.runs.storage.folder import Run

SIZE = (160, 96)
COLOURS = {"red": (230, 30, 30), "blue": (30, 60, 230)}


class StandInNetwork:
    """Counts the work done on it."""

    def __init__(self, *_, revision="1", **__):
        self.revision = revision
        self.tracked = []  # (name, frame index) of every result
        self.expected = []  # the frames on which a click was expected
        self.rates = set()  # the frame rates that its trackers were given

    def describe(self):
        return {"name": "stand-in", "revision": self.revision, "device": "cpu", "precision": "none"}


class StandInTracker:
    def __init__(self, settings=None, *, network=None, explain=False, fps=30.0):
        self.settings, self.network, self._explain = settings, network or StandInNetwork(), explain
        self._states, self.fps = {}, fps
        self.network.rates.add(fps)

    @property
    def objects(self):
        return tuple(self._states)

    def update(self, frame, prompts=(), *, index, elapsed=1.0, others=()):
        time.sleep(float(os.environ.get("STAND_IN_DELAY", 0)))
        picture = as_picture(frame)
        for prompt in prompts:
            prompted = self._states.get(prompt.object, {}).get("prompted", [])
            self._states[prompt.object] = _first_state(picture, prompt, [*prompted, index])
        results, marked = {}, [prompt.object for prompt in prompts]
        # The latest prompt has the first claim on a pixel, and only a prompt may overlap `others`.
        for name, state in sorted(self._states.items(), key=lambda pair: pair[1]["age"]):
            state["age"] += elapsed
            taken = [*results.values(), *(() if name in marked else others)]
            results[name] = self._find(picture, name, state, taken)
        self.network.tracked += [(name, index) for name in self._states]
        return FrameResult(index, tuple(results[name] for name in self._states))

    def preview(self, frame, prompt):
        picture = as_picture(frame)
        found = self._find(picture, prompt.object, _first_state(picture, prompt, []), [])
        if prompt.mask and not (prompt.box or prompt.points):
            return replace(found, mask=prompt.mask)
        is_grey = np.ptp(_first_state(picture, prompt, [])["colour"]) < 20
        return replace(found, risk=0.9, reason="doubtful mark") if is_grey else found

    def expect_click(self, frame):
        self.network.expected.append(frame.index)

    def readings(self, frame, prompt):
        """The middle of the patch, the patch, and the patch with a margin."""
        usual = self.preview(frame, prompt)
        x, y, w, h = map(int, usual.box)
        size = usual.mask.frame_size
        small = Mask.from_array(np.ones((h // 2, w // 2), bool), x + w // 4, y + h // 4, size)
        large = Mask.from_array(np.ones((h + 4, w + 4), bool), x - 2, y - 2, size)
        return [replace(usual, mask=small), usual, replace(usual, mask=large)]

    def matte(self, frame, mask):
        """The mask, with its outermost pixels at three quarters."""
        inner = cv2.erode(np.pad(mask.crop, 1).view(np.uint8), None)[1:-1, 1:-1]
        return mask.box, mask.crop * np.uint8(191) + inner * np.uint8(64)

    def end(self, name):
        del self._states[name]

    def save_object(self, name):
        return json.dumps(self._states[name]).encode()

    def load_object(self, name, data):
        self._states[name] = json.loads(data)

    def _find(self, picture, name, state, taken):
        box = Box(*state["box"])
        region = Box.around(*box.centre, 3 * box.w, 3 * box.h)
        window = Window.covering(
            Box(0, 0, *picture.size) if state["lost"] else region, picture.size, 224
        )
        colour = np.array(state["colour"], float)
        alike = cv2.inRange(picture.crop(*window[:4]), colour - 50, colour + 50)
        mask = Mask.from_array(alike, window.x, window.y, picture.size)
        doubts = {}
        for other in taken:
            if mask and other.mask and mask.overlap(other.mask):
                mask = mask.without(other.mask)
                doubts = {"risk": 0.8, "reason": "contact", "rival": other.object}
        state["lost"] = mask is None
        if mask:
            state["box"] = list(mask.box)
        wobble = (state["age"] + 7 * sum(state["prompted"])) % 97 / 1000
        workings = Workings({"age": state["age"]}, {"alike": alike}) if self._explain else None
        confidence = 0.9 + wobble if mask else 0.0
        memories = tuple(state["prompted"])
        return ObjectResult(name, mask, confidence, 1, window, memories, workings, **doubts)


def _first_state(picture, prompt, prompted):
    box = Box.around(*prompt.points[0], 16, 16) if prompt.points else prompt.box or prompt.mask.box
    x, y = (min(max(int(c), 0), side - 1) for c, side in zip(box.centre, picture.size, strict=True))
    colour = picture.crop(x, y, 1, 1)[0, 0].tolist()
    return {"box": list(box), "colour": colour, "age": 0, "lost": False, "prompted": prompted}


class StandInSearch:
    """Finds the patches of each example's colour. A smaller one scores less."""

    def __init__(self, network, examples, frame_size, min_score=None):
        self.examples, self.min_score = examples, min_score or 0.6

    def detect(self, frame, check=lambda: None):
        found = []
        for example in self.examples:
            colour = np.median(example.pixels[example.mask.to_array()], axis=0)
            count, labels = cv2.connectedComponents(
                cv2.inRange(frame.rgb(), colour - 50, colour + 50)
            )
            for mask in (Mask.from_array(labels == label) for label in range(1, count)):
                score = min(mask.area / example.area, 1)
                if score >= self.min_score and all(mask != each.mask for each in found):
                    found.append(Detection(mask.box, score, example.label, mask))
        return found


@contextmanager
def standing_in():
    """Inside this block, runs use the stand-in. Yields the network that they load."""
    network = StandInNetwork()
    with (
        mock.patch("followspot.tracking.tracker.Tracker", StandInTracker),
        mock.patch("followspot.finding.alike.search.ExampleSearch", StandInSearch),
        mock.patch("followspot.network.loading.load_network", return_value=network),
    ):
        yield network


def make_run(folder, source, prompts, *, overlay=False, direction="forward", **options):
    """Track `prompts` (or a plan) into `folder`. The options are those of `Request`."""
    plan = prompts if isinstance(prompts, Plan) else Plan.of(prompts, direction)
    with standing_in(), Job.create(folder, Request(source, plan, **options)) as job:
        for _ in job.track(overlay=overlay):
            pass
        if overlay:
            job.draw_overlay()
    return Run.open(folder)


def true_box(name, frame):
    """Red and blue are squares that go to and fro, blue the lower, each from its own side."""
    travelled = abs((2 * frame + 128) % 256 - 128)
    return Box(8 + travelled, 16, 16, 16) if name == "red" else Box(136 - travelled, 60, 16, 16)


def write_clip(path, frames=40, hidden=(), cut=None, size=SIZE):
    """Red is missing on the frames `hidden`, and the background changes on frame `cut`."""
    video = VideoWriter(Path(path), Fraction(20), {"preset": "ultrafast", "qp": "1"})
    ramp = np.linspace(90, 170, size[0]).astype(np.uint8)[None, :, None]
    for index in range(frames):
        picture = np.empty((size[1], size[0], 3), np.uint8)
        picture[:] = ramp if cut is None or index < cut else ramp[:, ::-1]
        for name, colour in COLOURS.items():
            x, y, w, h = true_box(name, index)
            if name != "red" or index not in hidden:
                picture[y : y + h, x : x + w] = colour
        video.add_planes(Frame(index, index / 20, size, picture).yuv(), index / 20)
    video.close()
    return Path(path)


def write_shoal(folder, boxes, frames=12):
    """Images of still red squares in these boxes, and a blue one."""
    picture = np.full((SIZE[1], SIZE[0], 3), 120, np.uint8)
    for colour, (x, y, w, h) in (("blue", (130, 70, 16, 16)), *(("red", box) for box in boxes)):
        picture[y : y + h, x : x + w] = COLOURS[colour]
    folder.mkdir()
    for index in range(frames):
        cv2.imwrite(str(folder / f"{index}.png"), picture[..., ::-1])
    return folder


if __name__ == "__main__":
    from followspot.cli.main import main

    seconds = float(os.environ.get("STAND_IN_CHECKPOINT_SECONDS", 5))
    with (
        standing_in(),
        mock.patch.multiple(
            "followspot.runs.propagation", CHECKPOINT_SECONDS=seconds, _WORK_PER_CHECKPOINT=0
        ),
    ):
        sys.exit(main())
