"""Commits changes on PostgreSQL, where the journal holds the current version and disks follow."""

import errno
import secrets
from collections.abc import Sequence

from sqlalchemy import Connection
from twisted.logger import Logger

from openlore.base.config.limits import Limits
from openlore.changes.cluster.listener import CHANNEL
from openlore.changes.cluster.replica import Replica
from openlore.changes.commit import Committer
from openlore.changes.disk_state import DIRECTORY, DiskState
from openlore.changes.paths import Target
from openlore.changes.plan import Step
from openlore.changes.recording import Recording
from openlore.changes.transaction import Files, Postponed
from openlore.db import journal
from openlore.db.journal import Entry, FileId
from openlore.vfs.errors import describe, failure
from openlore.vfs.source import join
from openlore.vfs.writing import Conflict

log = Logger()

_NOT_SHARED = "read-only filesystem: this folder is not in the database until the server restarts"


class SharedCommitter(Committer):
    """Commits changes to PostgreSQL, and then to this node's replica."""

    def __init__(self, replica: Replica, limits: Limits) -> None:
        super().__init__(replica.database, limits)
        self._replica = replica

    def _files(self, connection: Connection) -> Files:
        return _ReplicatedFiles(connection, self._replica)


class _ReplicatedFiles:
    """`Files` on PostgreSQL. Nothing is staged: the commit is the change."""

    def __init__(self, connection: Connection, replica: Replica) -> None:
        self._connection = connection
        self._replica = replica
        self._locked: set[FileId] = set()
        self._entries: list[Entry] = []
        self._contents: dict[str, bytes] = {}

    def lock(self, targets: Sequence[Target]) -> None:
        tops = {target.mount_top for target in targets}
        if any(top.store not in self._replica.copies for top in tops):
            raise failure(errno.EROFS, _NOT_SHARED)
        if tops <= self._locked:
            return
        # Taking further locks out of order could deadlock.
        if self._locked:
            raise Postponed
        journal.lock(self._connection, tops)
        # No node can commit in these folders now, so their copies stay current from here.
        self._replica.catch_up(self._connection)
        self._locked = tops

    def stage(self, steps: Sequence[Step], recording: Recording) -> object:
        for step in steps:
            if not step.follows_removal:
                self._check_copy(step.target.file, step.before)
            if step.source:
                self._check_copy(step.source.file, step.moved)
            batch = secrets.token_hex(12)
            recording.add(step, batch, batch)
            if step.digest and step.content is not None:
                self._contents[step.digest] = step.content
        self._entries += recording.entries
        return recording

    def prepare_commit(self) -> None:
        if self._entries:
            self._connection.exec_driver_sql(f"NOTIFY {CHANNEL}")

    def abort(self) -> None:
        pass

    def carry_out(self) -> dict[object, OSError]:
        try:
            self._replica.apply_own(self._entries, self._contents)
        except OSError as error:
            # The change is made. Commands here fail until this node has caught up with it.
            log.error("cannot update this node's copy: {cause}", cause=describe(error))
        return {}

    def _check_copy(self, file: FileId, state: DiskState) -> None:
        """A step is planned from the disk, and must not pass an edit there on to the journal."""
        copy = self._replica.copies[file.store]
        for inner, found in ({"": None} | dict(state.entries)).items():
            path = join(file.path, inner)
            if copy.holds(path) not in ((found, None) if found == DIRECTORY else (found,)):
                self._replica.inspect([FileId(file.store, path)])
                raise Conflict(errno.EAGAIN, "this node's copy was edited on disk; try again")
