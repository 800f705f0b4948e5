import itertools
import shutil
import threading

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from run_checks import assert_valid, frames_of, on, read_tracks, square_under, tables, video_frames
from stand_in import StandInNetwork, make_run, true_box, write_clip

from followspot.errors import FollowspotError
from followspot.prompts import Prompt
from followspot.runs.job import Job, Pending
from followspot.runs.planning.edits import End
from followspot.runs.planning.plan import Plan
from followspot.runs.request import Request
from followspot.runs.storage.folder import Run

TWO = Plan.of([on("red", 0), on("blue", 0)])
BUSY = Plan.of(
    [on("red", 6), on("blue", 12), on("red", 20), on("blue", 33)], "both", [End("blue", 28)]
)


@pytest.fixture
def job(tmp_path, squares, stand_in):
    """Both squares, tracked to the end."""
    with Job.create(tmp_path / "run", Request(squares, TWO)) as job:
        list(job.track())
        stand_in.tracked.clear()
        yield job


def test_each_result_can_be_read_back_as_soon_as_it_is_yielded(tmp_path, squares, stand_in):
    with Job.create(tmp_path, Request(squares, TWO)) as job:
        assert job.frames_left() == 40
        for result in job.track():
            assert Run.open(tmp_path).result(result.frame) == result
            assert len(read_tracks(tmp_path)) == 2 * (result.frame + 1)
            assert result["red"].box == true_box("red", result.frame)
            assert (result["blue"].id, result["blue"].memories) == (2, (0,))
            assert result["red"].window.box.intersection(result["red"].box)
        assert (job.run.complete, job.run.frames, job.pending()) == (True, range(40), [])


def test_a_string_of_corrections_reads_each_mark_once(tmp_path, squares, stand_in):
    plan = Plan.of([on("red", frame) for frame in range(0, 40, 10)])
    with Job.create(tmp_path, Request(squares, plan)) as job:
        list(job.track())
    assert stand_in.tracked == [("red", frame) for frame in range(40)]


def test_the_tracker_is_given_the_sources_frame_rate(job, stand_in):
    assert stand_in.rates == {20}


def test_late_starts_ends_and_both_directions(tmp_path, squares):
    run = make_run(tmp_path, squares, BUSY)
    assert frames_of(run, "red") == list(range(40))
    assert frames_of(run, "blue") == [*range(28), *range(33, 40)]
    assert all(
        square_under(one, each.frame) == one.object for each in run.results() for one in each
    )
    assert [int(row["frame"]) for row in read_tracks(tmp_path)] == [r.frame for r in run.rows()]
    assert_valid(tmp_path)


def test_a_correction_runs_only_that_object_from_that_frame(job, stand_in):
    before = list(job.run.rows())
    job.edit(job.plan.with_prompt(on("red", 25)))
    assert job.pending() == [Pending("red", 25, 40, "forward")]
    assert [one.object for one in job.run.result(30)] == ["blue"]
    assert [len(result) for result in job.track()] == [2] * 15
    assert stand_in.tracked == [("red", 0), *(("red", frame) for frame in range(25, 40))]
    changed = set(job.run.rows()) - set(before)
    assert {(row.object, row.frame) for row in changed} == {("red", n) for n in range(25, 40)}
    assert job.run.result(39)["red"].memories == (0, 25)


def test_a_corrected_run_equals_one_that_had_the_prompt_from_the_start(job, squares, tmp_path):
    job.edit(job.plan.with_prompt(on("red", 25)))
    list(job.track())
    make_run(tmp_path / "fresh", squares, job.plan)
    assert tables(job.run.path) == tables(tmp_path / "fresh")


def test_a_correction_stops_at_the_next_one(job, stand_in):
    for frame in (30, 10):
        job.edit(job.plan.with_prompt(on("red", frame)))
        done = [result.frame for result in job.track()]
    assert done == list(range(10, 30))


def test_undo_and_redo_track_nothing(job, stand_in):
    plans, states = [job.plan], [tables(job.run.path)]
    for edit in (
        lambda plan: plan.with_prompt(on("red", 25, "blue")),
        lambda plan: plan.with_swap("red", "blue", 5, 10),
        lambda plan: plan.with_end("blue", 12),
        lambda plan: plan.with_name("red", "rouge"),
        lambda plan: plan.without_object("blue"),
    ):
        job.edit(edit(job.plan))
        list(job.track())
        plans.append(job.plan)
        states.append(tables(job.run.path))
    assert len(set(states)) == len(states)
    stand_in.tracked.clear()
    for plan, state in [*zip(plans, states, strict=True)][::-1]:
        job.edit(plan)
        assert Run.open(job.run.path).plan == plan
        assert list(job.track()) == []
        assert tables(job.run.path) == state
    assert stand_in.tracked == []


