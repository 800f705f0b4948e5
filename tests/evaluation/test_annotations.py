import pytest
from hypothesis import given
from hypothesis import strategies as st
from miniatures import write

from followspot.errors import FollowspotError
from followspot.evaluation.annotations import read_boxes, read_flags, read_names


@given(
    rows=st.lists(st.lists(st.floats(-1e4, 1e4), min_size=4, max_size=4), max_size=5),
    separators=st.lists(st.sampled_from([",", "\t", " ", ", ", ";", "  "]), min_size=5, max_size=5),
    end=st.sampled_from(["\n", "\r\n", "\r", "\n\n", " \r\n,,,\r\n"]),
    start=st.sampled_from(["", "\ufeff", "\n", "x,y,w,h\n", "Clip 7\n\nLeft;Top;Width;Height\n"]),
)
def test_every_way_of_saving_boxes_reads_alike(tmp_path_factory, rows, separators, end, start):
    lines = (gap.join(map(repr, row)) for row, gap in zip(rows, separators, strict=False))
    path = write(tmp_path_factory.getbasetemp() / "boxes.txt", start + end.join(lines))
    assert read_boxes(path).tolist() == rows


@pytest.mark.parametrize(
    "line", ["1,2,3", "1,2,3,4,5", "1,,3,4", "1,5;2,5;3;4", "nan,2,3,4", "1,2,inf,4", "x1,y1,x2,y2"]
)
def test_a_bad_row_is_named_by_its_line(tmp_path, line):
    with pytest.raises(FollowspotError, match=r"boxes\.txt, line 3: "):
        read_boxes(write(tmp_path / "boxes.txt", f"1,2,3,4\n\n{line}\n1,2,3,4\n"))


def test_a_header_does_not_hide_the_rows_above_it(tmp_path):
    with pytest.raises(FollowspotError, match="line 2"):
        read_boxes(write(tmp_path / "boxes.txt", "1,2,3,4\nx,y,w,h\n1,2,3,4\n"))


def test_files_that_are_not_text(tmp_path):
    with pytest.raises(FollowspotError, match="not UTF-8"):
        read_boxes(write(tmp_path / "boxes.txt", b"\xff\xd8\xff"))


def test_flags_stand_on_one_line_or_many(tmp_path):
    for text in ("0,1,0", "\ufeff0\r\n1\r\n\r\n0\r\n", "0 1\t0,\n"):
        assert read_flags(write(tmp_path / "flags.txt", text)).tolist() == [False, True, False]
    with pytest.raises(FollowspotError, match="only 0 and 1"):
        read_flags(write(tmp_path / "flags.txt", "0,2"))


@pytest.mark.parametrize("name", ["../other", "/abs", "..", "a/b", "A title"])
def test_a_listed_name_is_not_a_path(tmp_path, name):
    with pytest.raises(FollowspotError, match="not the name of a sequence"):
        read_names(write(tmp_path / "list.txt", f"good-1\n{name}\n"))
