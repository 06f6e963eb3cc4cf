"""Turns SFTP packets into calls of an `ISFTPServer`, and their results into replies.

Conch's own `FileTransferServer` leaves some requests unanswered, which hangs the client, and bounds
neither packets nor handles, so only its constants and interfaces are used.
"""

import errno
import itertools
import struct
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from twisted.conch.ssh import filetransfer as wire
from twisted.conch.ssh.common import NS, getNS

from openlore.base.text import encode
from openlore.ssh.sftp.attributes import Attributes, Listed, pack_attributes, parse_attributes
from openlore.ssh.sftp.handles import HandleCount
from openlore.vfs.errors import describe, failure

# The largest reply that OpenSSH's client takes.
MAX_PACKET_BYTES = 256 * 1024
_MAX_READ_BYTES = MAX_PACKET_BYTES - 1024
_NAMES_PER_REPLY = 100
_FSYNC = b"fsync@openssh.com"
_ON_HANDLES = frozenset(
    {
        wire.FXP_READ,
        wire.FXP_WRITE,
        wire.FXP_READDIR,
        wire.FXP_FSTAT,
        wire.FXP_FSETSTAT,
        wire.FXP_CLOSE,
    }
)

_STATUS_OF_ERRNO = {
    errno.ENOENT: wire.FX_NO_SUCH_FILE,
    errno.ENOTDIR: wire.FX_NO_SUCH_FILE,
    errno.EACCES: wire.FX_PERMISSION_DENIED,
    errno.EPERM: wire.FX_PERMISSION_DENIED,
    errno.EROFS: wire.FX_PERMISSION_DENIED,
    errno.ENOTSUP: wire.FX_OP_UNSUPPORTED,
}

#: A packet's type, and what follows its request number.
_Reply = tuple[int, bytes]


