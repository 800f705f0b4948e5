"""Annotations as prompts: sparse ones become dense masks, and each export comes back in."""

import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from run_checks import followspot, frames_of, refusal
from stand_in import make_run, standing_in, true_box, write_clip

from followspot import Box, Plan, Prompt, Run, read_prompts
from followspot.runs.annotations import Annotation, Annotations
from followspot.runs.annotations.linking import link
from followspot.runs.annotations.objects import objects_of, with_objects
from followspot.runs.exports import FORMATS, export

NAMES = {"red": '=1+1, "é" <b>&amp; 鼠', "blue": "../no: #x"}
FRAMES = range(2, 12)


@pytest.fixture(autouse=True)
def network():
    with standing_in() as network:
        yield network


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    clip = write_clip(folder / "mon clip é.mp4", 14, hidden=(6, 7))
    plan = Plan.of([Prompt(NAMES[c], n, true_box(c, n)) for c, n in (("red", 2), ("blue", 4))])
    plan = plan.with_classes({NAMES["red"]: "cat", NAMES["blue"]: "dog"})
    return make_run(folder / "run", clip, plan, frames=(FRAMES.start, FRAMES.stop))


def tracked(source, prompts, out, *words):
    assert (
        followspot("track", source, "--prompts", prompts, "--out", out, "--no-overlay", *words) == 0
    )
    return Run.open(out)


def masks(run, shift=0):
    return {(r.frame + shift, one.id): one.mask for r in run.results() for one in r if one.mask}


def mot(path, *rows):
    """Each row is an id, a square and a frame from 0."""
    boxes = ((n + 1, track, true_box(square, n).moved(1, 1)) for track, square, n in rows)
    path.write_text("".join(f"{frame},{track},{box}\n" for frame, track, box in boxes))
    return path


FILES = [(name, format.suffix) for name, format in FORMATS.items() if format.suffix]


@pytest.mark.parametrize(("format", "suffix"), [*((name, "") for name in FORMATS), *FILES])
def test_every_export_comes_back_in(run, tmp_path, format, suffix):
    out = export(run, format, tmp_path / f"set{suffix}", images=False, keep_doubtful=True)
    again = tracked(run.record.source.path, out, tmp_path / "run", "--frames", "2:12")
    assert masks(again) == masks(run)
    if format in ("coco", "cvat", "cvat-seg", "dlc"):
        assert again.objects == run.objects
    if format != "dlc" and suffix != ".txt":
        assert list(again.plan.classes.values()) == ["cat", "dog"]
    if format in ("coco", "cvat-seg", "davis", "yolo-seg"):  # the very masks are the prompts
        assert {
            (p.frame, again.objects.index(p.object) + 1): p.mask for p in again.prompts
        } == masks(run)


@pytest.mark.parametrize(("format", "images"), [("mot", "img1"), ("yolo", "images/train")])
def test_an_export_fits_its_own_images_too(run, tmp_path, format, images):
    out = export(run, format, tmp_path / "set", keep_doubtful=True)
    again = tracked(out / images, out, tmp_path / "run")
    assert masks(again, FRAMES.start).keys() == masks(run).keys()


@pytest.mark.parametrize("format", FORMATS)
def test_each_video_finds_itself_in_a_set_of_several(run, tmp_path, format):
    clip = write_clip(tmp_path / Path(run.name).name, 5)  # of the same name
    other = make_run(tmp_path / "other", clip, [Prompt("eel", 0, true_box("blue", 0))])
    out = export([run, other], format, tmp_path / "set", images=False, keep_doubtful=True)
    assert masks(tracked(clip, out, tmp_path / "run")) == masks(other)


def test_sparse_boxes_become_dense_masks_with_the_same_ids(tmp_path):
    clip = write_clip(tmp_path / "a.mp4", 36, hidden=[*range(4), *range(25, 36)])
    rows = [(31, "red", 10), (31, "red", 20), *((7, "blue", n) for n in (0, 10, 20, 30))]
    run = tracked(clip, mot(tmp_path / "gt.txt", *rows), tmp_path / "run")
    lines = export(run, "mot", tmp_path / "dense.txt").read_text().splitlines()
    dense = [(31, "red", n) for n in range(4, 25)] + [(7, "blue", n) for n in range(36)]
    expected = mot(tmp_path / "truth.txt", *dense).read_text().splitlines()
    assert {line.rsplit(",", 4)[0] for line in lines} == set(expected)
    assert frames_of(run, "31") == list(range(1, 30))  # between the frames that leave it out


def test_frames_choose_among_the_annotations(tmp_path, capsys):
    clip = write_clip(tmp_path / "a.mp4", 30)
    path = mot(tmp_path / "gt.txt", *((1, "red", n) for n in (0, 10, 20, 500)))
    run = tracked(clip, path, tmp_path / "run", "--frames", "5:15")
    assert frames_of(run, "1") == list(range(5, 15))
    words = ["track", clip, "--prompts", path, "--out", tmp_path / "no"]
    assert "nothing is annotated" in refusal(capsys, *words, "--frames", "21:29")
    assert "no frame 500" in refusal(capsys, *words)


@pytest.mark.parametrize(
    ("direction", "frames"),
    [("forward", range(4, 12)), ("both", range(12)), ("backward", range(9))],
)
def test_the_direction_says_what_is_tracked_beyond_the_annotations(tmp_path, direction, frames):
    path = mot(tmp_path / "gt.txt", (1, "red", 4), (1, "red", 8))
    run = tracked(
        write_clip(tmp_path / "a.mp4", 12), path, tmp_path / "run", "--direction", direction
    )
    assert frames_of(run, "1") == list(frames)


