import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from followspot import Box, Detection, Mask, ObjectResult
from followspot.finding import matching
from followspot.finding.finder import Finder
from followspot.finding.scan import Scan
from followspot.media.frames import Frame

SIZE = (120, 80)
boxes = st.builds(
    Box, st.integers(0, 95), st.integers(0, 55), st.integers(4, 24), st.integers(4, 24)
)


def filled(box):
    return Mask(np.ones((int(box.h), int(box.w)), bool), int(box.x), int(box.y), SIZE)


def test_detections_are_matched_for_the_best_total_and_not_greedily():
    masks = {"a": filled(Box(0, 0, 20, 20)), "b": filled(Box(20, 0, 20, 20))}
    between, on_a = Detection((9, 0, 22, 20)), Detection((0, 0, 8, 20))
    assert matching.match_masks([between, on_a], masks) == {0: "b", 1: "a"}


def test_a_box_between_an_objects_limbs_is_not_on_it():
    diagonal = Mask.from_array(np.eye(60, dtype=bool), frame_size=SIZE)
    assert not matching.is_covered(Detection((40, 2, 12, 12)), [diagonal], SIZE)
    assert matching.is_covered(Detection((2, 2, 6, 6)), [filled(Box(0, 0, 20, 20))], SIZE)


def test_a_mask_around_a_tracked_part_is_no_new_object():
    part, whole, beside = map(filled, [Box(0, 0, 8, 8), Box(0, 0, 30, 30), Box(50, 0, 9, 9)])
    assert matching.free_masks([whole, beside, beside], [part], 0.4) == [None, beside, None]


@given(st.lists(st.lists(boxes, max_size=5), min_size=1, max_size=4), st.sampled_from([None, 2]))
def test_still_objects_never_share_pixels_or_exceed_the_count(scenes, count):
    finder, results = Finder(Scan(), 10.0, SIZE, 0.5, count, 0.4), {}
    for index in range(10 * len(scenes)):
        exits = list(finder.observe(index, results))
        arrivals = []
        if finder.is_due(index, results):
            detections = [Detection(box) for box in scenes[index // 10]]
            frame, room = Frame(index, index / 10, SIZE, None), (count or 99) - len(results)
            arrivals, ended = finder.look(frame, detections, results, filled, room)
            exits += ended
        for number, arrival in enumerate(arrivals):
            assert all(not arrival.mask.overlap(each.mask) for each in results.values())
            assert index % 10 >= 3 or index >= 10  # nothing counts before it has persisted
            results.pop(arrival.lost, None)
            key = f"{index}-{number}"
            results[key] = ObjectResult(key, arrival.mask, 1.0)
            finder.watch(key, index, 1, arrival)
        for each in exits:
            del results[each.tracklet]
        assert not (count and (exits or len(results) > count))
        assert finder.scan.watches.keys() == results.keys()


def test_a_thin_quick_object_is_measured_by_its_length():
    before, after = Box(0, 0, 35, 10), Box(40, 0, 35, 10)
    assert matching.nearness(before, after, 1 / 6) == 0
    assert matching.nearness(before, after, 1 / 6, by_length=True) > 0
