"""The database as the reactor may use it: in threads."""

import errno
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from sqlalchemy import Connection
from twisted.application.service import Service
from twisted.internet.defer import TimeoutError as TimedOut
from twisted.internet.threads import deferToThreadPool
from twisted.python.threadpool import ThreadPool

from openlore.db.database import Database
from openlore.db.errors import AWAY, UNSURE, Unavailable

P = ParamSpec("P")
T = TypeVar("T")

# How long a caller waits for a PostgreSQL that is connected but silent.
_READ_TIME, _WRITE_TIME = 8, 25
# Once one read has waited in vain, the next ones fail soon, until one succeeds.
_SHORT_READ_TIME = 0.5


class ThreadedDatabase(Service):
    """One thread writes, so a queue of writers never holds up a reader."""

    def __init__(self, database: Database, reactor: Any) -> None:
        self.database = database
        self._reactor = reactor
        self._readers = ThreadPool(0, 4, "store-read")
        self._writer = ThreadPool(0, 1, "store-write")
        self._read_time: float = _READ_TIME

    def startService(self) -> None:
        super().startService()
        self._readers.start()
        self._writer.start()

    def stopService(self) -> None:
        super().stopService()
        self._readers.stop()
        self._writer.stop()
        self.database.close()

    async def read(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """`query(connection, …)` in a transaction. Raises `Unavailable`."""

        def work() -> T:
            with self.database.transaction() as connection:
                return query(connection, *args, **kwargs)

        try:
            result = await self._in(self._readers, work, self._read_time, AWAY)
        except Unavailable:
            self._read_time = _SHORT_READ_TIME
            raise
        self._read_time = _READ_TIME
        return result

    async def write(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        def work() -> T:
            with self.database.transaction(write=True) as connection:
                return query(connection, *args, **kwargs)

        return await self.as_writer(work)

    async def as_writer(self, work: Callable[[], T]) -> T:
        """For work that opens its own transactions."""
        return await self._in(self._writer, work, _WRITE_TIME, UNSURE)

    async def _in(self, pool: ThreadPool, work: Callable[[], T], seconds: float, fault: str) -> T:
        given_up = False
        running = deferToThreadPool(self._reactor, pool, lambda: given_up or work())
        if self.database.is_shared:
            running.addTimeout(seconds, self._reactor)
        try:
            return cast(T, await running)
        except TimedOut:
            given_up = True
            raise Unavailable(errno.EIO, fault) from None
