"""Each format is loaded by a reader that someone else wrote."""

import configparser
import json
import shutil
from xml.etree import ElementTree

import cv2
import motmetrics
import numpy as np
import pytest
import supervision
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image
from pycocotools.coco import COCO
from stand_in import SIZE, make_run, true_box, write_clip

from followspot.cli.main import main
from followspot.errors import FollowspotError
from followspot.masks import Mask
from followspot.prompts import Prompt
from followspot.runs.exports import FORMATS, export
from followspot.runs.exports.polygons import outline

RED, BLUE = '=1+1, "é" <b>&amp; 鼠', "../no: #x"
HIDDEN = (6, 7)
FRAMES = range(2, 14)
# (frame, object's position, box): red is hidden for a while, and blue starts late.
BOXES = {(frame, 0, true_box("red", frame)) for frame in FRAMES if frame not in HIDDEN} | {
    (frame, 1, true_box("blue", frame)) for frame in FRAMES if frame >= 4
}


def track(folder):
    clip = write_clip(folder / "mon clip é.mp4", FRAMES.stop, hidden=HIDDEN)
    prompts = [Prompt(RED, 2, true_box("red", 2)), Prompt(BLUE, 4, true_box("blue", 4))]
    return make_run(folder / "run", clip, prompts)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return track(tmp_path_factory.mktemp("exports"))


def frame_of(name):
    return int(str(name).removesuffix(".jpg")[-6:])


def assert_images(run, paths, frames=FRAMES):
    """Each image is nearer to its own frame than to any other."""
    with run.open_source() as source:
        pictures = np.array([frame.rgb() for frame in source.frames()], int)
    found = [abs(pictures - np.asarray(Image.open(p))).mean((1, 2, 3)).argmin() for p in paths]
    assert found == list(frames)


def boxes_in(dataset):
    return {
        (frame_of(path), int(number), (left, top, right - left, bottom - top))
        for path, _, detections in dataset
        for (left, top, right, bottom), number in zip(
            detections.xyxy.round(2).tolist(), detections.class_id, strict=True
        )
    }


@pytest.mark.parametrize("name", ["results.txt", "sequence"])
def test_mot(run, tmp_path, name):
    out = export(run, "mot", tmp_path / name)
    table = motmetrics.io.loadtxt(out if out.is_file() else out / "gt" / "gt.txt", fmt="mot16")
    rows = table[["X", "Y", "Width", "Height"]].iterrows()
    first = FRAMES.start if out.is_dir() else 0  # a file goes with the source's own frames
    assert {(frame - 1 + first, track - 1, tuple(box)) for (frame, track), box in rows} == BOXES
    if out.is_dir():
        assert set(table["ClassId"]) == {1}
        assert_images(run, [out / "img1" / f"{n + 1:06}.jpg" for n in range(len(FRAMES))])
        (facts := configparser.ConfigParser()).read(out / "seqinfo.ini", encoding="utf-8")
        keys = ("frameRate", "seqLength", "imWidth")
        assert [facts.getint("Sequence", key) for key in keys] == [20, 12, 160]
        assert int((out / "first_frame.txt").read_text()) == first


def test_coco(run, tmp_path):
    export(run, "coco", tmp_path, keep_doubtful=True)
    annotations, images = tmp_path / "annotations/instances_train.json", tmp_path / "images/train"
    coco = COCO(annotations)
    assert [coco.cats[number]["name"] for number in (1, 2)] == [RED, BLUE]
    found = set()
    for entry in coco.anns.values():
        frame, number = coco.imgs[entry["image_id"]]["frame_id"], entry["category_id"] - 1
        found.add((frame, number, tuple(entry["bbox"])))
        mask = run.result(frame)[number].mask
        assert np.array_equal(coco.annToMask(entry), mask.to_array())
        assert (entry["area"], entry["attributes"]["track_id"]) == (mask.area, number + 1)
    assert found == BOXES and min(coco.anns) == 1
    assert_images(run, [images / image["file_name"] for image in coco.imgs.values()])
    dataset = supervision.DetectionDataset.from_coco(str(images), str(annotations), True)
    assert boxes_in(dataset) == BOXES
    alone = export(run, "COCO", tmp_path / "alone.JSON", keep_doubtful=True)
    assert alone.read_bytes() == annotations.read_bytes()


