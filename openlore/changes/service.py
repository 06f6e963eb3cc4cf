"""The change path's place in a running server."""

import socket
import time
from collections.abc import Mapping
from functools import cache
from importlib.resources import files

from sqlalchemy import Connection
from twisted.application.service import Service
from twisted.internet.defer import Deferred
from twisted.internet.task import LoopingCall
from twisted.logger import Logger

from openlore.access.policy.docsets import Rights
from openlore.access.principal import Caller
from openlore.changes.commit import Committer
from openlore.changes.hooks import Hooks
from openlore.changes.jobs import Jobs
from openlore.changes.listings import JobFolder, RequestFolder
from openlore.changes.paths import PathResolver
from openlore.changes.programs import Programs
from openlore.changes.requests import Verbs
from openlore.changes.writer import ChangeService
from openlore.db import journal, records
from openlore.db.lock import lock_data_dir
from openlore.db.threads import ThreadedDatabase
from openlore.session.sessions import Sessions
from openlore.vfs.errors import describe
from openlore.vfs.generated import GeneratedFile
from openlore.vfs.source import Source

log = Logger()

_PRUNE_EVERY = 3600


class Changes(Service):
    def __init__(
        self,
        sessions: Sessions,
        database: ThreadedDatabase,
        path: Committer,
        hooks: Hooks,
        programs: Programs,
    ) -> None:
        self._sessions = sessions
        self._database = database
        settings = self._settings = sessions.settings
        self._node = f"{socket.gethostname()}:{settings.data_dir}"
        self.writer = ChangeService(sessions.access, database, path, hooks, sessions.metrics)
        self.jobs = Jobs(settings, sessions.reactor, self.writer, programs, self._node)
        self._pruning = LoopingCall(lambda: Deferred.fromCoroutine(self._prune()))
        self._pruning.clock = sessions.reactor
        Verbs(self.writer, self.jobs).add_to(sessions)
        sessions.add_sources(self._sources)
        # On PostgreSQL the node's copies hold the lock.
        locks = settings.takes_writes and not database.database.is_shared
        self._lock = lock_data_dir(settings.data_dir) if locks else None

    def startService(self) -> None:
        super().startService()
        if not self._settings.takes_writes:
            return
        layout = self._sessions.access.layout
        served = () if self._settings.readonly else [place.real().store for place in layout.served]
        # Before the reactor answers anyone, so that nobody reads a file that is still to change.
        self.writer.path.recover({store.name: store.root for store in (*served, layout.managed)})
        with self._database.database.transaction(write=True) as connection:
            records.fail_running_jobs(connection, self._node, "stopped: the server was restarted")
        if self._settings.history.retention:
            self._pruning.start(_PRUNE_EVERY)

    def stopService(self) -> Deferred[None]:
        super().stopService()
        if self._pruning.running:
            self._pruning.stop()
        return Deferred.fromCoroutine(self._stop())

    async def _stop(self) -> None:
        await self.jobs.stop()
        if self._lock:
            await self._database.as_writer(self._lock.close)

    def _sources(self, caller: Caller, rights: Rights) -> Mapping[str, Source]:
        if not rights.writes:
            return {}
        started, database = self._sessions.started, self._database.database
        sources: dict[str, Source] = {"/writes.md": GeneratedFile(_guide, started)}
        if caller.principal:
            reach = PathResolver(self._sessions.access, caller, rights)
            sources["/requests"] = RequestFolder(database, reach, started)
            sources["/jobs"] = JobFolder(database, caller.principal.id, started)
        return sources

    async def _prune(self) -> None:
        try:
            await self._database.write(_prune, time.time() - self._settings.history.retention)
        except OSError as error:
            log.error("cannot prune the history: {cause}", cause=describe(error))


def _prune(connection: Connection, before: float) -> None:
    records.prune(connection, before)
    journal.prune(connection, before)


@cache
def _guide() -> bytes:
    return (files("openlore.changes") / "writes.md").read_bytes()
