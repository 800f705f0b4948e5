import time
from unittest.mock import Mock

from followspot import FollowspotError, Settings
from followspot.ui.model import Model


def settled(model):
    while model.is_loading:
        time.sleep(0.01)
    return model.status()


def test_loading_is_tried_again_after_a_failure_and_not_after_a_success():
    engine = Mock(settings=Settings())
    engine.tracker.side_effect = [FollowspotError("no connection"), Mock(), Mock()]
    model = Model(engine)
    assert settled(model) == {"state": "failed", "error": "no connection"}
    for _ in range(2):
        model.load()
        assert settled(model) == {"state": "ready", "error": None}
    assert engine.tracker.call_count == 2
