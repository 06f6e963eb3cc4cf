"""SFTP version 3, read-only, over a view: a request in, its reply out. No network.

Conch's own server leaves some requests unanswered, which hangs the client, and bounds neither
packets nor handles, so only its constants are used.
"""

import errno
import itertools
import posixpath
import stat
import struct
import time
from collections.abc import Callable, Iterator

import attrs
from twisted.conch.ssh import filetransfer as wire
from twisted.conch.ssh.common import NS, getNS

from openlore.base.text import decode, encode
from openlore.vfs.errors import describe, failure
from openlore.vfs.source import OWNER, Kind, Stat
from openlore.vfs.streams import Reader, SeekableReader
from openlore.vfs.tree import Tree, VirtualPath

# The largest reply that OpenSSH's client takes.
MAX_PACKET_BYTES = 256 * 1024
_MAX_READ_BYTES = MAX_PACKET_BYTES - 1024
_NAMES_PER_REPLY = 100
_HALF_A_YEAR = 182 * 86400

_MUTATIONS = frozenset(
    {
        wire.FXP_WRITE,
        wire.FXP_SETSTAT,
        wire.FXP_FSETSTAT,
        wire.FXP_REMOVE,
        wire.FXP_MKDIR,
        wire.FXP_RMDIR,
        wire.FXP_RENAME,
        wire.FXP_SYMLINK,
    }
)
_STATUS_OF_ERRNO = {
    errno.ENOENT: wire.FX_NO_SUCH_FILE,
    errno.ENOTDIR: wire.FX_NO_SUCH_FILE,
    errno.EACCES: wire.FX_PERMISSION_DENIED,
    errno.EPERM: wire.FX_PERMISSION_DENIED,
}

_Reply = tuple[int, bytes]


@attrs.define
class _Handle:
    path: str
    stat: Stat
    tree: Tree
    reader: Reader | None = None
    entries: Iterator[VirtualPath] | None = None


class SftpServer:
    """`check_room` raises `OSError` when the connection may open no further handle."""

    def __init__(self, check_room: Callable[[], None]) -> None:
        #: Set both before `answer`, and `tree` again whenever the caller's rights may have changed.
        self.tree = Tree(())
        self.cwd = "/"
        self.closed = False
        #: The files opened for reading since the owner last emptied this.
        self.opened: list[str] = []
        self._check_room = check_room
        self._handles: dict[bytes, _Handle] = {}
        self._numbers = itertools.count()
        self._requests: dict[int, Callable[[bytes], _Reply]] = {
            wire.FXP_OPEN: self._open,
            wire.FXP_OPENDIR: self._open_directory,
            wire.FXP_CLOSE: self._close,
            wire.FXP_READ: self._read,
            wire.FXP_READDIR: self._read_directory,
            wire.FXP_STAT: lambda data: _attributes_reply(self.tree.stat(self._path(data))),
            wire.FXP_LSTAT: self._lstat,
            wire.FXP_FSTAT: lambda data: _attributes_reply(self._handle(data).stat),
            wire.FXP_REALPATH: self._real_path,
            wire.FXP_READLINK: self._read_link,
        }

    @property
    def open_handles(self) -> int:
        return len(self._handles)

    def answer(self, packet: bytes) -> bytes:
        """The framed reply to a packet of five bytes or more, given without its length."""
        kind, request_id, data = packet[0], packet[1:5], packet[5:]
        if kind == wire.FXP_INIT:
            return NS(struct.pack("!BL", wire.FXP_VERSION, 3))
        try:
            if kind in _MUTATIONS:
                raise _read_only()
            request = self._requests.get(kind)
            reply = request(data) if request else _status(wire.FX_OP_UNSUPPORTED, "unsupported")
        except OSError as error:
            reply = _status(
                _STATUS_OF_ERRNO.get(error.errno or 0, wire.FX_FAILURE), describe(error)
            )
        except struct.error:
            reply = _status(wire.FX_BAD_MESSAGE, "malformed request")
        return NS(bytes([reply[0]]) + request_id + reply[1])

    def close(self) -> None:
        self.closed = True
        for name in list(self._handles):
            self._close(NS(name))

    def _path(self, data: bytes) -> str:
        return posixpath.join(self.cwd, decode(getNS(data)[0]))

    def _handle(self, data: bytes) -> _Handle:
        handle = self._handles.get(getNS(data)[0])
        if handle is None:
            raise failure(errno.EBADF)
        if handle.tree is not self.tree:
            # A grant that was withdrawn ends open handles too.
            self.tree.lookup(handle.path)
            handle.tree = self.tree
        return handle

    def _register(self, handle: _Handle) -> _Reply:
        name = b"%d" % next(self._numbers)
        self._handles[name] = handle
        return wire.FXP_HANDLE, NS(name)

    def _open(self, data: bytes) -> _Reply:
        (flags,) = struct.unpack_from("!L", getNS(data)[1])
        if flags & ~wire.FXF_READ:
            raise _read_only()
        self._check_room()
        node = self.tree.lookup(self._path(data))
        found = node.stat()
        reader = node.open()
        found = attrs.evolve(found, size=reader.size or 0)
        self.opened.append(node.path)
        return self._register(_Handle(node.path, found, node.tree, reader=reader))

    def _open_directory(self, data: bytes) -> _Reply:
        self._check_room()
        node = self.tree.lookup(self._path(data))
        entries = iter(node.children())
        return self._register(_Handle(node.path, node.stat(), node.tree, entries=entries))

    def _close(self, data: bytes) -> _Reply:
        handle = self._handles.pop(getNS(data)[0], None)
        if handle is None:
            raise failure(errno.EBADF)
        if handle.reader:
            handle.reader.close()
        return _status(wire.FX_OK, "")

    def _read(self, data: bytes) -> _Reply:
        reader = self._handle(data).reader
        offset, size = struct.unpack_from("!QL", getNS(data)[1])
        if reader is None:
            raise failure(errno.EISDIR)
        if isinstance(reader, SeekableReader) and offset < 2**62:
            content = reader.read_at(offset, min(size, _MAX_READ_BYTES))
            if content or not size:
                return wire.FXP_DATA, NS(content)
        return _status(wire.FX_EOF, "end of file")

    def _read_directory(self, data: bytes) -> _Reply:
        entries = self._handle(data).entries
        if entries is None:
            raise failure(errno.ENOTDIR)
        names = list(itertools.islice(filter(None, map(_listed, entries)), _NAMES_PER_REPLY))
        if not names:
            return _status(wire.FX_EOF, "end of directory")
        return wire.FXP_NAME, struct.pack("!L", len(names)) + b"".join(names)

    def _lstat(self, data: bytes) -> _Reply:
        node = _shown(self.tree.lookup(self._path(data), follow=False))
        return _attributes_reply(self.tree.lstat(node.path))

    def _real_path(self, data: bytes) -> _Reply:
        return _name_reply(self.tree.lookup(self._path(data)).path)

    def _read_link(self, data: bytes) -> _Reply:
        link = self.tree.lookup(self._path(data), follow=False)
        if link.kind is not Kind.LINK:
            raise failure(errno.EINVAL)
        # Under sshfs an absolute target would name a file of the client's own machine.
        return _name_reply(posixpath.relpath(link.follow().path, posixpath.dirname(link.path)))


