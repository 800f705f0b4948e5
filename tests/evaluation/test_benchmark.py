"""Checking, resuming, and keeping results apart."""

from unittest import mock

import miniatures as mini
import pytest
from miniatures import write, write_rows

from followspot.errors import FollowspotError
from followspot.evaluation import result_files
from followspot.network import loading


@pytest.fixture(autouse=True)
def three_sequences(root):
    for name, frames in (("a", 4), ("b", 9), ("c", 6)):
        mini.own(root / name, frames)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.txt")}


def test_longest_first_on_one_network(bench):
    said = bench("folder")
    assert said.err.split() == ["b:", "done", "c:", "done", "a:", "done"]
    assert loading.load_network.call_count == 1


def test_a_second_run_tracks_only_what_is_not_finished(out, bench, network):
    bench("folder", "--sequences", "A", "b*")
    write(out / "b.txt", "1,2,3,4\n")
    network.tracked.clear()
    assert "2 tracked, 1 finished before, 0 failed" in bench("folder").out
    assert len(network.tracked) == 9 + 6
    loading.load_network.reset_mock()
    assert "0 tracked, 3 finished before" in bench("folder").out
    loading.load_network.assert_not_called()


def test_an_interrupted_write_leaves_no_result(out, bench):
    def cut_short(path, *_, **__):
        path.write_text("1,2")
        raise KeyboardInterrupt

    with mock.patch.object(result_files.np, "savetxt", cut_short):
        assert bench("folder").status == 130
    assert contents(out) == {}
    assert "3 tracked" in bench("folder").out


def test_other_settings_are_refused_until_all_results_are_replaced(out, bench):
    bench("folder")
    before = contents(out)
    assert "made with method followspot, not samurai" in bench("folder", "--method", "samurai").err
    assert (
        "b is not run" in bench("folder", "--set", "beta=0", "--overwrite", "--sequences", "a").err
    )
    assert contents(out) == before
    assert "3 tracked" in bench("folder", "--method", "samurai", "--overwrite").out
    assert (
        "1 tracked" in bench("folder", "--method", "samurai", "--overwrite", "--sequences", "a").out
    )


def test_results_of_other_footage_are_not_taken_for_finished(root, bench):
    bench("folder")
    write(root / "c" / "img" / "00002.jpg", mini.jpeg(2, hidden=True))
    assert "results for c that came from other frames" in bench("folder").err


def test_another_trackers_results_are_kept(out, bench):
    theirs = write(out / "a.txt", "1,2,3,4\n")
    assert "that Followspot did not write" in bench("folder").err
    assert theirs.read_text() == "1,2,3,4\n"


def test_results_never_replace_annotations(root, cli, network):
    mini.trackingnet(root / "TEST", "clip_0")
    said = cli("benchmark", "trackingnet", root, "--out", root / "TEST" / "anno", "--overwrite")
    assert "holds the annotations" in said.err


def test_bad_sequences_are_named_before_tracking_and_stop_nothing(root, out, bench):
    (root / "a" / "img" / "00003.jpg").unlink()
    write(root / "b" / "img" / "00004.jpg", b"damaged")
    for name, first in (("outside", (500, 5, 9, 9)), ("unmarked", (0, 0, 0, 0))):
        mini.own(root / name, 1)
        write_rows(root / name / "groundtruth.txt", [first])
    mini.write_images(root / "unlabelled" / "img", range(2), 1)
    said = bench("folder")
    assert said.status == 1
    expected = [
        "a: groundtruth.txt has 4 rows for 3 frames",
        "outside: the box 500,5,9,9 is outside",
        "unlabelled: cannot read",
        "unmarked: the first row",
        "b: frame 4 (00004.jpg) is damaged",
        "c: done",
    ]
    for line, part in zip(said.err.splitlines(), expected, strict=True):
        assert part in line
    assert [path.name for path in out.glob("*.txt")] == ["c.txt"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--sequences", "bb"], "did you mean b?"),
        (["--workers", "0"], "number of workers"),
        (["--ray", "local"], "HOST:PORT or auto"),
        (["--set", "alhpa=1"], "did you mean alpha?"),
    ],
)
def test_bad_options_touch_nothing(out, bench, options, cause):
    said = bench("folder", *options)
    assert (said.status, len(said.err.splitlines())) == (1, 1)
    assert cause in said.err
    assert not out.exists()


def test_the_wrong_layout_is_named(bench):
    assert "no sequences in the got10k layout" in bench("got10k").err


def test_a_network_that_will_not_load_ends_the_run_at_once(bench):
    loading.load_network.side_effect = FollowspotError("no weights")
    assert bench("folder")[::2] == (1, "followspot: no weights\n")