def test_a_prompt_on_another_track_takes_its_pixels(job):
    job.edit(job.plan.with_prompt(on("red", 25, "blue")))
    list(job.track())
    for result in job.run.results(25):
        assert (square_under(result["red"], result.frame), result["blue"].visible) == (
            "blue",
            False,
        )
    job.edit(job.plan.with_prompt(on("blue", 25, "red")))
    list(job.track())
    for result in job.run.results(25):
        assert [square_under(one, result.frame) for one in result] == ["blue", "red"]


def test_a_track_that_drifts_onto_another_leaves_it_its_pixels(tmp_path, squares, stand_in):
    make_run(tmp_path, squares, [on("red", 20)])
    with Job.open(tmp_path) as job:
        before = list(job.run.rows())
        job.edit(job.plan.with_prompt(on("twin", 10, "red")))
        list(job.track())
        assert [row for row in job.run.rows() if row.object == "red"] == before
        twin = {row.frame: row.visible for row in job.run.rows() if row.object == "twin"}
    assert twin == {frame: frame < 20 for frame in range(10, 40)}


def test_a_swap_exchanges_only_its_range(job, stand_in):
    job.edit(job.plan.with_swap("red", "blue", 10, 20))
    under = [square_under(result["red"], result.frame) for result in job.run.results()]
    assert under == ["red"] * 10 + ["blue"] * 10 + ["red"] * 20
    assert job.pending() == []


def test_a_plan_with_a_swap_and_a_correction_gives_the_same_run_again(job, squares, tmp_path):
    job.edit(job.plan.with_swap("red", "blue", 10, 30).with_prompt(on("red", 20, "blue")))
    job.edit(job.plan.with_prompt(on("blue", 30, "red")))
    list(job.track())
    make_run(tmp_path / "again", squares, job.plan)
    assert tables(tmp_path / "again") == tables(job.run.path)


@settings(max_examples=5, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.integers(2, 14), min_size=1, max_size=4))
def test_pausing_and_reopening_anywhere_equals_an_unbroken_run(tmp_path, squares, stand_in, parts):
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    if not whole.exists():
        make_run(whole, squares, BUSY)
    Job.create(broken, Request(squares, BUSY), overwrite=True).close()
    for count in itertools.cycle(parts):
        with Job.open(broken) as job:
            list(itertools.islice(job.track(), count))
        if job.run.complete:
            break
    assert tables(broken) == tables(whole)


def test_a_pause_loses_no_work(tmp_path, squares, stand_in):
    with Job.create(tmp_path, Request(squares, TWO)) as job:
        done = []
        for result in job.track():
            done.append(result.frame)
            if result.frame == 10:
                job.pause()
        assert not job.run.complete
        assert job.pending()[0] == Pending("red", done[-1] + 1, 40, "forward")
        done += [result.frame for result in job.track()]
    assert done == list(range(40))
    assert len(stand_in.tracked) == 80


def test_after_a_pause_a_corrected_object_catches_up_with_the_rest(tmp_path, squares, stand_in):
    with Job.create(tmp_path / "run", Request(squares, TWO)) as job:
        list(itertools.islice(job.track(), 20))
        job.edit(job.plan.with_prompt(on("red", 8)))
        assert [result.frame for result in job.track()] == list(range(8, 40))
    assert [frame for name, frame in stand_in.tracked if name == "blue"] == list(range(40))
    make_run(tmp_path / "fresh", squares, job.plan)
    assert tables(tmp_path / "run") == tables(tmp_path / "fresh")


def test_tracking_follows_an_edit_from_another_thread(tmp_path, squares, stand_in):
    with Job.create(tmp_path / "run", Request(squares, Plan.of([on("red", 0)]))) as job:
        for result in job.track(overlay=True):
            if result.frame == 15 and len(job.plan.objects) == 1:
                editor = threading.Thread(target=job.edit, args=[TWO])
                editor.start()
                editor.join()
    make_run(tmp_path / "fresh", squares, TWO)
    assert tables(tmp_path / "run") == tables(tmp_path / "fresh")
    assert not (tmp_path / "run/overlay.mp4").exists()


def test_one_direction_at_a_time(tmp_path, squares, stand_in):
    with Job.create(tmp_path, Request(squares)) as job:
        with pytest.raises(FollowspotError, match="outside the run's frames 0:40"):
            job.edit(job.plan.with_prompt(on("red", 40)))
        job.edit(job.plan.with_prompt(on("red", 20)).extended("both"))
        assert job.frames_left() == 40
        assert [result.frame for result in job.track("backward")] == list(range(19, -1, -1))
        assert job.pending() == [Pending("red", 20, 40, "forward")]
        assert (job.frames_left("forward"), job.frames_left("backward")) == (20, 0)
        assert [result.frame for result in job.track("forward")] == list(range(20, 40))


