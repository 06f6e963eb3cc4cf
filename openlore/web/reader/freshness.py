"""Tells cheaply whether a page has changed, and keeps pages that have not."""

import hashlib
import os
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any

from attrs import frozen

from openlore.vfs.errors import not_found
from openlore.vfs.path import VirtualPath
from openlore.vfs.tree import Tree

#: How long a page may show an outdated title, link or backlink after an edit of another file on
#: the disk. An edit of its own file, and any change made through the server, count at once.
MAX_AGE = 30
_MAX_SIZE = 32 * 1024 * 1024
_INTRODUCTIONS = ("README.md", "index.md")


@frozen
class Stamp:
    """Values that change with a file or folder, and with the folders above it."""

    own: str
    above: str
    #: False for what is not on the host's disk, whose size and time need not tell of a change.
    is_reliable: bool


def stamp_of(tree: Tree, path: str) -> Stamp:
    """Raises `OSError`. It blocks, but reads no file, and lists no folder of the host."""
    found = tree.lookup(path)
    found = found.original or found
    own = [_state(found)]
    if found.is_directory:
        own += [_state(file) for file in map(found.child, _INTRODUCTIONS) if file.exists()]
    above, folder = [], found
    while folder.path != "/":
        above.append(_state(folder := folder.parent()))
    return Stamp(_digest(own), _digest(above), found.host_path is not None)


class PageCache:
    """Keeps recently used values for up to `MAX_AGE` seconds. Callers must not alter them."""

    def __init__(self, now: Callable[[], float]) -> None:
        #: Part of every key, so that a page which was being made during a change is never used.
        self.generation = 0
        self._now = now
        self._size = 0
        self._entries: OrderedDict[Hashable, tuple[Any, int, float]] = OrderedDict()

    def get(self, key: Hashable) -> Any:
        """The value, or None."""
        value, _, expires = self._entries.get(key, (None, 0, 0))
        if expires <= self._now():
            return None
        self._entries.move_to_end(key)
        return value

    def put(self, key: Hashable, value: object, size: int) -> None:
        self._size += size - self._entries.pop(key, (None, 0, 0))[1]
        self._entries[key] = value, size, self._now() + MAX_AGE
        while self._size > _MAX_SIZE:
            self._size -= self._entries.popitem(last=False)[1][1]

    def clear(self) -> None:
        self.generation += 1
        self._entries.clear()
        self._size = 0


def _state(entry: VirtualPath) -> object:
    if (host_path := entry.host_path) is None:
        return entry.listdir() if entry.is_directory else entry.stat()
    try:
        found = os.stat(host_path)
    except OSError:
        raise not_found() from None
    return entry.path, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def _digest(states: list[object]) -> str:
    return hashlib.sha256(repr(states).encode()).hexdigest()[:16]
