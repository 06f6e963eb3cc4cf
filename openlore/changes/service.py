"""The service that gives a running server its writes, history, approvals and jobs."""

import os
import socket
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from importlib.resources import files
from typing import IO

from twisted.application.service import MultiService
from twisted.internet.defer import Deferred
from twisted.internet.threads import deferToThreadPool
from twisted.logger import Logger

from openlore.access.policy.docsets import Rights
from openlore.access.principal import Caller
from openlore.base.errors import ConfigError
from openlore.base.periodic import Periodic
from openlore.changes.cluster.folders import writable_folders
from openlore.changes.commit import Committer
from openlore.changes.handlers import ChangeHandlers
from openlore.changes.hooks import Hooks
from openlore.changes.jobs import HEARTBEAT_SECONDS, Jobs
from openlore.changes.listings import JobFolder, RequestFolder
from openlore.changes.locks import lock_data_dir
from openlore.changes.paths import PathResolver
from openlore.changes.programs import Programs
from openlore.changes.purging import LAST_PURGE
from openlore.changes.recovery import recover
from openlore.changes.storage import disk_fault
from openlore.changes.writer import ChangeService
from openlore.db import pruning, records, values
from openlore.db.threads import ThreadedDatabase
from openlore.session.sessions import Sessions
from openlore.vfs.errors import describe
from openlore.vfs.generated import FixedFile
from openlore.vfs.source import Source

log = Logger()

_PRUNE_EVERY = 3600


class Changes(MultiService):
    """Locks the writable folders when created. Raises `ConfigError` if another server has one."""

    def __init__(
        self,
        sessions: Sessions,
        database: ThreadedDatabase,
        committer: Committer,
        hooks: Hooks,
        programs: Programs,
    ) -> None:
        super().__init__()
        self._sessions = sessions
        self._database = database
        self._committer = committer
        settings = self._settings = sessions.settings
        clock = sessions.reactor
        self._node = f"{socket.gethostname()}:{settings.data_dir}"
        self.writer = ChangeService(
            sessions.access, database, committer, hooks, sessions.metrics, clock
        )
        self.jobs = Jobs(settings, clock, self.writer, programs, self._node)
        ChangeHandlers(self.writer, self.jobs).add_to(sessions)
        guide = (files("openlore.changes") / "writes.md").read_bytes()
        guides = {"/writes.md": FixedFile(guide, sessions.started)}
        sessions.add_sources(lambda caller, rights: guides if rights.writes else {})
        sessions.add_sources(self._listings)
        #: The folders that this server writes to directly, by their stores' names.
        self._roots: dict[str, str] = {}
        self._lock: IO[bytes] | None = None
        #: Called when another node has purged history, to discard what the indexes hold of it.
        self.on_purge: Callable[[], Awaitable[None]] | None = None
        if settings.takes_writes:
            Periodic(clock, _PRUNE_EVERY, self._prune, now=True).setServiceParent(self)
            if database.database.is_shared:
                for work in (self.jobs.heartbeat, self._follow_purges):
                    Periodic(clock, HEARTBEAT_SECONDS, work).setServiceParent(self)
            else:
                self._lock_folders()

    def startService(self) -> None:
        if self._settings.takes_writes:
            # Before the reactor answers anyone, so that nobody reads a file that is to change.
            recover(self._database.database, self._roots)
            with self._database.database.transaction(write=True) as connection:
                detail = "stopped: the server was restarted"
                records.fail_running_jobs(connection, self._node, detail)
        super().startService()

    def stopService(self) -> Deferred[None]:
        super().stopService()
        return Deferred.fromCoroutine(self._stop())

    def disk_fault(self) -> str | None:
        """Why writes are refused for want of space, or None."""
        if not self._settings.takes_writes:
            return None
        folders = filter(os.path.isdir, (str(self._settings.data_dir), *self._roots.values()))
        return next(
            filter(None, (disk_fault(self._settings.limits, each) for each in folders)), None
        )

    def _lock_folders(self) -> None:
        self._lock = lock_data_dir(self._settings.data_dir)
        managed = self._sessions.access.layout.managed
        self._roots[managed.name] = managed.root
        for store in (folder.store for folder in writable_folders(self._settings)):
            if not self._committer.folder_locks.take(store.root):
                self._unlock()
                raise ConfigError(
                    f"another server is writing to {store.root}, or to a folder in or around it; "
                    "stop that one, serve this with --readonly, or give both one --database"
                )
            self._roots[store.name] = store.root

    def _unlock(self) -> None:
        self._committer.folder_locks.release()
        if self._lock:
            self._lock.close()

    async def _stop(self) -> None:
        await self.jobs.stop()
        await self.writer.queue.flush()
        if self._lock:
            await self._database.as_writer(self._unlock)

    def _listings(self, caller: Caller, rights: Rights) -> Mapping[str, Source]:
        if not (rights.writes and caller.principal):
            return {}
        started, database = self._sessions.started, self._database.database
        resolver = partial(PathResolver, self._sessions.access, caller, rights)
        return {
            "/requests": RequestFolder(database, resolver, started),
            "/jobs": JobFolder(database, caller.principal.id, started),
        }

    async def _follow_purges(self) -> None:
        # The follower reports a database that is away.
        with suppress(OSError):
            last = await self._database.read(values.get, LAST_PURGE)
            # A file, so that a node also learns of a purge that was made while it was down.
            handled = self._settings.data_dir / "last-purge"
            if last and self.on_purge and not (handled.exists() and handled.read_text() == last):
                await self.on_purge()
                handled.write_text(last)

    async def _prune(self) -> None:
        """Changes get their turn between its transactions."""
        database = self._database
        parts = pruning.prune(database.database, self._settings.history.retention)
        reactor = self._sessions.reactor
        find = partial(deferToThreadPool, reactor, reactor.getThreadPool(), next, parts, None)
        try:
            while (part := await find()) and self.running:
                await database.write(part)
        except OSError as error:
            log.error("cannot prune the history: {cause}", cause=describe(error))
