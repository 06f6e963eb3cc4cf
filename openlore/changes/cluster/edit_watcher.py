"""Detects direct edits to a node's copies and original folders, by inotify and a periodic scan."""

import os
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
from openlore.changes.cluster.originals import Original
from openlore.changes.cluster.replica import EVERYWHERE
from openlore.changes.cluster.replica_folder import ReplicaFolder
from openlore.db.errors import Unavailable
from openlore.db.journal import FileId
from openlore.vfs.folder import UNFILTERED, FolderSource
from openlore.vfs.watching import CannotWatch, Watcher

log = Logger()

_LEAST_PAUSE = 1
#: Scanning takes at most a hundredth of a core.
_PAUSE_FACTOR = 100
_MOST_NAMED = 20


class EditWatcher:
    """Collects the edits, and calls `on_edit` when a scan has found some."""

    def __init__(self, node: ClusterNode, reactor: Any, on_edit: Callable[[], None]) -> None:
        self._node = node
        self._reactor = reactor
        self._on_edit = on_edit
        self._watchers: list[Watcher] = []
        self._changed_files: set[FileId] = set()
        self._edited: set[Original] = set()
        self._scanning: Deferred[None] = Deferred()

    def start(self) -> None:
        for copy in self._node.replica.copies.values():
            try:
                self._watch(copy)
            except CannotWatch as why:
                log.warn("edits to {root} are noticed late: {why}", root=copy.store.root, why=why)
        for original in (each for each in self._node.originals if each.has_read_only_part):
            with suppress(CannotWatch):
                self._watch_original(original)
        self._report_originals(self._node.edits)
        self.report()
        self._scanning = Deferred.fromCoroutine(self._scan_periodically())

    def stop(self) -> None:
        self._scanning.cancel()
        while self._watchers:
            self._watchers.pop().close()

    def take_changed_files(self) -> set[FileId]:
        """The files that were touched since the last call, by this server too."""
        for watcher in self._watchers:
            watcher.drain()
        changed_files, self._changed_files = self._changed_files, set()
        return changed_files

    def take_edited_originals(self) -> set[Original]:
        """The original folders whose read-only docsets may have changed since the last call."""
        edited, self._edited = self._edited, set()
        return edited

    def report(self) -> None:
        """Log the edits that the copies have undone."""
        for copy in self._node.replica.copies.values():
            while copy.outside_edits:
                each = copy.outside_edits.pop(0)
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

    def _watch_original(self, original: Original) -> None:
        source = FolderSource(original.folder.store.root, original.folder.rules[0])

        def heard(path: str | None) -> None:
            if path is None or original.is_read_only(path):
                self._edited.add(original)
                if path and os.path.isdir(source.host_path(path)):
                    _watch_if_possible(watcher, path)

        watcher = Watcher(self._reactor, source, heard)
        self._watchers.append(watcher)
        watcher.cover()

    def _heard(self, copy: ReplicaFolder, path: str | None) -> None:
        # The next operation checks it; the periodic check does if there is none.
        self._changed_files.add(FileId(copy.store.name, EVERYWHERE if path is None else path))

    async def _scan_periodically(self) -> None:
        pause = float(_LEAST_PAUSE)
        with suppress(CancelledError):
            while True:
                await deferLater(self._reactor, pause)
                threads = self._reactor.getThreadPool()
                try:
                    changed_files, edits, cost = await deferToThreadPool(
                        self._reactor, threads, self._scan
                    )
                except OSError as error:
                    log.error("cannot look for edits on disk: {error}", error=error)
                    continue
                pause = max(_LEAST_PAUSE, cost * _PAUSE_FACTOR)
                self._report_originals(edits)
                if changed_files:
                    self._changed_files.update(changed_files)
                    self._on_edit()

    def _scan(self) -> tuple[list[FileId], list[str], float]:
        started = time.thread_time()
        edits = [path for original in self._node.originals for path in original.new_edits()]
        for original in self._node.originals:
            # The follower reports a database that is away, and the next scan tries again.
            with suppress(Unavailable):
                original.import_edits(self._node.replica.database)
        return self._node.replica.differing_files(), edits, time.thread_time() - started


def _watch_if_possible(watcher: Watcher, path: str) -> None:
    with suppress(CannotWatch):
        watcher.watch(path)
