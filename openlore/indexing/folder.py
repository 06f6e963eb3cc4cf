"""The indexes of one real directory, and the watch on it that they share."""

from __future__ import annotations

import functools
import os
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

import attrs
from twisted.internet.threads import deferToThreadPool
from twisted.logger import Logger

from openlore.indexing.index import BuildOrder, BuildResult, Index
from openlore.search.kinds import IndexKind
from openlore.search.requests import IndexStatus
from openlore.vfs.folder import FolderSource
from openlore.vfs.source import below
from openlore.vfs.spec import FolderMount
from openlore.vfs.watching import CannotWatch, Watcher

log = Logger()

RunBuilder = Callable[[IndexKind, FolderMount, BuildOrder], Awaitable[BuildResult]]


def identity_of(path: str) -> tuple[int, int] | None:
    """Changes when another directory takes the place of this one."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino


class IndexedFolder:
    """Starts watching and building at once. `on_build` is called after each build."""

    def __init__(
        self,
        reactor: Any,
        mount: FolderMount,
        kinds: Iterable[IndexKind],
        run_builder: RunBuilder,
        poll: bool,
        on_build: Callable[[], None],
    ) -> None:
        self.mount = mount
        self.identity = identity_of(mount.root)
        self._reactor = reactor
        self._run_builder = run_builder
        self._source = FolderSource(mount.root, mount.rules, excluded=mount.excluded)
        #: By the name of their kind.
        self.indexes = {
            kind.name: Index(
                reactor,
                f"the {kind.name} index of {mount.root}",
                functools.partial(self._build, kind),
                on_build,
            )
            for kind in kinds
        }
        self._watcher: Watcher | None = None
        try:
            self._watcher = None if poll else Watcher(reactor, self._source, self._note)
        except CannotWatch as reason:
            self._fall_back(reason)
        for index in self.indexes.values():
            index.start()

    def stop(self) -> None:
        if self._watcher:
            self._watcher.close()
        for index in self.indexes.values():
            index.stop()

    def catch_up(self) -> None:
        """Take in every change that has been made so far."""
        if self._watcher:
            self._watcher.drain()

    def status(self, kind: str, vectors_name: str | None) -> IndexStatus | None:
        """`vectors_name` is that of the directory of embeddings, if there is a model."""
        if kind not in self.indexes:
            return None
        self.catch_up()
        status = self.indexes[kind].status()
        if status.directory and vectors_name:
            vectors = os.path.join(os.path.dirname(status.directory), vectors_name)
            return attrs.evolve(status, vectors=vectors)
        return status

    def changed(self, host_path: str) -> None:
        if (path := below(host_path, self.mount.root)) is not None:
            self._note(path)

    def _note(self, path: str | None) -> None:
        for index in self.indexes.values():
            index.note(path)

    async def _build(self, kind: IndexKind, order: BuildOrder) -> BuildResult:
        # Watch first, read after: then each change is either in the build or heard of.
        if self._watcher:
            reactor, cover = self._reactor, self._watcher.cover
            try:
                await deferToThreadPool(reactor, reactor.getThreadPool(), cover, order.changed)
            except CannotWatch as reason:
                self._fall_back(reason)
        result = await self._run_builder(kind, self.mount, order)
        return result._replace(is_watched=self._watcher is not None)

    def _fall_back(self, reason: CannotWatch) -> None:
        log.info("polling {root} for changes: {reason}", root=self.mount.root, reason=reason)
        if self._watcher:
            self._watcher.close()
            self._watcher = None
            self._note(None)
