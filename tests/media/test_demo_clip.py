from followspot.geometry import Box
from followspot.media.demo_clip import DEMO_BOX, write_demo_clip
from followspot.media.sources import open_source


def test_the_clip_matches_its_boxes_and_is_always_the_same(tmp_path):
    boxes = write_demo_clip(tmp_path / "a.mp4")
    assert boxes[0] == DEMO_BOX and boxes.count(None) >= 3 and boxes[-1] is not None
    with open_source(tmp_path / "a.mp4") as source:
        assert (source.size, source.exact_count()) == ((640, 360), len(boxes))
        for index in (0, 19, boxes.index(None) + 1, 36):
            rgb = source.frame(index).crop(0, 0, 400, 360).astype(int)  # short of the look-alike
            orange = Box.of(rgb[..., 0] - rgb[..., 2] > 70)
            assert orange is None if boxes[index] is None else boxes[index].iou(orange) > 0.85
    write_demo_clip(tmp_path / "b.mp4")
    assert (tmp_path / "a.mp4").read_bytes() == (tmp_path / "b.mp4").read_bytes()
