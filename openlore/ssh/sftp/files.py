"""Reads a caller's view for SFTP, in threads and under the operator's hooks."""

import errno
import os
import posixpath
import struct
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from twisted.internet.threads import deferToThreadPool

from openlore.access.policy.docsets import Rights
from openlore.base.errors import Refusal, Unauthenticated
from openlore.base.messages import Reply, Request
from openlore.base.text import decode
from openlore.session.session import Session
from openlore.session.sessions import Sessions
from openlore.ssh.sftp.attributes import Listed, listed
from openlore.vfs.errors import failure
from openlore.vfs.path import VirtualPath
from openlore.vfs.source import Kind, Stat
from openlore.vfs.view import View

_Result = TypeVar("_Result")

# Making a view costs more than answering a request, so one lasts while the rights stay the same.
_VIEW_SECONDS = 0.25
_READ_ONLY, _NO_SETUID = 1, 2
_BLOCK, _LONGEST_NAME = 4096, 255


class CallerFiles:
    """One SFTP channel's view of the tree. Await `refresh` before each batch of requests."""

    view: View
    rights: Rights

    def __init__(self, session: Session, sessions: Sessions) -> None:
        self.session = session
        self.cwd = "/"
        self._reactor = sessions.reactor
        self._has_hooks = sessions.read_guard is not None
        self._expires = 0.0

    async def refresh(self) -> None:
        """Follow a change of the caller's rights. Raises `Unauthenticated`."""
        rights, now = await self.session.rights(), self._reactor.seconds()
        if now >= self._expires or rights != self.rights:
            self.view = await self.session.view()
            self.rights, self._expires = rights, now + _VIEW_SECONDS

    def absolute(self, name: bytes) -> str:
        return posixpath.join(self.cwd, decode(name))

    async def in_thread(self, work: Callable[[], _Result]) -> _Result:
        return await deferToThreadPool(self._reactor, self._reactor.getThreadPool(), work)

    async def request(self, request: Request[Reply]) -> Reply:
        """As `Session.request`, but a refusal is an `OSError`, which fails only this operation."""
        try:
            return await self.session.request(request)
        except Unauthenticated:
            raise
        except Refusal as refusal:
            raise failure(errno.EACCES, str(refusal)) from None

    async def lookup(self, path: str, follow: bool = True) -> VirtualPath:
        return await self.in_thread(lambda: self.view.lookup(path, follow))

    async def read(
        self, kind: str, path: str, work: Callable[[VirtualPath], _Result], follow: bool = True
    ) -> _Result:
        """`work` on what `path` names, once the hooks have allowed a read of this `kind`."""

        def find() -> VirtualPath:
            return (
                _as_shown(self.view.lookup(path, follow)) if not follow else self.view.lookup(path)
            )

        if not self._has_hooks:
            return await self.in_thread(lambda: work(find()))
        found = await self.in_thread(find)
        await self.session.before_read(kind, (found.original or found).path)
        return await self.in_thread(lambda: work(found))

    async def stat(self, path: str, follow: bool) -> Stat:
        return await self.read("stat", path, VirtualPath.stat, follow)

    async def list_directory(self, path: str) -> tuple[str, list[Listed]]:
        """The directory's clean path, and its entries."""

        def entries(directory: VirtualPath) -> tuple[str, list[Listed]]:
            found = []
            for child in directory.children():
                # It may have vanished since the listing.
                with suppress(OSError):
                    found.append(listed(child.basename(), _as_shown(child).stat()))
            return directory.path, found

        return await self.read("readdir", path, entries)

    async def link_target(self, path: str) -> str:
        def target() -> str:
            link = self.view.lookup(path, follow=False)
            if link.kind is not Kind.LINK:
                raise failure(errno.EINVAL)
            # Under sshfs an absolute target would name a file of the client's own machine.
            return posixpath.relpath(link.follow().path, link.parent().path)

        return await self.in_thread(target)

    async def disk_usage(self, path: str) -> bytes:
        """The reply to `statvfs@openssh.com`. Only a caller who may write is shown free space."""

        def figures() -> bytes:
            here, mounts = self.view.lookup(path), self.view.mounts.values()
            below = here.path.rstrip("/") + "/"
            inside = (each for each in mounts if each.at.startswith(below) and each.at != "/tmp")
            writable = next(
                (each for each in (here.mount, *inside) if each and each.writable), None
            )
            host_path = (self.view.lookup(writable.at) if writable else here).host_path
            total, free, flags = _BLOCK, 0, _READ_ONLY
            if host_path:
                disk = os.statvfs(host_path)
                total = disk.f_blocks * disk.f_frsize
                if writable:
                    free, flags = disk.f_bavail * disk.f_frsize, 0
            counts = (total // _BLOCK, free // _BLOCK, free // _BLOCK)
            # The second three are inodes, of which no more can be used than there are blocks.
            return struct.pack(
                "!11Q", _BLOCK, _BLOCK, *counts, *counts, 0, flags | _NO_SETUID, _LONGEST_NAME
            )

        return await self.in_thread(figures)


def _as_shown(path: VirtualPath) -> VirtualPath:
    """A link to a file looks like the file, or `scp -r` would skip it.

    A link to a directory stays a link, since it may close a loop.
    """
    target = path.follow()
    return path if target.is_directory else target
