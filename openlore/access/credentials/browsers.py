"""Browser sessions. The cookie is a random secret, of which only the hash is kept."""

import secrets
import time
from typing import Any

from attrs import asdict, frozen
from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from openlore.access.accounts import accounts
from openlore.access.accounts.model import first, new_id, rows
from openlore.access.credentials import account_keys, passkeys
from openlore.access.credentials.scopes import UNLIMITED, CredentialLimits
from openlore.access.policy.model import IDENTITY_PREFIX
from openlore.access.principal import Credential, CredentialKind, Principal
from openlore.base.errors import Unauthenticated
from openlore.db.account_schema import browser_sessions
from openlore.db.tokens import hash_secret

PASSKEY, OIDC, LINK = "passkey", "oidc", "link"
#: The agent name of every browser. No temporary session can take it, since it holds a space.
AGENT = "web browser"
_KEPT_AFTER_END = 30 * 24 * 3600

#: Why a session is not valid. The keys appear in the URL of the sign-in page.
END_REASONS = {
    "unknown": "the browser session is not valid",
    "expired": "the browser session has expired",
    "revoked": "the browser session was revoked",
    "passkey": "the passkey of this browser session was revoked",
    "unlinked": "the web identity of this browser session was unlinked",
    "removed": "the account of this browser session no longer exists",
}


@frozen
class VerifiedLogin:
    """A principal that has just signed in, and the method that it used."""

    principal: Principal
    method: str
    #: The passkey or web identity without which the session ends.
    proof: dict[str, Any]
    lifetime: float


@frozen
class BrowserSession:
    """One sign-in of one browser, without its cookie."""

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
        credential = Credential.of(CredentialKind.BROWSER, self.id)
        return Principal(self.principal_id, self.principal_name, credential, AGENT)


def begin(
    connection: Connection, login: VerifiedLogin, address: str, browser: str
) -> tuple[BrowserSession, str]:
    """Start a session. Returns its record and the cookie's value."""
    secret, now, who = secrets.token_urlsafe(32), time.time(), login.principal
    session = BrowserSession(
        *(new_id("web"), hash_secret(secret), who.id, who.name, login.method, login.proof),
        *(address, browser, now, now + login.lifetime),
    )
    connection.execute(insert(browser_sessions), asdict(session))
    return session, secret


def by_secret(connection: Connection, secret: str) -> BrowserSession | None:
    return _find(connection, browser_sessions.c.hash == hash_secret(secret))


def by_id(connection: Connection, session_id: str) -> BrowserSession | None:
    return _find(connection, browser_sessions.c.id == session_id)


def invalid_reason(connection: Connection, session: BrowserSession | None) -> str | None:
    """A key of `END_REASONS`, or None if the session is valid."""
    if session is None:
        return "unknown"
    if session.revoked is not None:
        is_account = not session.principal_id.startswith(IDENTITY_PREFIX)
        gone = is_account and accounts.by_id(connection, session.principal_id) is None
        return "removed" if gone else "revoked"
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
    """The valid sessions of one principal, or of all. Newest first."""
    query = select(browser_sessions).where(browser_sessions.c.expires > time.time())
    if principal_id is not None:
        query = query.where(browser_sessions.c.principal_id == principal_id)
    found = rows(connection, BrowserSession, query.order_by(browser_sessions.c.created.desc()))
    return [session for session in found if not invalid_reason(connection, session)]


def end(connection: Connection, session: BrowserSession) -> None:
    _revoke(connection, browser_sessions.c.id == session.id)


def check(connection: Connection, principal: Principal) -> CredentialLimits:
    """Raises `Unauthenticated` if the principal's browser session has ended."""
    if reason := invalid_reason(connection, by_id(connection, principal.credential.id)):
        raise Unauthenticated(END_REASONS[reason])
    return UNLIMITED


def revoke_all(connection: Connection, principal_id: str) -> None:
    _revoke(connection, browser_sessions.c.principal_id == principal_id)


def prune(connection: Connection, now: float) -> None:
    connection.execute(
        delete(browser_sessions).where(browser_sessions.c.expires < now - _KEPT_AFTER_END)
    )


def _find(connection: Connection, which: ColumnElement[bool]) -> BrowserSession | None:
    return first(connection, BrowserSession, select(browser_sessions).where(which))


def _revoke(connection: Connection, which: ColumnElement[bool]) -> None:
    change = update(browser_sessions).where(which, browser_sessions.c.revoked.is_(None))
    connection.execute(change.values(revoked=time.time()))
