"""A command's output on its way into a reply, kept out of the daemon's memory when it is long."""

import codecs
import contextlib
import tempfile
import weakref
from collections.abc import Iterator

import attrs

#: Output up to this size stays in memory and does not count against `SpoolSpace`.
IN_MEMORY = 128 * 1024
_PIECE = 64 * 1024


@attrs.define
class SpoolSpace:
    """The room that the spools of all replies share, in bytes."""

    free: int


class Spool:
    """Collects bytes: in memory at first, then in a temporary file that is freed with it."""

    def __init__(self, space: SpoolSpace) -> None:
        self.size = 0
        self._space = space
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY)  # noqa: SIM115
        self._reserved = [0]
        weakref.finalize(self, _release, self._file, space, self._reserved)

    def write(self, data: bytes) -> bool:
        """Append `data`. False if there is no room for it."""
        needed = len(data) if self.size + len(data) > IN_MEMORY else 0
        if needed > self._space.free:
            return False
        try:
            self._file.write(data)
            self._file.flush()
        except OSError:
            return False
        self._space.free -= needed
        self._reserved[0] += needed
        self.size += len(data)
        return True

    def __iter__(self) -> Iterator[str]:
        """The text in pieces. Bytes that are not UTF-8 become U+FFFD."""
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        for start in range(0, self.size, _PIECE):
            self._file.seek(start)
            data = self._file.read(min(_PIECE, self.size - start))
            yield decoder.decode(data, final=start + _PIECE >= self.size)


@attrs.frozen
class LongText:
    """A JSON string that `jsonrpc.encode` reads piece by piece."""

    parts: tuple[str | Spool, ...]

    def __iter__(self) -> Iterator[str]:
        for part in self.parts:
            yield from [part] if isinstance(part, str) else part


def joined(*parts: str | Spool) -> str | LongText:
    """The parts end to end: a plain string, unless one of them is long."""
    text = LongText(parts)
    is_long = any(isinstance(part, Spool) and part.size > IN_MEMORY for part in parts)
    return text if is_long else "".join(text)


def _release(
    file: "tempfile.SpooledTemporaryFile[bytes]", space: SpoolSpace, reserved: list[int]
) -> None:
    space.free += reserved[0]
    with contextlib.suppress(OSError):
        file.close()
