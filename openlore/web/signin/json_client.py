"""Fetching small JSON documents from other servers, without blocking the reactor."""

import json
from typing import Any

import treq
from attrs import frozen
from treq.client import HTTPClient
from twisted.internet.defer import Deferred
from twisted.logger import Logger
from twisted.web.http_headers import Headers

from openlore.base.errors import Refusal

log = Logger()

Json = dict[str, Any]


class FetchFailed(Refusal):
    """Another server did not answer, or not as its specification says."""

    status = 502


@frozen
class JsonReply:
    """A reply whose body is a JSON object."""

    status: int
    document: Json
    #: The Cache-Control header, in lower case.
    cache_control: str = ""


class JsonClient:
    """Sends requests through a Twisted agent. It follows no redirect."""

    def __init__(self, reactor: Any, agent: Any, seconds: float, largest_reply: int) -> None:
        self._reactor = reactor
        self._client = HTTPClient(agent)
        self._seconds = seconds
        self._largest_reply = largest_reply

    async def request(self, method: str, url: str, **options: Any) -> JsonReply:
        """The reply, of any status, if it is a JSON object. `options` are treq's.

        Raises `FetchFailed`, or a `Refusal` from the agent.
        """
        fetching = Deferred.fromCoroutine(self._fetch(method, url, options))
        try:
            response, data = await fetching.addTimeout(self._seconds, self._reactor)
        except Refusal:
            raise
        except Exception as error:
            log.warn("cannot reach {url!r}: {error!r}", url=url, error=error)
            raise FetchFailed(f"the server at {url} cannot be reached") from None
        try:
            document = json.loads(data)
        except (ValueError, RecursionError):
            document = None
        if not isinstance(document, dict):
            raise FetchFailed(f"the server at {url} answered {response.code}, and not with JSON")
        cache_control = ",".join(response.headers.getRawHeaders("cache-control", []))
        return JsonReply(response.code, document, cache_control.lower())

    async def _fetch(self, method: str, url: str, options: Json) -> tuple[Any, bytes]:
        data = bytearray()

        def keep(chunk: bytes) -> None:
            data.extend(chunk)
            if len(data) > self._largest_reply:
                raise FetchFailed(f"the reply from {url} is over {self._largest_reply} bytes")

        headers = Headers({"Accept": ["application/json"], "User-Agent": ["openlore"]})
        response = await self._client.request(
            method, url, headers=headers, allow_redirects=False, unbuffered=True, **options
        )
        await treq.collect(response, keep)
        return response, bytes(data)
