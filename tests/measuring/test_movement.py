"""`movement` reads our tracks. It needs much else, so it has an environment of its own."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from run_checks import on
from stand_in import make_run, write_clip

from followspot import measure
from followspot.runs.exports import export

PYTHON = Path(__file__).parents[2] / ".venv/movement/bin/python"
LOAD = """
import json, sys
from movement.io import load_poses
from movement.kinematics import compute_path_length

data = load_poses.from_dlc_file(sys.argv[1], fps=20)
centre = data.position.sel(keypoints="centre")
red = centre.sel(individuals="red").transpose("time", "space")
blue = compute_path_length(centre.sel(individuals="blue"))
found = [data.individuals, data.keypoints, data.time, red, blue]
print(json.dumps([each.values.tolist() for each in found]))
"""


@pytest.mark.skipif(not PYTHON.exists(), reason="needs the environment that `make test` makes")
def test_movement_loads_the_export_and_agrees_on_places_and_distance(tmp_path):
    clip = write_clip(tmp_path / "clip.mp4", 30, hidden=(9, 10))
    run = make_run(tmp_path / "run", clip, [on("red", 4), on("blue", 0)])
    path = export(run, "dlc", tmp_path / "tracks.csv")
    printed = subprocess.check_output([PYTHON, "-c", LOAD, path], text=True)
    names, parts, times, red, distance = json.loads(printed.splitlines()[-1])
    assert (names, parts) == (["red", "blue"], ["front", "centre", "back"])
    ours = measure(run, per_frame=True, smooth=0, objects="red")
    assert times[4:] == pytest.approx(ours["time"].tolist()) and np.isnan(red[:4]).all()
    np.testing.assert_allclose(red[4:], ours[["x", "y"]], atol=1e-3)
    assert distance == pytest.approx(measure(run, smooth=0, objects="blue")["distance"][0])
