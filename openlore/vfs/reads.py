"""Tracks which writable files a command has shown, and whether it showed all of each.

The daemon keeps these reads as the caller's bases for conflict checks.
"""

import os
from hashlib import sha256

from attrs import frozen
from msgspec import Struct

from openlore.base.messages import Request
from openlore.vfs.streams import FileReader, Reader, SeekableReader

#: The output and the file contents that are kept for comparing. Beyond that a read is a glimpse.
_MOST_KEPT = 32 << 20
#: How much a command may add around a file's text, and around each of its lines.
_HEADER, _LINE_PREFIX = 4096, 32
_SMALLEST_CACHED = 256 << 10
_MOST_CACHED = 256

#: The hashes of large files, by their `stat`. It lasts as long as the worker.
_digests: dict[tuple[int, ...], str] = {}


class FileRead(Struct, frozen=True, array_like=True, gc=False):
    """A version of a file that a caller was shown or has downloaded.

    A struct, since one command may report tens of thousands.
    """

    host_path: str
    digest: str
    #: False for a glimpse of a part, which never replaces an older base.
    whole: bool


@frozen
class RecordReads(Request[None]):
    """Record reads as the caller's bases. It never waits for a writer."""

    reads: list[FileRead]


@frozen
class _OpenedFile:
    host_path: str
    digest: str
    size: int
    #: None for a large file, which is judged by its size alone.
    content: bytes | None
    #: How much output there was when it was opened.
    offset: int


class ReadTracker:
    """Compares the files that commands open for showing with the output that is delivered."""

    def __init__(self, largest: int) -> None:
        #: A larger file cannot be replaced, so it needs no base.
        self._largest = largest
        self._opened: list[_OpenedFile] = []
        self._output = bytearray()
        self._delivered = self._kept = 0

    def opened(self, host_path: str, reader: Reader) -> None:
        """Note that a command shows what `reader` holds."""
        if not isinstance(reader, SeekableReader) or (reader.size or 0) > self._largest:
            return
        size, content = reader.size or 0, None
        if size < _SMALLEST_CACHED and self._kept < _MOST_KEPT:
            content = read_content(reader)
            self._kept += size
        digest = _cached_digest(reader) if content is None else sha256(content).hexdigest()
        self._opened.append(_OpenedFile(host_path, digest, size, content, self._delivered))

    def delivered(self, data: bytes) -> None:
        """Note output that has reached the client or a file, and not just a pipe."""
        if self._opened:
            self._delivered += len(data)
            if len(self._output) < _MOST_KEPT:
                self._output += data

    def take(self) -> list[FileRead]:
        """The reads since the last call."""
        reads, cursor = [], 0
        for file in self._opened:
            end = self._end_of(file, max(cursor, file.offset))
            cursor = cursor if end is None else end
            reads.append(FileRead(file.host_path, file.digest, whole=end is not None))
        self._opened, self._output = [], bytearray()
        self._delivered = self._kept = 0
        return reads

    def _end_of(self, file: _OpenedFile, start: int) -> int | None:
        """Where the file ends in the output, if all of it follows `start`."""
        content, output = file.content, self._output
        if content is None or start + file.size > len(output) >= _MOST_KEPT:
            return start + file.size if start + file.size <= self._delivered else None
        if output.startswith(content, start):
            return start + len(content)
        lines = content.splitlines()
        limit = start + _HEADER + len(content) + _LINE_PREFIX * len(lines)
        for line in lines:
            if (found := output.find(line, start, limit)) < 0:
                return None
            start = found + len(line)
        return start


def read_content(reader: SeekableReader) -> bytes:
    """The file's bytes, as many as it had when it was opened. The reader does not move."""
    size = reader.size or 0
    content = reader.read_at(0, size)
    while len(content) < size and (more := reader.read_at(len(content), size - len(content))):
        content += more
    return content


def _cached_digest(reader: SeekableReader) -> str:
    if not isinstance(reader, FileReader):
        return sha256(read_content(reader)).hexdigest()
    found = os.fstat(reader.fileno())
    key = (found.st_dev, found.st_ino, reader.size or 0, found.st_mtime_ns, found.st_ctime_ns)
    if key not in _digests:
        if len(_digests) >= _MOST_CACHED:
            _digests.clear()
        _digests[key] = sha256(read_content(reader)).hexdigest()
    return _digests[key]