class SFTPProtocol:
    """Answers one channel's requests, one at a time.

    The methods of `server` and of its files are coroutines that raise `OSError`. Beyond
    `ISFTPFile`, a file has `sync`, and `abandon` for when the client never closes it.
    """

    def __init__(self, server: Any, count: HandleCount) -> None:
        self._server = server
        self._count = count
        self._files: dict[bytes, Any] = {}
        self._directories: dict[bytes, Iterator[Listed]] = {}
        self._numbers = itertools.count()

    async def answer(self, packet: bytes) -> bytes:
        """The framed reply to a packet of five bytes or more, given without its length."""
        kind, request_id, data = packet[0], packet[1:5], packet[5:]
        if kind == wire.FXP_INIT:
            offered = {**self._server.gotVersion(int.from_bytes(request_id), {}), _FSYNC: b"1"}
            extensions = b"".join(NS(name) + NS(version) for name, version in offered.items())
            return bytes(NS(struct.pack("!BL", wire.FXP_VERSION, 3) + extensions))
        dispatch = self._on_handle if kind in _ON_HANDLES else self._on_path
        dispatch = self._on_extension if kind == wire.FXP_EXTENDED else dispatch
        try:
            # Every request begins with a string, and a reply of None is plain success.
            reply = await dispatch(kind, *getNS(data)) or _status(wire.FX_OK, "")
        except OSError as error:
            code = _STATUS_OF_ERRNO.get(error.errno or 0, wire.FX_FAILURE)
            reply = _status(code, describe(error).partition("\n")[0])
        except struct.error:
            reply = _status(wire.FX_BAD_MESSAGE, "malformed request")
        return struct.pack("!LB", 5 + len(reply[1]), reply[0]) + request_id + reply[1]

    def close(self) -> None:
        """Drop the handles that are still open. No upload among them is stored."""
        for file in self._files.values():
            file.abandon()
        for _ in (*self._files, *self._directories):
            self._count.release()
        self._files, self._directories = {}, {}

    async def _on_handle(self, kind: int, handle: bytes, rest: bytes, /) -> _Reply | None:
        match kind:
            case wire.FXP_READ:
                offset, size = struct.unpack_from("!QL", rest)
                data = await self._file(handle).readChunk(offset, min(size, _MAX_READ_BYTES))
                return (wire.FXP_DATA, NS(data)) if data or not size else _END
            case wire.FXP_WRITE:
                (offset,) = struct.unpack_from("!Q", rest)
                await self._file(handle).writeChunk(offset, getNS(rest[8:])[0])
            case wire.FXP_READDIR:
                return self._read_directory(handle)
            case wire.FXP_FSTAT:
                return _attributes(await self._file(handle).getAttrs())
            case wire.FXP_FSETSTAT:
                await self._file(handle).setAttrs(parse_attributes(rest))
            case wire.FXP_CLOSE:
                await self._close(handle)
        return None

    async def _on_path(self, kind: int, path: bytes, rest: bytes, /) -> _Reply | None:
        server = self._server
        match kind:
            case wire.FXP_OPEN:
                how = *struct.unpack_from("!L", rest), parse_attributes(rest[4:])
                return await self._open(self._files, lambda: server.openFile(path, *how))
            case wire.FXP_OPENDIR:
                return await self._open(self._directories, lambda: server.openDirectory(path))
            case wire.FXP_STAT | wire.FXP_LSTAT:
                return _attributes(await server.getAttrs(path, kind == wire.FXP_STAT))
            case wire.FXP_SETSTAT:
                await server.setAttrs(path, parse_attributes(rest))
            case wire.FXP_REALPATH:
                return _name(await server.realPath(path))
            case wire.FXP_READLINK:
                return _name(await server.readLink(path))
            case wire.FXP_REMOVE:
                await server.removeFile(path)
            case wire.FXP_MKDIR:
                await server.makeDirectory(path, {})
            case wire.FXP_RMDIR:
                await server.removeDirectory(path)
            case wire.FXP_RENAME:
                await server.renameFile(path, getNS(rest)[0])
            case wire.FXP_SYMLINK:
                await server.makeLink(path, getNS(rest)[0])
            case _:
                raise failure(errno.ENOTSUP)
        return None

    async def _on_extension(self, kind: int, name: bytes, rest: bytes, /) -> _Reply | None:
        if name == _FSYNC:
            await self._file(getNS(rest)[0]).sync()
            return None
        data = await self._server.extendedRequest(name, rest)
        return None if data is None else (wire.FXP_EXTENDED_REPLY, data)

    def _file(self, handle: bytes) -> Any:
        if handle not in self._files:
            raise failure(errno.EISDIR if handle in self._directories else errno.EBADF)
        return self._files[handle]

    async def _open(self, table: dict[bytes, Any], open: Callable[[], Awaitable[Any]]) -> _Reply:
        self._count.take()
        handle = b"%d" % next(self._numbers)
        try:
            table[handle] = await open()
        except BaseException:
            self._count.release()
            raise
        return wire.FXP_HANDLE, NS(handle)

    async def _close(self, handle: bytes) -> None:
        file = None if self._directories.pop(handle, None) else self._file(handle)
        self._count.release()
        if file:
            del self._files[handle]
            await file.close()

    def _read_directory(self, handle: bytes) -> _Reply:
        if handle not in self._directories:
            raise failure(errno.ENOTDIR if handle in self._files else errno.EBADF)
        entries = itertools.islice(self._directories[handle], _NAMES_PER_REPLY)
        names = [NS(name) + NS(line) + pack_attributes(found) for name, line, found in entries]
        return (wire.FXP_NAME, struct.pack("!L", len(names)) + b"".join(names)) if names else _END


def _attributes(found: Attributes) -> _Reply:
    return wire.FXP_ATTRS, pack_attributes(found)


def _name(path: bytes) -> _Reply:
    return wire.FXP_NAME, struct.pack("!L", 1) + NS(path) * 2 + struct.pack("!L", 0)


def _status(code: int, message: str) -> _Reply:
    return wire.FXP_STATUS, struct.pack("!L", code) + NS(encode(message)) + NS(b"en")


_END = _status(wire.FX_EOF, "end of file")
