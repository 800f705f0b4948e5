"""Several videos, and a user's own files, in one folder."""

import json
import multiprocessing
import os
import shutil

import pytest
import yaml
from stand_in import make_run, true_box, write_clip

from followspot import FollowspotError, Prompt, Run
from followspot.runs.exports import export


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Of two videos with one name, which have one class in common."""
    made = []
    for count, names in ((4, ("fish", "crab")), (3, ("eel", "crab"))):
        folder = tmp_path_factory.mktemp("day")
        boxes = (true_box("red", 0), true_box("blue", 0))
        prompts = [Prompt(name, 0, box) for name, box in zip(names, boxes, strict=True)]
        made.append(make_run(folder / "run", write_clip(folder / "cage.mp4", count), prompts))
    return made


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("[!.]*")
        if path.is_file()
    }


def classes_by_file(folder):
    names = yaml.safe_load((folder / "data.yaml").read_text())["names"]
    return sorted(
        [names[int(line.split()[0])] for line in path.read_text().splitlines()]
        for path in (folder / "labels/train").iterdir()
    )


@pytest.mark.parametrize("format", ["yolo", "yolo-seg", "coco", "davis"])
def test_a_second_video_joins_and_each_replaces_only_its_own(runs, tmp_path, format):
    common = ("data.yaml", "davis_semantics.json", "ImageSets/2017/val.txt")
    first = contents(export(runs[0], format, tmp_path))
    first = {name: data for name, data in first.items() if name not in common}
    both = contents(export(runs[1], format, tmp_path, overwrite=True))
    assert first.items() <= both.items() and len(list(tmp_path.rglob("*.jpg"))) == 7
    assert contents(export(runs[1], format, tmp_path, overwrite=True)) == both
    export(runs[1], format, tmp_path, overwrite=True, images=False)
    assert first.items() <= contents(tmp_path).items() and len(list(tmp_path.rglob("*.jpg"))) == 4
    if format == "davis":
        assert len((tmp_path / common[2]).read_text().split()) == 2
    elif format != "coco":
        assert classes_by_file(tmp_path) == [["eel", "crab"]] * 3 + [["fish", "crab"]] * 4


@pytest.mark.parametrize("second", ["mot", "yolo"])
def test_another_videos_sequence_is_never_replaced(runs, tmp_path, second):
    before = contents(export(runs[0], "mot", tmp_path))
    with pytest.raises(FollowspotError, match="choose another folder"):
        export(runs[1], second, tmp_path, overwrite=True)
    assert contents(tmp_path) == before


def test_a_users_own_data_yaml_stays_and_gives_the_numbers(runs, tmp_path):
    text = "train: images/train\nval: ../mine\nnames: [no, fish, crab]  # mine\n"
    export(runs[0], "yolo", tmp_path)
    (tmp_path / "data.yaml").write_text(text)
    export(runs[0], "yolo", tmp_path, overwrite=True)
    assert classes_by_file(tmp_path) == [["fish", "crab"]] * 4
    with pytest.raises(FollowspotError, match="has no class 'eel'"):
        export(runs[1], "yolo", tmp_path, overwrite=True)
    export(runs[0], "coco", tmp_path, overwrite=True)
    assert (tmp_path / "data.yaml").read_text() == text


def test_a_class_order_numbers_separate_exports_alike(runs, tmp_path):
    for number, run in enumerate(runs):
        out = export(run, "yolo", tmp_path / str(number), class_order=["fish", "eel", "crab"])
        lines = (out / "labels/train/cage_000000.txt").read_text().splitlines()
        assert [line[0] for line in lines] == [str(number), "2"]


def test_a_moved_run_still_owns_its_files(runs, tmp_path):
    run = Run.open(shutil.copytree(runs[0].path, tmp_path / "run"))
    before = contents(export(run, "mot", tmp_path / "set"))
    moved = Run.open(run.path.rename(tmp_path / "moved"))
    assert contents(export(moved, "mot", tmp_path / "set", overwrite=True)) == before


def test_an_earlier_releases_files_belong_to_nobody_known(runs, tmp_path):
    before = contents(export(runs[0], "yolo", tmp_path))
    (tmp_path / ".followspot-files.json").write_text(json.dumps(list(before)))
    with pytest.raises(FollowspotError, match="not known to come from this run"):
        export(runs[1], "yolo", tmp_path, overwrite=True, classes="crab")
    assert contents(tmp_path) == before


def killed_export(run, out):
    export(Run.open(run), "yolo", out, overwrite=True, progress=lambda n, _: n == 3 and os._exit(9))


@pytest.mark.skipif(os.name != "posix", reason="forks")
def test_a_killed_export_leaves_nothing_in_the_data_set(runs, tmp_path):
    export(runs[0], "yolo", tmp_path / "set")
    before = sorted(tmp_path.rglob("*"))
    arguments = runs[1].path, tmp_path / "set"
    process = multiprocessing.get_context("fork").Process(target=killed_export, args=arguments)
    process.start()
    process.join(60)
    assert process.exitcode == 9 and sorted(tmp_path.rglob("*")) == before
    export(runs[1], "mot", tmp_path / "later.txt")
    assert not list(runs[1].path.glob(".followspot-partial*"))
