"""Sends a long body in constant memory, at the pace of the client."""

from collections.abc import Iterable
from typing import Any

from twisted.internet import defer
from twisted.internet.defer import Deferred
from twisted.internet.task import deferLater
from twisted.web.server import Request

from openlore.mcp import jsonrpc
from openlore.web.responses import send_json


async def stream(request: Request, pieces: Iterable[bytes]) -> bytes:
    """Write `pieces`, one in each turn of the reactor. Returns the empty rest of the body.

    If the client stops reading for `limits.client_wait`, or `pieces` raises `OSError` or
    `EOFError`, the connection is dropped: the status has been sent, so nothing else can tell of it.
    """
    channel: Any = request.channel
    pace = _Pace(channel.site.reactor, channel.site.limits.client_wait)
    request.registerProducer(pace, True)
    try:
        for piece in pieces:
            request.write(piece)
            await pace.ready()
    except (OSError, EOFError, defer.TimeoutError):
        channel.transport.abortConnection()
    finally:
        if request.channel is not None:
            request.unregisterProducer()
    return b""


async def stream_json(request: Request, value: object, status: int = 200) -> bytes:
    """Like `send_json`, for a value that may hold long strings."""
    if not jsonrpc.is_long(value):
        return send_json(request, value, status)
    request.setResponseCode(status)
    request.setHeader("Content-Type", "application/json")
    return await stream(request, jsonrpc.encode(value))


class _Pace:
    """A push producer that a coroutine can wait on."""

    def __init__(self, clock: Any, patience: float) -> None:
        self._clock = clock
        self._patience = patience
        self._resumed: Deferred[None] | None = None

    async def ready(self) -> None:
        # Always through the reactor, so that a fast client cannot keep it from the others.
        await deferLater(self._clock, 0)
        if self._resumed is not None:
            await self._resumed.addTimeout(self._patience, self._clock)

    def pauseProducing(self) -> None:
        self._resumed = self._resumed or Deferred()

    def resumeProducing(self) -> None:
        resumed, self._resumed = self._resumed, None
        if resumed is not None and not resumed.called:
            resumed.callback(None)

    def stopProducing(self) -> None:
        """Klein cancels the route when the connection is lost."""
