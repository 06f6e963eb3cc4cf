"""MCP over standard input and output: one JSON message a line, each way."""

from collections import deque
from collections.abc import Iterator
from itertools import chain
from typing import Any

from twisted.internet.defer import Deferred
from twisted.internet.interfaces import IHalfCloseableProtocol
from twisted.internet.protocol import Protocol, connectionDone
from twisted.python.failure import Failure
from zope.interface import implementer

from openlore.mcp import jsonrpc
from openlore.mcp.handler import Handler
from openlore.mcp.jsonrpc import Code, RpcError

MAX_MESSAGE = 8 * 1024 * 1024


async def serve_stdio(handler: Handler, reactor: Any, *, max_message: int = MAX_MESSAGE) -> None:
    """Serve until standard input ends and every request has its answer."""
    # Importing this module can install the default reactor.
    from twisted.internet.stdio import StandardIO

    protocol = LineProtocol(handler, max_message)
    StandardIO(protocol, reactor=reactor)
    await protocol.closed


@implementer(IHalfCloseableProtocol)
class LineProtocol(Protocol):
    """Reads a message a line. Requests run side by side. A bad line costs only itself."""

    transport: Any

    def __init__(self, handler: Handler, max_message: int = MAX_MESSAGE) -> None:
        self.closed: Deferred[None] = Deferred()
        self._handler = handler
        self._max_message = max_message
        self._line = bytearray()
        self._version: str | None = None
        self._overlong = False
        self._input_ended = False
        self._answering: set[Deferred[None]] = set()
        self._outbox: deque[Iterator[bytes]] = deque()
        self._is_congested = False

    def connectionMade(self) -> None:
        self.transport.registerProducer(self, True)

    def dataReceived(self, data: bytes) -> None:
        *ended, rest = data.split(b"\n")
        for piece in ended:
            self._collect(piece)
            self._end_line()
        self._collect(rest)

    def readConnectionLost(self) -> None:
        self._end_line()
        self._input_ended = True
        self._close_if_done()

    def writeConnectionLost(self) -> None:
        self.connectionLost()

    def connectionLost(self, reason: Failure = connectionDone) -> None:
        self._input_ended = False
        for work in list(self._answering):
            work.cancel()
        if not self.closed.called:
            self.closed.callback(None)

    def _collect(self, piece: bytes) -> None:
        self._overlong = self._overlong or len(self._line) + len(piece) > self._max_message
        if not self._overlong:
            self._line += piece

    def _end_line(self) -> None:
        line, overlong = bytes(self._line), self._overlong
        self._line, self._overlong = bytearray(), False
        if overlong:
            fault = f"the message is over the limit of {self._max_message} bytes"
            self._send(RpcError(Code.INVALID_REQUEST, fault).response(None, self._version))
        elif line.strip():
            work = Deferred.fromCoroutine(self._answer(line))
            self._answering.add(work)
            work.addCallback(lambda _: self._answered(work))

    async def _answer(self, line: bytes) -> None:
        reply = await self._handler.handle(line, version=self._version)
        self._version = reply.agreed_version or self._version
        if reply.body is not None and not reply.cancelled:
            self._send(reply.body)

    def _answered(self, work: Deferred[None]) -> None:
        self._answering.discard(work)
        self._close_if_done()

    def _send(self, body: object) -> None:
        self._outbox.append(chain(jsonrpc.encode(body), [b"\n"]))
        self._write_waiting()

    def _write_waiting(self) -> None:
        """Write replies piece by piece, at the pace of the client."""
        while self._outbox and not self._is_congested:
            if piece := next(self._outbox[0], None):
                self.transport.write(piece)
            elif piece is None:
                self._outbox.popleft()

    def pauseProducing(self) -> None:
        self._is_congested = True

    def resumeProducing(self) -> None:
        self._is_congested = False
        self._write_waiting()
        self._close_if_done()

    def stopProducing(self) -> None:
        self._outbox.clear()

    def _close_if_done(self) -> None:
        if self._input_ended and not (self._answering or self._outbox):
            self.transport.unregisterProducer()
            self.transport.loseConnection()
