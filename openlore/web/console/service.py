"""Signing in, as a part of a running server."""

from twisted.application.service import Service

from openlore.access.credentials import passkey_import
from openlore.changes.writer import ChangeService
from openlore.db import values
from openlore.session.sessions import Sessions
from openlore.web.console.site import SignedInSite
from openlore.web.context import Web
from openlore.web.signin.addresses import HAS_WORKSPACES, SITE_URL, passkey_site
from openlore.web.signin.passkey_requests import PasskeyRequests


class SignIn(Service):
    """Adds sign-in and the console to a server. Making one raises `ConfigError`."""

    def __init__(self, sessions: Sessions, writer: ChangeService) -> None:
        settings, url = sessions.settings, sessions.facts.web_url
        assert url is not None
        self._shared_values = {
            SITE_URL: url,
            HAS_WORKSPACES: "yes" if settings.workspaces.enabled else "",
        }
        self._writer = writer
        self._site = passkey_site(settings, url) if settings.takes_passkeys else None
        self._imported = []
        if self._site:
            self._imported = passkey_import.read_passkeys(settings.passkeys.passkeys_file)
            PasskeyRequests(writer.database, sessions.access, self._site).add_to(sessions)
            sessions.access.features.add("passkey")

    def section(self, web: Web) -> SignedInSite:
        return SignedInSite(web, self._writer, self._site)

    def startService(self) -> None:
        super().startService()
        with self._writer.database.database.transaction(write=True) as connection:
            passkey_import.copy_in(connection, self._imported)
            for name, value in self._shared_values.items():
                values.put(connection, name, value)
