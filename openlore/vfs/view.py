"""The tree as one caller sees it, and the ways to change it."""

import errno
import posixpath
import time
from collections.abc import Callable, Iterable
from hashlib import sha256

from openlore.base.config.limits import Limits
from openlore.vfs.devices import DeviceSource
from openlore.vfs.errors import failure, not_found, read_only
from openlore.vfs.memory import MemorySource
from openlore.vfs.path import VirtualPath
from openlore.vfs.reads import ReadTracker
from openlore.vfs.source import Kind, Mount
from openlore.vfs.streams import NullWriter, Reader, Writer
from openlore.vfs.tree import MountSet, Tree
from openlore.vfs.writing import (
    ABSENT,
    Action,
    ChangeSink,
    Conflict,
    Edit,
    Notify,
    PendingFile,
)

SCRATCH = "/tmp"
_REPLACE_ATTEMPTS = 64


def _ignore(notice: str) -> None:
    pass


class View(Tree):
    """A tree of `mounts`, /tmp and /dev. It writes /tmp itself, and docsets through `sink`."""

    def __init__(
        self,
        mounts: Iterable[Mount] | MountSet,
        *,
        scratch: MemorySource | None = None,
        sink: ChangeSink | None = None,
        limits: Limits | None = None,
        created: float = 0.0,
    ) -> None:
        self.scratch = scratch or MemorySource()
        self.sink = sink
        self.limits = limits or Limits()
        self.reads = ReadTracker(self.limits.file_size)
        own = (
            Mount(SCRATCH, self.scratch, writable=True),
            Mount("/dev", DeviceSource(), listed=False),
        )
        base = mounts if isinstance(mounts, MountSet) else MountSet(mounts)
        super().__init__(MountSet(own, base), created)
        if self.sink:
            self.on_shown = self._note_read

    def is_scratch(self, path: str) -> bool:
        """Whether `path`, which need not exist, lies in /tmp."""
        try:
            return self._inside_scratch(self.resolve(path)[0]) is not None
        except OSError:
            return False

    def resolve(self, path: str) -> tuple[str, VirtualPath | None]:
        """The clean path that a write to `path` would reach, and what is there now."""
        try:
            node = self.lookup(path)
        except FileNotFoundError:
            parent, name = posixpath.split(path.rstrip("/"))
            if not path.startswith("/") or name in (".", "..") or "\0" in name:
                raise
            return posixpath.join(self.resolve(parent)[0], name), None
        return node.path, node

    def create(
        self,
        path: str,
        *,
        append: bool = False,
        expect: str | None = None,
        notify: Notify = _ignore,
    ) -> Writer:
        """Open for writing. In a docset nothing happens until the writer is closed."""
        target, node = self.resolve(path)
        if target == "/dev/null":
            return NullWriter(self.reads.delivered)
        if path.endswith("/") or (node and node.is_directory):
            raise failure(errno.EISDIR)
        if (inner := self._inside_scratch(target)) is not None:
            if expect is not None and expect != self._current(node)[1]:
                raise Conflict(errno.EAGAIN, "file changed concurrently")
            return self.scratch.create(inner, append, self.reads.delivered)
        self._require_writable(target, node)
        action = Action.APPEND if append else Action.WRITE

        def commit(content: bytes) -> None:
            self.reads.delivered(content)
            self._apply(Edit(action, target, content, expect, merge=file.merge), notify)

        file = PendingFile(commit, self.limits, node is not None and not append, notify)
        return file

    def replace(
        self, path: str, transform: Callable[[bytes | None], bytes], notify: Notify = _ignore
    ) -> None:
        """Replace a file by `transform(its bytes, or None)`, and retry if it changed meanwhile."""
        for attempts_left in reversed(range(_REPLACE_ATTEMPTS)):
            target, node = self.resolve(path)
            in_scratch = self._inside_scratch(target) is not None
            if not in_scratch:
                self._require_writable(target, node)
            old, digest = self._current(node)
            new = transform(old)
            if in_scratch:
                self.create(target).write(new)
                return
            if len(new) > self.limits.file_size:
                raise self.limits.exceeded("file_size")
            try:
                self._apply(Edit(Action.EDIT, target, new, digest), notify)
                return
            except Conflict:
                if not attempts_left:
                    raise

    def touch(self, path: str, mtime: float | None = None, notify: Notify = _ignore) -> None:
        """Create a file or update its time. Only in /tmp can the time be chosen."""
        target, node = self.resolve(path)
        if (inner := self._inside_scratch(target)) is not None:
            self.scratch.touch(inner, time.time() if mtime is None else mtime)
        elif target != "/dev/null":
            self._require_writable(target, node)
            if mtime is not None:
                raise failure(errno.EPERM, "times can be set only in /tmp")
            self._apply(Edit(Action.TOUCH, target), notify)

    def mkdir(self, path: str, parents: bool = False) -> None:
        """Make a directory; with `parents`, as `mkdir -p` does."""
        if parents and not self.exists(parent := posixpath.dirname(path.rstrip("/"))) and parent:
            self.mkdir(parent, parents=True)
        target, node = self.resolve(path)
        if node and parents and node.is_directory:
            return
        if node:
            raise failure(errno.EEXIST)
        if (inner := self._inside_scratch(target)) is not None:
            self.scratch.mkdir(inner)
            return
        self._require_writable(target)
        self.lookup(posixpath.dirname(target))
        self._apply(Edit(Action.MKDIR, target), _ignore)

    def remove(self, path: str, recursive: bool = False, notify: Notify = _ignore) -> None:
        """Remove a file, a link or an empty directory; with `recursive`, a whole tree at once."""
        node = self.lookup(path, follow=False)
        inner = self._inside_scratch(node.path)
        if inner is None:
            self._require_writable(node.path, node)
        if node.is_directory and not recursive and node.children():
            raise failure(errno.ENOTEMPTY)
        if inner is not None:
            self.scratch.remove(inner)
        else:
            action = Action.REMOVE_TREE if recursive else Action.REMOVE
            self._apply(Edit(action, node.path), notify)

    def move(self, source: VirtualPath, path: str, notify: Notify = _ignore) -> None:
        """Rename within /tmp or among docsets, replacing what is at the clean path `path`."""
        old, new = self._inside_scratch(source.path), self._inside_scratch(path)
        if old is not None and new is not None:
            self.scratch.move(old, new)
        elif old is not None or new is not None:
            raise failure(errno.EXDEV)
        else:
            self._require_writable(source.path, source)
            self._require_writable(path)
            self._apply(Edit(Action.MOVE, path, source=source.path), notify)

    def submit(self, *edits: Edit) -> str | None:
        """Send edits of docsets to the sink as one change. Returns its notice, if any."""
        if self.sink is None:
            raise read_only()
        return self.sink.apply(edits, self.reads.take())

    def _note_read(self, file: VirtualPath, reader: Reader) -> None:
        if file.mount and file.mount.writable and (host_path := file.host_path):
            self.reads.opened(host_path, reader)

    def _inside_scratch(self, target: str) -> str | None:
        found = self.mount_of(target)
        return found[1] if found and found[0].source is self.scratch else None

    def _require_writable(self, target: str, node: VirtualPath | None = None) -> None:
        if node and node.original:
            name = node.original.name
            raise failure(errno.EROFS, f"read-only filesystem: this is the text form of {name}")
        found = self.mount_of(target)
        if self.sink is None or found is None or not found[0].writable:
            raise read_only()

    def _apply(self, edit: Edit, notify: Notify) -> None:
        if notice := self.submit(edit):
            notify(notice)

    def _current(self, node: VirtualPath | None) -> tuple[bytes | None, str]:
        if node is None:
            return None, ABSENT
        if node.kind not in (Kind.FILE, Kind.DIRECTORY):
            raise not_found()
        with node.open() as reader:
            content = reader.read_all()
        return content, sha256(content).hexdigest()
