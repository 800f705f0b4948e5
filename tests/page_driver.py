"""Works the page as a person does, in the installed Chromium, for tests and benchmarks."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect

NO_BROWSER = (
    "needs Chromium: install it (on Debian, `sudo apt-get install chromium`), "
    "or name a Chromium or Chrome in FOLLOWSPOT_BROWSER"
)
LAPTOP = {"width": 1366, "height": 768}
PATIENCE = 60_000  # milliseconds; the machine may be busy
LOADING_PATIENCE = 600_000  # the first launch downloads the weights and converts them


def find_browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    return os.environ.get("FOLLOWSPOT_BROWSER") or next(
        filter(None, map(shutil.which, names)), None
    )


@contextmanager
def launched(*arguments, module="followspot", **environment):
    """`followspot ui` in a process of its own. Yields the process and the address it prints."""
    words = [sys.executable, "-m", module, "ui", "--no-browser", *map(str, arguments)]
    paths = {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), *sys.path])}
    with subprocess.Popen(
        words, stdout=subprocess.PIPE, text=True, env=os.environ | paths | environment
    ) as process:
        try:
            yield process, re.search(r"http://\S+", process.stdout.readline())[0]
        finally:
            process.terminate()


class Driver:
    """Places are in source pixels. Anything that the page complains of is kept in `faults`."""

    def __init__(self, page, address):
        self.page, self.faults, self.requests = page, [], []
        self.picture = page.locator("#picture")
        expect.set_options(timeout=PATIENCE)
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        page.on("console", self._note)
        page.on("request", lambda request: self.requests.append(request.url))
        page.goto(address)

    def _note(self, message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            self.faults.append(message.text)

    def __getitem__(self, element_id):
        return self.page.locator(f"#{element_id}")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def button(self, name):
        return self.page.get_by_role("button", name=name).filter(visible=True)

    def shows(self, frame, masks=None):
        expect(self.picture).to_have_attribute("data-frame", str(frame))
        if masks is not None:
            expect(self.picture).to_have_attribute("data-masks", str(masks))

    def wait_for_model(self):
        expect(self.picture).to_have_attribute("data-frame", re.compile(r"\d"))
        expect(self["model"]).to_be_hidden(timeout=LOADING_PATIENCE)

    def wait_until_saved(self):
        expect(self["saved"]).not_to_have_text("Saving…")

    def wait_until_tracked(self):
        self.wait_until_saved()
        expect(self["track-status"]).to_have_text("Up to date")

    def go_to(self, frame):
        self["frame"].fill(str(frame))
        self.press("Enter")
        self.shows(frame)

    def painted(self):
        self.page.evaluate(
            "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
        )

    def on_screen(self, x, y):
        self.painted()
        scale, left, top = map(float, self.picture.get_attribute("data-view").split(","))
        corner = self.picture.bounding_box()
        return corner["x"] + left + x * scale, corner["y"] + top + y * scale

    def drag(self, start, end):
        """Between places on the screen."""
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=2)
        self.page.mouse.up()

    def draw_box(self, box):
        x, y, w, h = box
        self.drag(self.on_screen(x, y), self.on_screen(x + w, y + h))

    def click(self, x, y, button="left"):
        self.page.mouse.click(*self.on_screen(x, y), button=button)

    def rename(self, name):
        self.wait_until_saved()
        self.press("F2")
        self.page.keyboard.insert_text(name)
        self.press("Enter")
        self.wait_until_saved()

    def download(self, card):
        """The file that the export dialog gives for the card with this title."""
        if not self["export"].is_visible():
            self.button("Export").click()
        self["formats"].get_by_text(card, exact=True).click()
        with self.page.expect_download() as arriving:
            self.button("Download").click()
        return arriving.value

    def draw_arena(self, tool, *points):
        """In the dialog for measuring."""
        self.button(tool).click()
        width = self.page.evaluate("import('./js/store.js').then(({state}) => state.run.size[0])")
        for x, y in points:
            box = self["arena-picture"].bounding_box()
            zoom = box["width"] / width
            self.page.mouse.click(box["x"] + x * zoom, box["y"] + y * zoom)

    def take(self, button):
        """The path of the file that a button gives."""
        with self.page.expect_download() as arriving:
            self.button(button).click()
        return arriving.value.path()
