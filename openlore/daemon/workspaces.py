"""The service that adds accounts, projects and their README files to a running server."""

import os
from collections.abc import Mapping
from functools import partial
from typing import Any

from twisted.application.service import Service

from openlore.access.accounts import accounts
from openlore.access.accounts.docsets import README
from openlore.access.accounts.grants import AccountGrants
from openlore.access.accounts.manifest import manifest
from openlore.access.accounts.readmes import readmes
from openlore.access.policy.docsets import Rights
from openlore.access.principal import Caller
from openlore.db.threads import ThreadedDatabase
from openlore.session.session import Session
from openlore.session.sessions import Sessions
from openlore.vfs.generated import GeneratedFile
from openlore.vfs.source import Source


class Workspaces(Service):
    """Adds the grants, the manifest and the README files of accounts to the sessions."""

    def __init__(self, sessions: Sessions, database: ThreadedDatabase) -> None:
        self._sessions = sessions
        self._database = database
        sessions.access.providers.append(AccountGrants(sessions.access, database))
        sessions.add_context("manifest", self._manifest)
        sessions.add_sources(self._readmes)

    def startService(self) -> None:
        os.makedirs(self._sessions.access.layout.managed.root, exist_ok=True)
        with self._database.database.transaction(write=True) as connection:
            accounts.ensure_tenant(connection)
        super().startService()

    async def _manifest(self, session: Session, rights: Rights) -> dict[str, Any] | None:
        if rights.workspace is None:
            return None
        caller = session.caller
        name = ("manifest", caller.principal and caller.principal.id, caller.name)
        make = partial(manifest, caller, rights, rights.workspace)
        return await self._sessions.derived.get(rights, name, make)

    async def _readmes(self, caller: Caller, rights: Rights) -> Mapping[str, Source]:
        return await self._sessions.derived.get(rights, "readmes", self._make_readmes, rights)

    def _make_readmes(self, rights: Rights) -> Mapping[str, Source]:
        texts = dict(readmes(rights, rights.workspace)) if rights.workspace else {}
        # A folder served at / keeps its own.
        for place in (place for holding in rights.holdings for place in holding.docset.places):
            if place.at == "/" and os.path.exists(os.path.join(place.host_path, README)):
                texts.pop(f"/{README}", None)
        return {at: GeneratedFile(text, self._sessions.started) for at, text in texts.items()}
