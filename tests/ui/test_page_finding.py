"""Finding by example and by a word, with a yes or no for each find."""

import threading
from unittest import mock

import pytest
from playwright.sync_api import expect
from stand_in import StandInSearch, write_shoal

from followspot import Detection, FollowspotError

A, B, C, SMALL = (10, 10, 16, 16), (100, 12, 16, 16), (50, 66, 16, 16), (70, 30, 10, 10)


class Words:
    def __init__(self, words):
        if words == "ghost":
            raise FollowspotError("this needs the extra `find`")
        self.words = [words]

    def start(self, source, network):
        pass

    def detect(self, frame):
        boxes = [] if self.words == ["unicorn"] else [(130, 70, 40, 40), B]
        return [Detection(box, 0.3, self.words[0]) for box in boxes]


@pytest.fixture
def client(serve, tmp_path):
    with mock.patch("followspot.ui.finds.WordDetector", Words):
        yield serve(write_shoal(tmp_path / "shoal", (A, B, C, SMALL), frames=3))


def test_finds_by_example_wait_for_a_yes_or_no(client, visit):
    tab = visit(client.address)
    tab.shows(0)
    expect(tab.button("Find more like this")).to_be_disabled()
    tab.draw_box(A)
    tab.button("Find more like this").click()
    expect(tab["finds"].get_by_role("checkbox")).to_have_count(3)
    expect(tab["finds"].get_by_label("39%")).not_to_be_checked()
    assert len(client.job.plan.objects) == 1

    tab.page.reload()
    expect(tab.picture).to_have_attribute("data-finds", "2")
    tab.click(108, 20)
    expect(tab["finds-add"]).to_have_text("Add 1")
    tab["finds"].get_by_label("39%").check()
    tab.painted()
    tab.press("Enter")
    tab.shows(0, masks=3)
    assert [p.mask.box for p in client.job.plan.prompts[1:]] == [C, SMALL]
    tab.press("Control+z")
    tab.shows(0, masks=1)
    tab.press("Control+y")
    tab.shows(0, masks=3)
    tab.press("Enter")
    tab.wait_until_tracked()

    tab.go_to(2)
    tab.press("1", "Shift+N")
    expect(tab["finds-count"]).to_have_text("1")
    tab.press("Escape")
    expect(tab["finds-panel"]).to_be_hidden()
    assert len(client.job.plan.objects) == 3


def test_a_word_needs_no_mark_and_its_failures_are_said(client, visit):
    def search(word):
        expect(tab["find-word"]).to_be_enabled()
        tab.press("/")
        tab.page.keyboard.type(word)
        tab.press("Enter")

    tab = visit(client.address)
    tab.shows(0)
    search("ghost")
    expect(tab["banner"]).to_contain_text("needs the extra `find`")
    search("unicorn")
    expect(tab["toast"]).to_have_text("Nothing was found on this frame.")
    expect(tab["banner"]).to_be_hidden()
    search("<b>box")
    expect(tab["finds-title"]).to_have_text("Found: <b>box")
    tab.button("Add 2").click()
    tab.shows(0, masks=2)
    assert client.job.plan.classes == {"<b>box1": "<b>box", "<b>box2": "<b>box"}
    assert [p.box for p in client.job.plan.prompts] == [(130, 70, 30, 26), B]
    search("box")
    expect(tab["toast"]).to_have_text("Nothing more was found on this frame.")


def test_finds_are_settled_once_and_a_search_can_be_cancelled(client):
    name = client.edit("box", frame=0, box=A)
    assert "not seen" in client.finish("run/search", frame=1, like=name)["task"]["error"]
    finds = client.finish("run/search", frame=0, like=name)["run"]["finds"]["id"]
    assert "only 3" in client.tell("run/finds", id=finds, chosen=[3]).json()["error"]
    client.tell("run/finds", id=finds, chosen=[0]).raise_for_status()
    assert "already" in client.tell("run/finds", id=finds, chosen=[0]).json()["error"]

    release, detect = threading.Event(), StandInSearch.detect
    with mock.patch.object(StandInSearch, "detect", lambda *a: release.wait() and detect(*a)):
        client.tell("run/search", frame=0, like=name).raise_for_status()
        client.tell("run/halt", how="cancelled")
        release.set()
        state = client.wait(lambda state: state["task"]["state"] == "cancelled")
    assert state["run"]["finds"] is None
