"""JSON over HTTP, to models and forges. It blocks: hooks cannot afford a reactor."""

import json
import time
from collections.abc import Mapping
from http.client import HTTPException
from typing import Any, NamedTuple
from urllib.error import HTTPError, URLError
from urllib.parse import urljoin, urlsplit
from urllib.request import HTTPRedirectHandler, ProxyHandler, Request, build_opener

from openlore.base.version import VERSION
from openlore.knowledge.errors import KnowledgeError
from openlore.knowledge.levels import without_passwords

_MAX_ANSWER = 64 * 1024 * 1024
_MAX_REDIRECTS = 3


class RequestFailed(KnowledgeError):
    pass


class Answer(NamedTuple):
    status: int
    #: With names in lower case.
    headers: Mapping[str, str]
    #: None if it is not JSON.
    body: Any


class _NoRedirects(HTTPRedirectHandler):
    """urllib's own would turn a POST into a GET, and take the token to any host."""

    def redirect_request(self, *arguments: Any, **named: Any) -> None:
        return None


def call(url: str, body: object, headers: Mapping[str, str], seconds: float) -> Answer:
    """POST, or GET if `body` is None. Redirects are followed on the same origin only."""
    deadline = time.monotonic() + seconds
    origin = urlsplit(url)[:2]
    try:
        for _ in range(_MAX_REDIRECTS):
            answer = _exchange(url, body, headers, deadline)
            url = urljoin(url, answer.headers.get("location", ""))
            if answer.status not in (301, 302, 307, 308) or urlsplit(url)[:2] != origin:
                break
    except (OSError, HTTPException, ValueError) as error:
        cause = error.reason if isinstance(error, URLError) else error
        host = without_passwords("://".join(origin))
        if isinstance(cause, TimeoutError):
            raise RequestFailed(f"{host} did not answer in {seconds:.3g} s") from None
        raise RequestFailed(
            f"cannot reach {host}: {getattr(cause, 'strerror', None) or cause}"
        ) from None
    return answer


def _exchange(url: str, body: object, headers: Mapping[str, str], deadline: float) -> Answer:
    sent = {"User-Agent": f"openlore/{VERSION}", "Content-Type": "application/json", **headers}
    # http.client would quote a bad value, token and all, in its error.
    if not all(value.isascii() and value.isprintable() for value in sent.values()):
        raise ValueError("the token holds a character that cannot be sent")
    request = Request(url, None if body is None else json.dumps(body).encode(), sent)
    is_local = urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")
    opener = build_opener(_NoRedirects, ProxyHandler({} if is_local else None))
    try:
        response = opener.open(request, timeout=max(deadline - time.monotonic(), 0.001))
    except HTTPError as refusal:
        response = refusal
    content = bytearray()
    with response:
        while piece := response.read1(1 << 16):
            content += piece
            if time.monotonic() > deadline:
                raise TimeoutError
            if len(content) > _MAX_ANSWER:
                raise ValueError("the answer is too large")
    try:
        parsed = json.loads(content)
    except (ValueError, RecursionError):
        parsed = None
    return Answer(response.status, {k.lower(): v for k, v in response.headers.items()}, parsed)
