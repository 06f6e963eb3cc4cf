"""Compares a folder with the journal, for an import or a backup."""

import os
import stat
import time
from collections.abc import Callable, Iterator, Mapping

from attrs import frozen

from openlore.base.text import printable
from openlore.changes.cluster.folders import Folder
from openlore.changes.disk_state import Stamp, stamp_of
from openlore.db.journal import OUTSIDE, TREE, Entry
from openlore.vfs.writing import ABSENT, Action

#: PostgreSQL holds a value in memory whole, several times over.
LARGEST = 256 << 20
NOTE = "found on disk"


@frozen
class ScannedFile:
    """A file or folder as a scan found it."""

    #: None for a folder.
    hash: str | None
    size: int
    mtime: float
    stamp: Stamp


class FolderScan:
    """What one folder holds. `keep` stores a file's content and returns its hash."""

    def __init__(self, folder: Folder, keep: Callable[[bytes], str]) -> None:
        self.folder = folder
        self._keep = keep
        self._found: dict[str, ScannedFile] = {}
        #: Why, by path.
        self._left_out: dict[str, str] = {}

    @property
    def is_empty(self) -> bool:
        return not self._found

    @property
    def omissions(self) -> list[str]:
        """A line for each file that a database cannot hold, with the reason."""
        paths = self._left_out.items()
        return [f"{printable(self.folder.host_path(path))}: {why}" for path, why in paths]

    def take(self) -> None:
        """Scan the folder. A later scan reads only what has changed."""
        earlier, self._found, self._left_out = self._found, {}, {}
        for path, status in self.folder.walk():
            if why := obstacle(path, status):
                self._left_out[path] = why
            elif path in earlier and earlier[path].stamp == stamp_of(status):
                self._found[path] = earlier[path]
            elif found := self._read(path, status):
                self._found[path] = found

    def additions(self, current: Mapping[str, Entry]) -> Iterator[Entry]:
        """Entries for what the disk has and `current`, the newest entry of each path, lacks."""
        for path, found in self._found.items():
            last = current.get(path)
            if last is None or last.leaves_nothing or last.hash != found.hash:
                action = OUTSIDE if found.hash else Action.MKDIR.value
                entry = self._entry(path, action, last)
                # An old time would have retention drop the version before this one too soon.
                when = entry.time if last else found.mtime
                yield entry._replace(hash=found.hash, size=found.size, time=when)

    def removals(self, current: Mapping[str, Entry]) -> Iterator[Entry]:
        """Entries for what `current` has and the disk lacks."""
        for path, last in current.items():
            if path not in self._found and not last.leaves_nothing:
                entry = self._entry(path, Action.REMOVE.value, last)
                yield entry._replace(base=last.hash or TREE, note=f"not {NOTE}")

    def _entry(self, path: str, action: str, last: Entry | None) -> Entry:
        return Entry(
            *(self.folder.store.name, path, action, time.time()),
            base=(last and last.hash) or ABSENT,
            note="" if action == OUTSIDE else NOTE,
            version=last.version + 1 if last else 1,
        )

    def _read(self, path: str, status: os.stat_result) -> ScannedFile | None:
        if stat.S_ISDIR(status.st_mode):
            return ScannedFile(None, 0, status.st_mtime, stamp_of(status))
        try:
            with open(self.folder.host_path(path), "rb") as file:
                data = file.read()
        except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
            return None
        return ScannedFile(self._keep(data), len(data), status.st_mtime, stamp_of(status))


def obstacle(path: str, status: os.stat_result) -> str | None:
    """Why the database cannot hold a file, or None if it can."""
    if os.fsencode(path).decode("utf-8", "replace") != path:
        return "its name is not valid UTF-8"
    if stat.S_ISLNK(status.st_mode):
        return "it is a symbolic link"
    if not stat.S_ISREG(status.st_mode) and not stat.S_ISDIR(status.st_mode):
        return "it is not a plain file"
    return f"it is larger than {LARGEST >> 20} MiB" if status.st_size > LARGEST else None
