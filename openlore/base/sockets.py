"""Writes to a socket without a trip through the reactor."""

from typing import Any


class DirectWriter:
    """Sends at once while a transport has nothing buffered.

    `transport.write` alone always buffers, and changes the poll set twice for each write. All
    writes must come through here, and the transport's producer must call `drained` when resumed.
    """

    def __init__(self, transport: Any) -> None:
        self._transport = transport
        self._buffering = not hasattr(transport, "writeSomeData")

    def write(self, data: bytes) -> None:
        if not self._buffering:
            sent = self._transport.writeSomeData(data)
            if sent == len(data):
                return
            # After an error, the transport's own next attempt reports it.
            data = data[sent:] if isinstance(sent, int) else data
            self._buffering = True
        self._transport.write(data)

    def drained(self) -> None:
        self._buffering = not hasattr(self._transport, "writeSomeData")
