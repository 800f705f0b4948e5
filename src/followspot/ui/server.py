"""The app, and running it on this machine's loopback address."""

import mimetypes
import socket
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.concurrency import run_in_threadpool

from followspot.errors import FollowspotError
from followspot.runs.storage.origin import LostSourceError
from followspot.ui import measuring
from followspot.ui.failures import explain
from followspot.ui.guard import Guard
from followspot.ui.library import OutsideError
from followspot.ui.routes import router
from followspot.ui.workspace import StaleError, Workspace

_HOST = "127.0.0.1"
_STATUS = {OutsideError: 403, LostSourceError: 410, StaleError: 409}


def create_app(workspace: Workspace) -> Guard:
    """The app closes the workspace when it shuts down."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        await run_in_threadpool(workspace.close)

    app = FastAPI(lifespan=lifespan, openapi_url=None)
    app.state.workspace = workspace
    app.include_router(router)
    app.include_router(measuring.router)
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say text/plain
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    for kind in (FollowspotError, OSError, RequestValidationError):
        app.add_exception_handler(kind, _refusal)
    return Guard(app)


def listen(port: int) -> socket.socket:
    """A socket on that port, or with 0 on any that is free."""
    try:
        listener = socket.create_server((_HOST, port))
    except (OSError, OverflowError) as error:
        raise FollowspotError(f"cannot listen on port {port}: {error}") from None
    # Or a small answer would wait some 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class Server:
    def __init__(self, workspace: Workspace, listener: socket.socket) -> None:
        self._app, self._listener = create_app(workspace), listener
        self._origin = f"http://{_HOST}:{listener.getsockname()[1]}"
        self.address = f"{self._origin}/{self._app.token}/"
        config = uvicorn.Config(
            self._app,
            log_level="warning",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=120,
            timeout_graceful_shutdown=2,
        )
        self._uvicorn = uvicorn.Server(config)

    def open_browser(self) -> None:
        address = f"{self._origin}/{self._app.ticket}"
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

    def run(self) -> None:
        """Serve until Ctrl-C or `stop`."""
        with suppress(KeyboardInterrupt):
            self._uvicorn.run([self._listener])

    def stop(self) -> None:
        self._uvicorn.should_exit = True


async def _refusal(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return JSONResponse({"error": f"{first['loc'][-1]}: {first['msg']}"}, 422)
    status = next((code for kind, code in _STATUS.items() if isinstance(error, kind)), 400)
    return JSONResponse({"error": explain(error)}, status)
