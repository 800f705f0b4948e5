import copy
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from run_checks import on

from followspot.directions import DIRECTIONS
from followspot.errors import FollowspotError
from followspot.prompts import MAX_OBJECTS, Prompt
from followspot.runs.planning.edits import End, Mark, PlannedObject
from followspot.runs.planning.plan import Plan


def picture(plan, name, frames=12):
    """For each frame, the prompted frame that it is tracked from: negative if backwards."""
    tracklets = map(plan.tracks[name].tracklet_at, range(frames))
    return [each and each.prompt.frame * each.step for each in tracklets]


def keys(plan, frames=14):
    return [{shown.name: shown.tracklet for shown in plan.timeline.at(n)} for n in range(frames)]


_ = None


@pytest.mark.parametrize(
    ("direction", "expected"),
    [
        ("forward", [_, _, _, 3, 3, 3, 3, 3, 8, 8, 8, 8]),
        ("backward", [-3, -3, -3, -3, -8, -8, -8, -8, -8, _, _, _]),
        ("both", [-3, -3, -3, 3, 3, 3, 3, 3, 8, 8, 8, 8]),
    ],
)
def test_prompts_carry_as_far_as_the_next(direction, expected):
    assert picture(Plan.of([on("red", 8), on("red", 3)], direction), "red") == expected


def test_a_correction_carries_forwards_and_takes_what_was_tracked_back_through_it():
    plan = Plan.of([on("red", 6)], "both").with_prompt(on("red", 2)).with_prompt(on("red", 9))
    assert picture(plan, "red") == [-2, -2, 2, 2, 2, 2, 6, 6, 6, 9, 9, 9]
    assert [mark.prompt for mark in plan.tracks["red"].tracklet_at(0).remembered] == [on("red", 6)]


def test_a_prompt_that_is_sent_one_way_again_takes_its_frames_back():
    plan = Plan.of([on("red", 2)]).with_prompt(on("red", 8), "backward")
    assert picture(plan, "red") == [_, _, 2, *[-8] * 6, 2, 2, 2]
    again = plan.with_prompt(on("red", 2), "forward")
    assert picture(again, "red") == [_, _, *[2] * 6, -8, 2, 2, 2]
    assert picture(again.with_prompt(on("red", 8), "backward"), "red") == picture(plan, "red")
    assert again.without_prompt("red", 2).edits == plan.without_prompt("red", 2).edits


def test_an_end_holds_until_the_next_prompt_and_stops_a_correction():
    plan = Plan.of([on("red", 1), on("red", 9)], ends=[End("red", 5)]).with_prompt(on("red", 3))
    assert picture(plan, "red") == [_, 1, 1, 3, 3, _, _, _, _, 9, 9, 9]
    assert picture(plan.without_end("red", 5), "red")[3:9] == [3] * 6
    assert plan.with_prompt(on("red", 5)).ends == ()


def test_an_end_removes_later_frames_whichever_way_they_were_tracked():
    plan = Plan.of([on("red", 8)], "backward").with_end("red", 3)
    assert picture(plan, "red") == [-8, -8, -8, _, _, _, _, _, -8, _, _, _]


def test_the_ends_of_a_backward_prompt_file_run_backwards():
    plan = Plan.of([on("red", 8)], "backward", [End("red", 3)])
    assert picture(plan, "red") == [_, _, _, _, -8, -8, -8, -8, -8, _, _, _]
    assert picture(plan.without_end("red", 0), "red")[:9] == [-8] * 9


def test_a_swap_takes_prompts_and_ends_along():
    plan = Plan.of([on("red", 0), on("red", 5), on("blue", 1)], ends=[End("red", 7)])
    swapped = plan.with_swap("red", "blue", 4, 9)
    assert picture(swapped, "red") == [0, 0, 0, 0, 1, 1, 1, 1, 1, _, _, _]
    assert picture(swapped, "blue") == [_, 1, 1, 1, 0, 5, 5, _, _, 1, 1, 1]
    assert on("blue", 5, "red") in swapped.prompts
    assert swapped.ends == (End("red", 9), End("blue", 7))
    assert picture(swapped.without_prompt("blue", 5), "blue")[4:7] == [0, 0, 0]


def test_a_correction_after_a_swap_keeps_its_name_and_stops_at_the_edge():
    plan = Plan.of([on("red", 0), on("blue", 1)]).with_swap("red", "blue", 4, 9)
    plan = plan.with_prompt(on("red", 6))
    assert picture(plan, "red") == [0, 0, 0, 0, 1, 1, 6, 6, 6, 0, 0, 0]
    assert picture(plan, "blue") == [_, 1, 1, 1, 0, 0, 0, 0, 0, 1, 1, 1]


def test_deleting_an_object_keeps_what_a_swap_gave_the_other():
    swapped = Plan.of([on("red", 0), on("blue", 1)]).with_swap("red", "blue", 4)
    plan = swapped.without_object("blue")
    assert [planned.name for planned in plan.objects] == ["red"]
    assert plan.timeline.pieces["red"] == swapped.timeline.pieces["red"]
    assert picture(plan.with_prompt(on("blue", 9)), "blue") == [_] * 9 + [9] * 3