def test_a_file_that_marks_each_object_once_ends_none(tmp_path):
    path = mot(tmp_path / "gt.txt", (1, "red", 0), (2, "blue", 5))
    run = tracked(write_clip(tmp_path / "a.mp4", 9), path, tmp_path / "run")
    assert (frames_of(run, "1"), frames_of(run, "2")) == (list(range(9)), list(range(5, 9)))


def test_a_manifest_and_a_correction_take_annotations(run, tmp_path, capsys):
    clip = write_clip(tmp_path / "a.mp4", 4)
    mot(tmp_path / "a.txt", (5, "red", 0))
    (tmp_path / "videos.csv").write_text(f"video,prompts\n{clip.name},a.txt\n")
    assert followspot("batch", tmp_path / "videos.csv", "--out", tmp_path, "--no-overlay") == 0
    words = ["correct", tmp_path / "a", "--prompts", mot(tmp_path / "b.txt", (6, "blue", 1))]
    assert "--add" in refusal(capsys, *words)
    assert followspot(*words, "--add", "--no-overlay") == 0
    assert Run.open(tmp_path / "a").objects == ["5", "6"]
    assert "already an object named '6'" in refusal(capsys, *words, "--add")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,-1,9,9,9,9,0.9", "for --detections"),
        ("1,4,9,9,9,9\n1,4,30,9,9,9", "the id 4 is twice on frame 0"),
        ("1,4,900,9,9,9", "no box or mask"),
    ],
)
def test_what_cannot_be_prompts_gets_one_line(run, tmp_path, capsys, text, message):
    (tmp_path / "a.txt").write_text(text)
    words = ["track", run.record.source.path, "--prompts", tmp_path / "a.txt"]
    assert message in refusal(capsys, *words, "--out", tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_set_is_read_without_its_ledger_and_for_a_renamed_video(run, tmp_path):
    out = export(run, "yolo", tmp_path / "set", images=False, keep_doubtful=True)
    (out / ".followspot-files.json").unlink()
    clip = shutil.copy(run.record.source.path, tmp_path / "renamed.mp4")
    again = tracked(clip, out / "labels/train", tmp_path / "run", "--frames", ":12")
    assert again.objects == ["cat", "dog"]


def at(frame, x, track=None, **values):
    return Annotation(frame, Box(x, 0, 10, 10), track=track, **values)


def test_without_ids_each_box_continues_the_nearest_of_its_class():
    first = [at(0, 0, label="a"), at(0, 30, label="a"), at(0, 14, label="b")]
    second = [at(5, 36, label="a"), at(5, 12, label="a"), at(5, 500, label="a")]
    tracks = link([*first, *second, at(9, 300, label="b")], [0, 5, 9])
    assert [[item.box.x for item in track] for track in tracks] == [
        [0, 12],
        [30, 36],
        [14, 300],
        [500],
    ]


def test_an_occluded_box_keeps_its_object_and_is_no_prompt():
    items = [at(0, 0, 1), at(5, 0, 1, occluded=True), at(9, 0, 1)]
    (only,) = objects_of(Annotations(items, {0, 5, 9}))
    assert ([prompt.frame for prompt in only.prompts], only.absences) == ([0, 9], [])


@pytest.mark.parametrize("ends", [{}, {2: []}], ids=["listed", "cvat"])
def test_a_box_behind_others_of_its_class_is_no_prompt_but_is_tracked(ends):
    def box(frame, track, x, w, label="person"):
        return Annotation(frame, Box(x, 0, w, 40), track=track, label=label)

    items = [box(n, k, x, 20) for n in (0, 5, 10, 15) for k, x in ((1, 0), (3, 18))]
    items += [box(5, 2, 14, 10), box(10, 2, 60, 10), box(15, 2, 14, 10)]
    items += [box(n, 4, 2, 8, "face") for n in (0, 5)]
    objects = objects_of(Annotations(items, {0, 5, 10, 15}, ends))
    prompted = [[prompt.frame for prompt in each.prompts] for each in objects]
    assert prompted == [[0, 5, 10, 15], [10], [0, 5, 10, 15], [0, 5]]
    timeline = with_objects(Plan(), objects, range(20), "forward").timeline
    frames = [n for n in range(20) if any(shown.name == "2" for shown in timeline.at(n))]
    assert frames == list(range(5 if ends else 1, 20))


@given(st.lists(st.tuples(st.integers(1, 4), st.booleans()), min_size=2, max_size=7))
def test_an_object_is_tracked_just_beside_the_labelled_frames_that_list_it(steps):
    frames = [sum(step for step, _ in steps[: n + 1]) for n in range(len(steps))]
    own = [frame for frame, (_, is_there) in zip(frames, steps, strict=True) if is_there]
    items = [at(frame, 0, 1) for frame in frames] + [at(frame, 50, 2) for frame in own]
    plan = with_objects(Plan(), objects_of(Annotations(items, set(frames))), range(40), "forward")
    assert Plan.from_dict(plan.to_dict()) == plan
    for frame in range(40):
        before = max((n for n in frames if n <= frame), default=None)
        after = min((n for n in frames if n >= frame), default=None)
        expected = before is not None and (before in own or after in own)
        assert any(shown.name == "2" for shown in plan.timeline.at(frame)) == expected


def test_python_reads_a_file_as_the_command_does(run, tmp_path):
    labels = export(run, "mot", tmp_path / "gt.txt")
    source = run.record.source.path
    assert read_prompts(labels, source) == tracked(source, labels, tmp_path / "again").plan
