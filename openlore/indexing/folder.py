"""The indexes of one real directory, and the watch on it that they share."""

from __future__ import annotations

import functools
import os
from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path
from typing import Any

from twisted.internet.threads import deferToThreadPool
from twisted.logger import Logger

from openlore.indexing.index import Index
from openlore.search.build_jobs import IndexKind
from openlore.search.reports import IndexStatus
from openlore.vfs.folder import FolderSource
from openlore.vfs.source import below
from openlore.vfs.spec import FolderMount
from openlore.vfs.watching import CannotWatch, Watcher

log = Logger()

RunBuilder = Callable[[IndexKind, FolderMount, Path | None], Awaitable[Path]]


def identity_of(path: str) -> tuple[int, int] | None:
    """Changes when another directory takes the place of this one."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino


class IndexedFolder:
    """Starts at once."""

    def __init__(
        self,
        reactor: Any,
        mount: FolderMount,
        kinds: Iterable[IndexKind],
        run_builder: RunBuilder,
        poll: bool,
    ) -> None:
        self.mount = mount
        self.identity = identity_of(mount.root)
        self._reactor = reactor
        self._run_builder = run_builder
        self._source = FolderSource(mount.root, mount.rules, excluded=mount.excluded)
        self._indexes = {
            kind.name: Index(
                reactor,
                f"the {kind.name} index of {mount.root}",
                functools.partial(self._build, kind),
            )
            for kind in kinds
        }
        self._watcher: Watcher | None = None
        try:
            self._watcher = None if poll else Watcher(reactor, self._source, self._note)
        except CannotWatch as reason:
            self._fall_back(reason)
        for index in self._indexes.values():
            index.start()

    def stop(self) -> None:
        if self._watcher:
            self._watcher.close()
        for index in self._indexes.values():
            index.stop()

    @property
    def is_ready(self) -> bool:
        return all(index.report() for index in self._indexes.values())

    def report(self, kind: str) -> IndexStatus | None:
        if self._watcher:
            self._watcher.drain()
        return self._indexes[kind].report() if kind in self._indexes else None

    def changed(self, host_path: str) -> None:
        if (path := below(host_path, self.mount.root)) is not None:
            self._note(path)

    def _note(self, path: str | None) -> None:
        for index in self._indexes.values():
            index.note(path)

    async def _build(self, kind: IndexKind, held: Path | None) -> tuple[Path, bool]:
        # Watch first, read after: then each change is either in the build or heard of.
        if self._watcher:
            reactor = self._reactor
            try:
                await deferToThreadPool(reactor, reactor.getThreadPool(), self._watcher.cover)
            except CannotWatch as reason:
                self._fall_back(reason)
        return await self._run_builder(kind, self.mount, held), self._watcher is not None

    def _fall_back(self, reason: CannotWatch) -> None:
        log.info("polling {root} for changes: {reason}", root=self.mount.root, reason=reason)
        if self._watcher:
            self._watcher.close()
            self._watcher = None
            self._note(None)
