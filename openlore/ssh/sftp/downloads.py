"""A file that is open for reading over SFTP."""

import errno
import heapq
from collections.abc import Callable
from hashlib import sha256
from typing import Self

from attrs import evolve
from twisted.conch.interfaces import ISFTPFile
from zope.interface import implementer

from openlore.base.config.limits import Limits
from openlore.ssh.sftp.attributes import Attributes, attributes_of
from openlore.ssh.sftp.files import CallerFiles
from openlore.vfs.errors import failure
from openlore.vfs.path import VirtualPath
from openlore.vfs.reads import FileRead, RecordReads, read_content
from openlore.vfs.streams import BytesReader, FileReader, Reader, SeekableReader

_LARGEST_OFFSET = 2**62
_MOST_GAPS = 4096


@implementer(ISFTPFile)
class Download:
    """The version that was opened. If the caller may write the file, it becomes their base."""

    def __init__(self, files: CallerFiles, path: VirtualPath) -> None:
        """Blocks: use `open`."""
        limits = files.session.limits
        self._files = files
        self._path = path
        self._reader = _seekable(path.open(), limits)
        self._stat = evolve(path.stat(), size=self._reader.size or 0)
        self._base: FileRead | None = None
        if self._stat.writable and path.host_path and self._stat.size <= limits.file_size:
            digest = sha256(read_content(self._reader)).hexdigest()
            self._base = FileRead(path.host_path, digest, whole=False)
        #: Whether the client is copying a path to a backup, which shows its user nothing.
        self._is_backup: Callable[[str], bool] = lambda path: False
        #: All bytes before this offset were sent, and so were the ranges in the heap.
        self._sent_to = 0
        self._sent_later: list[tuple[int, int]] = []

    @classmethod
    async def open(cls, files: CallerFiles, path: str, is_backup: Callable[[str], bool]) -> Self:
        download = await files.read("readfile", path, lambda found: cls(files, found))
        download._is_backup = is_backup
        session, read = files.session, [(download._path.original or download._path).path]
        session.audit.record("command", session.caller, command="sftp get", status=0, read=read)
        await download._note_sent(0, 0)
        return download

    async def readChunk(self, offset: int, length: int) -> bytes:
        await self._check_grant()
        reader = self._reader
        if offset >= _LARGEST_OFFSET:
            return b""
        if isinstance(reader, FileReader | BytesReader):
            data = reader.read_at(offset, length)
        else:
            data = await self._files.in_thread(lambda: reader.read_at(offset, length))
        if self._base and data:
            await self._note_sent(offset, offset + len(data))
        return data

    async def getAttrs(self) -> Attributes:
        await self._check_grant()
        return attributes_of(self._stat)

    async def writeChunk(self, offset: int, data: bytes) -> None:
        raise failure(errno.EACCES, "Permission denied: the file was opened for reading")

    async def setAttrs(self, attrs: Attributes) -> None:
        if attrs or not self._stat.writable:
            raise failure(errno.EACCES)

    async def sync(self) -> None:
        pass

    async def close(self) -> None:
        self.abandon()
        if self._base and (self._sent_to or self._sent_later):
            await self._files.request(RecordReads([self._base]))

    def abandon(self) -> None:
        self._reader.close()

    async def _check_grant(self) -> None:
        """A grant that was withdrawn ends open handles too."""
        files, path = self._files, self._path
        if path.tree is not files.view:
            self._path = await files.lookup(path.path)

    async def _note_sent(self, start: int, end: int) -> None:
        """Record the base before the last byte leaves: sshfs closes a file only later."""
        if self._is_backup(self._path.path):
            self._base = None
        later = self._sent_later
        if start < end and len(later) < _MOST_GAPS:
            heapq.heappush(later, (start, end))
        while later and later[0][0] <= self._sent_to:
            self._sent_to = max(self._sent_to, heapq.heappop(later)[1])
        if self._base and self._sent_to >= self._stat.size:
            base, self._base = self._base, None
            await self._files.request(
                RecordReads([FileRead(base.host_path, base.digest, whole=True)])
            )


def _seekable(reader: Reader, limits: Limits) -> SeekableReader:
    """A reader of the same content that can seek.

    Clients ask for ranges in any order, so a stream is read whole first.
    """
    if isinstance(reader, SeekableReader) and reader.size is not None:
        return reader
    content = bytearray()
    with reader:
        for chunk in reader.chunks():
            content += chunk
            if len(content) > limits.held_output:
                raise failure(errno.EFBIG, limits.message("held_output"))
    return BytesReader(content)
