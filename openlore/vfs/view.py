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
from openlore.vfs.source import Kind
from openlore.vfs.streams import NullWriter, Writer
from openlore.vfs.tree import Mount, Tree, VirtualPath
from openlore.vfs.writing import ABSENT, Action, ChangeSink, Conflict, Edit, Notify, PendingFile

SCRATCH = "/tmp"
_REPLACE_ATTEMPTS = 64


def _unheard(notice: str) -> None:
    pass


class View(Tree):
    """`mounts`, plus /tmp and /dev. /tmp is written directly, a docset only by `keeper`."""

    def __init__(
        self,
        mounts: Iterable[Mount],
        *,
        scratch: MemorySource | None = None,
        keeper: ChangeSink | None = None,
        limits: Limits | None = None,
        created: float = 0.0,
    ) -> None:
        self.scratch = scratch or MemorySource()
        self.keeper = keeper
        self.limits = limits or Limits()
        own = (
            Mount(SCRATCH, self.scratch, writable=True),
            Mount("/dev", DeviceSource(), listed=False),
        )
        super().__init__((*mounts, *own), created)
        if keeper:
            self.on_shown = keeper.saw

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
        notify: Notify = _unheard,
    ) -> Writer:
        """Open for writing. In a docset nothing happens until the writer is closed."""
        target, node = self.resolve(path)
        if target == "/dev/null":
            return NullWriter()
        if path.endswith("/") or (node and node.is_directory):
            raise failure(errno.EISDIR)
        if (inner := self._inside_scratch(target)) is not None:
            if expect is not None and expect != self._current(node)[1]:
                raise Conflict(errno.EAGAIN, "file changed concurrently")
            return self.scratch.create(inner, append)
        self._require_writable(target)
        action = Action.APPEND if append else Action.WRITE
        return PendingFile(
            lambda content: self._apply(Edit(action, target, content, expect), notify),
            self.limits,
            existed=node is not None and not append,
            notify=notify,
        )

    def replace(
        self, path: str, transform: Callable[[bytes | None], bytes], notify: Notify = _unheard
    ) -> None:
        """Swap a file for `transform(its bytes, or None)`, again if someone else got in first."""
        for attempts_left in reversed(range(_REPLACE_ATTEMPTS)):
            target, node = self.resolve(path)
            in_scratch = self._inside_scratch(target) is not None
            if not in_scratch:
                self._require_writable(target)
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

    def touch(self, path: str, mtime: float | None = None, notify: Notify = _unheard) -> None:
        target, _ = self.resolve(path)
        if (inner := self._inside_scratch(target)) is not None:
            self.scratch.touch(inner, time.time() if mtime is None else mtime)
        elif target != "/dev/null":
            self._require_writable(target)
            if mtime is not None:
                raise failure(errno.EPERM, "times can be set only in /tmp")
            self._apply(Edit(Action.TOUCH, target), notify)

    def mkdir(self, path: str, parents: bool = False) -> None:
        """With `parents`, as `mkdir -p`."""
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
        self._apply(Edit(Action.MKDIR, target), _unheard)

    def remove(self, path: str, recursive: bool = False, notify: Notify = _unheard) -> None:
        """A file, a link or an empty directory; with `recursive`, a whole tree at once."""
        node = self.lookup(path, follow=False)
        inner = self._inside_scratch(node.path)
        if inner is None:
            self._require_writable(node.path)
        if node.is_directory and not recursive and node.children():
            raise failure(errno.ENOTEMPTY)
        if inner is not None:
            self.scratch.remove(inner)
        else:
            action = Action.REMOVE_TREE if recursive else Action.REMOVE
            self._apply(Edit(action, node.path), notify)

    def submit(self, edit: Edit) -> str | None:
        """Hand an edit of a docset straight to the keeper. Returns its notice."""
        self._require_writable(self.resolve(edit.path)[0])
        assert self.keeper is not None
        return self.keeper.apply(edit)

    def _inside_scratch(self, target: str) -> str | None:
        found = self.mount_of(target)
        return found[1] if found and found[0].source is self.scratch else None

    def _require_writable(self, target: str) -> None:
        found = self.mount_of(target)
        if self.keeper is None or found is None or not found[0].writable:
            raise read_only()

    def _apply(self, edit: Edit, notify: Notify) -> None:
        assert self.keeper is not None
        if notice := self.keeper.apply(edit):
            notify(notice)

    def _current(self, node: VirtualPath | None) -> tuple[bytes | None, str]:
        if node is None:
            return None, ABSENT
        if node.kind not in (Kind.FILE, Kind.DIRECTORY):
            raise not_found()
        with node.open() as reader:
            content = reader.read_all()
        return content, sha256(content).hexdigest()
