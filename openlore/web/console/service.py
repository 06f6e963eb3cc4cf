"""Signing in, as a part of a running server."""

import time

from attrs import evolve
from sqlalchemy import Connection
from twisted.application.service import Service
from twisted.internet.defer import Deferred
from twisted.internet.task import LoopingCall
from twisted.logger import Logger

from openlore.access.control import Directory
from openlore.access.credentials import browsers, passkey_import, tickets
from openlore.access.policy.docsets import Rights
from openlore.access.principal import Caller
from openlore.base.errors import Unauthenticated
from openlore.changes.writer import ChangeService
from openlore.db import values
from openlore.db.threads import ThreadedDatabase
from openlore.session.sessions import Sessions
from openlore.vfs.errors import describe
from openlore.web.console import SignedInSite
from openlore.web.context import Web
from openlore.web.signin.addresses import HAS_WORKSPACES, SITE_URL, passkey_site
from openlore.web.signin.passkey_requests import PasskeyVerbs

log = Logger()

_PRUNE_EVERY = 3600
# Until then, whoever comes with an ended link or session is told what became of it.
_TICKETS_KEPT = 24 * 3600
_SESSIONS_KEPT = 30 * 24 * 3600


class SignIn(Service):
    """Making one raises `ConfigError`."""

    def __init__(self, sessions: Sessions, writer: ChangeService) -> None:
        settings, url = sessions.settings, sessions.facts.web_url
        assert url is not None
        self._told = {SITE_URL: url, HAS_WORKSPACES: "yes" if settings.workspaces.enabled else ""}
        self._writer = writer
        self._site = passkey_site(settings, url) if settings.takes_passkeys else None
        self._imported = []
        if self._site:
            self._imported = passkey_import.read_passkeys(settings.passkeys.passkeys_file)
            PasskeyVerbs(writer.database, sessions.access, self._site).add_to(sessions)
        sessions.access.directories.append(_Browsers(writer.database, self._site is not None))
        self._pruning = LoopingCall(lambda: Deferred.fromCoroutine(self._prune()))
        self._pruning.clock = sessions.reactor

    def section(self, web: Web) -> SignedInSite:
        return SignedInSite(web, self._writer, self._site)

    def startService(self) -> None:
        super().startService()
        with self._writer.database.database.transaction(write=True) as connection:
            passkey_import.copy_in(connection, self._imported)
            for name, value in self._told.items():
                values.put(connection, name, value)
        self._pruning.start(_PRUNE_EVERY)

    def stopService(self) -> None:
        super().stopService()
        if self._pruning.running:
            self._pruning.stop()

    async def _prune(self) -> None:
        try:
            await self._writer.database.write(_prune, time.time())
        except OSError as error:
            log.error("cannot prune ended sign-ins: {cause}", cause=describe(error))


class _Browsers(Directory):
    """Checked at each operation, so that an artifact's link ends with its viewer's session."""

    def __init__(self, database: ThreadedDatabase, takes_passkeys: bool) -> None:
        self._database = database
        self._unlocked = {"passkey"} if takes_passkeys else set()

    async def amend(self, caller: Caller, rights: Rights) -> Rights:
        credential = caller.principal.credential if caller.principal else ""
        session_id = credential.removeprefix(browsers.BY_BROWSER)
        if session_id != credential and (fault := await self._database.read(_fault, session_id)):
            raise Unauthenticated(browsers.FAULTS[fault])
        return evolve(rights, capabilities=rights.capabilities | self._unlocked)


def _fault(connection: Connection, session_id: str) -> str | None:
    return browsers.fault(connection, browsers.by_id(connection, session_id))


def _prune(connection: Connection, now: float) -> None:
    tickets.prune(connection, now - _TICKETS_KEPT)
    browsers.prune(connection, now - _SESSIONS_KEPT)
