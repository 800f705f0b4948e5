"""The `score` command and its report."""

import base64
import csv
import json
import re
import subprocess
import sys
from xml.etree import ElementTree

import miniatures as mini
import pytest
from miniatures import square, write, write_rows

NAMES = ("cat-1", "dog-1")
ODD = "=_<b>$x^$ & 100%"


@pytest.fixture(autouse=True)
def annotations_only(root, out):
    for name in NAMES:
        mini.lasot(root / name, 4)
        write_rows(out / f"{name}.txt", [square(n, 1) for n in range(1, 5)])
        write_rows(out.parent / ODD / f"{name.upper()}.txt", [square(1, 1)] * 4, "\t")
        write(root / "att" / f"{name}.txt", "1,1,1" + ",0" * 11)
    for image in root.rglob("*.jpg"):
        image.unlink()
    write(root / "testing_set.txt", "\n".join(NAMES))


def test_scoring_imports_neither_torch_nor_ray(root, out):
    program = (
        "import sys; from followspot.cli.main import main; assert main() == 0;"
        "assert not {'torch', 'ray', 'matplotlib', 'transformers'} & sys.modules.keys()"
    )
    command = [sys.executable, "-c", program, "score", "lasot", root, out]
    assert "95.24" in subprocess.run(command, check=True, capture_output=True, text=True).stdout


def test_trackers_side_by_side(root, out, cli):
    ours, theirs = json.loads(cli("score", "LaSOT", root, out, out.parent / ODD, "--json").out)
    assert (ours["name"], theirs["name"]) == ("results", ODD)
    assert ours["auc"] == pytest.approx(mini.PERFECT)
    assert (theirs["precision"], theirs["norm_precision"]) == (100, 50)
    text = cli("score", "lasot", root, out, out.parent / ODD, "--per-sequence").out
    assert re.search(rf"dog-1 +95.24 +{theirs['auc']:.2f}", text)
    assert re.search(rf"POC +95.24 +{theirs['auc']:.2f}", text)
    assert "partial" not in text


def test_a_partial_run_is_labelled_and_not_ranked(root, out, cli, scored, tmp_path):
    assert scored("lasot", "--sequences", "cat-1")["partial"]
    (out / "dog-1.txt").unlink()
    assert scored("lasot")["missing"] == ["dog-1"]
    text = cli("score", "lasot", root, out, out.parent / ODD, "--report", tmp_path / "report").out
    assert re.search(r"results \(partial\) +1 of 2", text)
    assert "not ranked" in text
    for path in (tmp_path / "report").iterdir():
        assert "results (partial)" in path.read_text(encoding="utf-8")
    assert "textbf" not in (tmp_path / "report" / "overall.tex").read_text()


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([square(1)] * 3, "has 3 rows for 4 frames"),
        ([square(1), (1, 1, -2, 5)] * 2, "row 2 of"),
        ([square(1), ("nan",) * 4] * 2, "line 2"),
    ],
)
def test_bad_results_name_the_sequence(root, out, cli, rows, cause):
    write_rows(out / "dog-1.txt", rows)
    said = cli("score", "lasot", root, out)
    assert (said.status, said.out) == (1, "")
    assert said.err.startswith("followspot: dog-1: ")
    assert cause in said.err


def test_flags_that_do_not_fit_and_folders_without_results(root, out, cli):
    assert "none of the results, such as cat-1.txt" in cli("score", "lasot", root, root).err
    assert "no folder of results" in cli("score", "lasot", root, out / "typo").err
    write(root / "dog-1" / "out_of_view.txt", "0,0")
    assert "dog-1: out_of_view.txt has 2 rows for 4 frames" in cli("score", "lasot", root, out).err


def test_report(root, out, cli, tmp_path):
    report = tmp_path / "report"
    command = ("score", "lasot", root, out, out.parent / ODD, "--report", report, "--json")
    assert len(json.loads(cli(*command).out)) == 2
    page = (report / "index.html").read_text(encoding="utf-8")
    charts = dict(re.findall(r'alt="(.*?) plot" src="data:image/svg\+xml;base64,(.*?)"', page))
    assert list(charts) == ["Success", "Precision", "Normalised precision", "AUC by attribute"]
    for data in charts.values():
        assert ElementTree.fromstring(base64.b64decode(data)).tag.endswith("svg")
    assert "<b>95.24</b>" in page
    assert ODD not in page
    assert "=_&lt;b&gt;$x^$ &amp; 100%" in page
    rows = list(csv.reader((report / "overall.csv").read_text().splitlines()))
    assert rows[:2] == [
        ["Tracker", "Sequences", "AUC", "Pnorm", "P"],
        ["results", "2 of 2", "95.2381", "100.0000", "100.0000"],
    ]
    assert rows[2][0] == f"'{ODD}"
    latex = (report / "sequences.tex").read_text()
    assert r"=\_\textless{}b\textgreater{}\$x\textasciicircum{}\$ \& 100\% \\" in latex
    assert r"cat-1 & \textbf{95.24} & " in latex
    assert "index.html exists" in cli(*command).err
    assert cli(*command, "--overwrite").status == 0


def test_got10k_report_has_its_own_figures(root, out, cli, tmp_path):
    for name in mini.got10k(root, "val"):
        write_rows(out / name / f"{name}_001.txt", [square(n, 1) for n in range(1, 7)])
        write_rows(out / name / f"{name}_time.txt", [(0.25, "nan")] * 6)
    assert cli("score", "got10k", root, out, "--report", tmp_path / "report").status == 0
    assert (tmp_path / "report" / "overall.csv").read_text().splitlines() == [
        "Tracker,Sequences,AO,SR0.5,SR0.75,FPS",
        "results,2 of 2,100.0000,100.0000,100.0000,4.0000",
    ]
    assert (tmp_path / "report" / "index.html").read_text(encoding="utf-8").count("<img") == 1
