"""Run folders on network shares, and with a table open in a spreadsheet."""

import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path, PureWindowsPath
from unittest import mock

import pytest
from run_checks import followspot, on, read_tracks, refusal, tables
from stand_in import make_run, true_box

from followspot import Job, Plan, Request, Run
from followspot.runs.storage.store import connect

pytestmark = pytest.mark.usefixtures("stand_in")
RED = Plan.of([on("red", 0)])


def test_the_store_needs_no_shared_memory_while_it_is_written(tmp_path, squares):
    """SQLite's `unix-dotfile` has none, as a network folder has none between machines."""
    with Job.create(tmp_path, Request(squares, RED)) as job:
        next(results := job.track())
        assert not [*tmp_path.glob("*-wal"), *tmp_path.glob("*-shm")]
        address = f"{(tmp_path / 'followspot.sqlite').as_uri()}?vfs=unix-dotfile"
        with closing(sqlite3.connect(address, uri=True)) as database:
            assert database.execute("SELECT count(*) FROM results").fetchone()[0] > 0
        list(results)


def test_a_windows_share_reaches_sqlite_as_a_plain_path():
    share = PureWindowsPath(r"\\lab\videos\run\followspot.sqlite")
    with mock.patch("sqlite3.connect") as opened:
        connect(share)
    assert (opened.call_args.args[0], opened.call_args.kwargs.get("uri")) == (share, None)


@contextmanager
def open_in_excel(name):
    """As on Windows, the file can be neither written nor replaced."""
    usual_open, usual_replace = Path.open, Path.replace

    def refusing_open(path, mode="r", *options, **named):
        if path.name == name and "r" not in mode:
            raise PermissionError(13, "Permission denied", str(path))
        return usual_open(path, mode, *options, **named)

    def refusing_replace(path, target):
        if Path(target).name == name:
            raise PermissionError(13, "Access is denied", str(path), None, str(target))
        return usual_replace(path, target)

    with mock.patch.multiple(Path, open=refusing_open, replace=refusing_replace):
        yield


def test_opening_the_table_stops_no_run(tmp_path, squares):
    with Job.create(tmp_path / "run", Request(squares, RED)) as job:
        next(results := job.track())
        with open_in_excel("tracks.csv"):
            assert len(list(results)) == 39
        assert (job.run.complete, "tracks.csv" in job.blocked) == (False, True)
    assert job.run.complete
    assert tables(job.run.path) == tables(make_run(tmp_path / "whole", squares, RED).path)


def test_an_open_table_loses_no_edit_and_the_command_says_so(tmp_path, squares, capsys):
    make_run(tmp_path, squares, RED)
    with open_in_excel("tracks.csv"):
        line = refusal(capsys, "correct", tmp_path, "--rename", "red", "ball", "--no-overlay")
    assert "tracks.csv is out of date" in line
    assert (Run.open(tmp_path).objects, Run.open(tmp_path).complete) == (["ball"], False)
    assert followspot("track", squares, "--out", tmp_path, "--resume") == 0
    assert {row["object"] for row in read_tracks(tmp_path)} == {"ball"}


def test_an_open_summary_stops_no_batch(tmp_path, squares):
    (tmp_path / "list.csv").write_text(f"video,x,y,w,h\n{squares},{true_box('red', 0)}\n")
    with open_in_excel("batch.csv"):
        assert followspot("batch", tmp_path / "list.csv", "--out", tmp_path, "--no-overlay") == 1
    assert Run.open(tmp_path / "squares").complete
