"""The page in a real browser, on the stand-in tracker."""

import io
import re
from unittest import mock

import numpy as np
import pytest
from made_media import marker, marker_in, number_of, plain_decode, write_video
from page_driver import launched
from PIL import Image
from playwright.sync_api import expect
from stand_in import StandInTracker, make_run, true_box, write_clip

from followspot.geometry import Box
from followspot.prompts import Prompt
from followspot.runs.storage.folder import Run
from followspot.ui.downloads import KINDS

MARKUP = "<img src=x onerror=alert(1)>&amp;\"'"


@pytest.fixture
def tracked(serve, clip):
    prompts = [Prompt(name, 0, true_box(name, 0)) for name in ("red", "blue")]
    return serve(make_run(clip.with_name("run"), clip, prompts).path)


def screen(tab, corner, opposite):
    """What is on the screen between two places."""
    (x, y), (right, bottom) = corner, opposite
    shot = tab.page.screenshot(clip={"x": x, "y": y, "width": right - x, "height": bottom - y})
    return np.asarray(Image.open(io.BytesIO(shot)).convert("RGB"))


@pytest.mark.parametrize("density", [1, 2])
def test_a_box_on_a_zoomed_rotated_video_lands_on_its_pixels(serve, visit, tmp_path, density):
    path = write_video(
        tmp_path / "turned.mp4",
        8,
        options={"qp": "0"},
        prepare=lambda s: s.set_display_rotation(90),
    )
    upright = np.rot90(plain_decode(path)[5])
    x, y, w, h = marker(5)
    expected = Box(y, 96 - x - w, h, w)
    assert marker_in(upright) == expected
    client = serve(path)
    tab = visit(client.address, device_scale_factor=density, color_scheme="dark")
    tab.go_to(5)
    tab.page.mouse.move(*tab.on_screen(*expected.centre))
    for _ in range(2 * density):
        tab.page.mouse.wheel(0, -250)
    tab.press("h")
    tab.drag((500, 400), (537, 311))
    tab.press("v")
    expect(tab["readout"]).to_contain_text(re.compile(r"1\d\d\d%"))
    expect(tab.picture).to_have_attribute("data-exact", "true")

    # The marker is found on the screen by eye, so this does not rest on the page's own arithmetic.
    left, top = 100, 100
    seen = marker_in(screen(tab, (left, top), (950, 520)))
    corners = np.reshape([seen.x, seen.y, seen.right, seen.bottom], (2, 2)) / density + (left, top)
    tab.drag(*corners[::-1].tolist())
    tab.shows(5, masks=1)
    assert client.job.plan.prompts == (Prompt("object 1", 5, expected),)


def test_frames_are_shown_by_number_when_the_rate_varies(serve, visit, tmp_path):
    times = [0.02 * n + 0.5 * (n > 9) + 0.3 * (n > 20) for n in range(30)]
    tab = visit(serve(write_video(tmp_path / "uneven.mp4", 30, times=times)).address)
    tab.shows(0)
    for keys, frame in ((["End"], 29), (["Shift+ArrowLeft", ",", ","], 17), (["Space"], 29)):
        tab.press(*keys)
        tab.shows(frame)
        assert number_of(screen(tab, tab.on_screen(0, 0), tab.on_screen(96, 64))) == frame
    tab["frame"].fill("0:00.70")
    tab.press("Enter")
    tab.shows(10)
    tab.press("j")
    tab.shows(0)


def test_quick_gestures_on_a_slow_line_reach_the_right_objects(serve, visit, clip):
    client = serve(clip)
    tab = visit(client.address)
    tab.shows(0)
    held = []
    tab.page.route("**/edit", lambda route: held.append(route))
    tab.click(12.5, 20.5)
    tab.click(20.5, 28.5)
    tab.click(60.5, 40.5, "right")
    tab.press("n")
    tab.draw_box(true_box("blue", 0))
    tab.press("Enter")
    assert len(held) == 1 and client.job.plan.objects == ()
    held[0].continue_()
    tab.page.unroute("**/edit")
    tab.wait_until_tracked()
    assert client.job.plan.prompts == (
        Prompt("object 1", 0, points=[(12.5, 20.5), (20.5, 28.5)], negative_points=[(60.5, 40.5)]),
        Prompt("object 2", 0, true_box("blue", 0)),
    )
    tab.shows(39, masks=2)


def test_the_server_works_ahead_while_a_first_mark_is_aimed(serve, visit, clip):
    client = serve(clip)
    tab = visit(client.address)
    tab.wait_for_model()
    tab.go_to(3)
    with tab.page.expect_response("**/expect/3"):
        tab.page.mouse.move(*tab.on_screen(30, 30))
    tab.page.mouse.move(*tab.on_screen(40, 30))
    tab.click(*Box(*true_box("red", 3)).centre)
    tab.shows(3, masks=1)
    tab.page.mouse.move(*tab.on_screen(50, 30))
    tab.page.wait_for_timeout(400)
    assert client.job.engine.network().expected == [3]


def test_markup_in_names_stays_text(serve, visit, clip):
    clip = clip.rename(clip.with_name(f"{MARKUP}.mp4"))
    tab = visit(serve(clip.parent).address)
    tab.button("Open…").click()
    tab.button(f"{MARKUP}.mp4").click()
    tab.shows(0)
    tab.draw_box(true_box("red", 0))
    tab.rename(MARKUP)
    tab.press("n", "Enter")
    tab.wait_until_tracked()
    tab.press("s")
    for place in ("source", "objects", "review", "swap-second"):
        expect(tab[place]).to_contain_text(MARKUP)
    tab.press("Escape")
    assert tab.download("Tracks").suggested_filename.endswith("-tracks.csv")
    assert tab.page.locator("img[src=x]").count() == 0


