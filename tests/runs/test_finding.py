"""Objects from detections, end to end, on the stand-in tracker and squares that come and go."""

import json
import signal
import sys
import time
from collections import Counter

import cv2
import numpy as np
import pytest
from PIL import Image
from run_checks import assert_valid, followspot, frames_of, launch, read_tracks, refusal, tables
from stand_in import standing_in

from followspot import (
    Box,
    Detection,
    Finding,
    FollowspotError,
    Job,
    Plan,
    Prompt,
    Request,
    Run,
    track,
)

FRAMES, FPS = 150, 20
COLOURS = {"red": (230, 30, 30), "blue": (30, 60, 230), "green": (30, 220, 40)}


def place(name, frame):
    """Red stays. Blue comes in from the left, and goes out on the right. Green is there on
    the frames 90:110."""
    box = {
        "red": Box(20 + frame // 2, 8, 16, 16),
        "blue": Box(4 * (frame - 27), 40, 16, 16),
        "green": Box(100, 70, 16, 16),
    }[name]
    is_there = name != "green" or 90 <= frame < 110
    return box.intersection(Box(0, 0, 160, 96)) if is_there else None


def present(name):
    return [frame for frame in range(FRAMES) if place(name, frame)]


def pictures(where=place, count=FRAMES):
    frames = np.full((count, 96, 160, 3), 120, np.uint8)
    for index, frame in enumerate(frames):
        frame[-1, -1] = index  # so that a detector can tell
        for name, colour in COLOURS.items():
            if box := where(name, index):
                frame[box.y : box.bottom, box.x : box.right] = colour
    return frames


def squares_in(rgb):
    boxes = (Box.of(cv2.inRange(rgb, colour, colour) > 0) for colour in COLOURS.values())
    return [Detection(box, 0.9, "square") for box in boxes if box]


def saved(folder, frames):
    folder.mkdir(exist_ok=True)
    for index, frame in enumerate(frames):
        Image.fromarray(frame).save(folder / f"{index:04}.png", compress_level=1)
    return folder


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("coming"), pictures())


@pytest.fixture(scope="module")
def mot(tmp_path_factory):
    path = tmp_path_factory.mktemp("mot") / "found.txt"
    boxes = ((frame, place(name, frame)) for frame in range(FRAMES) for name in COLOURS)
    rows = (f"{n + 1},-1,{b.x + 1},{b.y + 1},{b.w},{b.h},0.9,-1,-1,-1\n" for n, b in boxes if b)
    path.write_text("".join(rows) + "5,-1,100,70,9,9,0.1,-1,-1,-1\n")
    return path


def found(folder, clip, find, prompts=()):
    request = Request(clip, Plan.of(prompts), find=find, fps=FPS)
    with standing_in(), Job.create(folder, request) as job:
        list(job.track(bursts=True))
    return Run.open(folder)


def assert_all_three(run, stem="square"):
    assert run.complete and run.objects == [f"{stem}{n}" for n in (1, 2, 3)]
    for name, colour in zip(run.objects, COLOURS, strict=True):
        boxes = [(row.frame, Box(*row[5:9])) for row in run.rows() if row.object == name]
        assert boxes == [(frame, place(colour, frame)) for frame in present(colour)]


def test_each_object_is_tracked_from_where_it_entered_until_it_left(clip, tmp_path):
    looks = []

    def detect(rgb):
        looks.append(rgb[-1, -1, 0])
        return squares_in(rgb)

    run = found(tmp_path, clip, detect)
    assert_all_three(run)
    assert_valid(tmp_path)
    assert len(looks) < FRAMES / 6
    assert set(run.classes.values()) == {run.result(40)["square2"].class_name} == {"square"}


def test_an_object_that_has_left_costs_nothing(clip, tmp_path, stand_in):
    with Job.create(tmp_path, Request(clip, fps=FPS, find=squares_in)) as job:
        list(job.track(bursts=True))
    objects_on = Counter(frame for _, frame in stand_in.tracked)
    assert objects_on[45] == 2 and objects_on[10] == 1
    assert objects_on[100] == 2  # red and green


def test_repeats_parts_and_flickers_make_no_object(clip, tmp_path):
    def noisy(rgb):
        true, frame = squares_in(rgb), int(rgb[-1, -1, 0])
        repeats = [Detection(each.box.moved(1, 1), 0.8, "square") for each in true]
        parts = [Detection((*each.box[:2], 6, 6), 0.7, "square") for each in true]
        other_class = [Detection(each.box, 0.6, "tile") for each in true]
        flicker = [Detection((5, 70, 12, 12), 0.99, "square")] * (frame % 20 < 4)
        return true + repeats + parts + other_class + flicker

    assert_all_three(found(tmp_path, clip, noisy))


def test_an_object_that_the_detector_long_missed_is_tracked_back(clip, tmp_path):
    run = found(tmp_path, clip, lambda rgb: squares_in(rgb) if rgb[-1, -1, 0] > 115 else [])
    assert frames_of(run, "square1") == present("red")


