"""Keeps a running node's copies current, and holds each operation until they are."""

import errno
from collections.abc import Callable
from typing import Any

from twisted.application.service import Service
from twisted.internet.defer import Deferred
from twisted.internet.task import LoopingCall
from twisted.internet.threads import deferToThreadPool
from twisted.logger import Logger
from twisted.python.threadpool import ThreadPool

from openlore.access.control import Directory
from openlore.access.policy.docsets import Rights
from openlore.access.principal import Caller
from openlore.changes.cluster.edit_watcher import EditWatcher
from openlore.changes.cluster.joining import ClusterNode
from openlore.changes.cluster.listener import Listener
from openlore.db.errors import AWAY, Unavailable, cause_of
from openlore.db.journal import FileId
from openlore.vfs.errors import describe

log = Logger()

_PATIENCE = 5
#: Once the database is known to be away, an anonymous read hardly waits for it.
_SHORT_PATIENCE = 0.2
_CHECK_EVERY = 2


class Follower(Service, Directory):
    def __init__(self, node: ClusterNode, reactor: Any) -> None:
        self._node = node
        self._replica = node.replica
        self._reactor = reactor
        #: Told the host paths that have changed.
        self.observers: list[Callable[[list[str]], object]] = []
        self._patrol = EditWatcher(node, self._reactor, self._nudge)
        self._listener = Listener(
            node.replica.database, lambda: self._reactor.callFromThread(self._nudge)
        )
        self._thread = ThreadPool(0, 1, "follower")
        self._checking = LoopingCall(self._nudge)
        self._checking.clock = self._reactor
        self._waiting: set[Deferred[str | None]] = set()
        self._is_due = self._is_busy = False
        #: Why the copies may be behind.
        self._fault: str | None = None

    def startService(self) -> None:
        super().startService()
        self._thread.start()
        self._patrol.start()
        self._listener.start()
        self._checking.start(_CHECK_EVERY, now=False)

    def stopService(self) -> None:
        super().stopService()
        self._checking.stop()
        self._listener.stop()
        self._patrol.stop()
        self._thread.stop()
        self._node.lock.close()

    async def amend(self, caller: Caller, rights: Rights) -> Rights:
        """`Access.rights` precedes every operation, so this is where each one waits."""
        places = (place for holding in rights.holdings for place in holding.docset.places)
        if any(self._is_copy(place.store.root) for place in places):
            hurried = self._fault and not caller.principal
            fault = await self.fault(_SHORT_PATIENCE if hurried else _PATIENCE)
            if fault and caller.principal:
                raise Unavailable(errno.EIO, fault)
        return rights

    async def fault(self, patience: float = _PATIENCE) -> str | None:
        """None once the copies hold all that was committed before this call; else why not."""
        waiter: Deferred[str | None] = Deferred(self._waiting.discard)
        waiter.addTimeout(patience, self._reactor, lambda *_: self._timed_out())
        self._waiting.add(waiter)
        self._nudge()
        return await waiter

    def _timed_out(self) -> str:
        self._note(self._fault or AWAY, "it does not answer")
        return self._fault or AWAY

    def _is_copy(self, root: str) -> bool:
        return root.startswith(tuple(copy.store.root for copy in self._replica.copies.values()))

    def _nudge(self) -> None:
        self._is_due = True
        if self.running and not self._is_busy:
            Deferred.fromCoroutine(self._refresh_while_due()).addErrback(
                lambda failure: log.failure("while following the journal", failure)
            )

    async def _refresh_while_due(self) -> None:
        """All who came during one round share the next, so a crowd costs few queries."""
        self._is_busy = True
        try:
            while self._is_due and self.running:
                suspects = self._patrol.take_suspects()
                self._is_due, waiting = False, list(self._waiting)
                self._waiting.clear()
                await self._refresh(suspects)
                for waiter in waiting:
                    if not waiter.called:
                        waiter.callback(self._fault)
        finally:
            self._is_busy = False

    async def _refresh(self, suspects: set[FileId]) -> None:
        try:
            await deferToThreadPool(self._reactor, self._thread, self._replica.refresh, suspects)
            self._note(None)
        except Unavailable as error:
            self._note(describe(error), cause_of(error))
        except OSError as error:
            self._note(f"this node cannot update its copy: {describe(error)}", str(error))
        self._patrol.report()
        for copy in self._replica.copies.values():
            touched = [copy.touched.pop() for _ in range(len(copy.touched))]
            for observer in self.observers if touched else ():
                observer(touched)

    def _note(self, fault: str | None, cause: str = "") -> None:
        if fault and fault != self._fault:
            log.error("cannot follow the journal: {cause}", cause=cause)
        elif self._fault and not fault:
            log.info("following the journal again")
        self._fault = fault
