"""Streams' addresses: which are opened, and what may be shown of them."""

import re
import ssl
from contextlib import suppress
from urllib.parse import urlsplit

import certifi

from followspot.errors import FollowspotError

_SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "http", "https", "rtp", "tcp", "udp", "srt")
# A URL that has been through `Path` has one slash left, and its password needs hiding all the same.
_URL = re.compile(rf"\s*(?:({'|'.join(_SCHEMES)}):[/\\]+|([a-z][a-z0-9+.-]+)://)", re.IGNORECASE)
UNTRUSTED_HINT = "if its certificate is self-signed, name that file in SSL_CERT_FILE"


def is_url(source: object) -> bool:
    return _URL.match(str(source)) is not None


def without_secrets(url: str) -> str:
    """The URL's scheme, host and port. Any other part may be a key."""
    scheme, rest = _split_scheme(url)
    # Up to the last "@", since people type passwords that hold "@", "/" or "?" as they are.
    user, _, rest = rest.rpartition("@")
    host = re.split(r"[/\\?#]", rest)[0]
    is_plain = re.fullmatch(r"([\w.-]*|\[[\da-fA-F:.]+\])(:\d{1,5})?", host)
    if re.search(r"[/\\?#]", user) or not is_plain:  # the "@" may as well be inside a secret
        return f"{scheme}://***"
    return f"{scheme}://{host}"


def checked_url(url: str) -> str:
    scheme, rest = _split_scheme(url)
    if scheme not in _SCHEMES:
        raise FollowspotError(f"a stream's URL starts with one of {', '.join(_SCHEMES[:-1])}")
    url = f"{scheme}://{rest}"
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.port != 0 and (parts.hostname or scheme in ("udp", "rtp")):
            return url
    raise FollowspotError(
        f"{without_secrets(url)} is not a valid URL; "
        "in a password, write / as %2F, ? as %3F and # as %23"
    )


def authorities_file() -> str:
    """The certificates to trust: SSL_CERT_FILE, or the system's, or else Mozilla's."""
    return ssl.get_default_verify_paths().cafile or certifi.where()


def _split_scheme(url: str) -> tuple[str, str]:
    match = _URL.match(url)
    assert match is not None
    return (match[1] or match[2]).lower(), url[match.end() :].strip()