def test_a_track_that_is_no_longer_confirmed_ends_but_not_a_marked_one(clip, tmp_path):
    def early(rgb):
        return squares_in(rgb) if rgb[-1, -1, 0] < 15 else []

    assert frames_of(found(tmp_path / "a", clip, early), "square1")[-1] in range(14, 25)
    run = found(tmp_path / "b", clip, early, [Prompt("mine", 0, place("red", 0))])
    assert run.classes == {"mine": "square"} and frames_of(run, "mine") == present("red")


def test_a_mark_on_a_later_frame_takes_over_the_found_object(clip, tmp_path):
    run = found(tmp_path, clip, squares_in, [Prompt("mine", 80, place("red", 80))])
    assert len(run.objects) == 3
    assert [row.frame for row in run.rows() if row.object == "mine" and row.visible] == present(
        "red"
    )


def test_an_empty_arena_yields_no_object(tmp_path, stand_in, capsys):
    empty = saved(tmp_path / "empty", pictures(lambda *_: None, 20))
    run = found(tmp_path / "run", empty, Finding(squares_in, count=2))
    assert run.complete and run.objects == [] and read_tracks(run.path) == []
    assert followspot("track", empty, "--out", run.path, "--resume") == 0
    assert "none found" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("rows", "objects"),
    [
        ([(9, 24)], 0),
        ([(9, 24), (40, 130)], 0),
        ([(9, 24), (10, 24), (20, 29), (21, 30)], 0),
        ([(0, 20), (10, 25), (20, 30)], 1),
    ],
)
def test_a_file_may_skip_frames_but_its_flickers_are_no_object(
    clip, tmp_path, rows, objects, stand_in
):
    (path := tmp_path / "det.txt").write_text("".join(f"{n + 1},-1,{x},9,16,16\n" for n, x in rows))
    assert len(list(track(clip, find=path, fps=FPS, frames=(0, 45)))[-1]) == objects


def test_a_slow_detector_looks_sooner_for_a_lost_object(stand_in):
    def where(name, frame):
        return Box(20, 8, 16, 16) if name == ("red" if frame < 20 else "blue") else None

    *_, last = track(pictures(where, 45), find=Finding(squares_in, every=5), fps=FPS)
    assert [(each.object, each.visible) for each in last] == [("square1", True)]


def test_a_doubtful_detection_confirms_an_object_but_starts_none(stand_in):
    def sure_of_red_at_first(rgb):
        is_early = rgb[-1, -1, 0] < 10
        return [Detection(each.box, 0.9 if is_early else 0.5) for each in squares_in(rgb)]

    finding = Finding(sure_of_red_at_first)
    finding.detector.sure_score = 0.8
    *_, last = track(pictures(count=100), find=finding, fps=FPS)
    assert [each.box for each in last] == [place("red", 99)]


def test_a_count_neither_adds_nor_drops(clip, tmp_path):
    run = found(tmp_path, clip, Finding(squares_in, count=2))
    assert run.objects == ["square1", "square2"]
    assert all(frames_of(run, name) == list(range(FRAMES)) for name in run.objects)
    # The tracker cannot know the green square for the blue one, but there are only two.
    assert run.result(108)["square2"].box == place("green", 108)


def test_a_known_extra_is_not_taken_for_an_animal_that_hides(tmp_path):
    def where(name, frame):
        boxes = {"red": Box(20, 8, 16, 16) if frame < 40 else None, "green": Box(99, 70, 16, 16)}
        return boxes.get(name)

    clip = saved(tmp_path / "clip", pictures(where, 70))
    run = found(tmp_path / "run", clip, Finding(squares_in, count=1))
    assert [row.visible for row in run.rows()] == [True] * 40 + [False] * 30


def test_a_lost_object_that_is_detected_nearby_keeps_its_name(tmp_path):
    def where(name, frame):  # it changes colour, which loses the stand-in
        return Box(20 + frame, 8, 16, 16) if name == ("red" if frame < 20 else "blue") else None

    run = found(tmp_path / "run", saved(tmp_path / "clip", pictures(where, 60)), squares_in)
    assert run.objects == ["square1"] and run.result(59)[0].box == where("blue", 59)


def test_track_is_causal_and_yields_every_frame(stand_in):
    frames = pictures()
    whole = list(track(frames, find=squares_in, fps=FPS))
    assert [each.frame for each in whole] == list(range(FRAMES))
    assert [each.objects for each in track(iter(frames[:45]), find=squares_in, fps=FPS)] == [
        each.objects for each in whole[:45]
    ]
    assert list(track(frames[:45], find=squares_in, fps=FPS)) == whole[:45]
    assert [[one.id for one in whole[k]] for k in (0, 20, 50, 80)] == [[], [1], [1, 2], [1]]


def test_supervisions_detections_for_one_frame_start_objects_there(stand_in):
    supervision = pytest.importorskip("supervision")
    detections = supervision.Detections(
        np.array([[20.0, 8, 36, 24]]), data={"class_name": np.array(["tile"])}
    )
    results = list(track(pictures(), find={0: detections}, fps=FPS))
    assert all(each["tile1"].box == place("red", each.frame) for each in results)
    assert list(results[-1].to_detections().data["class_name"]) == ["tile"]


