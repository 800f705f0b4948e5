"""Real processes that are killed, interrupted, starved of disk and measured."""

import os
import random
import signal
import sys
import time

import pytest
from run_checks import (
    BOTH,
    assert_valid,
    contents,
    followspot,
    launch,
    peak_memory,
    read_tracks,
    refusal,
    tables,
    video_frames,
)
from stand_in import standing_in, true_box, write_clip

from followspot.runs.storage.folder import Run

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")
FRAMES = 150


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """A command with late starts, an end, corrections and both directions, and its results."""
    folder = tmp_path_factory.mktemp("job")
    clip = write_clip(folder / "clip.mp4", FRAMES, hidden=range(70, 74), cut=100)
    marks = [("red", 30), ("blue", 50), ("red", 80), ("blue", 120)]
    rows = "".join(f"{name},{frame},{true_box(name, frame)},\n" for name, frame in marks)
    (folder / "marks.csv").write_text(f"object,frame,x,y,w,h,end\n{rows}blue,,,,,,105\n")
    words = ["track", clip, "--prompts", folder / "marks.csv", "--direction", "both"]
    with standing_in():
        followspot(*words, "--out", folder / "whole")
    return words, folder / "whole"


def wait_until(condition, process):
    deadline = time.monotonic() + 120
    while not condition() and process.poll() is None:
        assert time.monotonic() < deadline
        time.sleep(0.002)


def has_rows(folder, count):
    path = folder / "tracks.csv"
    return lambda: path.exists() and path.read_bytes().count(b"\n") > count


def assert_same_run(folder, whole):
    assert tables(folder) == tables(whole)
    assert Run.open(folder).review == Run.open(whole).review
    assert len(video_frames(folder / "overlay.mp4")) == FRAMES
    assert contents(folder).keys() == contents(whole).keys()


def test_a_run_killed_at_random_moments_and_resumed_equals_the_unbroken_run(job, tmp_path):
    (words, whole), out = job, tmp_path / "run"
    chance = random.Random(int(os.environ.get("KILL_SEED", 0)))
    total = len(read_tracks(whole))
    moments = [-1, 0, *sorted(chance.sample(range(total), 6)), total]
    for rows in moments:
        with launch(*words, "--out", out, "--resume", delay=0.003, checkpoint=0.02) as process:
            wait_until(out.exists if rows < 0 else has_rows(out, rows), process)
            time.sleep(chance.uniform(0, 0.02))
            process.kill()
            assert process.wait() in (0, -signal.SIGKILL), process.stderr.read()
        assert_valid(out)
        if (out / "run.json").exists():
            assert len(list(Run.open(out).results())) <= FRAMES
    with standing_in() as network:
        assert followspot(*words, "--out", out, "--resume") == 0
    assert len(network.tracked) < total / 2
    assert_same_run(out, whole)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_loses_nothing_and_a_second_writer_is_refused(job, tmp_path, capsys, number):
    words, whole = job
    with launch(*words, "--out", tmp_path, delay=0.05) as process:
        wait_until(has_rows(tmp_path, 3), process)
        assert "another run is writing" in refusal(capsys, *words, "--out", tmp_path, "--resume")
        process.send_signal(number)
        summary, errors = process.communicate()
    assert (process.returncode, "--resume" in summary) == (128 + number, True)
    assert "Traceback" not in errors
    assert_valid(tmp_path)
    done = {(row["object"], int(row["frame"])) for row in read_tracks(tmp_path)}
    with standing_in() as network:
        assert followspot("track", words[1], "--out", tmp_path, "--resume") == 0
    assert done & set(network.tracked) == {("red", 30)}  # from which the backward pass starts
    assert_same_run(tmp_path, whole)


@pytest.mark.parametrize("kilobytes", [20, 100])
def test_a_full_disk_leaves_valid_files_that_resume(job, tmp_path, kilobytes):
    import resource

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (kilobytes << 10, kilobytes << 10))

    words, whole = job
    with launch(*words, "--out", tmp_path, checkpoint=0, preexec_fn=fill_disk) as process:
        _, errors = process.communicate()
    assert process.returncode == 1
    assert errors.splitlines()[-1].startswith(f"followspot: cannot write {tmp_path}")
    assert "Traceback" not in errors
    assert_valid(tmp_path)
    with standing_in():
        assert followspot(*words, "--out", tmp_path, "--resume") == 0
    assert_same_run(tmp_path, whole)


def test_a_table_that_fills_the_disk_keeps_whole_lines(squares, tmp_path, stand_in):
    import resource

    from followspot.runs.storage.tables import append_to_tables

    followspot("track", squares, *BOTH, "--out", tmp_path, "--no-overlay")
    before, shown = tables(tmp_path), next(Run.open(tmp_path).shown_frames())
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before[1]) + 9, usual[1]))
    try:
        with pytest.raises(OSError, match=r"masks\.jsonl"):
            append_to_tables(tmp_path, shown)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert tables(tmp_path) == before


def test_memory_is_flat_in_both_directions(tmp_path):
    clip = write_clip(tmp_path / "long.mp4", 2000)

    def peak(count):
        middle = count // 2
        marks = ["--frame", middle, "--box", true_box("red", middle), "--frames", f":{count}"]
        out = tmp_path / str(count)
        used = peak_memory("track", clip, *marks, "--direction", "both", "--out", out)
        assert len(read_tracks(out)) == count
        return used

    assert peak(2000) < 1.1 * peak(200)