def is_quick(packet: bytes) -> bool:
    """Whether it only uses an open file. Others may list a huge folder, or query a database."""
    return packet[0] in (wire.FXP_READ, wire.FXP_FSTAT, wire.FXP_CLOSE)


def _shown(node: VirtualPath) -> VirtualPath:
    """A link to a file looks like the file, or `scp -r` would skip it. A link to a directory
    stays a link, since it may close a loop."""
    target = node.follow()
    return node if target.is_directory else target


def _listed(node: VirtualPath) -> bytes | None:
    """A directory entry, unless it has vanished since the directory was opened."""
    try:
        found = attrs.evolve(_shown(node).stat(), writable=False)
    except OSError:
        return None
    mtime = _timestamp(found)
    recent = abs(time.time() - mtime) < _HALF_A_YEAR
    when = time.strftime("%b %e %H:%M" if recent else "%b %e  %Y", time.gmtime(mtime))
    long = f"{stat.filemode(found.mode)}    1 {OWNER:8} {OWNER:8} {found.size:8} {when} {node.name}"
    return NS(encode(node.name)) + NS(encode(long)) + _attributes(found)


def _timestamp(found: Stat) -> int:
    return min(max(int(found.mtime), 0), 2**32 - 1)


def _attributes(found: Stat) -> bytes:
    flags = wire.FILEXFER_ATTR_SIZE | wire.FILEXFER_ATTR_PERMISSIONS | wire.FILEXFER_ATTR_ACMODTIME
    mode = attrs.evolve(found, writable=False).mode
    return struct.pack("!LQ3L", flags, found.size, mode, _timestamp(found), _timestamp(found))


def _attributes_reply(found: Stat) -> _Reply:
    return wire.FXP_ATTRS, _attributes(found)


def _name_reply(path: str) -> _Reply:
    return wire.FXP_NAME, struct.pack("!L", 1) + NS(encode(path)) * 2 + struct.pack("!L", 0)


def _status(code: int, message: str) -> _Reply:
    return wire.FXP_STATUS, struct.pack("!L", code) + NS(encode(message)) + NS(b"en")


def _read_only() -> OSError:
    return failure(errno.EACCES, "Permission denied: SFTP is read-only")
