"""Fetch an HLS stream's parts for FFmpeg, which would check only the first one's certificate."""

import io
import re
import ssl
import tempfile
import urllib.request
from collections.abc import Callable
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import unquote, urljoin, urlsplit

import av

from followspot.errors import FollowspotError
from followspot.media.urls import UNTRUSTED_HINT, authorities_file

_MAX_PART_BYTES = 256 << 20
_LINK = re.compile(r'^(?!#)\S[^\r\n]*|(?<=URI=")[^"]+', re.MULTILINE)  # in a playlist


class Fetcher:
    """`open` is a container's `io_open`. It cannot raise, so look at `failure` as frames come."""

    def __init__(self, url: str, timeout: float, note: Callable[[str], None]) -> None:
        self.failure: Exception | None = None
        self._timeout, self._note = timeout, note
        self._passwords = urllib.request.HTTPPasswordMgrWithDefaultRealm()
        self._opener = urllib.request.OpenerDirector()
        for handler in (
            urllib.request.HTTPHandler(),
            urllib.request.HTTPSHandler(
                context=ssl.create_default_context(cafile=authorities_file())
            ),
            _SchemeGuard(urlsplit(url).scheme),
            urllib.request.ProxyHandler(),
            urllib.request.HTTPBasicAuthHandler(self._passwords),
            urllib.request.HTTPDigestAuthHandler(self._passwords),
            urllib.request.HTTPCookieProcessor(),
            urllib.request.HTTPRedirectHandler(),
            urllib.request.HTTPErrorProcessor(),
            urllib.request.HTTPDefaultErrorHandler(),
        ):
            self._opener.add_handler(handler)

    def open(self, url: str, flags: int, options: dict[str, str]) -> io.BytesIO:
        try:
            if self.failure is None:
                data = self._fetch(url.removeprefix("crypto+"), options)
                return io.BytesIO(_decrypted(data, options) if url.startswith("crypto+") else data)
        except HTTPError as error:
            if error.code in (404, 410) and "m3u" not in url:  # a live segment may have expired
                self._note("some of the stream's segments were gone, with their frames")
            else:
                self.failure = FollowspotError(f"the server answered {error.code}")
        except (OSError, HTTPException, ValueError, av.FFmpegError, FollowspotError) as error:
            self.failure = _without_url(getattr(error, "reason", None), error)
        return io.BytesIO()

    def _fetch(self, url: str, options: dict[str, str]) -> bytes:
        parts = urlsplit(url)
        host = parts.netloc.rpartition("@")[2]
        if parts.username:
            secret = unquote(parts.username), unquote(parts.password or "")
            self._passwords.add_password(None, f"{parts.scheme}://{host}", *secret)
        start, stop = int(options.get("offset", 0)), int(options.get("end_offset", 0))
        request = urllib.request.Request(parts._replace(netloc=host).geturl())
        if stop:
            request.add_header("Range", f"bytes={start}-{stop - 1}")
        with self._opener.open(request, timeout=self._timeout) as response:
            data: bytes = response.read(_MAX_PART_BYTES + 1)
        if len(data) > _MAX_PART_BYTES:
            raise FollowspotError(f"a segment is above the limit of {_MAX_PART_BYTES >> 20} MB")
        if data.startswith(b"#EXTM3U"):  # its links start where it was redirected to
            return _LINK.sub(lambda link: urljoin(response.url, link[0]), data.decode()).encode()
        return data[start:stop] if stop and response.status != 206 else data


class _SchemeGuard(urllib.request.BaseHandler):
    """A stream that starts with TLS stays with it, through playlists and redirections."""

    def __init__(self, first: str) -> None:
        self._allowed = ("https", first)

    def default_open(self, request: urllib.request.Request) -> None:
        if request.type not in self._allowed:
            raise FollowspotError(f"a part of it is not served by {self._allowed[1]}")


def _decrypted(data: bytes, options: dict[str, str]) -> bytes:
    """An AES-128 segment, through FFmpeg's own `crypto` protocol."""
    keys = {name: options[name] for name in ("key", "iv")}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "part").write_bytes(data)
        with av.open(f"crypto:file:{folder}/part", "r", "data", container_options=keys) as raw:
            return b"".join(bytes(packet) for packet in raw.demux())


def _without_url(reason: Any, error: Exception) -> Exception:
    cause = reason if isinstance(reason, Exception) else error
    if isinstance(cause, FollowspotError | TimeoutError):
        return cause
    if isinstance(cause, ssl.SSLCertVerificationError):
        return FollowspotError(f"a part of it is not trusted; {UNTRUSTED_HINT}")
    return FollowspotError(getattr(cause, "strerror", None) or "a part of it cannot be fetched")
