"""The change path on PostgreSQL: the journal's commit is the change, and the disk follows."""

import errno
import os
import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from sqlalchemy import Connection
from twisted.logger import Logger

from openlore.access.principal import Caller
from openlore.base.config.limits import Limits
from openlore.changes.cluster.listener import CHANNEL
from openlore.changes.cluster.replica import Replica
from openlore.changes.commit import Committer, Transaction
from openlore.changes.disk_state import DIRECTORY
from openlore.changes.plan import Plan
from openlore.db import journal
from openlore.db.journal import Entry, FileId
from openlore.vfs.errors import describe, failure
from openlore.vfs.source import join
from openlore.vfs.writing import ABSENT, Action, Conflict

log = Logger()

_NOT_SHARED = "read-only filesystem: this folder is not in the database until the server restarts"


class SharedTransaction(Transaction):
    def __init__(self, connection: Connection, limits: Limits, replica: Replica) -> None:
        super().__init__(connection, limits)
        self._replica = replica
        #: What this transaction's entries hold, by hash.
        self.contents: dict[str, bytes] = {}
        self.has_entries = False

    def carry_out(self, plan: Plan, author: Caller, note: str = "") -> None:
        file, batch = plan.target.file, secrets.token_hex(12)
        self._check_copy(plan)
        # Folders get entries too, so that a node that starts empty ends with the same tree.
        if plan.action.removes:
            for inner in (path for path, kind in plan.before.entries.items() if kind == DIRECTORY):
                if inner:
                    self._record_folder(file.store, join(file.path, inner), plan, author, batch)
        else:
            for parent in _missing_parents(file.path, plan.target.host_path):
                self._record_folder(file.store, parent, plan, author, batch)
        self.record(plan, author, note, batch)
        if plan.digest and plan.content is not None:
            self.contents[plan.digest] = plan.content
        self.has_entries = True

    def _check_copy(self, plan: Plan) -> None:
        """The plan was made from the disk, and must not pass an edit there on to the journal."""
        file = plan.target.file
        if (copy := self._replica.copies.get(file.store)) is None:
            raise failure(errno.EROFS, _NOT_SHARED)
        for inner, found in ({"": None} | dict(plan.before.entries)).items():
            path = join(file.path, inner)
            if copy.holds(path) not in ((found, None) if found == DIRECTORY else (found,)):
                self._replica.inspect([FileId(file.store, path)])
                raise Conflict(errno.EAGAIN, "this node's copy was edited on disk; try again")

    def _record_folder(self, store: str, path: str, plan: Plan, author: Caller, batch: str) -> None:
        last = journal.latest(self.connection, FileId(store, path))
        action, base = (Action.REMOVE, "tree:") if plan.action.removes else (Action.MKDIR, ABSENT)
        entry = Entry(
            *(store, path, action.value, time.time(), base),
            identity=author.name,
            agent=author.agent_name,
            batch=batch,
            version=last.version + 1 if last else 1,
        )
        journal.append(self.connection, entry)


class SharedCommitter(Committer):
    def __init__(self, replica: Replica, limits: Limits) -> None:
        super().__init__(replica.database, limits)
        self._replica = replica

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        with self.database.transaction(write=True) as connection:
            # No node can commit while we hold the lock, so the copy stays current from here.
            self._replica.catch_up(connection)
            transaction = SharedTransaction(connection, self.limits, self._replica)
            yield transaction
            if not transaction.has_entries:
                return
            news = self._replica.news(connection)
            connection.exec_driver_sql(f"NOTIFY {CHANNEL}")
        try:
            self._replica.apply(news, transaction.contents.__getitem__)
        except OSError as error:
            # The change is made. Commands here fail until this node has caught up with it.
            log.error("cannot update this node's copy: {cause}", cause=describe(error))

    def recover(self, roots: Mapping[str, str]) -> None:
        """Nothing is staged here: `Replica.fill` has done all that there is to do."""


def _missing_parents(path: str, host_path: str) -> list[str]:
    """Outermost first."""
    parent, host_parent = path.rpartition("/")[0], os.path.dirname(host_path)
    if not parent or os.path.isdir(host_parent):
        return []
    return [*_missing_parents(parent, host_parent), parent]
