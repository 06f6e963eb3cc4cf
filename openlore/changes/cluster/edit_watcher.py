"""Notices edits on disk, by inotify where that works and by looking round in any case."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from twisted.internet.defer import CancelledError, Deferred
from twisted.internet.task import deferLater
from twisted.internet.threads import deferToThreadPool
from twisted.logger import Logger

from openlore.base.text import printable
from openlore.changes.cluster.joining import ClusterNode
from openlore.changes.cluster.replica import EVERYWHERE
from openlore.changes.cluster.replica_folder import ReplicaFolder
from openlore.db.journal import FileId
from openlore.vfs.folder import UNFILTERED, FolderSource
from openlore.vfs.watching import CannotWatch, Watcher

log = Logger()

_LEAST_PAUSE = 1
#: Looking round takes at most a hundredth of a core.
_PAUSE_FACTOR = 100
_MOST_NAMED = 20


class EditWatcher:
    """Calls `alarm` when there is something for `take_suspects`."""

    def __init__(self, node: ClusterNode, reactor: Any, alarm: Callable[[], None]) -> None:
        self._node = node
        self._reactor = reactor
        self._alarm = alarm
        self._watchers: list[Watcher] = []
        self._suspects: set[FileId] = set()
        self._rounds: Deferred[None] = Deferred()

    def start(self) -> None:
        for copy in self._node.replica.copies.values():
            try:
                self._watch(copy)
            except CannotWatch as why:
                log.warn("edits to {root} are noticed late: {why}", root=copy.store.root, why=why)
        self._report_originals(self._node.edits)
        self.report()
        self._rounds = Deferred.fromCoroutine(self._go_round())

    def stop(self) -> None:
        self._rounds.cancel()
        while self._watchers:
            self._watchers.pop().close()

    def take_suspects(self) -> set[FileId]:
        """With every edit that was finished before this call. Our own writes are among them."""
        for watcher in self._watchers:
            watcher.drain()
        suspects, self._suspects = self._suspects, set()
        return suspects

    def report(self) -> None:
        for copy in self._node.replica.copies.values():
            while copy.tamperings:
                each = copy.tamperings.pop(0)
                fate = f"the edit is kept at {each.kept_at}" if each.kept_at else "it is put back"
                self._report(each.host_path, fate)

    def _report_originals(self, host_paths: list[str]) -> None:
        for host_path in host_paths[:_MOST_NAMED]:
            self._report(host_path, "write it through the server instead")
        if more := len(host_paths[_MOST_NAMED:]):
            log.warn("{more} more files were edited on disk, and are not served", more=more)

    def _report(self, host_path: str, fate: str) -> None:
        said = printable(f"{host_path} was edited on disk, which is not served; {fate}")
        log.warn("{said}", said=said)

    def _watch(self, copy: ReplicaFolder) -> None:
        source = FolderSource(copy.store.root, UNFILTERED)
        watcher = Watcher(self._reactor, source, partial(self._heard, copy))
        self._watchers.append(watcher)
        watcher.cover()
        copy.on_folder = partial(_watch_if_possible, watcher)

    def _heard(self, copy: ReplicaFolder, path: str | None) -> None:
        # The next operation checks it; the periodic check does if there is none.
        self._suspects.add(FileId(copy.store.name, EVERYWHERE if path is None else path))

    async def _go_round(self) -> None:
        pause = float(_LEAST_PAUSE)
        with suppress(CancelledError):
            while True:
                await deferLater(self._reactor, pause)
                threads = self._reactor.getThreadPool()
                try:
                    suspects, edits, cost = await deferToThreadPool(
                        self._reactor, threads, self._look_round
                    )
                except OSError as error:
                    log.error("cannot look for edits on disk: {error}", error=error)
                    continue
                pause = max(_LEAST_PAUSE, cost * _PAUSE_FACTOR)
                self._report_originals(edits)
                if suspects:
                    self._suspects.update(suspects)
                    self._alarm()

    def _look_round(self) -> tuple[list[FileId], list[str], float]:
        started = time.thread_time()
        edits = [path for original in self._node.originals for path in original.new_edits()]
        return self._node.replica.disorder(), edits, time.thread_time() - started


def _watch_if_possible(watcher: Watcher, path: str) -> None:
    with suppress(CannotWatch):
        watcher.watch(path)
