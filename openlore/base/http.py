"""Blocking HTTP requests, for command-line tools, hooks and threads."""

import json
import time
from collections.abc import Collection, Mapping
from email.utils import parsedate_to_datetime
from http.client import HTTPException
from typing import Any, NamedTuple
from urllib.error import HTTPError, URLError
from urllib.parse import urljoin, urlsplit
from urllib.request import HTTPRedirectHandler, ProxyHandler, Request, build_opener

from openlore.base.config.hosts import is_loopback
from openlore.base.redaction import without_passwords
from openlore.base.text import printable
from openlore.base.version import VERSION

MAX_BYTES = 64 * 1024 * 1024
_MAX_REDIRECTS = 5
_MAX_RETRIES = 5
_FIRST_PAUSE = 0.25


class RequestFailed(Exception):
    """No complete response arrived. The text names the host and the cause, and no secret."""


class RequestTimedOut(RequestFailed):
    """The deadline passed."""


class Response(NamedTuple):
    status: int
    #: With names in lower case.
    headers: Mapping[str, str]
    content: bytes

    def json(self) -> Any:
        """The content as JSON, or None if it is not JSON."""
        try:
            return json.loads(self.content)
        except (ValueError, RecursionError):
            return None

    @property
    def retry_after(self) -> float | None:
        """The seconds that `Retry-After` asks for, in either of its forms."""
        value = self.headers.get("retry-after", "").strip()
        if value.isdecimal():
            return float(value)
        try:
            return max(parsedate_to_datetime(value).timestamp() - time.time(), 0)
        except ValueError:
            return None


class _NoRedirects(HTTPRedirectHandler):
    """Turns off urllib's redirects, which make a POST a GET and take a token to any host."""

    def redirect_request(self, *arguments: Any, **named: Any) -> None:
        return None


def request(
    url: str,
    body: object = None,
    *,
    seconds: float,
    headers: Mapping[str, str] | None = None,
    retry_on: Collection[int] = (),
    max_bytes: int = MAX_BYTES,
) -> Response:
    """GET `url`, or POST `body` to it as JSON. Any status is returned; raises `RequestFailed`.

    A redirect is followed on the same origin, and otherwise returned. A status in `retry_on` is
    tried again, after `Retry-After` or a growing pause, if that fits within `seconds`.
    """
    deadline = time.monotonic() + seconds
    sent = {"User-Agent": f"openlore/{VERSION}", **(headers or {})}
    data = None if body is None else json.dumps(body).encode()
    if data:
        sent["Content-Type"] = "application/json"
    host = without_passwords("/".join(url.split("/")[:3]))
    try:
        for attempt in range(_MAX_RETRIES + 1):
            response = _follow(url, data, sent, deadline, max_bytes)
            if response.status not in retry_on or attempt == _MAX_RETRIES:
                break
            pause = response.retry_after or _FIRST_PAUSE * 2**attempt
            if time.monotonic() + pause >= deadline:
                break
            time.sleep(pause)
    except (OSError, HTTPException, ValueError) as error:
        cause = error.reason if isinstance(error, URLError) else error
        if isinstance(cause, TimeoutError):
            raise RequestTimedOut(f"{host} did not answer in {seconds:.3g} s") from None
        reason = printable(getattr(cause, "strerror", None) or str(cause).strip())
        raise RequestFailed(f"cannot reach {host}: {reason}") from None
    return response


def _follow(
    url: str, data: bytes | None, headers: dict[str, str], deadline: float, max_bytes: int
) -> Response:
    origin = urlsplit(url)
    # http.client would quote the bad value, secret and all, in its error.
    if origin.scheme not in ("http", "https") or origin.password:
        raise ValueError("expected an http(s) URL with no password in it")
    if not all(value.isascii() and value.isprintable() for value in headers.values()):
        raise ValueError("the token holds a character that cannot be sent")
    for _ in range(_MAX_REDIRECTS):
        response = _exchange(Request(url, data, headers), deadline, max_bytes)
        url = urljoin(url, response.headers.get("location", ""))
        if response.status not in (301, 302, 307, 308) or urlsplit(url)[:2] != origin[:2]:
            break
    return response


def _exchange(outgoing: Request, deadline: float, max_bytes: int) -> Response:
    is_local = is_loopback(urlsplit(outgoing.full_url).hostname or "")
    opener = build_opener(_NoRedirects, ProxyHandler({} if is_local else None))
    try:
        reply = opener.open(outgoing, timeout=max(deadline - time.monotonic(), 0.001))
    except HTTPError as error:
        reply = error
    content = bytearray()
    with reply:
        while piece := reply.read1(1 << 16):
            content += piece
            if time.monotonic() > deadline:
                raise TimeoutError
            if len(content) > max_bytes:
                raise ValueError(f"the response is over {max_bytes} bytes")
    headers = {name.lower(): value for name, value in reply.headers.items()}
    return Response(reply.status, headers, bytes(content))
