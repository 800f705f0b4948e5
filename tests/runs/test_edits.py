"""Every edit does what it says: in video time, and to the results that rested on it."""

import itertools
import os
import random
import shutil
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
from run_checks import (
    contents,
    followspot,
    frames_of,
    on,
    refusal,
    square_under,
    tables,
    video_frames,
)
from stand_in import StandInTracker, make_run, true_box

from followspot import FollowspotError, Job, Mask, Plan, Prompt, Request, Run
from followspot.directions import DIRECTIONS
from followspot.runs.job import Pending
from followspot.runs.rendering.render import render

pytestmark = pytest.mark.usefixtures("stand_in")
THEFT = Plan.of([on("face", 0, "red"), on("oops", 5, "red")])


def edited(job, plan):
    job.edit(plan)
    return [result.frame for result in job.track()]


def under(run, name):
    """The square that an object is on, by frame: None where it is hidden."""
    return {r.frame: square_under(o, r.frame) for r in run.results() for o in r if o.object == name}


def test_an_end_keeps_the_earlier_rows_and_no_later_prompt_fills_its_gap(tmp_path, squares):
    before = list(make_run(tmp_path, squares, [on("red", 30)], direction="both").rows())
    with Job.open(tmp_path) as job:
        assert edited(job, job.plan.with_end("red", 12)) == []
        edited(job, job.plan.with_prompt(on("red", 20)))
        assert frames_of(job.run, "red") == [*range(12), *range(20, 40)]
        edited(job, job.plan.with_prompt(on("red", 16), "both"))
        assert frames_of(job.run, "red") == [*range(12), *range(16, 40)]
        assert list(job.run.rows(0, 12)) == before[:12]


def test_frames_between_prompts_that_point_apart_are_tracked(tmp_path, squares):
    make_run(tmp_path, squares, [on("red", 10)], direction="backward")
    with Job.open(tmp_path) as job:
        job.edit(job.plan.with_prompt(on("red", 28), "forward"))
        assert Pending("red", 11, 28, "forward") in job.pending()
        list(job.track("forward"))
        assert (frames_of(job.run, "red"), job.run.complete) == (list(range(40)), True)


@pytest.mark.parametrize(
    ("words", "free"),
    [
        (["--delete", "oops"], range(40)),
        (["--end", "oops", "--frame", 20], [*range(5), *range(20, 40)]),
        (["--box", f"oops={true_box('blue', 9)}", "--frame", 9], [*range(5), *range(9, 40)]),
    ],
)
@pytest.mark.parametrize("thief_came_later", [False, True])
def test_an_object_gets_back_what_a_thief_took(tmp_path, squares, words, free, thief_came_later):
    make_run(tmp_path, squares, [on("face", 0, "red")] if thief_came_later else THEFT)
    with Job.open(tmp_path) as job:
        edited(job, job.plan.with_prompt(on("oops", 5, "red")))
        assert set(under(job.run, "face").values()) == {"red", None}
    assert followspot("correct", tmp_path, *words, "--no-overlay") == 0
    run = Run.open(tmp_path)
    assert under(run, "face") == {n: "red" if n in free else None for n in range(40)}
    assert run.complete


def test_an_object_gets_back_its_prompted_frame_too(tmp_path, squares):
    make_run(tmp_path, squares, [Prompt("oops", 0, points=[(16, 24)]), on("face", 0, "red")])
    assert not Run.open(tmp_path).result(0)["face"].visible
    assert followspot("correct", tmp_path, "--delete", "oops", "--no-overlay") == 0
    assert all(row.visible for row in Run.open(tmp_path).rows())


def test_undoing_the_deletion_of_a_thief_tracks_nothing(tmp_path, squares):
    make_run(tmp_path, squares, THEFT)
    with Job.open(tmp_path) as job:
        before = tables(tmp_path)
        job.edit(THEFT.without_object("oops"))
        assert (job.pending(), job.run.complete) == ([Pending("face", 5, 40, "forward")], False)
        list(job.track())
        after = tables(tmp_path)
        assert (edited(job, THEFT), tables(tmp_path)) == ([], before)
        assert (edited(job, THEFT.without_object("oops")), tables(tmp_path)) == ([], after)


