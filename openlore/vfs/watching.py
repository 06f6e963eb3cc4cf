"""Hears of changes to a folder through inotify.

The kernel queues an event before the call that caused it returns. So after `drain`, every change
that any program has finished making is known, which is what lets an index be trusted.
"""

from __future__ import annotations

import ctypes
import errno
import os
import re
import struct
import sys
import threading
from collections.abc import Callable, Iterable
from typing import Any

from twisted.internet.interfaces import IReadDescriptor
from twisted.python.failure import Failure
from zope.interface import implementer

from openlore.base.files import TEMPORARY_PREFIX
from openlore.vfs.folder import FolderSource
from openlore.vfs.source import Kind, below, join

_MODIFY, _ATTRIB, _CLOSE_WRITE = 0x2, 0x4, 0x8
_MOVED_FROM, _MOVED_TO, _CREATE, _DELETE = 0x40, 0x80, 0x100, 0x200
_DELETE_SELF, _MOVE_SELF = 0x400, 0x800
_OVERFLOW, _IGNORED, _IS_DIRECTORY = 0x4000, 0x8000, 0x40000000
_ONLY_DIRECTORY, _DONT_FOLLOW = 0x1000000, 0x2000000
_CONTENT = _MODIFY | _ATTRIB | _CLOSE_WRITE
_ARRIVALS = _MOVED_TO | _CREATE
_EVENTS = _CONTENT | _ARRIVALS | _MOVED_FROM | _DELETE | _DELETE_SELF | _MOVE_SELF
_EVENT = struct.Struct("iIII")
_REST_SECONDS = 0.05
_STAGED = os.fsencode(TEMPORARY_PREFIX)

# Other machines can change these without this kernel knowing.
_SHARED_FILESYSTEM = re.compile(
    r"nfs.*|cifs|smb.*|9p|virtiofs|fuse(\..*)?|ceph|afs|lustre|gfs2|ocfs2|vboxsf|drvfs|fakeowner"
)


class CannotWatch(Exception):
    """The text says why."""


@implementer(IReadDescriptor)
class Watcher:
    """Tells `on_change` each changed path, or None if events were lost. Raises `CannotWatch`."""

    def __init__(
        self, reactor: Any, source: FolderSource, on_change: Callable[[str | None], None]
    ) -> None:
        if sys.platform != "linux":
            raise CannotWatch("this system has no inotify")
        self._reactor = reactor
        self._source = source
        self._on_change = on_change
        self._libc = ctypes.CDLL(None, use_errno=True)
        self._descriptor: int = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        if self._descriptor < 0:
            raise CannotWatch(f"inotify: {os.strerror(ctypes.get_errno())}")
        self._paths: dict[int, str] = {}
        # `cover` runs in a thread, and an event must not arrive before its watch has a path.
        self._lock = threading.Lock()
        # Of two walks at once, the older would remove the watches that the newer has added.
        self._covering = threading.Lock()
        self._resting: Any = None
        reactor.addReader(self)

    def cover(self, tops: Iterable[str] | None = None) -> None:
        """Watch every directory that there is now, or only those at and below `tops`.

        Blocks; raises `CannotWatch`.
        """
        if kind := _shared_filesystem(self._source.root.path):
            raise CannotWatch(f"inotify misses changes on {kind}")
        with self._covering:
            if tops is None:
                self._unwatch_all_but(self._watch_below([""]))
            else:
                self._watch_below([path for path in tops if self._is_directory(path)])

    def _is_directory(self, path: str) -> bool:
        try:
            return self._source.stat(path).kind is Kind.DIRECTORY
        except OSError:
            return False

    def _watch_below(self, pending: list[str]) -> set[int]:
        found = set()
        while pending and self._descriptor >= 0:
            path = pending.pop()
            found.add(self.watch(path))
            try:
                kinds = self._source.list(path)
            except OSError:
                continue
            pending += [join(path, name) for name in kinds if kinds[name] is Kind.DIRECTORY]
        return found

    def _unwatch_all_but(self, wanted: set[int]) -> None:
        with self._lock:
            for watch in self._paths.keys() - wanted:
                self._libc.inotify_rm_watch(self._descriptor, watch)
                del self._paths[watch]

    def watch(self, path: str) -> int:
        """One more directory. Any thread may call it; raises `CannotWatch`."""
        host_path = os.fsencode(self._source.host_path(path))
        with self._lock:
            mask = _EVENTS | _ONLY_DIRECTORY | _DONT_FOLLOW
            watch: int = self._libc.inotify_add_watch(self._descriptor, host_path, mask)
            if watch >= 0:
                self._paths[watch] = path
            elif ctypes.get_errno() in (errno.ENOSPC, errno.ENOMEM):
                raise CannotWatch("there are more directories than fs.inotify.max_user_watches")
        return watch

    def drain(self) -> None:
        while self._descriptor >= 0:
            try:
                data = os.read(self._descriptor, 1 << 16)
            except BlockingIOError:
                return
            position = 0
            while position < len(data):
                watch, mask, _, length = _EVENT.unpack_from(data, position)
                position += _EVENT.size + length
                name = data[position - length : position]
                # Most events of the server's own writes are about their staged files.
                if not name.startswith(_STAGED):
                    self._hear(watch, mask, os.fsdecode(name.rstrip(b"\0")))

    def _hear(self, watch: int, mask: int, name: str) -> None:
        with self._lock:
            directory = self._paths.pop(watch, None) if mask & _IGNORED else self._paths.get(watch)
        if mask & _OVERFLOW:
            self._on_change(None)
        elif directory is not None:
            path, source = join(directory, name), self._source
            is_directory = bool(mask & _IS_DIRECTORY) or not name
            # A link to a directory is shown whatever its name ends in.
            is_link = bool(mask & _ARRIVALS) and os.path.islink(source.host_path(path))
            if (stale := source.affected_by(path, is_directory or is_link)) is not None:
                self._on_change(stale)

    def close(self) -> None:
        with self._lock:
            if self._descriptor >= 0:
                if self._resting and self._resting.active():
                    self._resting.cancel()
                self._reactor.removeReader(self)
                os.close(self._descriptor)
                self._descriptor = -1

    def fileno(self) -> int:
        return self._descriptor

    def doRead(self) -> None:
        self.drain()
        # One write is several events, and whoever needs them at once calls `drain`.
        self._reactor.removeReader(self)
        if self._descriptor >= 0:
            self._resting = self._reactor.callLater(_REST_SECONDS, self._reactor.addReader, self)

    def connectionLost(self, reason: Failure) -> None:
        self.close()

    def logPrefix(self) -> str:
        return "inotify"


def _shared_filesystem(root: str) -> str | None:
    """The type of a network filesystem that holds `root`, or that is mounted below it."""
    try:
        with open("/proc/self/mounts", errors="surrogateescape") as table:
            rows = [line.split() for line in table]
    except OSError:
        return None
    kinds = {re.sub(r"\\([0-7]{3})", lambda m: chr(int(m[1], 8)), row[1]): row[2] for row in rows}
    holder = max((at for at in kinds if below(root, at) is not None), key=len, default=None)
    involved = (kind for at, kind in kinds.items() if at == holder or below(at, root))
    return next(filter(_SHARED_FILESYSTEM.fullmatch, involved), None)
