"""The service that adds accounts, projects and their README files to a running server."""

import os
import time
from collections.abc import Callable, Mapping
from typing import Any

from sqlalchemy import Connection
from twisted.application.service import MultiService

from openlore.access.accounts import accounts
from openlore.access.accounts.docsets import README
from openlore.access.accounts.grants import Accounts, standing_in
from openlore.access.accounts.manifest import manifest
from openlore.access.accounts.readmes import readmes
from openlore.access.credentials import logins, ssh_sessions
from openlore.access.policy.docsets import Rights
from openlore.access.principal import Caller
from openlore.base.periodic import Periodic
from openlore.db.threads import ThreadedDatabase
from openlore.session.session import Session
from openlore.session.sessions import Sessions
from openlore.vfs.generated import GeneratedFile
from openlore.vfs.source import Source

_PRUNE_EVERY = 3600
# Until then, whoever comes with an ended session or request is told what became of it.
_SESSIONS_KEPT = 30 * 24 * 3600
_REQUESTS_KEPT = 3600


class Workspaces(MultiService):
    def __init__(self, sessions: Sessions, database: ThreadedDatabase) -> None:
        super().__init__()
        self._sessions = sessions
        self._database = database
        Periodic(sessions.reactor, _PRUNE_EVERY, self._prune, now=True).setServiceParent(self)
        sessions.access.directories.append(Accounts(sessions.access, database))
        sessions.add_context("manifest", _manifest)
        sessions.add_sources(self._readmes)

    def startService(self) -> None:
        os.makedirs(self._sessions.access.layout.managed.root, exist_ok=True)
        with self._database.database.transaction(write=True) as connection:
            accounts.ensure_tenant(connection)
        super().startService()

    def _readmes(self, caller: Caller, rights: Rights) -> Mapping[str, Source]:
        standing = standing_in(rights)
        texts = readmes(rights, standing) if standing else {}
        # A folder served at / keeps its own.
        for place in (place for holding in rights.holdings for place in holding.docset.places):
            if place.at == "/" and os.path.exists(os.path.join(place.host_path, README)):
                texts.pop(f"/{README}", None)
        return {at: self._file(text) for at, text in texts.items()}

    def _file(self, text: Callable[[], str]) -> Source:
        return GeneratedFile(lambda: text().encode(), self._sessions.started)

    async def _prune(self) -> None:
        await self._database.write(_prune, time.time())


def _manifest(session: Session, rights: Rights) -> dict[str, Any] | None:
    standing = standing_in(rights)
    return manifest(session.caller, rights, standing) if standing else None


def _prune(connection: Connection, now: float) -> None:
    ssh_sessions.prune(connection, now - _SESSIONS_KEPT)
    logins.prune(connection, now - _REQUESTS_KEPT)
