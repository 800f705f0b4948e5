import csv
import json

import av
import pytest
from playwright.sync_api import expect
from run_checks import on
from stand_in import make_run

from followspot import Arena, measure


def test_from_drawn_corners_to_centimetres_zones_and_a_figure(serve, visit, clip):
    run = make_run(clip.with_suffix(".run"), clip, [on("red", 0)])
    tab = visit(serve(run.path).address)
    tab.shows(0)
    tab.button("Measure").click()
    tab.draw_arena("Four corners", (10, 8), (150, 8), (150, 88), (10, 88))
    tab["arena-width"].fill("70")
    tab["arena-height"].fill("40")
    tab.button("Centre").click()
    expect(tab["measure-table"]).to_contain_text("centre: time (s)")
    tab.draw_arena("Circle", (26, 24), (35, 24))
    name = tab["arena-zones"].get_by_role("textbox").last
    expect(name).to_have_value("zone 1")
    name.fill("<nest>")
    name.press("Enter")
    expect(tab["measure-table"]).to_contain_text("<nest>: time (s)")
    tab.draw_arena("Polygon", (20, 40), (60, 80), (60, 40), (20, 80), (20, 40))
    expect(tab["arena-error"]).to_contain_text("crosses itself")
    expect(tab["measure-figure"]).not_to_have_js_property("naturalWidth", 0)

    (row,) = csv.DictReader(tab.take("Table as CSV").read_text().splitlines())
    assert row["length_unit"] == "cm" and float(row["distance"]) == pytest.approx(34, rel=0.01)
    assert float(row["zone_<nest>_time"]) == pytest.approx(9 / 20)
    assert float(row["distance"]) == pytest.approx(measure(run)["distance"][0])
    assert tab.take("PDF").read_bytes().startswith(b"%PDF")
    saved = Arena.of_run(run.path).to_dict()
    assert json.loads(tab.take("Arena file").read_text()) == saved
    assert saved["size"] == [160, 96] and list(saved["zones"]) == ["centre", "<nest>"]

    tab.page.reload()
    tab.shows(0)
    tab.press("a")
    expect(tab["arena-width"]).to_have_value("70")
    tab.press("Escape")
    assert tab.download("DeepLabCut").path().read_text().startswith("scorer,followspot")
    with av.open(tab.download("Follow, 9:16").path()) as video:
        assert (video.streams.video[0].width, video.streams.video[0].height) == (54, 96)


def test_a_run_with_only_an_arena_is_kept(serve, clip):
    client = serve(clip)
    client.tell("run/arena", zones={"a": {"centre": [5, 5], "radius": 3}}).raise_for_status()
    assert "no results yet" in client.ask("run/measurements").json()["error"]
    client.workspace.close()
    assert list(serve(clip).ask("run/arena").json()["outlines"]) == ["a"]
