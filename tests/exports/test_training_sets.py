"""Several runs as one set: shared classes, a split by video, and no doubtful labels."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pycocotools.coco import COCO
from run_checks import followspot, on, refusal
from stand_in import StandInTracker, make_run, standing_in, true_box, write_clip

from followspot import FollowspotError, Job, Plan, Run
from followspot.runs.absence import unaccounted
from followspot.runs.exports import export
from followspot.runs.exports.cvat import key_frames

VIDEOS = {f"v{n}": 3 + n for n in range(5)}  # with their numbers of frames


@pytest.fixture(scope="module")
def batch(tmp_path_factory):
    """Each video has a fish, and v0 alone also a crab."""
    folder = tmp_path_factory.mktemp("batch")
    rows = [
        f"{write_clip(folder / f'{v}.mp4', n)},fish,{true_box('red', 0)}" for v, n in VIDEOS.items()
    ]
    rows.insert(0, f"{folder / 'v0.mp4'},crab,{true_box('blue', 0)}")
    (folder / "all.csv").write_text("\n".join(["video,object,x,y,w,h", *rows]))
    with standing_in():
        assert (
            followspot("batch", folder / "all.csv", "--out", folder / "runs", "--no-overlay") == 0
        )
    return folder / "runs"


def splits(folder):
    """The videos that have images in each."""
    found = {"train": set(), "val": set()}
    for path in folder.glob("images/*/*.jpg"):
        found[path.parent.name].add(path.stem[:2])
    return found


def test_a_batch_becomes_one_yolo_set_that_is_split_by_video(batch, tmp_path):
    assert followspot("export", batch, "--format", "yolo", "--out", tmp_path) == 0
    data = yaml.safe_load((tmp_path / "data.yaml").read_text())
    assert data == {"train": "images/train", "val": "images/val", "names": {0: "crab", 1: "fish"}}
    train, val = splits(tmp_path).values()
    assert len(val) == 1 and train == VIDEOS.keys() - val and "v0" in train
    labels = list(tmp_path.glob("labels/*/*.txt"))
    assert len(labels) == sum(VIDEOS.values())
    for path in labels:
        assert (tmp_path / "images" / path.parent.name / f"{path.stem}.jpg").exists()
        numbers = [line[0] for line in path.read_text().splitlines()]
        assert numbers == (["0", "1"] if path.stem.startswith("v0") else ["1"])


def test_each_coco_split_is_one_file_with_the_same_categories(batch, tmp_path):
    export(batch, "coco", tmp_path, val=0.4)
    assert len(splits(tmp_path)["val"]) == 2
    for split, videos in splits(tmp_path).items():
        coco = COCO(tmp_path / f"annotations/instances_{split}.json")
        assert [category["name"] for category in coco.cats.values()] == ["crab", "fish"]
        assert len(coco.imgs) == sum(VIDEOS[video] for video in videos)
        for entry in coco.anns.values():
            image, is_fish = coco.imgs[entry["image_id"]], entry["category_id"] == 2
            assert tuple(entry["bbox"]) == true_box("red" if is_fish else "blue", image["frame_id"])
            assert (tmp_path / "images" / split / image["file_name"]).exists()
    with pytest.raises(FollowspotError, match="export them together"):
        export(batch / "v1", "coco", tmp_path, overwrite=True)


def test_sequences_get_a_folder_or_a_line_in_their_split(batch, tmp_path):
    mot = export(batch, "mot", tmp_path / "mot", val=["v3"], images=False)
    export(batch / "v3", "mot", mot, images=False, overwrite=True)  # which stays where it is
    assert [path.parent.name for path in mot.glob("val/*/seqinfo.ini")] == ["v3"]
    assert {path.read_text() for path in mot.glob("*/*/gt/labels.txt")} == {"object\n"}
    davis = export(batch, "davis", tmp_path / "davis", val=["v3"], images=False)
    lists = [
        (davis / f"ImageSets/2017/{split}.txt").read_text().split() for split in ("train", "val")
    ]
    assert lists == [["v0", "v1", "v2", "v4"], ["v3"]]


def test_a_video_keeps_its_split_as_the_set_grows(batch, tmp_path):
    export([batch / "v1", batch / "v2"], "yolo", tmp_path, val=["v2"])
    export(batch, "yolo", tmp_path, overwrite=True)
    export(batch / "v2", "yolo", tmp_path, overwrite=True)
    assert splits(tmp_path) == {"train": VIDEOS.keys() - {"v2"}, "val": {"v2"}}
    export(batch, "yolo", tmp_path, overwrite=True, val=0)
    assert splits(tmp_path) == {"train": VIDEOS.keys(), "val": set()}
    assert len(list(tmp_path.glob("labels/*/*"))) == sum(VIDEOS.values())


def test_runs_of_one_video_share_a_split_and_no_frames(batch, tmp_path):
    clip = Run.open(batch / "v4").record.source.path
    parts = [make_run(tmp_path / str(a), clip, [on("red", a)], frames=(a, a + 3)) for a in (0, 3)]
    out = export([*parts, batch / "v1"], "yolo", tmp_path / "set", classes="fish", val=["0"])
    assert splits(out) == {"train": {"v1"}, "val": {"v4"}}
    with pytest.raises(FollowspotError, match="same frames of one video"):
        export([parts[0], batch], "yolo", tmp_path / "both")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--format coco --out x.json", "can hold one run"),
        ("--format yolo --out x --val 20", "from 0 to below 1"),
        ("--format yolo --out x --val-run v9", "no run 'v9'"),
        ("--format cvat --out x --val 0.5", "has a validation split"),
    ],
)
def test_bad_options_get_one_line(batch, tmp_path, monkeypatch, capsys, options, message):
    monkeypatch.chdir(tmp_path)
    assert message in refusal(capsys, "export", batch, *options.split())
    assert not any(tmp_path.iterdir())


def kept(run, folder, **options):
    path = export(run, "coco", folder / "a.json", overwrite=True, **options)
    return [image["frame_id"] for image in json.loads(path.read_text())["images"]]


@pytest.mark.parametrize("doubt", [{"confidence": 0.04}, {"unsure": True}, {"risk": 0.7}])
def test_one_doubtful_object_takes_its_whole_frame_out(tmp_path, monkeypatch, caplog, doubt):
    find = StandInTracker._find

    def doubting(self, picture, name, state, taken):
        found = find(self, picture, name, state, taken)
        return replace(found, **doubt) if name == "red" and state["age"] == 3 else found

    monkeypatch.setattr(StandInTracker, "_find", doubting)
    run = make_run(
        tmp_path / "run", write_clip(tmp_path / "a.mp4", 5), [on("red", 0), on("blue", 0)]
    )
    assert kept(run, tmp_path) == [0, 1, 3, 4] and "left out 1 of 5 frames" in caplog.text
    assert kept(run, tmp_path, keep_doubtful=True) == [0, 1, 2, 3, 4]
    rows = np.loadtxt(export(run, "mot", tmp_path / "mot") / "gt/gt.txt", delimiter=",")
    assert rows[rows[:, 6] == 0, :2].tolist() == [[3, 1]]
    (mask,) = export(run, "davis", tmp_path / "davis").rglob("00002.png")
    assert np.unique(Image.open(mask)).tolist() == [0, 2, 255]


def test_an_object_that_may_be_in_view_unlabelled_takes_frames_out_until_a_person_says(tmp_path):
    clip = write_clip(tmp_path / "a.mp4", 30, hidden=[22, 23, 27, 28, 29])
    plan = Plan.of([on("blue", 0), on("red", 20)])  # red is marked late, lost, and lost again
    assert kept(make_run(tmp_path / "run", clip, plan), tmp_path) == [20, 21, 24, 25, 26]
    with standing_in(), Job.open(tmp_path / "run") as job:
        job.edit(job.plan.with_end("red", 27).extended("backward"))
        list(job.track())
        assert kept(job.run, tmp_path) == [n for n in range(30) if n not in (22, 23)]
        (span,) = job.run.review
        job.tick(span)
    assert kept(Run.open(tmp_path / "run"), tmp_path) == list(range(30))


def test_a_set_with_no_sound_frame_is_refused(tmp_path):
    plan = Plan.of([on("blue", 0), on("red", 21)]).with_end("blue", 25)
    run = make_run(tmp_path / "run", write_clip(tmp_path / "a.mp4", 26), plan)
    with pytest.raises(FollowspotError, match="--keep-doubtful"):
        export(run, "yolo", tmp_path / "set", every=30)


@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize(
    ("lefts", "doubtful"),
    [
        ([70, 76, 82, 88], 2),  # its last 12 pixels take two frames to go
        ([88, 88, 88, 88], 30),  # it stands at the edge
        ([10, 11, 12, 13], 30),  # it is lost far from it
    ],
)
def test_an_object_that_walks_out_of_the_picture_is_absent(lefts, doubtful, backwards):
    edges = np.array([[x, 40, min(x + 20, 100), 60] for x in lefts] + [[np.nan] * 4] * 30)
    step = -1 if backwards else 1
    flags = unaccounted(edges[::step], np.zeros(34, bool), (100, 100), 10)[::step]
    assert np.flatnonzero(flags).tolist() == list(range(4, 4 + doubtful))


def test_cvat_has_key_frames_only_at_ends_prompts_and_turns(tmp_path):
    run = make_run(
        tmp_path / "run", write_clip(tmp_path / "a.mp4", 80), [on("red", 0), on("red", 9)]
    )

    def keys(**options):
        root = ElementTree.parse(export(run, "cvat", tmp_path / "a.xml", overwrite=True, **options))
        return [int(box.get("frame")) for box in root.iterfind("track/box[@keyframe='1']")]

    assert keys() == [0, 9, 64, 79] and keys(every=1) == list(range(80))


@given(st.lists(st.tuples(*[st.integers(-4, 4)] * 2, *[st.integers(30, 36)] * 2), min_size=1))
def test_boxes_between_key_frames_stay_near_the_tracked_ones(steps):
    corners, sides = np.cumsum(steps, axis=0)[:, :2], np.array(steps)[:, 2:]
    edges = np.hstack([corners, corners + sides])
    keys = sorted(key_frames(edges, [], 100))
    drawn = np.transpose([np.interp(range(len(edges)), keys, edge[keys]) for edge in edges.T])
    assert (abs(drawn - edges) <= 0.1 * np.tile(sides, 2) + 1e-9).all()
