"""Queues changes and reads on the reactor, and hands them to the committer in groups."""

from collections import deque
from collections.abc import Hashable, Sequence
from typing import Any

from twisted.internet.defer import Deferred
from twisted.internet.task import deferLater
from twisted.logger import Logger

from openlore.access.policy.layout import Layout
from openlore.changes.bases import Reads, rows_of_reads
from openlore.changes.commit import Committer, Outcome, Result, Work
from openlore.changes.transaction import Postponed
from openlore.db import seen
from openlore.db.threads import ThreadedDatabase
from openlore.vfs.errors import describe

log = Logger()

_LARGEST_GROUP = 64
#: How long reads may stay in memory on SQLite, so that many share one transaction.
_READ_DELAY = 0.25


class CommitQueue:
    """Changes that arrive while a group is being committed form the next group.

    On SQLite there is one lane of groups. On PostgreSQL each lane runs in parallel to the others.
    """

    def __init__(
        self, database: ThreadedDatabase, committer: Committer, layout: Layout, clock: Any
    ) -> None:
        self._layout = layout
        self._database = database
        self._committer = committer
        self._clock = clock
        self._is_shared = database.database.is_shared
        self._lanes: dict[Hashable, deque[tuple[Work, Deferred[Outcome]]]] = {}
        self._reads: list[Reads] = []
        self._flush_is_due = False

    def submit(self, work: Work, lane: Hashable) -> Deferred[Outcome]:
        """Commit a change. Changes that need the same locks should name the same `lane`."""
        result: Deferred[Outcome] = Deferred()
        lane = lane if self._is_shared else None
        is_idle = lane not in self._lanes
        self._lanes.setdefault(lane, deque()).append((work, result))
        if is_idle:
            Deferred.fromCoroutine(self._drain(lane))
        return result

    async def record(self, reads: Reads) -> None:
        """Record reads before any later change is checked. It never waits for a writer."""
        if self._is_shared:
            # The agent's next command may reach another node.
            await self._store([reads])
            return
        self._reads.append(reads)
        if not self._flush_is_due:
            self._flush_is_due = True
            deferLater(self._clock, _READ_DELAY, self._flush_soon)

    async def flush(self) -> None:
        """Store the reads that are still in memory."""
        if reads := self._take_reads():
            await self._store(reads)

    def _flush_soon(self) -> None:
        self._flush_is_due = False
        if self._database.running:
            Deferred.fromCoroutine(self.flush())

    def _take_reads(self) -> list[Reads]:
        reads, self._reads = self._reads, []
        return reads

    async def _store(self, reads: Sequence[Reads]) -> None:
        def work() -> None:
            rows = rows_of_reads(self._layout, reads)
            with self._database.database.transaction(write=True, concurrent=True) as connection:
                if self._is_shared:
                    # A base that is lost with the database's last moment only costs a new read.
                    connection.exec_driver_sql("SET LOCAL synchronous_commit = off")
                seen.add(connection, rows)

        try:
            await (self._database.as_reader if self._is_shared else self._database.as_writer)(work)
        except OSError as error:
            log.warn("cannot record which versions were read: {cause}", cause=describe(error))

    async def _drain(self, lane: Hashable) -> None:
        waiting = self._lanes[lane]
        finished: list[tuple[Deferred[Outcome], Result]] = []
        while waiting or finished:
            group = [waiting.popleft() for _ in range(min(len(waiting), _LARGEST_GROUP))]
            # Begun first, so that its waits for the disk pass while the last group is announced.
            running = Deferred.fromCoroutine(self._commit([work for work, _ in group]))
            for deferred, result in finished:
                if isinstance(result, Outcome):
                    deferred.callback(result)
                else:
                    deferred.errback(result)
            pairs = list(zip(group, await running, strict=True))
            waiting.extendleft(item for item, each in pairs[::-1] if isinstance(each, Postponed))
            finished = [(item[1], each) for item, each in pairs if not isinstance(each, Postponed)]
        del self._lanes[lane]

    async def _commit(self, group: list[Work]) -> list[Result]:
        if not group:
            return []
        reads = self._take_reads()
        try:
            return await self._database.as_writer(
                lambda: self._committer.commit(group, rows_of_reads(self._layout, reads)),
                concurrent=True,
            )
        except Exception as error:
            return [error] * len(group)
