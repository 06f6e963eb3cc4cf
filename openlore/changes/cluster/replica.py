"""A node's copies, and how far along the journal they are. It blocks."""

import errno
import threading
from collections.abc import Iterable, Sequence
from functools import partial

from sqlalchemy import Connection

from openlore.changes.cluster.replica_folder import Fetch, ReplicaFolder
from openlore.db import journal
from openlore.db.database import Database
from openlore.db.journal import Entry, FileId
from openlore.vfs.errors import failure

#: As a suspect's path: any file of the store.
EVERYWHERE = "/"


class Replica:
    def __init__(self, database: Database, copies: Iterable[ReplicaFolder]) -> None:
        self.database = database
        self.copies = {copy.store.name: copy for copy in copies}
        self._lock = threading.RLock()
        self._last_id = 0
        #: Evicted and not yet put back, by store.
        self._holes: dict[str, list[str]] = {}

    def fill(self) -> None:
        """At start-up: from whatever is on disk, perhaps nothing, to the journal's state."""
        with self.database.transaction() as connection:
            entries = journal.after(connection, 0)
            current = {entry.hash for entry in entries}
            for copy in self.copies.values():
                copy.adopt(lambda digest: digest in current or journal.is_kept(connection, digest))
            self.apply(entries, partial(_content, connection))
        self.refresh(self.disorder())

    def disorder(self) -> list[FileId]:
        """Looks at every file, without holding anyone up. So it only gives suspects."""
        copies = self.copies.items()
        return [FileId(name, path) for name, copy in copies for path in copy.disorder()]

    def refresh(self, suspects: Iterable[FileId] = ()) -> None:
        """Be as current as the journal is now, undoing edits on disk at any of `suspects`."""
        self.inspect(suspects)
        with self.database.transaction() as connection:
            self.catch_up(connection)

    def inspect(self, suspects: Iterable[FileId]) -> None:
        with self._lock:
            wrong = {
                each.store
                for each in suspects
                if each.path == EVERYWHERE or not self.copies[each.store].is_in_order(each.path)
            }
            # One edit may stand for many, as when a folder is moved.
            for name in wrong:
                self._holes[name] = self.copies[name].disorder()
                self.copies[name].evict(self._holes[name])

    def catch_up(self, connection: Connection) -> None:
        """A reading transaction must not have read yet: its snapshot would be too old."""
        with self._lock:
            head, fetch = journal.head(connection), partial(_content, connection)
            if head < self._last_id:
                raise failure(errno.EIO, "the database has gone back in time; restart this node")
            if head > self._last_id:
                self.apply(self.news(connection), fetch)
            for name in list(self._holes):
                self.copies[name].refill(self._holes[name], fetch)
                del self._holes[name]

    def news(self, connection: Connection) -> list[Entry]:
        return journal.after(connection, self._last_id)

    def apply(self, news: Sequence[Entry], fetch: Fetch) -> None:
        with self._lock:
            fresh = [entry for entry in news if (entry.id or 0) > self._last_id]
            for name, copy in self.copies.items():
                copy.follow((entry for entry in fresh if entry.store == name), fetch)
            self._last_id = max((entry.id or 0 for entry in fresh), default=self._last_id)


def _content(connection: Connection, digest: str) -> bytes:
    data = journal.content(connection, digest)
    if data is None:
        raise failure(errno.EIO, f"the database lacks the content {digest[:12]}")
    return data
