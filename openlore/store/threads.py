"""The database as the reactor may use it: in threads."""

from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection
from twisted.application.service import Service
from twisted.internet.threads import deferToThreadPool
from twisted.python.threadpool import ThreadPool

from openlore.store.database import Database

P = ParamSpec("P")
T = TypeVar("T")


class ThreadedDatabase(Service):
    """One thread writes, so a queue of writers never holds up a reader."""

    def __init__(self, database: Database, reactor: Any) -> None:
        self.database = database
        self._reactor = reactor
        self._readers = ThreadPool(0, 4, "store-read")
        self._writer = ThreadPool(0, 1, "store-write")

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

        return await self._in(self._readers, work)

    async def write(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        def work() -> T:
            with self.database.transaction(write=True) as connection:
                return query(connection, *args, **kwargs)

        return await self.as_writer(work)

    async def as_writer(self, work: Callable[[], T]) -> T:
        """For work that opens its own transactions."""
        return await self._in(self._writer, work)

    async def _in(self, pool: ThreadPool, work: Callable[[], T]) -> T:
        result: T = await deferToThreadPool(self._reactor, pool, work)
        return result