def test_a_correction_that_keeps_the_thief_in_place_leaves_the_other_alone(
    tmp_path, squares, stand_in
):
    make_run(tmp_path, squares, THEFT)
    stand_in.tracked.clear()
    with Job.open(tmp_path) as job:
        edited(job, job.plan.with_prompt(on("oops", 20, "red")))
    assert {name for name, _ in stand_in.tracked} == {"oops"}


def swallowing(frames):
    """A tracker whose `blue` also takes the red square and a ring around it, if that is free."""
    update = StandInTracker.update

    def greedy(tracker, frame, prompts=(), *, index, others=(), **options):
        answer = update(tracker, frame, prompts, index=index, others=others, **options)
        red = true_box("red", index)
        if "blue" not in tracker.objects or index not in frames:
            return answer
        if any(red.iou(other.box) > 0.5 for other in others):
            return answer
        pixels = answer["blue"].mask.to_array()
        pixels[red.y - 3 : red.bottom + 3, red.x - 3 : red.right + 3] = True
        masks = {"blue": Mask.from_array(pixels), "red": None}
        return replace(answer, objects=tuple(replace(o, mask=masks[o.object]) for o in answer))

    return mock.patch.object(StandInTracker, "update", greedy)


def test_a_neighbour_that_had_swallowed_the_corrected_object_keeps_no_halo(tmp_path, squares):
    with swallowing(range(20, 40)):
        make_run(tmp_path, squares, [on("red", 0), on("blue", 0)])
        with Job.open(tmp_path) as job:
            before = list(job.run.rows(0, 20))
            edited(job, job.plan.with_prompt(on("red", 20)))
    assert all(o.box == true_box(o.object, r.frame) for r in job.run.results() for o in r)
    assert list(job.run.rows(0, 20)) == before


def test_the_object_tracked_first_does_not_keep_a_neighbour_marked_later(tmp_path, squares):
    plan = Plan.of([on("blue", 5), on("red", 30)], "both")
    with swallowing(range(15, 30)):
        run = make_run(tmp_path / "whole", squares, plan)
        Job.create(tmp_path / "parts", Request(squares, plan)).close()
        while not Run.open(tmp_path / "parts").complete:
            with Job.open(tmp_path / "parts") as job:
                list(itertools.islice(job.track(), 3))
    assert all(o.box == true_box(o.object, r.frame) for r in run.results() for o in r)
    assert tables(tmp_path / "parts") == tables(run.path)


def test_a_correction_stops_at_a_swaps_edge(tmp_path, squares):
    make_run(tmp_path, squares, Plan.of([on("red", 0), on("blue", 0)]).with_swap("red", "blue", 20))
    with Job.open(tmp_path) as job:
        assert edited(job, job.plan.with_prompt(on("red", 10))) == list(range(10, 20))
        assert list(under(job.run, "red").values()) == ["red"] * 20 + ["blue"] * 20


def test_a_trail_does_not_cross_an_ended_gap(tmp_path, squares):
    plan = Plan.of([on("red", 0), on("red", 30)]).with_end("red", 4)
    drawn = render(make_run(tmp_path, squares, plan), tmp_path / "trails.mp4", trails=5.0)
    x, y = map(int, true_box("red", 15).centre)
    colours = video_frames(drawn)[35][y - 2 : y + 3, x].astype(int)
    assert np.ptp(colours, axis=1).max() < 20  # still grey


def test_a_late_correction_costs_what_the_second_does(tmp_path, squares, stand_in):
    make_run(tmp_path, squares, [on("red", 0)])
    costs = []
    with Job.open(tmp_path) as job:
        for frame in range(1, 13):
            stand_in.tracked.clear()
            edited(job, job.plan.with_prompt(on("red", frame)))
            costs.append(len(stand_in.tracked) - (40 - frame))
    assert costs == [1, *[2] * 11]


