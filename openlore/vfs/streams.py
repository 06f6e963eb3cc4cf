"""Byte streams: the one interface that a command has to files, pipes and the client."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from io import BytesIO
from types import TracebackType
from typing import Self

from openlore.vfs.errors import failure

CHUNK = 128 * 1024


class PipeClosed(BaseException):
    """SIGPIPE: nobody reads this stream any more. It ends the writing command quietly."""


def line_blocks(chunks: Iterable[bytes], end: bytes, or_nul: bool = False) -> Iterator[bytes]:
    """`chunks`, cut anew after the last `end` of each.

    With `or_nul` a NUL ends a line too, so that a binary file is never one huge line.
    """
    partial: list[bytes] = []
    for chunk in chunks:
        cut = chunk.rfind(end) + 1
        if or_nul:
            cut = chunk.rfind(b"\0", cut) + 1 or cut
        if cut:
            yield b"".join([*partial, chunk[:cut]])
            partial = []
        if cut < len(chunk):
            partial.append(chunk[cut:])
    if partial:
        yield b"".join(partial)


class Reader(ABC):
    """A buffered input. Subclasses give `_fill`; what is read ahead stays for the next command."""

    #: The data comes from the client, so a read may block for as long as the client likes.
    outside = False
    is_terminal = False
    #: The whole length, if this is a regular file.
    size: int | None = None
    #: Equal to a writer's if both are the same file of /tmp, which a copy would never finish.
    identity: object = None
    #: Called once if a command shows this file's content; see `mark_shown`.
    on_shown: Callable[[], None] | None = None

    def __init__(self) -> None:
        self._buffer = b""
        self._start = 0

    @abstractmethod
    def _fill(self) -> bytes:
        """Block for some bytes; empty at the end."""

    def _ready(self, timeout: float) -> bool:
        return True

    def wait(self, timeout: float) -> bool:
        """Whether `read` would return without blocking, within `timeout` seconds."""
        return self._start < len(self._buffer) or self._ready(timeout)

    def read(self, size: int = CHUNK) -> bytes:
        """Up to `size` bytes, as soon as there are any; empty at the end."""
        if self._start >= len(self._buffer):
            self._buffer, self._start = self._fill(), 0
        data = self._buffer[self._start : self._start + size]
        self._start += len(data)
        return data

    def unread(self, data: bytes) -> None:
        self._buffer, self._start = data + self._buffer[self._start :], 0

    def read_all(self) -> bytes:
        return b"".join(self.chunks())

    def read_line(self, end: bytes = b"\n") -> bytes:
        """Through the next `end` (one byte), consuming nothing beyond it."""
        parts = []
        while (found := self._buffer.find(end, self._start)) < 0:
            parts.append(self._buffer[self._start :])
            self._start = len(self._buffer)
            self._buffer, self._start = self._fill(), 0
            if not self._buffer:
                return b"".join(parts)
        parts.append(self._buffer[self._start : found + 1])
        self._start = found + 1
        return b"".join(parts)

    def chunks(self) -> Iterator[bytes]:
        return iter(self.read, b"")

    def blocks(self, end: bytes = b"\n") -> Iterator[bytes]:
        """Chunks of whole lines, the fast way through a file. The last may lack its `end`."""
        return line_blocks(self.chunks(), end)

    def lines(self, end: bytes = b"\n") -> Iterator[bytes]:
        """Lines with their `end`. Reads ahead: use `read_line` to leave the rest unread."""
        for block in self.blocks(end):
            if end == b"\n":
                yield from BytesIO(block)
                continue
            *whole, last = block.split(end)
            yield from (line + end for line in whole)
            if last:
                yield last

    def seek(self, offset: int) -> bool:
        """Move to `offset` from the start, if this stream can."""
        return False

    def tell(self) -> int | None:
        """The offset of the next byte, if this stream can seek."""
        return None

    def mark_shown(self) -> None:
        """Note that a command shows this content, which can make it the caller's base."""
        notify, self.on_shown = self.on_shown, None
        if notify:
            notify()

    def close(self) -> None:
        self._buffer, self._start = b"", 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class SeekableReader(Reader):
    """An input of known size that can be read at any offset. Subclasses give `read_at`."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size
        self._offset = 0

    @abstractmethod
    def read_at(self, offset: int, size: int) -> bytes: ...

    def _fill(self) -> bytes:
        data = self.read_at(self._offset, CHUNK)
        self._offset += len(data)
        return data

    def seek(self, offset: int) -> bool:
        self._buffer, self._start, self._offset = b"", 0, offset
        return True

    def tell(self) -> int:
        return self._offset - (len(self._buffer) - self._start)


class BytesReader(SeekableReader):
    """Reads bytes that are in memory."""

    def __init__(self, data: bytes | bytearray = b"") -> None:
        super().__init__(len(data))
        self._data = data

    def read_at(self, offset: int, size: int) -> bytes:
        return bytes(self._data[offset : offset + size])


class FileReader(SeekableReader):
    """Reads a file of the host, and owns its descriptor."""

    def __init__(self, descriptor: int, size: int) -> None:
        super().__init__(size)
        self._descriptor = descriptor

    def read_at(self, offset: int, size: int) -> bytes:
        try:
            return os.pread(self._descriptor, size, offset)
        except OSError as error:
            raise failure(error.errno or 0) from None

    def fileno(self) -> int:
        return self._descriptor

    def close(self) -> None:
        descriptor, self._descriptor = self._descriptor, -1
        if descriptor >= 0:
            os.close(descriptor)

    def __del__(self) -> None:
        # Workers outlive commands, and an interrupted command closes nothing.
        self.close()


class EmptyReader(Reader):
    """/dev/null, and the input of a command that was given none."""

    def _fill(self) -> bytes:
        return b""


class Writer(ABC):
    """An output. Leaving a `with` block closes it, or aborts it after an exception."""

    #: The data goes straight to the client.
    outside = False
    is_terminal = False
    identity: object = None

    @abstractmethod
    def write(self, data: bytes) -> None:
        """May raise `PipeClosed`, `LimitExceeded` or `OSError`."""

    def close(self, failed: bool = False) -> None:  # noqa: B027
        """Commit; may raise `OSError`. `failed`: the writing command's status was not 0."""

    def abort(self) -> None:  # noqa: B027
        """The command was cut short: drop whatever is not committed yet."""

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if kind is None:
            self.close()
        else:
            self.abort()


class BufferWriter(Writer):
    """Collects its output in memory."""

    def __init__(self) -> None:
        self._buffer = BytesIO()

    def write(self, data: bytes) -> None:
        self._buffer.write(data)

    def value(self) -> bytes:
        return self._buffer.getvalue()


class NullWriter(Writer):
    """Discards its output, after telling `on_write` of it."""

    def __init__(self, on_write: Callable[[bytes], None] = lambda data: None) -> None:
        self._on_write = on_write

    def write(self, data: bytes) -> None:
        self._on_write(data)
