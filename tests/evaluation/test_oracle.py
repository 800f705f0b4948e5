"""Figures that the reference evaluators gave."""

import json
import shutil

import miniatures
import pytest

from followspot.evaluation.datasets import open_dataset
from followspot.evaluation.scoring import score

FIGURES = ("auc", "precision", "norm_precision")


@pytest.mark.parametrize("cases", ["lasot", "edge_cases"])
@pytest.mark.parametrize(("protocol", "name"), [("samurai", "lasot"), ("samurai_ext", "lasot-ext")])
def test_lasot_figures_and_curves(shared, cases, protocol, name):
    folder = shared / "oracle" / cases
    expected = json.loads((folder / "expected.json").read_text())[protocol]
    (ours,) = score(open_dataset(name, folder), [folder / "results"])
    assert ours.sequences.keys() == expected["sequences"].keys()
    pairs = [(ours.sequences[clip], figures) for clip, figures in expected["sequences"].items()]
    for measures, figures in [(ours.overall, expected["overall"]), *pairs]:
        for figure in FIGURES:
            assert measures[figure].value == pytest.approx(figures[figure], abs=1e-6)
    for curve, values in expected["curves"].items():
        assert ours.overall[f"{curve}_curve"].value == pytest.approx(values, abs=1e-6)


def test_got10k_figures(shared, root, out, scored):
    case = json.loads((shared / "oracle" / "got10k_synthetic.json").read_text())
    names = miniatures.got10k(root, "val", frames=1)
    for name, sequence in zip(names, case["sequences"], strict=True):
        folder = root / "val" / name
        miniatures.write_rows(folder / "groundtruth.txt", sequence["groundtruth"])
        miniatures.write_rows(folder / "cover.label", zip(sequence["cover"]))
        resolution = tuple(sequence["resolution"])
        miniatures.write(folder / "meta_info.ini", f"[METAINFO]\nresolution: {resolution}")
        miniatures.write_rows(out / name / f"{name}_001.txt", sequence["results"])
    ours = scored("got10k")
    for figure, value in case["expected"].items():
        assert ours[figure] / 100 == pytest.approx(value, abs=1e-6)


def test_samurais_figure_on_the_short_clips(shared, out):
    clips = shared / "footage" / "short"
    out.mkdir()
    for path in clips.glob("*/samurai-tiny.txt"):
        shutil.copy(path, out / f"{path.parent.name}.txt")
    (ours,) = score(open_dataset("folder", clips), [out])
    assert ours.to_dict()["auc"] == pytest.approx(65.9, abs=0.05)
    assert not ours.partial
