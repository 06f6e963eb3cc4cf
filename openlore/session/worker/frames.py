"""What passes between the daemon and a worker: a type, a MessagePack header and raw bytes.

Nothing is ever unpickled, and the daemon trusts nothing that a worker sends.
"""

import struct
from enum import IntEnum
from typing import Any, NamedTuple

from openlore.base.messages import pack, unpack

PREFIX = struct.Struct("!BII")


class FrameType(IntEnum):
    """What a frame carries."""

    # Both ways: a piece of an interactive session's saved /tmp, ahead of a JOB or a DONE.
    SCRATCH = 0
    # From the daemon.
    SETUP = 1
    JOB = 2
    INPUT = 3
    REPLY = 4
    # From a worker.
    HELLO = 10
    STDOUT = 11
    STDERR = 12
    WANT_INPUT = 13
    SLEEPING = 14
    REQUEST = 15
    DONE = 16
    # Ahead of a DONE: some of the versions of writable files that were shown.
    BASES = 17


_TYPES = {kind.value: kind for kind in FrameType}


class Frame(NamedTuple):
    """One message. The header is plain data, and the body raw bytes."""

    kind: FrameType
    header: Any = None
    body: bytes = b""

    def pack(self) -> bytes:
        header = b"" if self.header is None else pack(self.header)
        return b"".join((PREFIX.pack(self.kind, len(header), len(self.body)), header, self.body))


class FrameParser:
    """Splits a byte stream into frames of at most `largest` bytes."""

    def __init__(self, largest: int | None = None) -> None:
        self._largest = largest
        self._buffer = bytearray()

    def feed(self, data: bytes) -> None:
        self._buffer += data

    def next(self) -> Frame | None:
        """Take the next frame.

        None until a whole frame has arrived. Raises `ValueError` for a bad one.
        """
        if len(self._buffer) < PREFIX.size:
            return None
        kind, header_size, body_size = PREFIX.unpack_from(self._buffer)
        body_start = PREFIX.size + header_size
        end = body_start + body_size
        if self._largest and end > self._largest:
            raise ValueError(f"a frame of {end} bytes is too large")
        if kind not in _TYPES:
            raise ValueError(f"there is no frame type {kind}")
        if len(self._buffer) < end:
            return None
        with memoryview(self._buffer) as whole:
            header, body = bytes(whole[PREFIX.size : body_start]), bytes(whole[body_start:end])
        del self._buffer[:end]
        return Frame(_TYPES[kind], unpack(header) if header else None, body)