def test_review_swap_end_delete_and_undo(tracked, visit):
    tab = visit(tracked.address)
    tab.shows(0, masks=2)
    tab.press("2", "r")
    tab.shows(20, masks=1)
    expect(tab.page.locator("#objects [aria-current=true]")).to_contain_text("redhidden")

    tab.press("Shift+ArrowRight", "i", "ArrowRight", "o", "s")
    tab["swap"].get_by_role("button", name="Swap").click()
    expect(tab["swap"]).to_be_hidden()
    reds = [tracked.job.run.result(frame)["red"].box for frame in range(29, 33)]
    assert reds == list(map(true_box, ["red", "blue", "blue", "red"], range(29, 33)))

    tab.press("Shift+Delete")
    expect(tab.page.locator("#objects li")).to_have_count(1)
    tab.press("Control+z", "Control+z")
    tab.wait_until_tracked()
    assert tracked.job.run.result(30)["red"].box == true_box("red", 30)
    tab.page.get_by_title("Colour of blue").fill("#00ff00")
    tab.press("e")
    tab.shows(31, masks=1)
    assert tracked.job.plan.ends == tracked.job.plan.with_end("blue", 31).ends
    assert tracked.job.run.colours["blue"] == "#00ff00"


def test_the_timeline_scrubs_and_the_switch_shows_memories(tracked, visit):
    tab = visit(tracked.address)
    tab.shows(0)
    lanes = tab["lanes"].bounding_box()
    y = lanes["y"] + 70
    tab.drag((lanes["x"] + 400, y), (lanes["x"] + lanes["width"] - 2, y))
    tab.shows(39)
    expect(tab.page.locator("#objects [aria-current=true]")).to_contain_text("blue")
    corner = tab.on_screen(2, 2), tab.on_screen(8, 8)
    lit = screen(tab, *corner).mean()
    tab.button("Focus window and memories").click()
    tab.painted()
    assert screen(tab, *corner).mean() < 0.8 * lit
    tab.page.get_by_title("Go to frame 0").click()
    tab.shows(0)


def test_two_tabs_stay_in_step(serve, visit, clip):
    write_clip(clip.with_name("short.mp4"), 5)
    address = serve(clip).address
    first, second = visit(address), visit(address)
    first.go_to(30)
    first.draw_box(true_box("red", 30))
    second.go_to(30)
    second.shows(30, masks=1)
    second.rename("ball")
    expect(first["objects"]).to_contain_text("ball")
    second["source"].click()
    second.button("short.mp4").click()
    expect(first["source"]).to_have_text("short.mp4")
    first.shows(0, masks=0)


def test_a_reload_and_a_kill_in_mid_run_lose_nothing(serve, visit, clip):
    with launched(clip, module="stand_in", STAND_IN_DELAY="0.5") as (process, address):
        tab = visit(address)
        tab.shows(0)
        tab.draw_box(true_box("red", 0))
        tab.press("Enter")
        expect(tab["track-status"]).to_contain_text(re.compile(r"frames/s · \d+:\d\d left"))
        tab.page.reload()
        tab.button("Pause").click()
        tab.button("Resume").click()
        tab.rename("ball")
        process.kill()
        expect(tab["banner"]).to_contain_text(f"followspot ui {clip.with_suffix('.run')}")
        expect(tab["track-status"]).to_be_empty()
        tab.press("n")
        expect(tab["toast"]).to_contain_text("not done")
    assert len(Run.open(clip.with_suffix(".run")).frames) >= 2
    client = serve(clip)
    tab = visit(client.address)
    tab.shows(0, masks=1)
    tab.press("Enter")
    tab.wait_until_tracked()
    unbroken = make_run(clip.with_name("unbroken"), clip, [Prompt("ball", 0, true_box("red", 0))])
    assert list(client.job.run.rows()) == list(unbroken.rows())


def test_failures_are_shown_with_a_way_on(serve, visit, clip):
    with mock.patch("followspot.network.loading.load_network", side_effect=OSError("no weights")):
        tab = visit(serve(clip).address)
        expect(tab["banner"]).to_contain_text("The model could not be loaded: no weights")
        tab.shows(0)
        tab.click(16, 24, "right")
        expect(tab["toast"]).to_contain_text("no mask here")
        tab.click(16, 24)
    tab.button("Try again").click()
    tab.shows(0, masks=1)
    with mock.patch.object(StandInTracker, "update", side_effect=OSError("the disk is full")):
        tab.press("Enter")
        expect(tab["banner"]).to_contain_text("Tracking stopped: the disk is full")
    tab.button("Try again").click()
    tab.wait_until_tracked()
    expect(tab["banner"]).to_be_hidden()


def test_every_key_is_listed_once_and_the_command_is_copied(tracked, visit):
    tab = visit(tracked.address, permissions=["clipboard-read", "clipboard-write"])
    tab.shows(0)
    tab.press("?")
    keys = tab.page.locator("#shortcuts kbd").all_inner_texts()
    assert len(keys) == len(set(keys)) and {"Space", "J", "K", "L", "I", "O", "R"} < set(keys)
    tab.press("Escape", "Control+e")
    tab.page.get_by_title("Copy the command that repeats this run").click()
    expect(tab["toast"]).to_have_text("Copied")
    copied = tab.page.evaluate("navigator.clipboard.readText()")
    assert copied == tracked.state()["run"]["commands"]["track"]
    assert tab.page.locator("#formats input").count() == len(KINDS)
