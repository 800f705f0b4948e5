"""A run finds the very frames that it tracked.

`runs-0.2.0` holds two runs as that release wrote them; never write them again. It read the folder
out of order and without its HEIC image, and the stack's two channels as frames.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from run_checks import followspot, read_tracks, refusal
from stand_in import standing_in

from followspot import Box, FollowspotError, Run


@pytest.fixture
def place(tmp_path):
    with standing_in():
        yield shutil.copytree(Path(__file__).with_name("runs-0.2.0"), tmp_path / "copy")


@pytest.mark.parametrize(
    ("source", "name"), [("frames", "frames.run"), ("stack.ome.tif", "stack.ome.run")]
)
def test_an_earlier_releases_rows_keep_their_frames(place, source, name):
    def check():
        run = Run.open(place / name)
        with run.open_source() as opened:
            seen = [(Box.of(frame.rgb()[..., 0] > 99).x, frame.time) for frame in opened.frames()]
        assert len(seen) == 4 and seen == [(row.x, row.time) for row in run.rows()]

    check()
    resume = ["track", place / source, "--out", place / name, "--resume"]
    assert followspot(*resume) == followspot(*resume, "--box", "a=4,8,8,8") == 0
    assert followspot("correct", place / name, "--frame", 0, "--box", "a=3,7,10,10") == 0
    check()


def test_an_earlier_releases_run_refuses_a_changed_source(place):
    shutil.copy(place / "frames" / "1.0.png", place / "frames" / "1.1.png")
    with pytest.raises(FollowspotError, match="has changed"):
        Run.open(place / "frames.run").open_source()


def test_the_chosen_channel_is_stored_with_the_run(place, capsys):
    stack, out = place / "stack.ome.tif", place / "new"
    track = ["track", stack, "--out", out, "--box", "8,8,8,8"]
    assert followspot(*track, "--channel", 1) == 0
    assert [(row["x"], float(row["time"])) for row in read_tracks(out)] == [("8", 0), ("16", 2)]
    with Run.open(out).open_source() as source:
        assert np.array_equal(source.frame(1).rgb()[..., 1], tifffile.imread(stack)[1, 1])
    assert followspot(*track, "--channel", 1, "--resume") == 0
    assert "another --channel" in refusal(capsys, *track, "--channel", 0, "--resume")
