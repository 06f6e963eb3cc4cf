"""The audit log of a whole cluster.

Each node writes its own files, which works while the database is away, and copies new lines into
one table. For each node the database also keeps the last line that was copied.
"""

import heapq
import itertools
import secrets
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select, tuple_
from sqlalchemy.exc import DBAPIError
from twisted.application.service import MultiService
from twisted.internet.defer import Deferred, DeferredLock
from twisted.internet.threads import deferToThreadPool

from openlore.access import audit
from openlore.base.config.settings import Settings
from openlore.base.files import write_atomically
from openlore.base.periodic import Periodic
from openlore.db import values
from openlore.db.database import Database
from openlore.db.errors import Unavailable, translated
from openlore.db.schema import audit_events

_COPY_EVERY = 0.5
_BATCH = 2000
_USUAL_LINE = 256
_SHUTDOWN_WAIT = 2


def newest_lines(connection: Connection, folder: Path) -> Generator[bytes, None, None]:
    """The log's lines, newest first: every node's on PostgreSQL, or else those in `folder`."""
    if connection.dialect.name == "sqlite":
        yield from audit.newest_lines(folder)
    else:
        own = _not_yet_copied(connection, folder)
        yield from heapq.merge(own, _stored(connection), key=audit.time_of, reverse=True)


class AuditCopier(MultiService):
    """Copies this node's new lines to the shared table, and keeps that table within its size."""

    def __init__(
        self, settings: Settings, log: audit.Audit, database: Database, reactor: Any
    ) -> None:
        super().__init__()
        self._folder = audit.audit_folder(settings.data_dir)
        self._rows_kept = settings.audit.file_size * (settings.audit.files + 1) // _USUAL_LINE
        self._log = log
        self._database = database
        self._reactor = reactor
        self._copied_count: int | None = None
        self._lock = DeferredLock()
        Periodic(reactor, _COPY_EVERY, self._copy_if_new).setServiceParent(self)

    def stopService(self) -> Deferred[None]:
        super().stopService()
        last_copy = Deferred.fromCoroutine(self._copy_if_new())
        # What is left over is copied at the next start.
        return last_copy.addTimeout(_SHUTDOWN_WAIT, self._reactor).addErrback(lambda _: None)

    async def _copy_if_new(self) -> None:
        async with self._lock:
            if (count := self._log.count) != self._copied_count:
                with suppress(Unavailable):
                    pool = self._reactor.getThreadPool()
                    await deferToThreadPool(self._reactor, pool, self._copy)
                    self._copied_count = count

    def _copy(self) -> None:
        if not (self._folder / "node").exists():
            write_atomically(self._folder / "node", secrets.token_hex(8).encode())
        # Not `Database.transaction(write=True)`: these rows need no turn among the writers.
        try:
            with self._database.engine.begin() as connection:
                self._insert(connection, _not_yet_copied(connection, self._folder)[::-1])
        except DBAPIError as error:
            raise translated(error, False) from error

    def _insert(self, connection: Connection, lines: list[bytes]) -> None:
        texts = [line.decode("ascii", "replace").replace("\0", "") for line in lines]
        if not texts:
            return
        rows = [{"time": audit.time_of(text.encode()), "line": text} for text in texts]
        connection.execute(insert(audit_events), rows)
        values.put(connection, _marker_name(self._folder), texts[-1])
        newest = connection.scalar(select(func.max(audit_events.c.id))) or 0
        connection.execute(
            delete(audit_events).where(audit_events.c.id <= newest - self._rows_kept)
        )


def _marker_name(folder: Path) -> str:
    try:
        return f"audit:{(folder / 'node').read_text()}"
    except FileNotFoundError:
        return "audit:"


def _not_yet_copied(connection: Connection, folder: Path) -> list[bytes]:
    """This node's lines after the last one that was copied, newest first."""
    last = (values.get(connection, _marker_name(folder)) or "").encode()
    since = audit.time_of(last)
    # A line without its closing brace is still being written, or was cut short by a crash.
    with closing(audit.newest_lines(folder)) as lines:
        whole = (line for line in lines if line.endswith(b"}") and audit.time_of(line))
        return list(
            itertools.takewhile(lambda line: line != last and audit.time_of(line) >= since, whole)
        )


def _stored(connection: Connection) -> Iterator[bytes]:
    columns = audit_events.c
    query = select(columns.time, columns.id, columns.line)
    query = query.order_by(columns.time.desc(), columns.id.desc()).limit(_BATCH)
    rows = connection.execute(query).all()
    while rows:
        yield from (row.line.encode() for row in rows)
        older = tuple_(columns.time, columns.id) < (rows[-1].time, rows[-1].id)
        rows = connection.execute(query.where(older)).all()
