"""Slips of the hand, the review as a job, and small screens, in a real browser."""

import numpy as np
from playwright.sync_api import expect
from run_checks import on
from stand_in import make_run, true_box, write_clip

from followspot import Plan, Prompt


def test_slips_labels_pinches_and_double_clicks_do_no_harm(serve, visit, clip, monkeypatch):
    client = serve(clip)
    tab = visit(client.address, has_touch=True)
    tab.shows(0)
    tab.draw_box(true_box("red", 0))
    tab.shows(0, masks=1)
    x, y = tab.on_screen(8, 16)
    tab.page.mouse.click(x + 20, y - 12)  # on its label
    tab.drag((x + 40, y + 40), (x + 45, y + 42))
    touch = tab.page.context.new_cdp_session(tab.page)
    for kind, spread in (("Start", 30), ("Move", 60), ("Move", 90), ("End", 0)):
        fingers = [{"x": 500 + s * spread, "y": 300 + s * spread, "id": s + 1} for s in (-1, 1)]
        event = {"type": f"touch{kind}", "touchPoints": fingers if spread else []}
        touch.send("Input.dispatchTouchEvent", event)
    expect(tab["readout"]).to_contain_text("%")
    tab.wait_until_saved()
    (prompt,) = client.job.plan.prompts
    assert (prompt.box, len(prompt.points)) == (true_box("red", 0), 2)

    monkeypatch.setenv("STAND_IN_DELAY", "0.02")
    button = tab.button("Track forwards").bounding_box()
    tab.page.mouse.click(button["x"] + button["width"] - 20, button["y"] + 10)
    expect(tab.button("Cancel")).to_be_visible()
    tab.page.mouse.down(click_count=2)
    tab.page.mouse.up(click_count=2)
    tab.wait_until_tracked()

    tab.press("n", "n")
    expect(tab.page.locator("#objects li")).to_have_count(3)
    tab.press("2")
    tab.page.locator("#objects [aria-current=true]").get_by_title("Delete").click()
    expect(tab.page.locator("#objects li")).to_have_count(2)
    tab.page.mouse.down(click_count=2)
    tab.page.mouse.up(click_count=2)
    tab.wait_until_saved()
    assert len(client.job.plan.objects) == 2


def test_the_review_goes_by_risk_keeps_its_place_and_can_be_ticked_off(serve, visit, tmp_path):
    clip = write_clip(tmp_path / "clip.mp4", 60, hidden=(2, 3, 20))
    plan = Plan.of([on("red", 0), on("blue", 0), on("thief", 50, "blue")])
    client = serve(make_run(tmp_path / "run", clip, plan).path)
    tab = visit(client.address)
    tab.shows(0)
    for frame in (
        50,
        50,
        2,
    ):  # the contact, the hidden stretch that it causes, the longer of the rest
        tab.press("r")
        tab.shows(frame)
    tab.press("c")
    expect(tab["review-count"]).to_have_text("3")
    tab.go_to(30)
    tab.draw_box(true_box("red", 30))
    tab.press("Enter")
    tab.wait_until_tracked()
    tab.press("r")
    tab.shows(20)
    tab.page.reload()
    expect(tab.page.locator("#review input:checked")).to_have_count(1)
    tab.press("Control+z", "Control+z")
    expect(tab.page.locator("#review input:checked")).to_have_count(0)


def test_times_colours_and_swaps_on_a_narrow_screen(serve, visit, clip):
    plan = Plan.of([on("red", 0), on("blue", 0)]).with_swap("red", "blue", 10, 30)
    plan = plan.with_colour("red", "#ffffff").with_colour("blue", "#000000")
    client = serve(make_run(clip.with_name("run"), clip, plan, fps=240).path)
    tab = visit(client.address)
    tab.page.set_viewport_size({"width": 640, "height": 700})
    for typed, frame in (("0:00,1", 24), ("0:00", 0), ("0:00.05", 12)):
        tab["frame"].fill(typed)
        tab.press("Enter")
        tab.shows(frame)
    tab.press("ArrowDown")
    tab.shows(30)
    rights = tab.page.locator("button:visible").evaluate_all(
        "(all) => all.map((button) => button.getBoundingClientRect().right)"
    )
    assert max(rights) <= 640
    lanes = tab["lanes"].bounding_box()
    tab.page.mouse.move(lanes["x"] + 400, lanes["y"] + 40)
    expect(tab["timeline-readout"]).to_contain_text("Swapped with blue")
    for _ in ("one theme", "the other"):
        tab.press("d")
        tab.painted()
        ground, *lanes = tab["lanes"].evaluate(
            """(canvas) => [[200, 2], [200, 42], [200, 72]].map(
                 (at) => canvas.getContext("2d").getImageData(...at, 1, 1).data[0])"""
        )
        assert np.abs(np.subtract(lanes, ground)).min() > 50


def test_a_doubtful_mark_says_so_and_keys_step_through_the_readings(serve, visit, clip):
    client = serve(clip)
    tab = visit(client.address)
    tab.wait_for_model()
    tab.draw_box((70, 40, 12, 12))
    expect(tab["hint"]).to_contain_text("Doubtful mark")
    expect(tab["objects"]).to_contain_text("doubtful mark")
    tab.draw_box(true_box("red", 0))
    tab.press(">")
    tab.wait_until_saved()
    assert client.job.plan.prompts[0].mask.box == (6, 14, 20, 20)
    tab.press("<")
    tab.wait_until_saved()
    assert client.job.plan.prompts == (Prompt("object 1", 0, true_box("red", 0)),)


def test_a_run_whose_source_has_moved_asks_for_it(serve, visit, clip):
    make_run(clip.with_name("earlier"), clip, [on("red", 0)])
    clip.with_name("day 1").mkdir()
    clip.rename(clip.with_name("day 1") / "moved.mp4")
    tab = visit(serve(clip.parent).address)
    for name in ("Open…", "earlier"):
        tab.button(name).click()
    expect(tab["picker-status"]).to_contain_text("Choose the source of earlier")
    for name in ("day 1", "moved.mp4"):
        tab.button(name).click()
    tab.shows(0, masks=1)