def test_extending_fills_only_what_nothing_covers():
    plan = Plan.of([on("red", 4), on("red", 8)])
    assert plan.extended("forward") == plan
    assert picture(plan.extended("backward"), "red") == [-4] * 4 + [4] * 4 + [8] * 4
    assert keys(plan.extended("both"))[4:] == keys(plan)[4:]


def test_two_objects_with_one_prompt_have_results_of_their_own():
    assert len(Plan.of([on("a", 0, "red"), on("b", 0, "red")]).timeline.tracklets()) == 2


def test_a_plan_with_thousands_of_prompts_can_be_copied():
    plan = Plan.of([on("red", frame) for frame in range(2000)], "backward")
    assert copy.deepcopy(plan).timeline == plan.timeline


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda plan: plan.with_name("red", "blue"), "already an object"),
        (lambda plan: plan.with_name("red", " "), "one line of text"),
        (lambda plan: plan.with_colour("red", "url(x)"), "#RRGGBB"),
        (lambda plan: plan.with_end("red", 2), "has a prompt"),
        (lambda plan: plan.with_end("red", 1), "is not tracked"),
        (lambda plan: plan.with_swap("red", "red"), "two objects"),
        (lambda plan: plan.with_swap("red", "bleu"), "no object 'bleu', only blue, red"),
        (lambda plan: plan.with_swap("red", "blue", 5, 5), "5:5"),
        (lambda plan: plan.without_prompt("red", 3), "no prompt on frame 3"),
        (lambda plan: plan.with_prompt(on("red", 3), "sideways"), "direction"),
        (lambda _: Plan.of([on("red", 3), on("red", 3)]), "two prompts on frame 3"),
        (lambda _: Plan.of(on(str(n), 0, "red") for n in range(MAX_OBJECTS + 1)), "limit"),
    ],
)
def test_bad_edits_are_refused(edit, message):
    with pytest.raises(FollowspotError, match=message):
        edit(Plan.of([on("red", 2), on("blue", 2)]))


@st.composite
def plans(draw):
    plan = Plan().with_object("a").with_object("b").with_object("c")
    names, frames = st.sampled_from("abc"), st.integers(0, 12)
    for _ in range(draw(st.integers(0, 10))):
        name, frame, kind = draw(names), draw(frames), draw(st.integers(0, 4))
        track = plan.tracks[name]
        if kind == 0 and (other := draw(names)) != name:
            plan = plan.with_swap(name, other, frame, draw(st.none() | st.integers(frame + 1, 14)))
        elif kind == 1 and track.keyframe_at(frame):
            plan = plan.without_prompt(name, frame)
        elif kind == 1 and track.tracklet_at(frame):
            plan = plan.with_end(name, frame)
        else:
            shapes = draw(st.sampled_from([{"mask": np.eye(4)}, {"points": [(1.5, 2)]}]))
            direction = draw(st.sampled_from([None, *DIRECTIONS]))
            plan = plan.with_prompt(Prompt(name, frame, **shapes), direction)
    return plan


@given(plans())
def test_a_plan_survives_json(plan):
    again = Plan.from_dict(json.loads(json.dumps(plan.to_dict())))
    assert (again, again.timeline) == (plan, plan.timeline)


@given(plans())
def test_no_result_is_shown_twice_and_each_prompt_shows_on_its_frame(plan):
    assert all(len(set(shown.values())) == len(shown) for shown in keys(plan))
    for prompt in plan.prompts:
        assert plan.tracks[prompt.object].tracklet_at(prompt.frame).prompt.frame == prompt.frame


@given(plans(), st.integers(0, 12), st.integers(1, 5))
def test_renaming_and_swapping_need_no_tracking(plan, start, length):
    assert plan.with_name("a", "z").timeline.tracklets() == plan.timeline.tracklets()
    once = plan.with_swap("a", "b", start, start + length)
    assert [set(shown.values()) for shown in keys(once)] == [set(s.values()) for s in keys(plan)]
    assert keys(once.with_swap("a", "b", start, start + length)) == keys(plan)


def test_a_class_follows_its_object_and_is_saved():
    plan = Plan.of([Prompt("a", 0, (0, 0, 5, 5)), Prompt("b", 0, (9, 0, 5, 5))])
    plan = Plan.from_dict(plan.with_classes({"a": "fish"}).with_name("a", "c").to_dict())
    assert [(each.name, each.class_name) for each in plan.timeline.at(3)] == [
        ("c", "fish"),
        ("b", None),
    ]
    assert plan.with_classes({"c": None}).classes == {}


def test_the_limit_is_on_the_objects_at_once():
    cast = tuple(PlannedObject(str(k), "#000000") for k in range(300))
    marks = [Mark(Prompt(str(k), 5 * k, (0, 0, 5, 5))) for k in range(300)]
    plan = Plan(cast, (*marks, *(End(str(k), 5 * k + 10) for k in range(300))))
    for frame in (1280, 255, 256, 1279):
        assert [each.id for each in plan.timeline.at(frame)] == [frame // 5, frame // 5 + 1]
    with pytest.raises(FollowspotError, match="300 objects at once"):
        Plan(cast, tuple(marks))
