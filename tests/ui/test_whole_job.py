"""The command, the real weights and a real browser, from opening a video to its export."""

import csv
import json

from page_driver import launched
from playwright.sync_api import expect

from followspot.geometry import Box
from followspot.media.demo_clip import DEMO_BOX, write_demo_clip
from followspot.runs.storage.folder import Run


def test_open_drag_track_correct_reload_export(visit, tmp_path):
    truth = write_demo_clip(tmp_path / "clip.mp4")
    with launched(tmp_path) as (_, address):
        tab = visit(address)
        tab.button("Open…").click()
        tab.button("clip.mp4").click()
        tab.wait_for_model()

        tab.draw_box(DEMO_BOX)
        tab.shows(0, masks=1)
        tab.rename("fish")
        tab.go_to(12)
        tab.button("End here").click()
        tab.button("Track forwards").click()
        tab.wait_until_tracked()
        tab.shows(11, masks=1)
        before = list(Run.open(tmp_path / "clip.run").rows())

        tab.go_to(8)
        tab.draw_box(truth[8])
        expect(tab["track-status"]).to_have_text("4 frames to track")
        tab.page.reload()
        tab.shows(8, masks=1)
        tab.press("Enter")
        tab.wait_until_tracked()

        rows = list(csv.DictReader(tab.download("Tracks").path().read_text().splitlines()))
        coco = json.loads(tab.download("COCO").path().read_text())

    assert [(row["frame"], row["object"]) for row in rows] == [(str(n), "fish") for n in range(12)]
    for row, true_box in zip(rows, truth, strict=False):
        assert Box(*(int(row[side]) for side in "xywh")).iou(true_box) > 0.8
    assert len(coco["annotations"]) == 12
    run = Run.open(tmp_path / "clip.run")
    assert [prompt.frame for prompt in run.prompts] == [0, 8]
    assert list(run.rows(0, 8)) == before[:8] and list(run.rows(8)) != before[8:]
