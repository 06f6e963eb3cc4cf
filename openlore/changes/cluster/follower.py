"""Keeps a running node's copies current, and holds each operation until they are."""

import errno
from collections.abc import Callable
from typing import Any

from twisted.application.service import Service
from twisted.internet.defer import Deferred
from twisted.internet.threads import deferToThreadPool
from twisted.logger import Logger
from twisted.python.threadpool import ThreadPool

from openlore.access.policy.docsets import Rights
from openlore.access.principal import Caller
from openlore.base.periodic import Periodic
from openlore.changes.cluster.edit_watcher import EditWatcher
from openlore.changes.cluster.joining import ClusterNode
from openlore.changes.cluster.listener import JournalListener
from openlore.changes.cluster.originals import Original
from openlore.db.errors import AWAY, Unavailable, cause_of
from openlore.db.journal import FileId
from openlore.vfs.errors import describe

log = Logger()

_WAIT = 5
#: Once the database is known to be away, an anonymous read hardly waits for it.
_SHORT_WAIT = 0.2
_CHECK_EVERY = 2


class Follower(Service):
    """Refreshes the replica in a thread: after a notice, periodically, and before an operation."""

    def __init__(self, node: ClusterNode, reactor: Any) -> None:
        self._node = node
        self._replica = node.replica
        self._reactor = reactor
        #: Told the host paths that have changed.
        self.observers: list[Callable[[list[str]], object]] = []
        self._watcher = EditWatcher(node, self._reactor, self._request_refresh)
        self._listener = JournalListener(
            node.replica.database, lambda: self._reactor.callFromThread(self._request_refresh)
        )
        self._thread = ThreadPool(0, 1, "follower")
        self._checking = Periodic(reactor, _CHECK_EVERY, self._request_refresh)
        self._waiting: set[Deferred[str | None]] = set()
        self._is_due = self._is_busy = False
        #: Why the copies may be behind.
        self._fault: str | None = None

    def startService(self) -> None:
        super().startService()
        self._thread.start()
        self._watcher.start()
        self._listener.start()
        self._checking.startService()

    def stopService(self) -> None:
        super().stopService()
        self._checking.stopService()
        self._listener.stop()
        self._watcher.stop()
        self._thread.stop()
        self._node.lock.close()

    async def wait(self, caller: Caller, rights: Rights) -> None:
        """Wait until the copies that the caller sees are current. Raises `Unavailable`.

        An anonymous caller goes on with the copies as they are if the database is away.
        """
        places = (place for holding in rights.holdings for place in holding.docset.places)
        if any(self._is_copy(place.store.root) for place in places):
            hurried = self._fault and not caller.principal
            fault = await self.fault(_SHORT_WAIT if hurried else _WAIT)
            if fault and caller.principal:
                raise Unavailable(errno.EIO, fault)

    async def fault(self, timeout: float = _WAIT) -> str | None:
        """Wait for all that is committed so far. Returns None, or why the copies lack it."""
        waiter: Deferred[str | None] = Deferred(self._waiting.discard)
        waiter.addTimeout(timeout, self._reactor, lambda *_: self._timed_out())
        self._waiting.add(waiter)
        self._request_refresh()
        return await waiter

    def _timed_out(self) -> str:
        self._note(self._fault or AWAY, "it does not answer")
        return self._fault or AWAY

    def _is_copy(self, root: str) -> bool:
        return root.startswith(tuple(copy.store.root for copy in self._replica.copies.values()))

    def _request_refresh(self) -> None:
        self._is_due = True
        if self.running and not self._is_busy:
            Deferred.fromCoroutine(self._refresh_while_due()).addErrback(
                lambda failure: log.failure("while following the journal", failure)
            )

    async def _refresh_while_due(self) -> None:
        """All callers that arrive during one refresh share the next, so many cost few queries."""
        self._is_busy = True
        try:
            while self._is_due and self.running:
                changed_files = self._watcher.take_changed_files()
                self._is_due, waiting = False, list(self._waiting)
                self._waiting.clear()
                await self._refresh(changed_files)
                for waiter in waiting:
                    if not waiter.called:
                        waiter.callback(self._fault)
        finally:
            self._is_busy = False

    async def _refresh(self, changed_files: set[FileId]) -> None:
        try:
            await deferToThreadPool(
                self._reactor,
                self._thread,
                self._catch_up,
                changed_files,
                self._watcher.take_edited_originals(),
            )
            self._note(None)
        except Unavailable as error:
            self._note(describe(error), cause_of(error))
        except OSError as error:
            self._note(f"this node cannot update its copy: {describe(error)}", str(error))
        self._watcher.report()
        for copy in self._replica.copies.values():
            touched = [copy.touched.pop() for _ in range(len(copy.touched))]
            for observer in self.observers if touched else ():
                observer(touched)

    def _catch_up(self, changed_files: set[FileId], originals: set[Original]) -> None:
        for original in originals:
            original.import_edits(self._replica.database)
        self._replica.refresh(changed_files)

    def _note(self, fault: str | None, cause: str = "") -> None:
        if fault and fault != self._fault:
            log.error("cannot follow the journal: {cause}", cause=cause)
        elif self._fault and not fault:
            log.info("following the journal again")
        self._fault = fault