def test_a_long_gap_is_skipped_and_the_overlay_still_has_it(tmp_path, stand_in):
    clip = write_clip(tmp_path / "long.mp4", 100)
    plan = Plan.of([on("red", 2), on("red", 90)], ends=[End("red", 6)])
    run = make_run(tmp_path / "run", clip, plan, overlay=True)
    assert frames_of(run, "red") == [*range(2, 6), *range(90, 100)]
    assert run.result(95)["red"].memories == (2, 90)
    assert len(video_frames(run.path / "overlay.mp4")) == 98


def test_an_edit_sets_the_old_overlay_aside(job):
    path = job.draw_overlay()
    before = video_frames(path)
    job.edit(job.plan.with_colour("red", "#00ff00"))
    assert not path.exists()
    assert not np.array_equal(video_frames(job.draw_overlay())[5], before[5])
    assert sorted(path.name for path in path.parent.glob("*.mp4")) == ["overlay.mp4"]


def test_clicks_refine_the_mask_only_when_they_are_near_it(job):
    present = job.run.result(9)["red"].mask
    near, far = true_box("red", 9).centre, true_box("blue", 9).centre
    assert job.clicked("red", 9, [near]).mask == present
    assert job.clicked("red", 9, negative_points=[near]).mask == present
    assert job.clicked("red", 9, [far]).mask is None
    assert square_under(job.preview(job.clicked("red", 9, [far])), 9) == "blue"
    assert job.plan == TWO


@pytest.mark.parametrize(
    ("prompt", "message"),
    [
        (on("red", 40), "outside the run's frames 0:40"),
        (Prompt("red", 3, (500, 0, 5, 5)), "outside"),
    ],
)
def test_an_edit_that_does_not_fit_is_not_saved(job, prompt, message):
    with pytest.raises(FollowspotError, match=message):
        job.edit(job.plan.with_prompt(prompt))
    assert Run.open(job.run.path).plan == TWO


def test_a_folder_has_one_writer(job, squares):
    with pytest.raises(FollowspotError, match="another run is writing"):
        Job.open(job.run.path)
    with pytest.raises(FollowspotError, match="another run is writing"):
        Job.create(job.run.path, Request(squares, TWO), overwrite=True)
    assert len(read_tracks(job.run.path)) == 80


def test_other_weights_are_refused(tmp_path, squares, stand_in):
    make_run(tmp_path, squares, TWO)
    with Job.open(tmp_path, network=StandInNetwork(revision="2")) as job:
        with pytest.raises(FollowspotError, match="other weights"):
            job.edit(job.plan.with_prompt(on("red", 5)), prepare=True)
        assert job.run.complete


def test_a_state_that_another_release_saved_is_not_used(tmp_path, squares, stand_in, monkeypatch):
    with Job.create(tmp_path, Request(squares, TWO)) as job:
        list(itertools.islice(job.track(), 10))
    monkeypatch.setattr("followspot.runs.storage.store.__version__", "99")
    with Job.open(tmp_path) as job:
        assert [result.frame for result in job.track()] == list(range(40))
    assert_valid(tmp_path)


def test_workings_are_kept_by_object(tmp_path, squares, stand_in):
    make_run(tmp_path, squares, TWO.with_swap("red", "blue", 5), explain=True)
    workings = Run.open(tmp_path).workings(7)
    assert {name: each.record for name, each in workings.items()} == {
        "red": {"age": 8},
        "blue": {"age": 8},
    }
    assert np.count_nonzero(workings["red"].maps["alike"]) == 256


def test_a_run_finds_its_source_when_both_have_moved(tmp_path, squares):
    (tmp_path / "a").mkdir()
    make_run(tmp_path / "a/run", shutil.copy(squares, tmp_path / "a"), TWO)
    moved = (tmp_path / "a").rename(tmp_path / "b")
    with Run.open(moved / "run").open_source() as source:
        assert source.exact_count() == 40
    write_clip(moved / squares.name, 39)
    with pytest.raises(FollowspotError, match="has changed"):
        Run.open(moved / "run").open_source()


def test_a_run_can_be_renamed_and_swapped_without_its_source(tmp_path, squares):
    clip = shutil.copy(squares, tmp_path / "gone.mp4")
    make_run(tmp_path / "run", clip, TWO)
    clip.unlink()
    with Job.open(tmp_path / "run") as job:
        job.edit(job.plan.with_swap("red", "blue").with_name("red", "was blue"))
        with pytest.raises(FollowspotError, match="is gone"):
            job.edit(job.plan.with_prompt(on("blue", 5)))
    assert read_tracks(tmp_path / "run")[0]["object"] == "was blue"
