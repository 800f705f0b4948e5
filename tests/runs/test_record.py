import json
from pathlib import Path

import pytest

from followspot.runs.storage.record import DamagedRunError, Record

STORED = Path(__file__).parent / "format-2/run"


def load_changed(folder, change):
    values = json.loads((STORED / "run.json").read_bytes())
    change(values)
    (folder / "run.json").write_text(json.dumps(values))
    return Record.load(folder)


@pytest.mark.parametrize(
    ("change", "place"),
    [
        (lambda values: values.update(stop="soon"), "stop"),
        (lambda values: values.update(start=-1), "start"),
        (lambda values: values.update(notes="a note"), "notes"),
        (lambda values: values.pop("complete"), "complete"),
        (lambda values: values["source"].update(width=None), "source.width"),
        (lambda values: values["source"].update(fps="0"), "source"),
        (lambda values: values["timeline"].update(red=[[0, "x", "key"]]), "timeline.red.0.1"),
        (lambda values: values.update(review=[{"kind": "hidden", "start": 1}]), "review.0"),
    ],
)
def test_a_bad_value_is_named_in_one_line(tmp_path, change, place):
    with pytest.raises(DamagedRunError, match=rf"is damaged.*\({place}\b") as caught:
        load_changed(tmp_path, change)
    assert "\n" not in str(caught.value)


def test_keys_of_a_later_release_are_ignored(tmp_path):
    def add_keys(values):
        values["new"] = values["source"]["new"] = 1
        values["review"] = [{"kind": "hidden", "start": 1, "stop": 3, "objects": ["red"], "new": 1}]

    record = load_changed(tmp_path, add_keys)
    assert record.source == Record.load(STORED).source
    assert [span[:4] for span in record.review] == [("hidden", 1, 3, ("red",))]
