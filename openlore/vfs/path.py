"""A file or directory of a tree, as a Twisted `IFilePath`."""

from __future__ import annotations

import errno
import os
import posixpath
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from attrs import define
from twisted.python.filepath import AbstractFilePath, IFilePath, InsecurePath
from zope.interface import implementer

from openlore.base.text import encode
from openlore.vfs.errors import failure, not_found, read_only
from openlore.vfs.folder import FolderSource
from openlore.vfs.source import Kind, Mount, Stat
from openlore.vfs.streams import Reader

if TYPE_CHECKING:
    from openlore.vfs.tree import Tree


@implementer(IFilePath)
@define(eq=False, repr=False)
class VirtualPath(AbstractFilePath[str]):
    """A place in one caller's tree. It is read-only: changes go through the view.

    Its kind is the one found when it was looked up; `changed` looks again. Going on from a path is
    faster than naming each file from the root.
    """

    sep = "/"

    tree: Tree
    #: Absolute and clean, with no link before its last part.
    path: str
    kind: Kind
    #: None for a directory that exists only because something is mounted below it.
    mount: Mount | None
    #: The path inside the mount's source.
    inner: str
    #: For a text form, the file that it is made from.
    original: VirtualPath | None = None
    #: Whether it was named by an alias, which `readlink` then takes for a link to it.
    by_alias: bool = False

    def __eq__(self, other: object) -> bool:
        return isinstance(other, VirtualPath) and (self.tree, self.path) == (other.tree, other.path)

    def __hash__(self) -> int:
        return hash(self.path)

    def __repr__(self) -> str:
        return f"VirtualPath({self.path!r})"

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def is_directory(self) -> bool:
        """Unlike `isdir`, false for a link to a directory."""
        return self.kind is Kind.DIRECTORY

    @property
    def inode(self) -> int:
        """A stable number that says nothing about the host."""
        return zlib.crc32(encode(self.path)) or 1

    @property
    def host_path(self) -> str | None:
        """Where the file is on the host, if it is there. Never show it to a caller."""
        source = self.mount and not self.original and self.mount.source
        return source.host_path(self.inner) if isinstance(source, FolderSource) else None

    def stat(self) -> Stat:
        """Of a link, the link's own."""
        if self.original:
            return self.tree.text_forms.stat(self.original)
        if self.mount is None:
            if self.kind is Kind.MISSING:
                raise not_found()
            return Stat(Kind.DIRECTORY, 4096, self.tree.created)
        found = self.mount.source.stat(self.inner)
        size = len(encode(self.link_text())) if found.kind is Kind.LINK else found.size
        return Stat(found.kind, size, found.mtime, self.mount.writable)

    def follow(self) -> VirtualPath:
        """What a link leads to; any other path is itself."""
        return self.tree.link_target(self) if self.kind is Kind.LINK else self

    def link_text(self) -> str:
        """What `readlink` prints: the link as written, if that holds inside the view too."""
        if self.kind is not Kind.LINK and not self.by_alias:
            raise failure(errno.EINVAL)
        target = self.follow().path
        with suppress(OSError):
            written = os.readlink(self.host_path or "")
            directory = posixpath.dirname(self.path)
            if written[0] != "/" and self.tree.lookup(f"{directory}/{written}").path == target:
                return written
        return target

    def child(self, path: str) -> VirtualPath:  # type: ignore[override]
        """The entry named `path`, which need not exist. What the caller may not see does not."""
        if path in ("", ".", "..") or "/" in path or "\0" in path:
            raise InsecurePath(f"{path!r} is not the name of a direct child")
        with suppress(OSError):
            if (directory := self.follow()).is_directory:
                return self.tree.child(directory, path)
        return VirtualPath(self.tree, posixpath.join(self.path, path), Kind.MISSING, None, "")

    def children(self) -> list[VirtualPath]:
        """A directory's entries in byte order, with links not followed."""
        return self.tree.children(self.follow())

    def listdir(self) -> list[str]:
        return [child.name for child in self.children()]

    def parent(self) -> VirtualPath:
        """The root is its own parent."""
        return self._at(posixpath.dirname(self.path))

    def sibling(self, path: str) -> VirtualPath:  # type: ignore[override]
        return self.parent().child(path)

    def walk(self, descend: Callable[[VirtualPath], bool] | None = None) -> Iterator[VirtualPath]:
        """This path and all below it, parents first, in the directories that `descend` accepts.

        Links are not followed, and a directory that cannot be listed counts as empty.
        """
        pending = [self]
        while pending:
            path = pending.pop()
            yield path
            if path.kind is Kind.DIRECTORY and (path is self or not descend or descend(path)):
                with suppress(OSError):
                    pending += reversed(path.children())

    def open(self, mode: Any = "r") -> Reader:  # type: ignore[override]
        """Opens it for reading bytes."""
        if mode not in ("r", "rb"):
            raise read_only()
        return self.tree.open_file(self.follow())

    def getContent(self) -> bytes:
        with self.open() as reader:
            return reader.read_all()

    def changed(self) -> None:
        found = self._at(self.path)
        self.kind, self.mount, self.inner = found.kind, found.mount, found.inner
        self.original = found.original

    def exists(self) -> bool:
        return self.kind is not Kind.MISSING

    def isdir(self) -> bool:
        return self.follow().kind is Kind.DIRECTORY

    def isfile(self) -> bool:
        return self.follow().kind is Kind.FILE

    def basename(self) -> str:
        return self.name

    def getsize(self) -> int:
        return self.follow().stat().size

    def getModificationTime(self) -> float:
        return (self.original or self.follow()).stat().mtime

    # A tree keeps one time for each file.
    getAccessTime = getStatusChangeTime = getModificationTime

    def _at(self, path: str) -> VirtualPath:
        try:
            return self.tree.lookup(path, follow=False)
        except OSError:
            return VirtualPath(self.tree, path, Kind.MISSING, None, "")
