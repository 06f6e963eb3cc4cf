"""What is on disk at a path right now. The disk wins over the journal."""

import errno
import json
import os
import stat
from collections.abc import Iterator, Mapping
from hashlib import sha256

from attrs import field, frozen

from openlore.vfs.errors import failure
from openlore.vfs.source import join
from openlore.vfs.streams import CHUNK
from openlore.vfs.writing import ABSENT

DIRECTORY = "directory"
LINK = "link"
SPECIAL = "special"

Stamp = tuple[int, ...]


@frozen
class DiskState:
    #: By path below the top, which is the empty path: a file's hash, or what else it is.
    entries: Mapping[str, str] = field(factory=dict)
    #: Enough of each entry's `stat` to notice an edit without reading it again.
    stamps: Mapping[str, Stamp] = field(factory=dict)

    @property
    def exists(self) -> bool:
        return bool(self.entries)

    @property
    def is_file(self) -> bool:
        return "" in self.files

    @property
    def is_directory(self) -> bool:
        return self.entries.get("") == DIRECTORY

    @property
    def files(self) -> dict[str, str]:
        others = (DIRECTORY, LINK, SPECIAL)
        return {path: digest for path, digest in self.entries.items() if digest not in others}

    @property
    def digest(self) -> str:
        """A file's SHA-256; for anything else, a value that changes when it does."""
        if not self.entries:
            return ABSENT
        if self.is_file:
            return self.entries[""]
        return "tree:" + sha256(json.dumps(self.entries, sort_keys=True).encode()).hexdigest()


def take_snapshot(host_path: str, deep: bool) -> DiskState:
    entries, stamps = {}, {}
    for path, found in scan(host_path, deep):
        stamps[path] = stamp_of(found)
        if stat.S_ISREG(found.st_mode):
            entries[path] = digest_of(under(host_path, path))
        elif stat.S_ISDIR(found.st_mode):
            entries[path] = DIRECTORY
        else:
            entries[path] = LINK if stat.S_ISLNK(found.st_mode) else SPECIAL
    return DiskState(entries, stamps)


def digest_of(host_path: str | os.PathLike[str]) -> str:
    """Not `hashlib.file_digest`, whose buffer takes longer to make than most files to hash."""
    digest = sha256()
    with open(host_path, "rb", buffering=0) as file:
        while block := file.read(CHUNK):
            digest.update(block)
    return digest.hexdigest()


def is_current(snapshot: DiskState, host_path: str) -> bool:
    scanned = scan(host_path, snapshot.is_directory)
    return snapshot.stamps == {path: stamp_of(found) for path, found in scanned}


def read_file(host_path: str, largest: int) -> bytes:
    with open(host_path, "rb") as file:
        data = file.read(largest + 1)
    if len(data) > largest:
        raise failure(errno.EFBIG, "too large to keep in the history (see limits.file_size)")
    return data


def under(host_path: str, path: str) -> str:
    return os.path.join(host_path, path) if path else host_path


def scan(host_path: str, deep: bool) -> Iterator[tuple[str, os.stat_result]]:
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
