import numpy as np
import pytest
from stand_in import StandInNetwork

from followspot import Box, FollowspotError
from followspot.finding.words import WordDetector
from followspot.media.frames import Frame
from followspot.media.sources import open_source

transformers = pytest.importorskip("transformers")


def started(*arguments):
    detector = WordDetector(*arguments)
    detector.start(None, StandInNetwork())
    return detector


@pytest.fixture(scope="module")
def sees_cats(tmp_path_factory):
    """A tiny detector in a folder, whose two queries both answer with a cat."""
    folder = tmp_path_factory.mktemp("detector")
    sizes = {"hidden_size": 12, "num_hidden_layers": 1, "intermediate_size": 8}
    config = transformers.YolosConfig(
        **sizes, image_size=[32, 32], num_detection_tokens=2, id2label={0: "Cat", 1: "dog"}
    )
    model = transformers.YolosForObjectDetection(config)
    model.class_labels_classifier.layers[-1].bias.data[0] = 9
    model.save_pretrained(folder)
    processor = transformers.YolosImageProcessorPil(size={"shortest_edge": 32, "longest_edge": 32})
    processor.save_pretrained(folder)
    return str(folder)


def test_only_the_classes_asked_for_are_given(sees_cats):
    frame = Frame(0, 0.0, (64, 64), np.zeros((64, 64, 3), np.uint8))
    cats = started(" CAT ,dog", sees_cats).detect(frame)
    assert [each.label for each in cats] == ["CAT"] * 2
    assert cats[0].box.iou(Box(16, 16, 32, 32)) > 0.8
    assert started("dog", sees_cats).detect(frame) == []
    assert started("cat", sees_cats, 0.99999).detect(frame) == []


def test_a_class_or_a_model_that_is_not_there_is_named(sees_cats, tmp_path):
    with pytest.raises(FollowspotError, match="no class 'cats'; its nearest are cat"):
        started("cats", sees_cats)
    with pytest.raises(FollowspotError, match="cannot load the detector"):
        started("cat", str(tmp_path))
    transformers.BertConfig().save_pretrained(tmp_path)
    with pytest.raises(FollowspotError, match="not an object detector"):
        started("cat", str(tmp_path))


def test_the_default_detector_finds_people(shared):
    clip = shared / "footage/groups/TUD-Campus"
    with open_source(clip / "video.mp4") as source:
        found = started("person").detect(source.frame(0))
    nearest = np.loadtxt(clip / "gt.txt", delimiter=",")[:4, 2:6]
    assert all(any(each.box.iou(Box(*true)) > 0.5 for each in found) for true in nearest)
