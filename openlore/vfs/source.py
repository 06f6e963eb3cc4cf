"""Sources, which hold files, and the mounts that place them in a tree."""

import stat
from abc import ABC, abstractmethod
from enum import Enum

from attrs import frozen

from openlore.vfs.streams import Reader

OWNER = "lore"


class Kind(Enum):
    """What a path is. The values are the letters of `find -type`."""

    FILE = "f"
    DIRECTORY = "d"
    LINK = "l"
    DEVICE = "c"
    PIPE = "p"
    #: Only `VirtualPath.child` and `parent` give it; lookups raise instead.
    MISSING = "?"


_TYPE_BITS = {
    Kind.FILE: stat.S_IFREG,
    Kind.DIRECTORY: stat.S_IFDIR,
    Kind.LINK: stat.S_IFLNK,
    Kind.DEVICE: stat.S_IFCHR,
    Kind.PIPE: stat.S_IFIFO,
}
_READ_BITS = {
    Kind.FILE: 0o444,
    Kind.DIRECTORY: 0o555,
    Kind.LINK: 0o777,
    Kind.DEVICE: 0o666,
    Kind.PIPE: 0o600,
}


@frozen
class Stat:
    """What a tree tells of a path."""

    kind: Kind
    size: int = 0
    mtime: float = 0.0
    writable: bool = False

    @property
    def permissions(self) -> int:
        return _READ_BITS[self.kind] | (0o200 if self.writable else 0)

    @property
    def mode(self) -> int:
        """As `st_mode`: `stat.filemode` turns it into `-r--r--r--`."""
        return _TYPE_BITS[self.kind] | self.permissions


class Source(ABC):
    """Holds files, such as a host folder's or those of /tmp.

    Paths are relative and clean (`a/b.md`), and the source's own root is the empty path.
    The view asks only about paths whose parents it has found to be directories. Every
    method raises `OSError` for what is not there.
    """

    @abstractmethod
    def stat(self, path: str) -> Stat:
        """Without following a link."""

    @abstractmethod
    def list(self, path: str) -> dict[str, Kind]:
        """A directory's entries, in any order."""

    @abstractmethod
    def open(self, path: str) -> Reader: ...


@frozen
class Mount:
    """A source, shown at the path `at`."""

    at: str
    source: Source
    writable: bool = False
    #: Whether the parent directory's listing shows it.
    listed: bool = True
    #: For an alias, the real path. A listing shows it as a link, so no walk meets a file twice.
    alias_of: str | None = None


def join(parent: str, name: str) -> str:
    """Join paths inside a source."""
    return f"{parent}/{name}" if parent and name else parent or name


def below(path: str, ancestor: str) -> str | None:
    """`path` relative to `ancestor`, or None if it lies elsewhere. Both must be clean."""
    if path == ancestor:
        return ""
    prefix = ancestor if ancestor in ("", "/") else ancestor + "/"
    return path[len(prefix) :] if path.startswith(prefix) else None