@pytest.mark.parametrize("format", ["yolo", "yolo-seg"])
def test_yolo(run, tmp_path, format):
    export(run, format, tmp_path, keep_doubtful=True)
    places = ("images/train", "labels/train", "data.yaml")
    dataset = supervision.DetectionDataset.from_yolo(*(str(tmp_path / place) for place in places))
    assert dataset.classes == sorted([RED, BLUE]) == [BLUE, RED]
    assert boxes_in(dataset) == {(frame, 1 - position, box) for frame, position, box in BOXES}
    assert_images(run, sorted(dataset.image_paths))


@pytest.mark.parametrize("name", ["a.xml", "task"])
def test_cvat(run, tmp_path, name):
    out = export(run, "cvat", tmp_path / name)
    root = ElementTree.parse(out if out.is_file() else out / "annotations.xml").getroot()
    first = FRAMES.start if out.is_dir() else 0
    assert int(root.findtext("meta/task/size")) == FRAMES.stop - first
    assert [name.text for name in root.iterfind("meta/task/labels/label/name")] == [RED, BLUE]
    found, outside = set(), []
    for element in root.iter("track"):
        number = int(element.get("id"))
        assert element.get("label") == (RED, BLUE)[number]
        for box in element:
            frame, x, y, right, bottom = (
                int(box.get(k)) for k in ("frame", "xtl", "ytl", "xbr", "ybr")
            )
            if box.get("outside") == "1":
                outside.append((frame + first, number))
            else:
                found.add((frame + first, number, (x, y, right - x, bottom - y)))
    assert (found, outside) == (BOXES, [(HIDDEN[0], 0)])
    if out.is_dir():
        assert_images(run, [out / "images" / f"frame_{n:06}.png" for n in range(len(FRAMES))])


def test_cvat_closes_the_last_track_where_the_video_goes_on(run, tmp_path):
    clip = run.record.source.path
    short = make_run(tmp_path / "run", clip, [Prompt("a", 0, true_box("blue", 0))], frames=(0, 5))
    root = ElementTree.parse(export(short, "cvat", tmp_path / "a.xml")).getroot()
    last = root.findall("track/box")[-1]
    assert (last.get("frame"), last.get("outside")) == ("5", "1")
    assert root.findtext("meta/task/size") == "14"


def test_davis(run, tmp_path):
    export(run, "davis", tmp_path)
    name = (tmp_path / "ImageSets/2017/val.txt").read_text("utf-8").strip()
    assert name == "mon_clip_é"
    found = set()
    for path in (tmp_path / "Annotations/Full-Resolution" / name).iterdir():
        image = Image.open(path)
        assert (image.mode, image.size) == ("P", SIZE)
        assert image.getpalette()[:9] == [0, 0, 0, 128, 0, 0, 0, 128, 0]
        for value in np.unique(image)[1:]:
            bitmap = np.asarray(image) == value
            found.add((int(path.stem), value - 1, cv2.boundingRect(bitmap.view(np.uint8))))
            assert np.array_equal(bitmap, run.result(int(path.stem))[value - 1].mask.to_array())
    assert found == BOXES
    images = tmp_path / "JPEGImages/Full-Resolution" / name
    assert_images(run, [images / f"{frame:05}.jpg" for frame in FRAMES])


def covered(polygon, shape):
    """Which pixel centres are inside, by the even-odd rule."""
    y, x = np.mgrid[: shape[0], : shape[1]] + np.array([0.5, 0.5001])[:, None, None]
    inside = np.zeros(shape, bool)
    for (x0, y0), (x1, y1) in zip(polygon, np.roll(polygon, -1, axis=0), strict=True):
        if y0 != y1:
            inside ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0))
    return inside


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=12)))
def test_a_polygon_has_its_masks_box(bitmap):
    if mask := Mask.from_array(bitmap):
        polygon = outline(mask)
        assert len(polygon) >= 3
        assert (*polygon.min(0), *np.ptp(polygon, axis=0)) == mask.box


def test_a_polygon_keeps_parts_and_holes_in_few_points():
    bitmap = np.zeros((120, 200), np.uint8)
    cv2.circle(bitmap, (60, 60), 40, 1, thickness=22)
    bitmap[10:30, 150:190] = bitmap[100, 170] = 1
    polygon = outline(Mask.from_array(bitmap))
    inside = covered(polygon, bitmap.shape)
    assert (inside & bitmap).sum() / (inside | bitmap).sum() > 0.97
    assert inside[100, 170] and not inside[60, 60] and len(polygon) < 200


