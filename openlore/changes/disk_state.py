"""Reads what is on disk at a path. Changes are checked against that, not against the journal."""

import errno
import json
import os
import stat
from collections.abc import Iterator, Mapping
from functools import cached_property
from hashlib import sha256

from attrs import field, frozen

from openlore.db.journal import TREE
from openlore.vfs.errors import failure
from openlore.vfs.source import join
from openlore.vfs.streams import CHUNK
from openlore.vfs.writing import ABSENT

DIRECTORY = "directory"
LINK = "link"
SPECIAL = "special"

#: Enough of a `stat` to notice an edit without reading the file again.
Stamp = tuple[int, ...]


@frozen
class DiskState:
    """What was at a path at one moment: nothing, a file, or a folder and perhaps all below it."""

    #: By path below the top, which is the empty path: a file's hash, or what else it is.
    entries: Mapping[str, str] = field(factory=dict)
    stamps: Mapping[str, Stamp] = field(factory=dict)
    #: The bytes of the top, if that is a file and they were read.
    content: bytes | None = None

    @property
    def exists(self) -> bool:
        return bool(self.entries)

    @property
    def is_file(self) -> bool:
        return "" in self.files

    @property
    def is_directory(self) -> bool:
        return self.entries.get("") == DIRECTORY

    @cached_property
    def files(self) -> dict[str, str]:
        """The hashes of the regular files, by path."""
        others = (DIRECTORY, LINK, SPECIAL)
        return {path: digest for path, digest in self.entries.items() if digest not in others}

    @cached_property
    def digest(self) -> str:
        """A file's SHA-256; for anything else, a value that changes when it does."""
        if not self.entries:
            return ABSENT
        if self.is_file:
            return self.entries[""]
        return TREE + sha256(json.dumps(self.entries, sort_keys=True).encode()).hexdigest()

    def size_of(self, path: str) -> int:
        """The size of a regular file; 0 for anything else."""
        return self.stamps[path][1] if path in self.files else 0


def take_snapshot(host_path: str, deep: bool, largest: int | None = None) -> DiskState:
    """The state of a path; with `deep`, of all below it too.

    With `largest`, a file at the top is kept in `content`, and a larger file anywhere is an error.
    """
    entries, stamps, content = {}, {}, None
    for path, found in scan(host_path, deep):
        stamps[path] = stamp_of(found)
        if stat.S_ISDIR(found.st_mode):
            entries[path] = DIRECTORY
        elif not stat.S_ISREG(found.st_mode):
            entries[path] = LINK if stat.S_ISLNK(found.st_mode) else SPECIAL
        elif largest is not None and found.st_size > largest:
            raise _too_large()
        elif largest is not None and not path:
            content = read_file(host_path, largest)
            entries[path] = sha256(content).hexdigest()
        else:
            entries[path] = digest_of(under(host_path, path))
    return DiskState(entries, stamps, content)


def digest_of(host_path: str | os.PathLike[str]) -> str:
    """The SHA-256 of a file."""
    # Not `hashlib.file_digest`, whose buffer takes longer to make than most files to hash.
    digest = sha256()
    with open(host_path, "rb", buffering=0) as file:
        while block := file.read(CHUNK):
            digest.update(block)
    return digest.hexdigest()


def is_current(snapshot: DiskState, host_path: str) -> bool:
    """Whether nothing at the path has changed since the snapshot."""
    scanned = scan(host_path, snapshot.is_directory)
    return snapshot.stamps == {path: stamp_of(found) for path, found in scanned}


def read_file(host_path: str, largest: int) -> bytes:
    """A file's bytes. Raises `OSError` if there are more than `largest`."""
    with open(host_path, "rb", buffering=0) as file:
        if os.fstat(file.fileno()).st_size > largest:
            raise _too_large()
        return file.readall()


def under(host_path: str, path: str) -> str:
    """The host path of `path` below a top, or of the top for the empty path."""
    return os.path.join(host_path, path) if path else host_path


def scan(host_path: str, deep: bool) -> Iterator[tuple[str, os.stat_result]]:
    """The relative path and `lstat` of the top and, with `deep`, of all below it."""
    pending = [""]
    while pending:
        path = pending.pop()
        try:
            found = os.lstat(under(host_path, path))
        except FileNotFoundError:
            continue
        yield path, found
        if deep and stat.S_ISDIR(found.st_mode):
            pending += (join(path, name) for name in os.listdir(under(host_path, path)))


def stamp_of(found: os.stat_result) -> Stamp:
    if stat.S_ISDIR(found.st_mode):
        return (found.st_ino,)
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def _too_large() -> OSError:
    return failure(errno.EFBIG, "too large to keep in the history (see limits.file_size)")
