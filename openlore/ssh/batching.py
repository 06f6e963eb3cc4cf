"""Sends the packets of one turn of the reactor in one system call for each connection."""

from typing import Any

from openlore.base.sockets import DirectWriter

_FLUSH_SIZE = 256 * 1024


class Batches:
    """Flushes every transport that was written to, when the reactor next runs its timers."""

    def __init__(self, clock: Any) -> None:
        self._clock = clock
        self._waiting: list[BatchedTransport] = []

    def add(self, transport: "BatchedTransport") -> None:
        if not self._waiting:
            self._clock.callLater(0, self._flush)
        self._waiting.append(transport)

    def _flush(self) -> None:
        waiting, self._waiting = self._waiting, []
        for transport in waiting:
            transport.flush()


class BatchedTransport:
    """Stands in for a TCP transport, and collects what is written to it."""

    def __init__(self, transport: Any, batches: Batches) -> None:
        self._transport = transport
        self._batches = batches
        self._writer = DirectWriter(transport)
        self._pending: list[bytes] = []
        self._size = 0
        self._closed = False
        self.drained = self._writer.drained

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if not self._pending:
            self._batches.add(self)
        self._pending.append(data)
        self._size += len(data)
        if self._size >= _FLUSH_SIZE:
            self.flush()

    def flush(self) -> None:
        data, self._pending, self._size = b"".join(self._pending), [], 0
        if data and not self._closed:
            self._writer.write(data)

    def loseConnection(self) -> None:
        self.flush()
        self._closed = True
        self._transport.loseConnection()

    def abortConnection(self) -> None:
        self._closed = True
        self._transport.abortConnection()

    def lost(self) -> None:
        """Note that the socket is closed."""
        self._closed = True