def test_found_objects_are_corrected_and_deleted_like_others(clip, mot, tmp_path, stand_in):
    words = ["--out", tmp_path, "--fps", FPS]
    assert followspot("track", clip, "--detections", mot, *words) == 0
    assert_all_three(Run.open(tmp_path), "object")
    edits = ["--delete", "object3", "--rename", "object1", "red", "--no-overlay"]
    mark = ["--box", f"object2={place('blue', 50)}", "--frame", 50]
    assert followspot("correct", tmp_path, *edits, *mark) == 0
    run = Run.open(tmp_path)
    assert run.classes == {"red": "object", "object2": "object"} and run.complete
    assert frames_of(run, "object2") == present("blue")


def test_a_run_that_is_paused_again_and_again_equals_the_unbroken_one(clip, tmp_path, stand_in):
    whole, request = (
        found(tmp_path / "a", clip, squares_in),
        Request(clip, fps=FPS, find=squares_in),
    )
    for _ in range(FRAMES):
        with Job.resume(tmp_path / "b", request) as job:
            list(zip(range(19), job.track(), strict=False))
        if Run.open(tmp_path / "b").complete:
            break
    assert tables(tmp_path / "b") == tables(whole.path)


def test_an_edit_while_it_finds_is_kept(clip, tmp_path, stand_in):
    with Job.create(tmp_path, Request(clip, fps=FPS, find=squares_in)) as job:
        for result in job.track():
            if result.frame == 30 and "square1" in job.plan.tracks:
                job.edit(job.plan.with_colour("square1", "#123456"))
    assert_all_three(run := Run.open(tmp_path))
    assert run.colours["square1"] == "#123456"


def test_a_killed_run_resumes(clip, mot, tmp_path, stand_in):
    words = ["track", clip, "--out", tmp_path, "--resume", "--no-overlay"]
    for frame in (40, 100):
        options = {"delay": 0.01, "checkpoint": 0.2}
        with launch(*words, "--detections", mot, "--fps", FPS, **options) as process:
            while process.poll() is None and scanned(tmp_path) < frame:
                time.sleep(0.01)
            process.kill()
            assert process.wait() in (0, -signal.SIGKILL), process.stderr.read()
        assert_valid(tmp_path)
    assert followspot(*words) == 0
    assert_all_three(Run.open(tmp_path), "object")


def scanned(folder):
    path = folder / "run.json"
    return json.loads(path.read_text())["scan"]["reached"] if path.exists() else -1


def test_a_resume_needs_the_same_detector(clip, tmp_path, stand_in):
    Job.create(tmp_path, Request(clip, find=squares_in)).close()
    with pytest.raises(FollowspotError, match="other options for finding"):
        Job.resume(tmp_path, Request(clip, find=Finding(squares_in, count=2)))
    with Job.open(tmp_path) as job, pytest.raises(FollowspotError, match="its detector again"):
        list(job.track())


def test_a_batch_finds_in_each_video(clip, mot, tmp_path, stand_in):
    (tmp_path / "list.csv").write_text(f"video,run,fps,detections\n{clip},a,{FPS},{mot}\n")
    words = ["batch", tmp_path / "list.csv", "--out", tmp_path / "out", "--no-overlay"]
    assert followspot(*words) == 0
    assert_all_three(Run.open(tmp_path / "out/a"), "object")


def test_bad_input_gets_one_line_and_leaves_nothing(
    clip, mot, tmp_path, capsys, monkeypatch, stand_in
):
    (bad := tmp_path / "bad.txt").write_text("1,-1,5,5,9,9,1\n2,-1,five,5,9,9,1\n")
    (long := tmp_path / "long.txt").write_text("900,-1,5,5,9,9,1\n")
    monkeypatch.setitem(sys.modules, "torch", None)
    for words, cause in (
        (["--find", "person"], "[find]"),
        (["--find", " , "], "say what to find"),
        (["--detections", bad], "line 2"),
        (["--detections", long], "900 frames"),
        (["--detections", tmp_path / "absent.txt"], "absent.txt"),
        (["--detections", mot, "--count", 0], "from 1 to 256"),
        (["--detections", mot, "--detector", "a/b"], "goes with words"),
        (["--detections", mot, "--direction", "backward"], "going forwards"),
        (["--box", "1,1,9,9", "--count", 2], "--count goes with"),
    ):
        assert cause in refusal(capsys, "track", clip, "--out", tmp_path / "run", *words)
        assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ([(1, 2, 3, 4)], "not tuple"),
        (None, "not NoneType"),
        ([Detection((0.1, 0.1, 0.5, 0.5))], "fractions"),
    ],
)
def test_a_function_that_answers_wrongly_is_told_so(answer, cause, stand_in):
    with pytest.raises(FollowspotError, match=cause):
        list(track(pictures(count=3), find=lambda rgb: answer))


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_clip_too_short_for_anything_to_persist_still_gives_its_objects(count, stand_in):
    *_, last = track(pictures(count=count), find=squares_in, fps=FPS, frames=(0, count))
    assert [each.box for each in last] == [place("red", count - 1)]
