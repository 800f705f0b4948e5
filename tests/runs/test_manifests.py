import pytest
from hypothesis import given
from hypothesis import strategies as st

from followspot import FollowspotError, Planes, Settings
from followspot.runs.manifest import read_manifest


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manifests")
    (folder / "p.json").write_text('[{"box": [1, 2, 3, 4]}]')
    (folder / "q.csv").write_text("object,frame,x,y\nown,9,1,2\nlate,,3,4\n")

    def read(text):
        (folder / "m.csv").write_text(text, encoding="utf-8")
        return [listing.request(Settings()) for listing in read_manifest(folder / "m.csv")]

    return read


def marks(request):
    return [(prompt.object, prompt.frame) for prompt in request.plan.prompts]


@given(st.integers(1000, 10**7), st.sampled_from(",."), st.sampled_from(["stop", "fps"]))
def test_grouped_digits_are_never_read_as_a_smaller_number(read, number, sign, column):
    for rounded in (number, number // 1000 * 1000):
        with pytest.raises(FollowspotError, match=f"line 2: {column} is"):
            read(f"video;x;y;{column}\na.mp4;1;2;{f'{rounded:,}'.replace(',', sign)}\n")


def test_three_decimals_that_cannot_be_thousands_are_read(read):
    (request,) = read("video;x;y;fps\na.mp4;123,456;0,125;29,97\n")
    assert (request.plan.prompts[0].points, request.fps) == (((123.456, 0.125),), 29.97)


def test_a_rows_frame_and_object_go_to_its_prompt_file(read):
    rows = "a.mp4,cat,5,p.json\na.mp4,cat,8,p.json\nb.mp4,,7,q.csv\n"
    first, second = read(f"video,object,frame,prompts\n{rows}")
    assert (marks(first), marks(second)) == ([("cat", 5), ("cat", 8)], [("own", 9), ("late", 7)])


def test_a_row_that_marks_nothing_is_not_passed_over(read):
    assert read("video,object,x,y,stop\na.mp4,cat,1,2,\na.mp4,cat,,,9\n")[0].frames == (0, 9)
    with pytest.raises(FollowspotError, match="line 3 has no box"):
        read("video,object,x,y\na.mp4,cat,1,2\na.mp4,dog,,\n")


@pytest.mark.parametrize("total", ["Total,,4,6", ",TOTAL:,4,6", "Grand Total,,,"])
def test_a_total_is_no_video_and_no_object(read, total):
    (request,) = read(f"video,object,x,y\na.mp4,a,1,2\na.mp4,b,3,4\n{total}\n")
    assert marks(request) == [("a", 0), ("b", 0)]


def test_a_column_that_seems_meant_as_another_is_refused(read):
    with pytest.raises(FollowspotError, match="a column 'stop_frame' and none named stop"):
        read("video,x,y,stop_frame\na.mp4,1,2,30\n")


def test_columns_of_ones_own_are_named(read, caplog):
    read("video,x,y,empty\na.mp4,1,2,\n")
    assert not caplog.text
    read("video,x,y,Begin,,cage\na.mp4,1,2,30,note,7\n")
    assert "passed on to `followspot measure`: begin, number 5, cage." in caplog.text


def test_planes(read):
    (request,) = read("video,x,y,planes\na.tif,1,2,channel=0 Slice=3\n")
    assert request.planes == Planes(0, 3)
    with pytest.raises(FollowspotError, match="planes is like"):
        read("video,x,y,planes\na.tif,1,2,3\n")
