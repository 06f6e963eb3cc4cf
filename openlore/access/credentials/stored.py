"""Every kind of credential that the database holds, behind one checker."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol

from sqlalchemy import Connection

from openlore.access.accounts import accounts
from openlore.access.control import Access
from openlore.access.credentials import (
    account_keys,
    browsers,
    inbox_tokens,
    links,
    logins,
    oauth,
    oauth_clients,
    passkeys,
    project_tokens,
    ssh_sessions,
    tickets,
)
from openlore.access.credentials.public_keys import fingerprint
from openlore.access.credentials.scopes import UNLIMITED, CredentialLimits
from openlore.access.principal import Credential, CredentialKind, Principal
from openlore.base.errors import Unauthenticated
from openlore.base.periodic import Periodic
from openlore.db import tokens
from openlore.db.errors import Unavailable
from openlore.db.threads import ThreadedDatabase

_PRUNE_EVERY = 3600
#: A token's last use is recorded at most this often, in seconds.
_RECORD_USE_EVERY = 60


class _Kind(Protocol):
    """What the module of each kind of credential offers."""

    def check(self, connection: Connection, principal: Principal) -> CredentialLimits:
        """The limits of the principal's credential. Raises `Unauthenticated` if it has ended."""

    def revoke_all(self, connection: Connection, principal_id: str) -> None:
        """End every credential of this kind that the principal holds."""


_KINDS: dict[CredentialKind, _Kind] = {
    CredentialKind.STORED_KEY: account_keys,
    CredentialKind.TOKEN: project_tokens,
    CredentialKind.SSH_SESSION: ssh_sessions,
    CredentialKind.BROWSER: browsers,
    CredentialKind.OAUTH: oauth,
    CredentialKind.INBOX: inbox_tokens,
}


def check(connection: Connection, principal: Principal) -> CredentialLimits:
    """The limits of the principal's credential. Raises `Unauthenticated` if it has ended."""
    kind = _KINDS.get(principal.credential.kind)
    return kind.check(connection, principal) if kind else UNLIMITED


def revoke_all(connection: Connection, principal_id: str) -> None:
    """End every way in which the principal could get in, and the tokens and links that it made."""
    for kind in _KINDS.values():
        kind.revoke_all(connection, principal_id)
    passkeys.revoke_all(connection, principal_id)
    links.revoke_all(connection, principal_id)


def prune(connection: Connection, now: float) -> None:
    """Delete what ended long ago. Until then, its holder is told what became of it."""
    for kind in (ssh_sessions, browsers, logins, tickets, oauth, oauth_clients):
        kind.prune(connection, now)


class StoredCredentials(Periodic):
    """The server's `CredentialChecker`. As a service, it prunes ended credentials.

    A token or session that has ended is still identified, so that `check` can say why it fails.
    """

    def __init__(self, access: Access, database: ThreadedDatabase, clock: Any) -> None:
        super().__init__(clock, _PRUNE_EVERY, self._prune, now=True)
        self._database = database
        #: Accounts exist only where workspaces are on.
        self.has_identities = access.layout.settings.workspaces.enabled
        access.credentials = self

    async def identify_key(self, blob: bytes, user: str) -> Principal | None:
        if not self.has_identities:
            return None
        return await self._database.read(_key_holder, fingerprint(blob), user)

    async def identify_name(self, name: str) -> Principal | None:
        account = await self._database.read(accounts.by_name, name) if self.has_identities else None
        if account is None:
            return None
        return Principal(account.id, account.login, Credential.of(CredentialKind.NAME))

    async def identify_token(self, token: str) -> Principal | None:
        if token.startswith(oauth.TokenKind.ACCESS):
            return await self._identify_access_token(token)
        found, now = await self._database.read(tokens.by_secret, token), time.time()
        if found is None:
            return None
        if not found.invalid_reason(now):
            await self._record_use(tokens.record_use, found.id, found.last_used)
        credential = Credential.of(CredentialKind.TOKEN, found.id)
        return Principal(found.principal_id, found.principal_name, credential, found.id)

    async def check(self, principal: Principal) -> CredentialLimits:
        if principal.credential.kind not in _KINDS:
            return UNLIMITED
        limits = await self._database.read(check, principal)
        if limits.confined and not self.has_identities:
            raise Unauthenticated("the token is for a project, and this server has workspaces off")
        return limits

    async def _identify_access_token(self, secret: str) -> Principal | None:
        found = await self._database.read(oauth.find_token, oauth.TokenKind.ACCESS, secret)
        if found is None:
            return None
        token, grant = found
        if token.expires <= time.time():
            raise Unauthenticated("the access token has expired")
        if not grant.invalid_reason():
            await self._record_use(oauth.record_use, grant.id, grant.last_used)
        return grant.principal(token.scope)

    async def _record_use(
        self, record: Callable[[Connection, str], None], name: str, last_used: float | None
    ) -> None:
        if time.time() - (last_used or 0) > _RECORD_USE_EVERY:
            with suppress(Unavailable):
                await self._database.write(record, name)

    async def _prune(self) -> None:
        with suppress(Unavailable):
            await self._database.write(prune, time.time())


def _key_holder(connection: Connection, key: str, user: str) -> Principal | None:
    session = ssh_sessions.find(connection, user)
    if session and session.fingerprint == key:
        return session.principal
    account = account_keys.key_holder(connection, key)
    credential = Credential.of(CredentialKind.STORED_KEY, key)
    return Principal(account.id, account.login, credential) if account else None
