import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from followspot.errors import FollowspotError
from followspot.masks import Mask
from followspot.prompts import Prompt
from followspot.runs.planning.edits import End
from followspot.runs.planning.plan import Plan
from followspot.runs.prompt_files import Marking, read_mask

BITMAP = np.zeros((24, 32), bool)
BITMAP[8:16, 8:24] = True
SHEET = """object,frame,x,y,w,h,label,mask,end
Zoé,0,-1.5,2,30,40,,,90
dog,10,5,6,,,1,,
dog,10,7,8,,,0,,
007,3,,,,,,m.png,
dog,,,,,,,,20
"""
EXPECTED = Plan.of(
    [
        Prompt("Zoé", 0, (-1.5, 2, 30, 40)),
        Prompt("dog", 10, points=[(5, 6)], negative_points=[(7, 8)]),
        Prompt("007", 3, mask=BITMAP),
    ],
    ends=[End("Zoé", 90), End("dog", 20)],
)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prompts")
    Image.fromarray(BITMAP).save(folder / "m.png")

    def read(text, name="prompts.csv"):
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        marking = Marking()
        marking.add_file(folder / name)
        return marking.plan(0, "forward")

    return read


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace(",", ";").replace("1.5", "1,5"),
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace(",", ", "),
        lambda text: "Marks, by frame\n\n" + text.replace("\ndog", "\n,,,\n\ndog"),
        lambda text: text.replace("object,frame,x,y,w,h", "Name,FRAME,X (px),Y,Width,Height"),
        lambda text: text.replace("\n", ",note\n").replace(",10,", ",10.0,"),
        lambda text: text + "Total,23,10.5,16,30,40,,,110\n",
        lambda text: text.replace(",,,90", ",,,").replace("dog,,", "Zoe\u0301,,,,,,,,90\ndog,,"),
    ],
)
def test_a_sheet_as_people_save_it(read, saved):
    assert read(saved(SHEET)) == EXPECTED


def test_json_says_the_same(read):
    entries = [
        {"object": "Zoé", "box": [-1.5, 2, 30, 40], "end": 90},
        {"Name": "dog", "frame": 10.0, "points": [[5, 6]], "negative_points": [[7, 8]]},
        {"object": "007", "frame": 3, "mask": "m.png", "box": None},
        {"object": "dog", "end": 20},
    ]
    assert read(json.dumps(entries), "prompts.json") == EXPECTED
    entries[2]["mask"] = Mask.from_array(BITMAP).to_rle()
    assert read("\ufeff" + json.dumps({"prompts": entries}), "prompts.txt") == EXPECTED
    assert read(json.dumps(EXPECTED.to_dict()), "prompts.json") == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a header row"),
        ("x,y,w,h\n", "has no prompts"),
        ("x,y,w,h\n1,2,3,four\n", "line 2: h is a number, not 'four'"),
        ("x,y,w,h\n1,5,2,5,3,4\n", "line 2: there are more cells"),
        ('x,y,w,h\n"1,200",2,3,4\n', "x is 1,200"),
        ("x;y\n1.200;2\n", "x is 1.200: write it as 1200 or as 1.2000"),
        ("object,x,y\na,1,2\nb,3,4\nAverage,2,3\n", "line 4: 'Average' seems to sum up"),
        ("x,y,w,h,x\n1,2,3,4,5\n", "two columns named x"),
        ("frames,x,y,w,h\n7,1,2,3,4\n", "none named frame"),
        ("frame_number,x,y,w,h\n7,1,2,3,4\n", "none named frame"),
        ("x,y,x2,y2\n1,2,3,4\n", "'x2' and none named w"),
        ("time,x,y\n7,1,2\n", "none named frame"),
        ("frame,x,y\n1.5,2,3\n", "whole number"),
        ("x,y,label\n2,3,cat\n", "label is 1 or 0"),
        ("x,y,w,h,label\n2,3,4,5,cat\n", "label"),
        ("x,y,label\n2,3,0\n", "needs a box, a positive point or a mask"),
        ("object,x,y,end\na,2,3,\nb,,,7\n", "no object 'b'"),
        ("object,x,y\nZoé,1,2\n".encode("cp1252"), "not UTF-8"),
        ("[{", "not valid JSON"),
        ("[[1, 2, 3, 4]]", "prompt 1: a prompt is like"),
        ('[{"bbox": [1, 2, 3, 4]}]', "unknown key 'bbox'"),
        ('[{"box": [1, 2, 3, 4], "frame": true}]', "whole number"),
        ('[{"points": [1, 2]}]', "pairs of numbers"),
        ('[{"mask": {"size": [4, 4]}}]', "COCO RLE"),
        ('[{"mask": {"size": [4, 4], "counts": "52"}}]', "COCO RLE"),
        ('[{"mask": {"size": [99999, 99999], "counts": ""}}]', "limit"),
    ],
)
def test_a_bad_file_names_the_cause(read, text, message):
    with pytest.raises(FollowspotError, match=message):
        read(text)


_KEYS = st.sampled_from(["object", "frame", "box", "points", "end", "prompts", "swaps", "objects"])
_VALUES = st.recursive(
    st.none() | st.integers(-2, 9) | st.floats() | st.text(max_size=2),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(_KEYS, inner, max_size=3),
    max_leaves=8,
)


@given(_VALUES.map(json.dumps) | st.text('xywh,;"\n12.-', max_size=30).map("x,y,w,h\n".__add__))
def test_any_text_gives_a_plan_or_a_clear_error(read, text):
    try:
        assert read(text).prompts
    except FollowspotError as error:
        assert "\n" not in str(error)


@pytest.mark.parametrize("kind", ["ones", "colour", "palette", "deep", "alpha", "opaque", "jpeg"])
def test_mask_images_of_every_kind(tmp_path, kind):
    ones = BITMAP.astype(np.uint8)
    solid = np.full_like(ones, 255)
    image = {
        "ones": lambda: Image.fromarray(ones),
        "colour": lambda: Image.fromarray(np.dstack([0 * ones, 0 * ones, 128 * ones])),
        "palette": lambda: Image.fromarray(128 * ones).convert("P"),
        "deep": lambda: Image.fromarray(ones.astype(np.uint16) * 256),
        "alpha": lambda: Image.fromarray(np.dstack([solid - 255 * ones] * 3 + [255 * ones])),
        "opaque": lambda: Image.fromarray(np.dstack([255 * ones] * 3 + [solid])),
        "jpeg": lambda: Image.fromarray(255 * ones),
    }[kind]()
    image.save(path := tmp_path / ("m.jpg" if kind == "jpeg" else "m.png"))
    assert read_mask(path) == Mask.from_array(BITMAP)
