"""Finding things among mounts: paths, links and directory listings."""

import errno
import os
import posixpath
import zlib
from collections.abc import Callable, Iterable, Iterator
from hashlib import sha256

from attrs import define, frozen

from openlore.base.text import encode
from openlore.vfs.errors import failure, not_found
from openlore.vfs.folder import FolderSource
from openlore.vfs.source import Kind, Source, Stat, below, join
from openlore.vfs.streams import CHUNK, Reader, SeekableReader

LONGEST_PATH = 4096
_LONGEST_TRAIL = 200


@frozen
class Mount:
    at: str
    source: Source
    writable: bool = False
    #: Whether the parent directory's listing shows it.
    listed: bool = True


@define
class VirtualPath:
    """Something found in a tree. Going on from a node is faster than naming paths."""

    tree: "Tree"
    #: Absolute and clean, with no link before its last part.
    path: str
    kind: Kind
    #: None for a directory that exists only because something is mounted below it.
    mount: Mount | None
    #: The path inside the mount's source.
    inner: str

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def is_directory(self) -> bool:
        return self.kind is Kind.DIRECTORY

    @property
    def inode(self) -> int:
        """A stable number that says nothing about the host."""
        return zlib.crc32(encode(self.path)) or 1

    @property
    def host_path(self) -> str | None:
        """For indexes. Never show it."""
        source = self.mount and self.mount.source
        return source.host_path(self.inner) if isinstance(source, FolderSource) else None

    def stat(self) -> Stat:
        """Of a link, the link's own."""
        if self.mount is None:
            return Stat(Kind.DIRECTORY, 4096, self.tree.created)
        found = self.mount.source.stat(self.inner)
        size = len(encode(self.link_text())) if found.kind is Kind.LINK else found.size
        return Stat(found.kind, size, found.mtime, self.mount.writable)

    def follow(self) -> "VirtualPath":
        """What a link leads to; any other node is itself."""
        return self.tree.link_target(self) if self.kind is Kind.LINK else self

    def link_text(self) -> str:
        """What `readlink` prints: the link as written, if that holds inside the view too."""
        if self.kind is not Kind.LINK:
            raise failure(errno.EINVAL)
        target = self.follow().path
        try:
            written = os.readlink(self.host_path or "")
            directory = posixpath.dirname(self.path)
            if written[0] != "/" and self.tree.lookup(f"{directory}/{written}").path == target:
                return written
        except OSError:
            pass
        return target

    def children(self) -> list["VirtualPath"]:
        """A directory's entries in byte order, with links not followed."""
        return self.tree.children(self.follow())

    def walk(self) -> Iterator["VirtualPath"]:
        """This node and all below it, parents first. Skips what cannot be listed."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            if node.kind is Kind.DIRECTORY:
                try:
                    pending += reversed(node.children())
                except OSError:
                    continue

    def open(self) -> Reader:
        return self.tree.open_node(self.follow())


class Tree:
    """Paths are absolute, and may hold `.`, `..` and links, which act as they do on Linux.

    Errors are `OSError`s. A link whose target is outside the tree does not exist.
    """

    #: Told of each read before it happens (`stat`, `readdir` or `readfile`); may raise.
    before_read: Callable[[str, str], None] | None = None
    #: Told the path and hash of each writable file whose content is shown.
    on_shown: Callable[[str, str], None] | None = None
    #: If set, it gains the path of every file whose content is shown.
    trail: list[str] | None = None

    def __init__(self, mounts: Iterable[Mount], created: float = 0.0) -> None:
        self.mounts = {mount.at: mount for mount in mounts}
        self.created = created
        self._leads_to_mount: dict[str, set[str]] = {}
        self._unlisted = {at for at, mount in self.mounts.items() if not mount.listed}
        for at in self.mounts:
            while at != "/":
                at, name = posixpath.split(at)
                self._leads_to_mount.setdefault(at, set()).add(name)

    def lookup(self, path: str, follow: bool = True) -> VirtualPath:
        """With `follow` off, a link in the last place is returned itself."""
        if not path.startswith("/") or "\0" in path:
            raise not_found()
        if len(path) > LONGEST_PATH:
            raise failure(errno.ENAMETOOLONG)
        node = self._root()
        for name in path.split("/")[1:]:
            if node.kind is not Kind.DIRECTORY:
                node = node.follow()
                if node.kind is not Kind.DIRECTORY:
                    raise failure(errno.ENOTDIR)
            if name == "..":
                node = self.lookup(posixpath.dirname(node.path))
            elif name and name != ".":
                node = self.child(node, name)
        return node.follow() if follow else node

    def stat(self, path: str) -> Stat:
        return self._stat(self.lookup(path))

    def lstat(self, path: str) -> Stat:
        return self._stat(self.lookup(path, follow=False))

    def kind(self, path: str) -> Kind | None:
        """Following links; None if there is nothing."""
        try:
            return self.lookup(path).kind
        except OSError:
            return None

    def exists(self, path: str) -> bool:
        return self.kind(path) is not None

    def is_directory(self, path: str) -> bool:
        return self.kind(path) is Kind.DIRECTORY

    def list(self, path: str) -> list[VirtualPath]:
        return self.lookup(path).children()

    def open(self, path: str) -> Reader:
        return self.lookup(path).open()

    def read_bytes(self, path: str) -> bytes:
        with self.open(path) as reader:
            return reader.read_all()

    def child(self, parent: VirtualPath, name: str, kind: Kind | None = None) -> VirtualPath:
        """`kind`, if a listing has just told it, saves asking the source."""
        path = f"/{name}" if parent.path == "/" else f"{parent.path}/{name}"
        mount = self.mounts.get(path)
        inner = ""
        if mount is None:
            mount, inner = parent.mount, join(parent.inner, name)
        else:
            kind = None
        try:
            if mount is None:
                raise not_found()
            node = VirtualPath(self, path, kind or mount.source.stat(inner).kind, mount, inner)
        except OSError:
            if path not in self._leads_to_mount:
                raise
            return VirtualPath(self, path, Kind.DIRECTORY, None, "")
        if node.kind is Kind.LINK:
            self.link_target(node)
        return node

    def children(self, directory: VirtualPath) -> "Nodes":
        if directory.kind is not Kind.DIRECTORY:
            raise failure(errno.ENOTDIR)
        if self.before_read:
            self.before_read("readdir", directory.path)
        kinds: dict[str, Kind | None] = dict.fromkeys(self._leads_to_mount.get(directory.path, ()))
        if directory.mount:
            kinds.update(directory.mount.source.list(directory.inner))
        nodes = []
        for name in sorted(kinds, key=encode):
            try:
                node = self.child(directory, name, kinds[name])
            except OSError:
                continue
            if node.path not in self._unlisted:
                nodes.append(node)
        return nodes

    def link_target(self, link: VirtualPath) -> VirtualPath:
        try:
            real = os.path.realpath(link.host_path or "", strict=True)
        except OSError:
            raise not_found() from None
        assert link.mount is not None
        for mount in (link.mount, *self.mounts.values()):
            source = mount.source
            inner = source.path_of(real) if isinstance(source, FolderSource) else None
            if inner is None:
                continue
            try:
                target = self._descend(posixpath.join(mount.at, inner))
            except OSError:
                continue
            if target.host_path == real:
                return target
        raise not_found()

    def open_node(self, node: VirtualPath) -> Reader:
        if node.mount is None or node.kind is Kind.DIRECTORY:
            raise failure(errno.EISDIR)
        if self.before_read:
            self.before_read("readfile", node.path)
        reader = node.mount.source.open(node.inner)
        if self.on_shown or self.trail is not None:
            reader.on_shown = lambda: self._note_shown(node, reader)
        return reader

    def _note_shown(self, node: VirtualPath, reader: Reader) -> None:
        if self.trail is not None and len(self.trail) < _LONGEST_TRAIL:
            self.trail.append(node.path)
        writable = node.mount and node.mount.writable and node.host_path
        if self.on_shown and writable and isinstance(reader, SeekableReader):
            # Hashed through the open file, so it is the version read even after a swap.
            self.on_shown(node.path, _digest(reader))

    def mount_of(self, path: str) -> tuple[Mount, str] | None:
        """The innermost mount over a clean path, and the path inside it."""
        for at in sorted(self.mounts, key=len, reverse=True):
            if (inner := below(path, at)) is not None:
                return self.mounts[at], inner
        return None

    def _root(self) -> VirtualPath:
        return VirtualPath(self, "/", Kind.DIRECTORY, self.mounts.get("/"), "")

    def _descend(self, path: str) -> VirtualPath:
        node = self._root()
        for name in filter(None, path.split("/")):
            node = self.child(node, name)
        return node

    def _stat(self, node: VirtualPath) -> Stat:
        if self.before_read:
            self.before_read("stat", node.path)
        return node.stat()


# Inside `Tree`, `list` is the method.
Nodes = list[VirtualPath]


def _digest(reader: SeekableReader) -> str:
    digest, offset = sha256(), 0
    while data := reader.read_at(offset, CHUNK):
        digest.update(data)
        offset += len(data)
    return digest.hexdigest()
