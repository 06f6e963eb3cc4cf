"""A node's copies of the writable folders, kept equal to the journal. Every method blocks."""

import errno
import threading
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from sqlalchemy import Connection

from openlore.changes.cluster.replica_folder import Fetch, ReplicaFolder
from openlore.db import contents, journal
from openlore.db.database import Database
from openlore.db.journal import Entry, FileId, Position
from openlore.vfs.errors import failure

#: As the path of a file that may have been edited: any file of the store.
EVERYWHERE = "/"


class Replica:
    """The copies, and how far along the journal they are. Any thread may use it."""

    def __init__(self, database: Database, copies: Iterable[ReplicaFolder]) -> None:
        self.database = database
        self.copies = {copy.store.name: copy for copy in copies}
        self._lock = threading.RLock()
        self._position = Position(0, [], 0)
        #: The version that the copies have of each path, so that no entry is applied twice.
        self._versions: dict[FileId, int] = {}
        #: The paths that were evicted and not yet put back, by store.
        self._evicted: dict[str, list[str]] = {}

    def fill(self) -> None:
        """At start-up, go from whatever is on disk, perhaps nothing, to the journal's state."""
        with self.database.transaction() as connection:
            self._position = journal.position(connection)
            entries = journal.current(connection)
            current = {entry.hash for entry in entries}
            for copy in self.copies.values():
                copy.adopt(lambda digest: digest in current or contents.is_kept(connection, digest))
            self._apply(entries, partial(_content, connection))
        self.refresh(self.differing_files())

    def differing_files(self) -> list[FileId]:
        """The files that seem to differ from the journal. It takes no lock, so they may not."""
        copies = self.copies.items()
        return [FileId(name, path) for name, copy in copies for path in copy.differing_paths()]

    def refresh(self, changed_files: Iterable[FileId] = ()) -> None:
        """Catch up with the journal, and undo any edit on disk among `changed_files`."""
        self.inspect(changed_files)
        with self.database.transaction() as connection:
            self.catch_up(connection)

    def inspect(self, changed_files: Iterable[FileId]) -> None:
        """Stop serving what was edited on disk. `catch_up` puts the right files back."""
        with self._lock:
            edited = {
                each.store
                for each in changed_files
                if each.path == EVERYWHERE or not self.copies[each.store].is_in_order(each.path)
            }
            # One edit may stand for many, as when a folder is moved.
            for name in edited:
                self._evicted[name] = self.copies[name].differing_paths()
                self.copies[name].evict(self._evicted[name])

    def catch_up(self, connection: Connection) -> None:
        """Apply all that is committed. A reading transaction must not have read anything yet."""
        with self._lock:
            position, fetch = journal.position(connection), partial(_content, connection)
            if position.head < self._position.head:
                raise failure(errno.EIO, "the database has gone back in time; restart this node")
            self._apply(journal.between(connection, self._position, position), fetch)
            self._position = position
            for name in list(self._evicted):
                self.copies[name].refill(self._evicted[name], fetch)
                del self._evicted[name]

    def apply_own(self, entries: Sequence[Entry], known: Mapping[str, bytes]) -> None:
        """Apply what this node has just committed. `known` has contents by their hashes."""
        if all(entry.hash is None or entry.hash in known for entry in entries):
            with self._lock:
                self._apply(entries, known.__getitem__)
        else:
            self.refresh()

    def _apply(self, entries: Sequence[Entry], fetch: Fetch) -> None:
        newer = (each for each in entries if each.version > self._versions.get(each.file, 0))
        latest = {each.file: each for each in sorted(newer, key=lambda each: each.version)}
        for name in {file.store for file in latest} & self.copies.keys():
            self.copies[name].follow(
                (each for each in latest.values() if each.store == name), fetch
            )
        self._versions.update((file, entry.version) for file, entry in latest.items())


def _content(connection: Connection, digest: str) -> bytes:
    data = contents.read(connection, digest)
    if data is None:
        raise failure(errno.EIO, f"the database lacks the content {digest[:12]}")
    return data
