"""Who may talk to the server: only the page itself, on this machine, with the launch's token."""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # any port, for a tunnel's sake
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",  # or the browser would keep the user's frames on disk
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Serves `app` under `/TOKEN/`.

    The token is in the path because a cookie would go to every other port of this host too.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self.token = secrets.token_urlsafe(24)
        # Leads to the token once. Other users can read a browser's command line, so that gets this.
        self.ticket = secrets.token_urlsafe(24)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        inner = {**scope, "root_path": f"/{self.token}"}
        await self._handler(scope)(inner, receive, send_with_headers)

    def _handler(self, scope: Scope) -> ASGIApp:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not _LOOPBACK.fullmatch(host):
            return _refusal("Followspot answers at 127.0.0.1 and localhost only.")
        if headers.get("origin") not in (None, f"http://{host}"):
            return _refusal("Followspot answers its own page only.")
        given, slash, _ = scope["path"].removeprefix("/").partition("/")
        if _same(given, self.ticket):
            self.ticket = secrets.token_urlsafe(24)
        elif not _same(given, self.token):
            return _refusal("Open the whole address that `followspot ui` printed this time.")
        elif slash:
            return self._app
        return RedirectResponse(f"/{self.token}/")


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(), secret.encode())


def _refusal(text: str) -> ASGIApp:
    return PlainTextResponse(text, status_code=403)
