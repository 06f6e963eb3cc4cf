"""Browser sessions. The cookie is a random secret, of which only the hash is kept."""

import secrets
import time
from typing import Any

from attrs import asdict, frozen
from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from openlore.access.accounts.model import first, new_id, rows
from openlore.access.credentials import account_keys, passkeys
from openlore.access.principal import Principal
from openlore.db.schema import browser_sessions
from openlore.db.tokens import hash_secret

BY_BROWSER = "browser:"
PASSKEY, OIDC, LINK = "passkey", "oidc", "link"

#: Why a session does not count. The keys travel in URLs.
FAULTS = {
    "unknown": "the browser session is not valid",
    "expired": "the browser session has expired",
    "revoked": "the browser session was revoked",
    "passkey": "the passkey of this browser session was revoked",
    "unlinked": "the web identity of this browser session was unlinked",
    "removed": "the account of this browser session no longer exists",
}


@frozen
class VerifiedLogin:
    """Who has just proved themselves, and how."""

    principal: Principal
    method: str
    #: The passkey or web identity without which the session ends.
    proof: dict[str, Any]
    lifetime: float


@frozen
class BrowserSession:
    id: str
    hash: str
    principal_id: str
    principal_name: str
    method: str
    proof: dict[str, Any]
    address: str
    #: Its User-Agent header.
    browser: str
    created: float
    expires: float
    revoked: float | None = None

    @property
    def principal(self) -> Principal:
        return Principal(self.principal_id, self.principal_name, BY_BROWSER + self.id)


def begin(
    connection: Connection, entry: VerifiedLogin, address: str, browser: str
) -> tuple[BrowserSession, str]:
    """The record, and the cookie's value."""
    secret, now, who = secrets.token_urlsafe(32), time.time(), entry.principal
    session = BrowserSession(
        *(new_id("web"), hash_secret(secret), who.id, who.name, entry.method, entry.proof),
        *(address, browser, now, now + entry.lifetime),
    )
    connection.execute(insert(browser_sessions), asdict(session))
    return session, secret


def by_secret(connection: Connection, secret: str) -> BrowserSession | None:
    return _find(connection, browser_sessions.c.hash == hash_secret(secret))


def by_id(connection: Connection, session_id: str) -> BrowserSession | None:
    return _find(connection, browser_sessions.c.id == session_id)


def fault(connection: Connection, session: BrowserSession | None) -> str | None:
    """A key of `FAULTS`, or None if the session counts."""
    if session is None:
        return "unknown"
    if session.revoked is not None:
        return "revoked"
    if session.expires <= time.time():
        return "expired"
    if session.method == PASSKEY:
        passkey = passkeys.find(connection, session.proof["id"])
        return None if passkey and passkey.revoked is None else "passkey"
    if session.method == OIDC:
        holder = account_keys.web_identity_holder(connection, **session.proof)
        return None if holder and holder.id == session.principal_id else "unlinked"
    return None


def live(connection: Connection, principal_id: str | None = None) -> list[BrowserSession]:
    """One principal's, or all. Newest first."""
    query = select(browser_sessions).where(browser_sessions.c.expires > time.time())
    if principal_id is not None:
        query = query.where(browser_sessions.c.principal_id == principal_id)
    found = rows(connection, BrowserSession, query.order_by(browser_sessions.c.created.desc()))
    return [session for session in found if not fault(connection, session)]


def end(connection: Connection, session: BrowserSession) -> None:
    _revoke(connection, browser_sessions.c.id == session.id)


def end_all(connection: Connection, principal_id: str) -> None:
    _revoke(connection, browser_sessions.c.principal_id == principal_id)


def prune(connection: Connection, before: float) -> None:
    connection.execute(delete(browser_sessions).where(browser_sessions.c.expires < before))


def _find(connection: Connection, which: ColumnElement[bool]) -> BrowserSession | None:
    return first(connection, BrowserSession, select(browser_sessions).where(which))


def _revoke(connection: Connection, which: ColumnElement[bool]) -> None:
    change = update(browser_sessions).where(which, browser_sessions.c.revoked.is_(None))
    connection.execute(change.values(revoked=time.time()))
