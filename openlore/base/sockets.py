"""Writes to a socket without a trip through the reactor."""

from typing import Any


class DirectWriter:
    """Sends at once while a transport has nothing buffered.

    `transport.write` alone always buffers, and changes the poll set twice for each write. All
    writes must come through here, and the transport's producer must call `drained` when resumed.
    """

    def __init__(self, transport: Any) -> None:
        self._transport = transport
        self._socket = transport.getHandle() if hasattr(transport, "writeSomeData") else None
        self._buffering = self._socket is None

    def write(self, data: bytes) -> None:
        if self._socket and not self._buffering:
            try:
                sent = self._socket.send(data)
            except OSError:
                # Unless the socket is only full, the transport's own attempt reports the error.
                sent = 0
            if sent == len(data):
                return
            data, self._buffering = data[sent:], True
        self._transport.write(data)

    def drained(self) -> None:
        self._buffering = self._socket is None
