"""`openlore login`: a client asks for a session, a person approves, and a code fetches it."""

import hmac
import re
import secrets
import time
from typing import Any
from urllib.parse import urlencode

from attrs import asdict, frozen
from sqlalchemy import Connection, delete, insert, select, update

from openlore.access.accounts import accounts
from openlore.access.accounts.model import checked_slug, checked_text, first, searchable
from openlore.access.credentials import ssh_sessions
from openlore.access.credentials.ssh_sessions import NewSession, SessionRequest
from openlore.access.principal import Principal
from openlore.base.errors import (
    Expired,
    NotFound,
    Refusal,
    StateConflict,
    Unauthenticated,
)
from openlore.db.account_schema import login_requests
from openlore.db.tokens import hash_secret

PENDING, APPROVED, DENIED, USED = "pending", "approved", "denied", "used"
VALID_FOR = 300
_KEPT_AFTER_END = 3600

# Matched whole, and not parsed: browsers and libraries disagree on where an odd URL leads.
_CALLBACK = re.compile(
    r"http://(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?(/[\w./~%-]*)?(\?[\w.~%=&+-]*)?", re.A
)


@frozen
class LoginRequest:
    """The session that a command line has asked for, and the answer so far."""

    id: str
    status: str
    fingerprint: str
    callback_url: str
    state: str
    scopes: list[str]
    #: Of the session that is asked for, in seconds.
    lifetime: float
    agent: str
    #: Where the request came from.
    address: str
    created: float
    expires: float
    project: str | None = None
    code_hash: str | None = None
    principal_id: str | None = None
    principal_name: str | None = None

    def callback(self, **answer: str) -> str:
        query = urlencode({**answer, "request": self.id, "state": self.state})
        return self.callback_url + ("&" if "?" in self.callback_url else "?") + query


def begin(
    connection: Connection, wanted: SessionRequest, callback_url: str, state: str, address: str = ""
) -> LoginRequest:
    if not _CALLBACK.fullmatch(checked_text(callback_url, "callbackUrl")):
        raise Refusal("callbackUrl must be plain HTTP on loopback, as http://127.0.0.1:PORT/PATH")
    if not checked_text(state, "state"):
        raise Refusal("state is empty")
    now = time.time()
    request = LoginRequest(
        id=secrets.token_hex(16),
        status=PENDING,
        fingerprint=wanted.fingerprint,
        callback_url=callback_url.strip(),
        state=state,
        scopes=ssh_sessions.person_scopes(wanted.scopes),
        lifetime=min(wanted.lifetime, ssh_sessions.LONGEST_LIFETIME),
        agent=wanted.agent,
        address=address,
        created=now,
        expires=now + VALID_FOR,
        project=None if wanted.project is None else checked_slug(wanted.project, "project"),
    )
    connection.execute(insert(login_requests), asdict(request))
    return request


def pending(connection: Connection, request_id: str) -> LoginRequest:
    """The request, if it still awaits an answer. Raises a `Refusal` otherwise."""
    request = _current(connection, request_id)
    if request.status != PENDING:
        raise Expired(f"this login request was already {request.status}")
    return request


def approve(connection: Connection, request_id: str, principal: Principal) -> str:
    """Approve a request. Returns the client's loopback URL, with the code."""
    accounts.require_person(principal)
    request = pending(connection, request_id)
    ssh_sessions.starting_project(connection, principal.id, request.project)
    code = secrets.token_urlsafe(32)
    approver = {"principal_id": principal.id, "principal_name": principal.name}
    _advance(connection, request, APPROVED, code_hash=hash_secret(code), **approver)
    return request.callback(code=code)


def deny(connection: Connection, request_id: str) -> str:
    """Deny a request. Returns the client's loopback URL, with the error."""
    request = pending(connection, request_id)
    _advance(connection, request, DENIED)
    return request.callback(error="denied")


def exchange(connection: Connection, request_id: str, code: str) -> NewSession:
    """Start the session that was approved. A code works once."""
    request = _current(connection, request_id)
    if request.status == PENDING:
        raise StateConflict("this login request has not been approved yet")
    if request.status != APPROVED:
        raise Expired(f"this login request was already {request.status}")
    if not hmac.compare_digest(request.code_hash or "", hash_secret(code)):
        raise Unauthenticated("the code is not valid")
    _advance(connection, request, USED)
    assert request.principal_id is not None and request.principal_name is not None
    wanted = SessionRequest(
        request.fingerprint, request.project, request.lifetime, request.agent, request.scopes
    )
    return ssh_sessions.open_for(connection, request.principal_id, request.principal_name, wanted)


def prune(connection: Connection, now: float) -> None:
    connection.execute(
        delete(login_requests).where(login_requests.c.expires < now - _KEPT_AFTER_END)
    )


def _current(connection: Connection, request_id: str) -> LoginRequest:
    query = select(login_requests).where(login_requests.c.id == searchable(request_id))
    request = first(connection, LoginRequest, query)
    if request is None:
        raise NotFound("there is no such login request")
    if request.expires <= time.time():
        raise Expired("this login request has expired; run the login again")
    return request


def _advance(connection: Connection, request: LoginRequest, status: str, **values: Any) -> None:
    """Change the status only from the one that was read, so that of two nodes one wins."""
    unmoved = (login_requests.c.id == request.id, login_requests.c.status == request.status)
    change = update(login_requests).where(*unmoved).values(status=status, **values)
    if not connection.execute(change).rowcount:
        raise Expired("this login request was already answered")
