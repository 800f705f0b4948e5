"""Files as other tools write them. Our own exports come back in test_round_trips.py."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from pycocotools import mask as coco

from followspot import Box, FollowspotError, Mask
from followspot.media.sources import open_source
from followspot.runs.annotations import Annotation, Video, is_annotations, read_annotations
from followspot.runs.annotations.shapes import mask_of_polygons, mask_of_rle

VIDEO = Video(Path("day 1/my cage.mp4"), (200, 100))
BOX = Box(10, 20, 30, 40)
ROW = "0.125 0.4 0.15 0.4"  # that box in YOLO's fractions
SQUARE = Mask.from_array(np.ones((40, 30)), 10, 20, VIDEO.size)


def write(folder, files):
    """Gives the first file, or the folder if that is None."""
    for name, content in files.items():
        if name:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            text = content if isinstance(content, str) else json.dumps(content)
            (folder / name).write_text(text, encoding="utf-8", newline="")
    return folder / (next(iter(files)) or "")


@pytest.fixture
def read(tmp_path):
    def read(files, video=VIDEO):
        path = write(tmp_path, files)
        assert is_annotations(path)
        return read_annotations(path, video)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "3,7,11.5,21,30,40,0.5,-1,-1,-1\n",
        "\ufeff3, 7, 11.5, 21, 30, 40, 0.5\r\n\r\n",
        "3;7;11,5;21;30;40;0,5;;\n;;;\n",
        "# by hand\n3.0 7.0 1.15e1 21 30 40 .5",
        'frame,id,bb_left,bb_top,bb_width,bb_height,conf\n"3","7","11.5","21","30","40","0.5"',
    ],
)
def test_mot_results_however_they_are_saved(read, text):
    assert read({"a.txt": text}).items == [Annotation(2, BOX.moved(0.5, 0), track=7, score=0.5)]


def test_mot_detections_have_scores_and_no_ids(read):
    found = read({None: "", "det/det.txt": "1,-1,11,21,30,40,-0.2,-1,-1,-1\n1,-1,11,21,30,40,0\n"})
    assert found.items == [Annotation(0, BOX, score=-0.2), Annotation(0, BOX, score=0)]


def test_mot_ground_truth_has_classes_and_rows_to_pass_over(read):
    rows = ["1,1,11,21,30,40,1,2,1", "2,1,11,21,30,40,1,2,0.1", "3,2,11,21,30,40,0,1,1"]
    rows.append("4,1,500,21,30,40,1,2,1")  # outside the picture
    found = read({"gt/gt.txt": "\n".join(rows), "gt/labels.txt": "cat\r\ndog\r\n"})
    dog = Annotation(0, BOX, track=1, label="dog")
    assert found.items == [dog, dog._replace(frame=1, occluded=True)]
    assert found.frames == {0, 1, 2, 3}


def instances(names, **entry):
    images = [
        {"id": n, "file_name": name, "width": 200, "height": 100} for n, name in names.items()
    ]
    entries = [{"image_id": n, "category_id": 4, "bbox": BOX, **entry} for n in names]
    return {"images": images, "annotations": entries, "categories": [{"id": 4, "name": "cat"}]}


@pytest.mark.parametrize(
    "segmentation",
    [
        [[10, 20, 40, 20, 40, 60, 10, 60]],
        SQUARE.to_rle(),
        {"size": [100, 200], "counts": [1020, *[40, 60] * 29, 40, 16040]},
    ],
)
def test_cocos_three_kinds_of_mask(read, segmentation):
    values = instances({9: "frame_000005.PNG"}, segmentation=segmentation, track_id=3)
    assert read({"a.json": values}).items == [Annotation(5, BOX, SQUARE, 3, "cat")]


def test_a_coco_crowd_is_no_object(read):
    found = read({"a.json": instances({1: "frame_000005.png"}, iscrowd=1)})
    assert (found.items, found.frames) == ([], {5})


@pytest.mark.parametrize("image_id", [6, "6", "my cage_6"])
def test_a_list_of_coco_results(read, image_id):
    results = [{"image_id": image_id, "category_id": 1, "bbox": BOX, "score": 0.25}]
    assert read({"a.json": results}).items == [Annotation(5, BOX, label="1", score=0.25)]


@pytest.mark.parametrize(
    ("names", "frames"),
    [
        (["my_cage_000007.jpg", "other_000001.jpg"], [7]),
        (["my cage/img1/000007.jpg", "other/img1/000001.jpg"], [6]),
        (["renamed_7.jpg", "renamed_12.jpg"], [6, 11]),
        (["img0000.png", "img0010.png"], [0, 10]),
        (["train\\frame_000003.jpg", "val/frame_000004.jpg"], [3, 4]),
    ],
)
def test_a_name_tells_the_video_and_the_frame(read, names, frames):
    found = read({"a.json": instances(dict(enumerate(names)))})
    assert [item.frame for item in found.items] == frames


def test_a_folder_of_images_is_matched_by_name(read, tmp_path):
    (tmp_path / "shots").mkdir()
    for name in ("0010", "0020", "0030"):
        Image.new("RGB", VIDEO.size).save(tmp_path / "shots" / f"{name}.png")
    with open_source(tmp_path / "shots") as source:
        found = read({None: "", "0030.txt": f"0 {ROW}", "0010.txt": ""}, Video.of(source))
    assert (found.items, found.frames) == ([Annotation(2, BOX, label="0")], {0, 2})


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (f"1 {ROW}", {}),
        (f"1 {ROW} 0.5", {"score": 0.5}),
        (f"1 {ROW} 12", {"track": 12}),
        (f"1 {ROW} 0.5 12", {"score": 0.5, "track": 12}),
        ("1 .05 .2 .2 .2 .2 .6 .05 .6", {"mask": SQUARE}),
        ("1 .05 .2 .2 .2 .2 .6 .05 .6 0.5", {"mask": SQUARE, "score": 0.5}),
    ],
)
def test_yolo_labels_and_predictions(read, row, expected):
    found = read({"data.yaml": "names: [cat, no]", "labels/my cage_3.txt": f"{row}\r\n\r\n"})
    assert found.items == [Annotation(2, BOX, label="no", **expected)]


def test_cvat_tracks_give_their_key_frames_and_ends(read):
    box = 'xtl="10" ytl="20" xbr="40" ybr="60"'
    text = f"""<annotations><track id="4" label="cat">
        <box frame="2" keyframe="1" outside="0" {box}/>
        <box frame="3" keyframe="0" outside="0" {box}/>
        <box frame="4" keyframe="1" outside="0" occluded="1" rotation="90" {box}/>
        <box frame="9" keyframe="1" outside="1" {box}/></track>
      <track id="5" label="dog"><polygon frame="1" points="10,20;40,20;40,60;10,60"/></track>
      <track id="6" label="nose"><points frame="1" points="10,20"/></track></annotations>"""
    found = read({"a.xml": text})
    assert found.items == [
        Annotation(2, BOX, None, 5, "cat"),
        Annotation(4, Box(5, 25, 40, 30), None, 5, "cat", occluded=True),
        Annotation(1, BOX, SQUARE, 6, "dog"),
    ]
    assert (found.ends, found.frames) == ({5: [9], 6: []}, set())


def test_cvat_saves_each_mask_of_a_video_as_a_track(read):
    mask = 'keyframe="1" rle="0, 1200" left="10" top="20" width="30" height="40"'
    tracks = "".join(
        f'<track id="{n}" label="cat" group_id="2"><mask frame="{n}" outside="0" {mask}/>'
        f'<mask frame="{n + 1}" outside="1" {mask}/></track>'
        for n in (0, 5)
    )
    found = read({"a.xml": f"<annotations>{tracks}</annotations>"})
    assert found.items == [Annotation(n, BOX, SQUARE, 2, "cat") for n in (0, 5)]
    assert (found.ends, found.frames) == ({}, {0, 5})


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.txt": "1,1,1,1,5,5\n0,1,1,1,5,5"}, "line 2: MOT counts frames from 1"),
        ({"a.txt": "1,1,1,1,5,5\n2,1,1,1,nan,5"}, "line 2: 'nan' is not a number"),
        ({"a.txt": "1,1,1,1,5,5\n2,1,1"}, "line 2: a MOT row starts"),
        ({"a.txt": "1,1,1,1,-5,5"}, "line 1: a box is left, top"),
        ({"a.json": '{"annotations": ['}, "not valid COCO JSON"),
        ({"a.json": {"annotations": []}}, "'images' is missing"),
        ({"a.json": [{"image_id": 0, "bbox": BOX}]}, "counts frames from 1"),
        ({"a.json": [{"image_id": 1}]}, "annotation 1: 'bbox' is missing"),
        ({"a.json": instances({1: "0007.jpg"})}, "from 0 or from 1"),
        ({"a.json": instances({1: "cat.jpg"})}, "no frame's number"),
        ({"a.json": instances({1: "a_000001.jpg", 2: "b_000001.jpg"})}, "2 videos .* 0 named"),
        ({"a.json": instances({1: "a_1.jpg"}, segmentation={"size": [9, 9]})}, "9 x 9, and my"),
        ({"a.xml": "<annotations>"}, "not valid XML"),
        ({"a.xml": "<annotation/>"}, "starts with <annotations>"),
        ({"a.zip": ""}, "unpack"),
        ({None: ""}, "holds no MOT, COCO"),
        ({None: "", "a_1.txt": "0 25 40 30 40"}, "line 1: a YOLO row is"),
        ({None: "", "a_1.txt": f"1 {ROW}", "classes.txt": "cat"}, "no class 1"),
        ({None: "", "a/v_1.txt": "", "b/v_1.txt": ""}, "are both frame 0"),
    ],
)
def test_a_bad_file_gets_one_line(read, files, message):
    with pytest.raises(FollowspotError, match=message) as caught:
        read(files)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    "text", ["object,frame,x,y,w,h\n1,2,3,4,5,6", '[{"box": [1, 2, 3, 4]}]', "", "1,2,3,4"]
)
def test_our_own_prompt_files_are_not_annotations(tmp_path, text):
    assert not is_annotations(write(tmp_path, {"a.txt": text}))


@given(arrays(bool, (5, 7)))
def test_run_lengths_as_a_list_give_the_same_mask(bitmap):
    flat = np.r_[False, bitmap.T.ravel()]
    counts = np.diff(np.r_[0, np.flatnonzero(flat[1:] != flat[:-1]), bitmap.size]).tolist()
    assert mask_of_rle({"size": [5, 7], "counts": counts}) == Mask.from_array(bitmap)


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), min_size=3, max_size=6))
def test_a_polygon_drawn_in_its_extent_is_cocos_own(points):
    polygon = np.ravel(points).tolist()
    theirs = coco.decode(coco.frPyObjects([polygon], 20, 25))[..., 0] > 0
    ours = mask_of_polygons([polygon], (25, 20))
    assert np.sum(theirs ^ (ours.to_array() if ours else False)) <= 2  # ties may round either way