def test_correct_saves_nothing_without_its_source_and_takes_its_new_place(
    tmp_path, squares, capsys
):
    clip, folder = shutil.copy(squares, tmp_path / "clip.mp4"), tmp_path / "run"
    make_run(folder, clip, THEFT)
    moved, before = clip.rename(tmp_path / "moved.mp4"), contents(folder)["run.json"]
    assert "--source" in refusal(capsys, "correct", folder, "--rename", "face", "head")
    assert contents(folder)["run.json"] == before
    assert followspot("correct", folder, "--rename", "face", "head", "--source", moved) == 0


def test_the_same_correction_again_goes_on_after_a_kill(tmp_path, squares):
    make_run(tmp_path, squares, [on("red", 0)])
    words = ["correct", tmp_path, "--frame", 9, "--box", true_box("red", 9), "--no-overlay"]
    with mock.patch.object(StandInTracker, "update", side_effect=OSError("killed")):
        assert followspot(*words) == 1
    assert followspot(*words) == 0
    assert Run.open(tmp_path).complete


def random_edit(chance, plan, frames):
    names = [each.name for each in plan.objects]
    name, frame = chance.choice(names or ["a"]), chance.choice(frames)
    kind = chance.choice(["prompt"] * 4 + ["end", "end", "swap", "unmark", "delete", "extend"])
    if kind == "prompt" or not plan.prompts:
        prompt = on(chance.choice("abc"), frame, chance.choice(["red", "blue"]))
        return kind, plan.with_prompt(prompt, chance.choice([None, *DIRECTIONS]))
    if kind == "end":
        return (name, frame), plan.with_end(name, frame)
    if kind == "swap":
        stop = chance.choice([None, frame + chance.randint(1, 8)])
        return kind, plan.with_swap(name, chance.choice(names), frame, stop)
    if kind == "unmark":
        gone = chance.choice([*plan.prompts, *plan.ends])
        remove = plan.without_end if gone in plan.ends else plan.without_prompt
        return kind, remove(gone.object, gone.frame)
    return kind, plan.without_object(name) if kind == "delete" else plan.extended("both")


def check_run(job):
    run, ends = job.run, job.plan.ends
    assert run.complete and job.pending() == []
    shown = {(row.object, row.frame) for row in run.rows()}
    for name, prompts in itertools.groupby(run.prompts, lambda prompt: prompt.object):
        for before, after in itertools.pairwise(prompt.frame for prompt in prompts):
            first_end = min(
                [e.frame for e in ends if e.object == name and e.frame > before] or [99]
            )
            assert all((name, n) in shown for n in range(before, min(after, first_end)))
    for result in run.results():
        masks = [one.mask.to_array() for one in result if one.mask]
        assert np.sum(masks, axis=0).max() <= 1
        # Both squares are always in view, so an object is hidden only by one that is there.
        assert masks


@pytest.mark.parametrize("seed", range(int(os.environ.get("EDIT_SEEDS", 4))))
def test_random_edits_keep_the_promises(tmp_path, squares, seed):
    chance, frames = random.Random(seed), range(14)
    with Job.create(tmp_path, Request(squares, frames=(0, len(frames)))) as job:
        history = []
        while len(history) < 14:
            before = job.plan, list(job.run.rows())
            if history and chance.random() < 0.15:
                plan, rows = history.pop()
                assert (edited(job, plan), list(job.run.rows())) == ([], rows)
                continue
            try:
                kind, plan = random_edit(chance, job.plan, frames)
            except FollowspotError:
                continue
            job.edit(plan)
            job.publish()
            complete = job.run.complete
            assert complete == ([result.frame for result in job.track()] == [])
            check_run(job)
            if isinstance(kind, tuple):
                earlier = [
                    row for row in before[1] if row.object == kind[0] and row.frame < kind[1]
                ]
                assert set(earlier) <= set(job.run.rows())
            history.append(before)
