import threading
import time
from contextlib import ExitStack

import httpx
import pytest
from page_driver import LAPTOP, NO_BROWSER, Driver, find_browser
from playwright.sync_api import sync_playwright
from stand_in import standing_in, write_clip

from followspot.settings import Settings
from followspot.ui.server import Server, listen
from followspot.ui.workspace import Workspace


class Client(httpx.Client):
    """Talks to a served workspace as the page does. Paths under "run/" are in the open run."""

    def __init__(self, address, workspace):
        super().__init__(base_url=address, trust_env=False, timeout=60)
        self.address, self.workspace = address, workspace

    @property
    def job(self):
        return self.workspace.session.job

    def _path(self, path):
        session = self.workspace.session
        return "api/" + (path.replace("run/", f"runs/{session.key}/", 1) if session else path)

    def ask(self, path, /, **query):
        return self.get(self._path(path), params=query)

    def tell(self, path, /, **body):
        return self.post(self._path(path), json=body)

    def edit(self, kind, **fields):
        return self.tell("run/edit", kind=kind, **fields).raise_for_status().json()["added"]

    def state(self):
        return self.ask("state").json()

    def wait(self, is_reached):
        for _ in range(6000):
            if is_reached(state := self.state()):
                return state
            time.sleep(0.01)
        raise TimeoutError(state)

    def finish(self, path, /, **body):
        """Start a task, and give the state in which it leaves things."""
        self.tell(path, **body).raise_for_status()
        return self.wait(lambda state: state["task"]["state"] not in ("running", "stopping"))


@pytest.fixture
def clip(tmp_path):
    (tmp_path / "videos").mkdir()
    return write_clip(tmp_path / "videos" / "clip.mp4", hidden=range(20, 24))


@pytest.fixture
def serve():
    """Starts a server with the stand-in tracker, as `followspot ui PATH` would. Gives a client."""
    with standing_in(), ExitStack() as cleanup:

        def start(path, settings=None, **options):
            workspace = Workspace.on(path, settings or Settings(), **options)
            server = Server(workspace, cleanup.enter_context(listen(0)))
            thread = threading.Thread(target=server.run)
            thread.start()
            cleanup.callback(thread.join)
            cleanup.callback(server.stop)
            client = Client(server.address, workspace)
            cleanup.callback(client.close)
            client.server = server
            return client

        yield start


@pytest.fixture(scope="package")
def browser():
    if (path := find_browser()) is None:
        pytest.skip(NO_BROWSER)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    """Opens an address in a new tab. No tab may raise, break its policy or ask another server."""
    tabs = []
    with ExitStack() as cleanup:

        def open_tab(address, **options):
            context = browser.new_context(viewport=LAPTOP, **options)
            cleanup.callback(context.close)
            tabs.append((Driver(context.new_page(), address), address))
            return tabs[-1][0]

        yield open_tab
    for driver, address in tabs:
        assert driver.faults == []
        assert [url for url in driver.requests if not url.startswith(address)] == []
