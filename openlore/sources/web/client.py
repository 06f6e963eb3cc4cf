"""Requests to one site: on its origin only, as its robots.txt allows, at the pace it asks for."""

import os
import threading
import time
from collections.abc import Mapping, Sequence
from typing import Self

import httpx2
from attrs import frozen
from protego import Protego

from openlore.base.errors import Refusal
from openlore.base.http import Response
from openlore.base.text import to_text
from openlore.sources.downloading import REQUEST_ERRORS, describe_failure, new_client
from openlore.sources.job import FetchJob, FetchLimitExceeded
from openlore.sources.web.scope import normalised, origin_of

_ROBOT_NAME = "openlore"
_ATTEMPTS = 4
_FIRST_PAUSE = 0.25
_TRY_AGAIN = (429, 500, 502, 503, 504)
MAX_REDIRECTS = 10


class PageFailed(Refusal):
    """One address could not be fetched. Others may still be."""


@frozen
class Reply:
    status: int
    headers: Mapping[str, str]
    content: bytes
    #: The normalised target, if this is a redirect.
    location: str | None = None

    @property
    def media_type(self) -> str:
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()


class SiteClient:
    """Shared by the crawl's threads. `location` may hold a user and a password."""

    def __init__(self, location: str, header_env: Sequence[str], job: FetchJob) -> None:
        self.origin = origin_of(normalised(location) or "")
        self._job = job
        given = httpx2.URL(location)
        self._client = new_client(location, headers=headers_from_environment(header_env))
        if given.userinfo:
            self._client.auth = httpx2.BasicAuth(given.username, given.password)
        self._pace = threading.Lock()
        self._not_before = 0.0
        self._delay = 0.0
        self._robots = Protego.parse("")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._client.close()

    def read_robots(self) -> list[str]:
        """Fetch and adopt robots.txt, and return the sitemaps that it names.

        As RFC 9309 says, a missing file allows all, and one that fails allows nothing.
        """
        reply = self.get_following(f"{self.origin}/robots.txt")[1]
        if reply.status == 200:
            self._robots = Protego.parse(to_text(reply.content))
            self._delay = self._robots.crawl_delay(_ROBOT_NAME) or 0
        return list(self._robots.sitemaps)

    def allows(self, url: str) -> bool:
        """Whether `url` is on the origin, and robots.txt lets us request it."""
        return origin_of(url) == self.origin and self._robots.can_fetch(url, _ROBOT_NAME)

    def get_following(self, url: str) -> tuple[str, Reply]:
        """The last address and its reply, after the redirects that we may follow."""
        for _ in range(MAX_REDIRECTS):
            reply = self.get(url)
            if reply.location is None or not self.allows(reply.location):
                return url, reply
            url = reply.location
        raise PageFailed(f"{url}: too many redirects")

    def get(self, url: str, headers: Mapping[str, str] | None = None) -> Reply:
        """One GET, tried again after a passing failure. Raises `PageFailed`."""
        for attempt in range(_ATTEMPTS):
            self._wait_for_turn()
            pause = _FIRST_PAUSE * 2**attempt
            try:
                reply = self._exchange(url, headers)
            except REQUEST_ERRORS as error:
                cause = describe_failure(error)
            else:
                if reply.status not in _TRY_AGAIN:
                    return reply
                cause = f"HTTP {reply.status}"
                if asked := Response(reply.status, reply.headers, b"").retry_after:
                    self._hold_all(asked)
            if attempt + 1 < _ATTEMPTS:
                time.sleep(pause)
        raise PageFailed(f"{url}: {cause}")

    def _exchange(self, url: str, headers: Mapping[str, str] | None) -> Reply:
        limits, content = self._job.limits, bytearray()
        with self._client.stream("GET", url, headers=headers) as response:
            for piece in response.iter_bytes():
                content += piece
                self._job.count_bytes(len(piece))
                if len(content) > limits.source_page_size:
                    raise PageFailed(f"{url}: {limits.message('source_page_size')}")
        target = response.headers["location"] if response.has_redirect_location else None
        location = target and normalised(target, url)
        return Reply(response.status_code, response.headers, bytes(content), location)

    def _hold_all(self, seconds: float) -> None:
        if seconds > self._job.seconds_left():
            limit = self._job.limits.message("source_time")
            raise FetchLimitExceeded(f"the site asks us to wait for {seconds:.0f} s; {limit}")
        with self._pace:
            self._not_before = max(self._not_before, time.monotonic() + seconds)

    def _wait_for_turn(self) -> None:
        while True:
            left = self._job.seconds_left()
            with self._pace:
                wait = self._not_before - time.monotonic()
                if wait <= 0:
                    self._not_before = time.monotonic() + self._delay
                    return
            time.sleep(min(wait, left))


def headers_from_environment(pairs: Sequence[str]) -> dict[str, str]:
    """Headers for `HEADER=VARIABLE` pairs. A lone `VARIABLE` holds a whole `Header: value` line."""
    headers = {}
    for pair in pairs:
        name, _, variable = pair.rpartition("=")
        if not variable.isidentifier():
            raise Refusal("a header is given as HEADER=VARIABLE, with its value in that variable")
        if not (value := os.environ.get(variable)):
            raise Refusal(f"the variable {variable}, which should hold a header, is not set")
        if not name:
            name, _, value = value.partition(":")
        name, value = name.strip(), value.strip()
        if not (value and value.isascii() and value.isprintable()):
            raise Refusal(f"{variable} does not hold a header; give HEADER={variable} for a value")
        if not name.replace("-", "").replace("_", "").isalnum() or not name.isascii():
            raise Refusal(f"the header for {variable} has no valid name")
        headers[name] = value
    return headers
