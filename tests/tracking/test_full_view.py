"""The full view against the published implementations, on a few frames."""

import numpy as np
import pytest
from reference import ReferenceTracker

from followspot import Box, Mask, Prompt, Settings, Tracker, load_network, track


@pytest.fixture(scope="module")
def exact():
    return load_network(Settings(view="full", device="cpu"))


def test_sam2_gives_the_masks_of_transformers(exact, demo):
    ours = Tracker(Settings(method="sam2", view="full", keep_specks=True), network=exact)
    theirs = ReferenceTracker()
    pairs = [[each.start(demo.frames[0], demo.boxes[0]) for each in (ours, theirs)]]
    pairs += [[each.update(frame) for each in (ours, theirs)] for frame in demo.frames[4:9:4]]
    assert all(result[0].mask.iou(Mask.from_array(mask)) > 0.99 for result, mask in pairs)


def test_samurai_gives_the_boxes_of_its_released_code(exact, shared):
    """Past frame 15, from which motion counts in the choice of mask."""
    clip = shared / "footage/short/basketball"
    box = np.loadtxt(clip / "groundtruth.txt", delimiter=",")[0]
    expected = np.loadtxt(clip / "samurai-tiny.txt", delimiter=",")[:19]
    settings = Settings(method="samurai", view="full", keep_specks=True)
    options = {"settings": settings, "frames": (0, 19), "network": exact, "explain": True}
    results = list(track(clip / "video.mp4", box, **options))
    assert results[-1][0].workings.record["chosen"]["motion"] is not None
    assert all(Box(*row).iou(got[0].box) > 0.97 for row, got in zip(expected, results, strict=True))


@pytest.mark.parametrize("method", ["samite", "dam4sam"])
def test_one_encoding_serves_all_objects(exact, demo, method, monkeypatch):
    stages, run = [], exact.run
    monkeypatch.setattr(
        exact, "run", lambda calls: stages.extend(c.stage for c in calls) or run(calls)
    )
    tracker = Tracker(Settings(method=method, view="full"), network=exact)
    tracker.start(demo.frames[0], demo.boxes[0])
    result = tracker.update(demo.frames[1], [Prompt("rock", box=(400, 200, 90, 90))])
    assert stages.count("encode") == 2
    assert demo.boxes[1].iou(result["object"].box) > 0.85
