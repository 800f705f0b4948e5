"""The real toolkits drive the real tracker."""

import sys

import miniatures as mini
import numpy as np
import pytest
from miniatures import square, write, write_rows

from followspot.evaluation.metrics import overlaps
from followspot.settings import Settings

FRAMES = 5
STACK = """
title: Local
experiments:
  baseline: {type: unsupervised, repetitions: 1, multiobject: true}
"""


def test_the_got10k_toolkit_runs_and_scores_followspot(root, tmp_path, cli, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    experiments = pytest.importorskip("got10k.experiments")
    from followspot.evaluation.adapters.got10k import Got10kTracker
    from followspot.evaluation.datasets import open_dataset
    from followspot.evaluation.scoring import score

    names = mini.got10k(root, "val", frames=FRAMES)
    experiment = experiments.ExperimentGOT10k(
        str(root), "val", str(tmp_path / "theirs"), str(tmp_path / "reports")
    )
    experiment.run(Got10kTracker(Settings()))
    their_figure = experiment.report(["Followspot"])["Followspot"]["overall"]["ao"]
    assert their_figure > 0.8
    theirs = tmp_path / "theirs" / "GOT-10k" / "Followspot"
    (our_score,) = score(open_dataset("got10k", root), [theirs])
    assert our_score.overall["ao"].value == pytest.approx(their_figure, abs=1e-6)
    # The sequences are the same, so one tracker must give them what `benchmark` gives.
    ours = tmp_path / "ours"
    cli("benchmark", "got10k", root, "--out", ours, "--sequences", names[0])
    expected = np.loadtxt(ours / names[0] / f"{names[0]}_001.txt", delimiter=",")
    for name in names:
        (only_run,) = (theirs / name).glob("*_00?.txt")
        assert np.loadtxt(only_run, delimiter=",") == pytest.approx(expected, abs=1e-3)


@pytest.fixture
def workspace(tmp_path):
    """Its stack names no data set, so nothing is fetched.

    The tests use the toolkit's Python interface, as its command looks online for updates.
    """
    pytest.importorskip("vot")
    write(tmp_path / "stack.yaml", STACK)
    write(tmp_path / "config.yaml", "stack: stack.yaml\nregistry: [./trackers.ini]\n")
    command = f"'{sys.executable}' -m followspot.evaluation.adapters.trax preset=balanced"
    write(
        tmp_path / "trackers.ini",
        f"[followspot]\nlabel = Followspot\nprotocol = trax\ntimeout = 600\ncommand = {command}\n",
    )
    folder = tmp_path / "sequences" / "square"
    mini.write_images(folder / "color", range(1, FRAMES + 1), 8)
    write(folder / "sequence", "channels.color=color/%08d.jpg\nfps=30\n")
    write_rows(folder / "groundtruth.txt", map(square, range(1, FRAMES + 1)))
    write(tmp_path / "sequences" / "list.txt", "square\n")
    from vot.workspace import Workspace

    return Workspace.load(str(tmp_path))


def bounds(regions):
    return np.array([(r.x, r.y, r.width, r.height) for r in regions], float)


def test_the_vot_toolkit_runs_an_experiment(workspace):
    from vot.experiment import run_experiment

    storage = workspace.storage.substorage("results")
    (tracker,) = workspace.registry.resolve("followspot", storage=storage)
    (experiment,) = workspace.stack
    run_experiment(experiment, tracker, workspace.dataset)
    (trajectory,) = experiment.gather(tracker, workspace.dataset["square"])
    truth = np.array([square(n) for n in range(2, FRAMES + 1)], float)
    assert overlaps(bounds(trajectory.regions()[1:]), truth).min() > 0.8


def test_trax_takes_masks_polygons_late_objects_and_a_new_start(workspace):
    from vot.region import Mask, Polygon
    from vot.tracker import ObjectStatus

    sequence = workspace.dataset["square"]
    x, y, w, h = square(1)
    mask = ObjectStatus(Mask(np.ones((h, w), np.uint8), (x, y)), {})
    polygon = ObjectStatus(Polygon([(x, y), (x + w, y), (x + w, y + h), (x, y + h)]), {})
    corner = ObjectStatus(Mask(np.ones((30, 30), np.uint8), (80, 50)), {})  # past the picture
    with workspace.registry["followspot"].runtime() as runtime:
        runtime.initialize(sequence.frame(0), [mask])
        (first, late), _ = runtime.update(sequence.frame(1), [corner])
        assert isinstance(first.region, Mask)
        assert first.region.offset == pytest.approx(square(2)[:2], abs=1)
        assert first.region.mask.sum() == pytest.approx(w * h, rel=0.2)
        assert float(first.properties["confidence"]) > 0.5
        assert (late.region.offset, late.region.mask.shape) == ((80, 50), (14, 16))
        runtime.initialize(sequence.frame(0), [polygon])
        (only,), _ = runtime.update(sequence.frame(1), [])
        assert overlaps(bounds([only.region]), np.array([square(2)], float)) > 0.8
