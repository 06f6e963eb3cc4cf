"""Runs database work in threads, so that the reactor never blocks."""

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
_CONCURRENT_WRITERS = 12


class ThreadedDatabase(Service):
    """A `Database` with separate threads for reads and writes, so no read queues behind a write."""

    def __init__(self, database: Database, reactor: Any) -> None:
        self.database = database
        self._reactor = reactor
        self._readers = ThreadPool(0, 4, "db-read")
        self._writer = ThreadPool(0, 1, "db-write")
        self._concurrent = self._writer
        if database.is_shared:
            self._concurrent = ThreadPool(0, _CONCURRENT_WRITERS, "db-concurrent-write")
        self._pools = {self._readers, self._writer, self._concurrent}
        self._read_time: float = _READ_TIME

    def startService(self) -> None:
        super().startService()
        for pool in self._pools:
            pool.start()

    def stopService(self) -> None:
        super().stopService()
        for pool in self._pools:
            pool.stop()
        self.database.close()

    async def read(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Call `query(connection, …)` in a reading transaction. Raises `Unavailable`."""

        def work() -> T:
            with self.database.transaction() as connection:
                return query(connection, *args, **kwargs)

        return await self.as_reader(work)

    async def as_reader(self, work: Callable[[], T]) -> T:
        """Call `work`, whose own transactions never wait for a writer, in a reading thread."""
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
        """Call `query(connection, …)` in a writing transaction. Raises `Unavailable`."""

        def work() -> T:
            with self.database.transaction(write=True) as connection:
                return query(connection, *args, **kwargs)

        return await self.as_writer(work)

    async def as_writer(self, work: Callable[[], T], *, concurrent: bool = False) -> T:
        """Call `work`, which opens its own transactions, in the writing thread.

        `concurrent` work, whose transactions are concurrent too, runs in parallel on PostgreSQL.
        """
        pool = self._concurrent if concurrent else self._writer
        return await self._in(pool, work, _WRITE_TIME, UNSURE)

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