def test_a_polygon_of_many_specks_covers_just_them():
    bitmap = np.zeros((40, 60), bool)
    bitmap[::4, ::4] = bitmap[10:30, 10:18] = True
    assert np.array_equal(covered(outline(Mask.from_array(bitmap)), bitmap.shape), bitmap)


def test_the_command_with_classes_and_every_third_frame(run, tmp_path, capsys):
    words = ["export", str(run.path), "--format", "yolo", "--out", str(tmp_path), "--every", "3"]
    assert main([*words, "--class", "square", "--keep-doubtful"]) == 0
    assert capsys.readouterr().out == f"Wrote {tmp_path}\n"
    assert_images(run, sorted((tmp_path / "images/train").iterdir()), FRAMES[::3])
    assert {p.read_text()[0] for p in (tmp_path / "labels/train").iterdir()} == {"0"}
    assert main([*words, "--overwrite", "--class", f"{RED}=red", "--class", "other"]) == 0
    assert (tmp_path / "data.yaml").read_text().endswith('0: "other"\n  1: "red"\n')


@pytest.mark.parametrize("format", FORMATS)
def test_nothing_is_overwritten_unasked_and_only_its_own_files_if_asked(run, tmp_path, format):
    export(run, "mot", tmp_path)
    (tmp_path / "img1" / "mine.jpg").write_text("mine")
    with pytest.raises(FollowspotError, match="--overwrite"):
        export(run, format, tmp_path)
    assert len(list(tmp_path.rglob("*.jpg"))) == len(FRAMES) + 1
    export(run, format, tmp_path, overwrite=True, images=False)
    assert [path.name for path in tmp_path.rglob("*.jpg")] == ["mine.jpg"]


def test_an_interrupted_export_leaves_the_earlier_one(run, tmp_path):
    def interrupt(done, total):
        if done == 5:
            raise KeyboardInterrupt

    export(run, "yolo", tmp_path / "old")
    before = sorted(tmp_path.rglob("*"))
    for name in ("old", "new"):
        with pytest.raises(KeyboardInterrupt):
            export(run, "coco", tmp_path / name, overwrite=True, progress=interrupt)
    assert sorted(tmp_path.rglob("*")) == before


def test_the_run_and_its_frames_are_never_written_over(run, tmp_path):
    with pytest.raises(FollowspotError, match="part of the run"):
        export(run, "coco", run.path / "run.json", overwrite=True)
    sequence = export(run, "mot", tmp_path / "sequence")
    again = make_run(tmp_path / "run", sequence / "img1", [Prompt("a", 0, true_box("red", 2))])
    for format, message in (("mot", "the run's source"), ("yolo", "another run as mot")):
        with pytest.raises(FollowspotError, match=message):
            export(again, format, sequence, overwrite=True)
    assert len(list((sequence / "img1").iterdir())) == len(FRAMES)


def test_annotations_outlive_the_source(tmp_path):
    run = track(tmp_path)
    shutil.move(tmp_path / "mon clip é.mp4", tmp_path / "elsewhere")
    with pytest.raises(FollowspotError, match="--no-images"):
        export(run, "coco", tmp_path / "out")
    export(run, "coco", tmp_path / "out", images=False, keep_doubtful=True)
    saved = json.loads((tmp_path / "out/annotations/instances_train.json").read_bytes())
    assert len(saved["annotations"]) == len(BOXES)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--format voc --out x", "the formats are mot, coco"),
        ("--format yolo --out x.txt", "written as a folder"),
        ("--format mot --out x --every 2", "needs every frame"),
        ("--format yolo --out x --class a --class-order b,c", "lacks 'a'"),
        ("--format coco --out x --every 0", "from 1"),
        ("--format coco --out x --class cat=animal", "no object 'cat'"),
    ],
)
def test_bad_options_get_one_line(run, tmp_path, monkeypatch, capsys, options, message):
    monkeypatch.chdir(tmp_path)
    assert main(["export", str(run.path), *options.split()]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line and not any(tmp_path.iterdir())
