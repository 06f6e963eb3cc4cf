"""/tmp: a small filesystem in memory, written directly."""

import errno
import time
from collections.abc import Callable, Iterator

from attrs import define, field

from openlore.vfs.errors import failure, not_found
from openlore.vfs.source import Kind, Source, Stat, join
from openlore.vfs.streams import BytesReader, Reader, Writer

# What an entry costs beyond its content, so that empty files cannot fill memory.
_ENTRY_COST = 256
_LONGEST_NAME = 255


@define(eq=False)
class _Entry:
    #: None for a directory.
    content: bytearray | None
    mtime: float = field(factory=time.time)
    children: dict[str, "_Entry"] = field(factory=dict)

    @property
    def kind(self) -> Kind:
        return Kind.DIRECTORY if self.content is None else Kind.FILE

    def cost(self) -> int:
        inside = sum(child.cost() for child in self.children.values())
        return _ENTRY_COST + len(self.content or b"") + inside


class MemorySource(Source):
    """Files in memory. `reserve` is told each larger total before it is used, and may raise."""

    def __init__(self, reserve: Callable[[int], None] = lambda total: None) -> None:
        self._root = _Entry(None)
        self._reserve = reserve
        self.used = 0
        self.changed = False

    def stat(self, path: str) -> Stat:
        entry = self._find(path)
        size = 4096 if entry.content is None else len(entry.content)
        return Stat(entry.kind, size, entry.mtime)

    def list(self, path: str) -> dict[str, Kind]:
        return {name: entry.kind for name, entry in self._find(path).children.items()}

    def open(self, path: str) -> Reader:
        entry = self._find(path)
        reader = BytesReader(entry.content or b"")
        reader.identity = entry
        return reader

    def create(
        self, path: str, append: bool = False, on_write: Callable[[bytes], None] | None = None
    ) -> Writer:
        """Open a file for writing, emptied unless `append`. `on_write` is told what is written."""
        entry = self._find_or_add(path, bytearray())
        if entry.content is None:
            raise failure(errno.EISDIR)
        if not append:
            self._grow(-len(entry.content))
            entry.content.clear()
            entry.mtime = time.time()
        return _MemoryWriter(entry, self._grow, on_write)

    def mkdir(self, path: str) -> None:
        self._find_or_add(path, None)

    def touch(self, path: str, mtime: float) -> None:
        self._find_or_add(path, bytearray()).mtime = mtime
        self.changed = True

    def remove(self, path: str) -> None:
        if not path:
            raise failure(errno.EBUSY)
        parent, _, name = path.rpartition("/")
        self._grow(-self._find(path).cost())
        del self._find(parent).children[name]

    def move(self, source: str, path: str) -> None:
        """Rename, replacing whatever is at `path`."""
        if not source or not path:
            raise failure(errno.EBUSY)
        entry = self._find(source)
        self._find_or_add(path, None)
        self.remove(path)
        (old_parent, _, old_name), (parent, _, name) = source.rpartition("/"), path.rpartition("/")
        del self._find(old_parent).children[old_name]
        self._find(parent).children[name] = entry

    def entries(self, path: str = "") -> Iterator[tuple[str, bytes | None, float]]:
        """Path, content (None for a directory) and time of everything, parents first."""
        for name, entry in self._find(path).children.items():
            child = join(path, name)
            yield child, None if entry.content is None else bytes(entry.content), entry.mtime
            yield from self.entries(child)

    def _find(self, path: str) -> _Entry:
        entry = self._root
        for name in filter(None, path.split("/")):
            if name not in entry.children:
                raise not_found()
            entry = entry.children[name]
        return entry

    def _find_or_add(self, path: str, content: bytearray | None) -> _Entry:
        if not path:
            return self._root
        parent_path, _, name = path.rpartition("/")
        parent = self._find(parent_path)
        if name not in parent.children:
            if len(name) > _LONGEST_NAME:
                raise failure(errno.ENAMETOOLONG)
            self._grow(_ENTRY_COST)
            parent.children[name] = _Entry(content)
            parent.mtime = time.time()
        return parent.children[name]

    def _grow(self, amount: int) -> None:
        if amount > 0:
            self._reserve(self.used + amount)
        self.used += amount
        self.changed = True


class _MemoryWriter(Writer):
    def __init__(
        self, entry: _Entry, grow: Callable[[int], None], on_write: Callable[[bytes], None] | None
    ) -> None:
        self._on_write = on_write
        self._entry = self.identity = entry
        self._grow = grow

    def write(self, data: bytes) -> None:
        assert self._entry.content is not None
        self._grow(len(data))
        self._entry.content += data
        self._entry.mtime = time.time()
        if self._on_write:
            self._on_write(data)
