"""sed's input, read in blocks of lines, and its outputs."""

from collections import deque
from collections.abc import Iterable, Iterator

from attrs import frozen

from openlore.vfs.streams import Reader, Writer

LONG_LINE = 1024
MANY_LINES = 4096


@frozen
class Block:
    """Whole lines without the last terminator; or else one line that never had it."""

    filename: str
    text: bytes
    ended: bool


class Input:
    """Files read as one stream. It looks ahead only when asked whether there is more."""

    def __init__(self, files: Iterable[tuple[str, Reader]], end: bytes) -> None:
        self._end = end
        self._reader: Reader | None = None
        self._blocks = self._read(files)
        self._ahead: deque[Block] = deque()

    def peek(self) -> Block | None:
        if not self._ahead and (block := next(self._blocks, None)):
            self._ahead.append(block)
        return self._ahead[0] if self._ahead else None

    def take(self) -> Block | None:
        return self._ahead.popleft() if self.peek() else None

    def subdivide(self, block: Block, size: int) -> Block:
        """The first `size` bytes or so of the block just taken; like pieces of the rest follow."""
        pieces, start = [], 0
        while (cut := block.text.find(self._end, start + size)) >= 0:
            pieces.append(Block(block.filename, block.text[start:cut], True))
            start = cut + 1
        pieces.append(Block(block.filename, block.text[start:], block.ended))
        self._ahead.extendleft(reversed(pieces[1:]))
        return pieces[0]

    def give_back(self, lines: list[bytes]) -> None:
        """Leave the lines that were not edited for the next command to read."""
        if self._reader:
            for block in reversed(self._ahead):
                self._reader.unread(block.text + self._end * block.ended)
            self._reader.unread(b"".join(line + self._end for line in lines))

    @property
    def is_seekable(self) -> bool:
        return self._reader is not None and self._reader.size is not None

    def _read(self, files: Iterable[tuple[str, Reader]]) -> Iterator[Block]:
        for name, self._reader in files:
            while data := self._reader.read():
                cut = data.rfind(self._end) + 1
                if cut:
                    self._reader.unread(data[cut:])
                    yield Block(name, data[: cut - 1], True)
                else:
                    data += self._reader.read_line(self._end)
                    yield Block(name, data.removesuffix(self._end), data.endswith(self._end))


class Output:
    """Buffers lines. One that had no terminator in the input gets it only if more follows."""

    def __init__(self, writer: Writer, end: bytes) -> None:
        self._writer = writer
        self._end = end
        #: Lines not yet written. A caller may add one that is ended and not long.
        self.pending: list[bytes] = []
        self._owed = b""

    def line(self, text: bytes, ended: bool = True) -> None:
        if ended and len(text) < LONG_LINE:
            self.pending.append(text)
        else:
            self.flush()
            self._write(text + self._end * ended)
            self._owed = b"" if ended else self._end

    def raw(self, data: bytes) -> None:
        if data.endswith(self._end) and len(data) < LONG_LINE:
            self.pending.append(data[:-1])
            return
        self.flush()
        self._write(data)

    def flush_if_full(self) -> None:
        """Write the pending lines if they are many, since a loop can print without end."""
        if len(self.pending) > MANY_LINES:
            self.flush()

    def flush(self) -> None:
        if self.pending:
            data = self._end.join(self.pending) + self._end
            self.pending.clear()
            self._write(data)

    def _write(self, data: bytes) -> None:
        data, self._owed = self._owed + data, b""
        if data:
            self._writer.write(data)
