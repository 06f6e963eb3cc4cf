"""Temporary SSH sessions: a public key that logs in under one user name until it expires."""

import hmac
import secrets
import time
from collections.abc import Iterable
from typing import Any

from attrs import asdict, frozen
from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from openlore.access.accounts import accounts, projects
from openlore.access.accounts.model import (
    DEFAULT,
    Actor,
    Project,
    checked_name,
    first,
    new_id,
    rows,
    searchable,
)
from openlore.access.credentials import project_tokens, scopes
from openlore.access.credentials.scopes import CredentialLimits
from openlore.access.policy.model import IDENTITY_PREFIX
from openlore.access.principal import Credential, CredentialKind, Principal
from openlore.base.errors import Forbidden, NotFound, Refusal, Unauthenticated
from openlore.base.text import timestamp
from openlore.db import tokens as stored_tokens
from openlore.db.account_schema import ssh_sessions
from openlore.db.tokens import hash_secret

DEFAULT_LIFETIME = 3600
LONGEST_LIFETIME = 24 * 3600
_KEPT_AFTER_END = 30 * 24 * 3600


@frozen
class SshSession:
    """A key, the random user name under which it logs in, and its limits."""

    username: str
    principal_id: str
    principal_name: str
    fingerprint: str
    scopes: list[str]
    #: A principal's sessions count as one agent in conflict checks, unless this differs.
    agent: str
    logout_hash: str
    created: float
    expires: float
    #: Its current project; with a token, the only one that it reaches.
    project_id: str | None = None
    token_id: str | None = None
    revoked: float | None = None

    @property
    def principal(self) -> Principal:
        credential = Credential.of(CredentialKind.SSH_SESSION, self.username)
        return Principal(self.principal_id, self.principal_name, credential, self.agent)


@frozen
class SessionRequest:
    """What a client asks of a new session."""

    fingerprint: str
    #: A slug; None for the default one.
    project: str | None = None
    lifetime: float = DEFAULT_LIFETIME
    agent: str = ""
    #: None for all that the session may have.
    scopes: list[str] | None = None

    def __attrs_post_init__(self) -> None:
        if not self.lifetime >= 1:
            raise Refusal("the lifetime of a session must be at least one second")
        if self.agent:
            checked_name(self.agent, "the name of an agent")


@frozen
class NewSession:
    """A session that has just started, with the one secret that is handed to its client."""

    session: SshSession
    #: Lets the client end the session and name its projects, but not use it.
    logout_token: str


def person_scopes(wanted: Iterable[str] | None) -> list[str]:
    asked = scopes.PERSON if wanted is None else wanted
    return scopes.checked(asked, scopes.implied(scopes.PERSON), "a login")


def starting_project(connection: Connection, principal_id: str, slug: str | None) -> Project | None:
    """The named project of the principal's, or its default one."""
    joined = {project.slug: project for project in projects.joined_by(connection, principal_id)}
    if slug is None:
        return joined.get(DEFAULT) or next(iter(joined.values()), None)
    if slug not in joined:
        raise Forbidden(f"you are not a member of a project {slug!r}")
    return joined[slug]


def open_for(
    connection: Connection, principal_id: str, name: str, request: SessionRequest
) -> NewSession:
    """Start a session for a person who has approved it, or at the request of the operator."""
    if not principal_id.startswith(IDENTITY_PREFIX) and not accounts.by_id(
        connection, principal_id
    ):
        raise Forbidden(f"the account '{name}' no longer exists")
    project = starting_project(connection, principal_id, request.project)
    return _open(connection, principal_id, name, request, person_scopes(request.scopes), project)


def open_with_token(connection: Connection, secret: str, request: SessionRequest) -> NewSession:
    """Start a session that has at most the token's project, scopes and lifetime."""
    held = usable_token(connection, secret)
    token, project, allowed = held.token, held.project, scopes.implied(held.scopes)
    if "ssh-session:create" not in allowed:
        raise Forbidden("the token lacks the scope ssh-session:create")
    if request.project not in (None, project.slug):
        raise Forbidden(f"the token is for the project '{project.slug}' alone")
    if project not in projects.joined_by(connection, token.principal_id):
        raise Forbidden(f"the project '{project.slug}' is archived, or the token's account left it")
    granted = held.scopes
    if request.scopes is not None:
        granted = scopes.checked(request.scopes, allowed - scopes.HOME, "a session of this token")
    stored_tokens.record_use(connection, token.id)
    holder = (token.principal_id, token.principal_name)
    return _open(connection, *holder, request, granted, project, token)


def usable_token(connection: Connection, secret: str) -> project_tokens.ProjectToken:
    """The valid project token with this secret. Raises a `Refusal` otherwise."""
    token = stored_tokens.by_secret(connection, secret)
    if token is None:
        raise Unauthenticated("the token is not valid")
    if reason := token.invalid_reason(time.time()):
        raise Unauthenticated(f"the token is {reason}")
    held = project_tokens.limited(connection, token)
    if held is None:
        raise Forbidden("the token has no project; make one with `token create --project`")
    return held


def find(connection: Connection, username: str) -> SshSession | None:
    query = select(ssh_sessions).where(ssh_sessions.c.username == searchable(username))
    return first(connection, SshSession, query)


def invalid_reason(connection: Connection, session: SshSession) -> str | None:
    """`revoked` or `expired`, or None if the session is valid."""
    now = time.time()
    if session.revoked is not None:
        return "revoked"
    token = stored_tokens.by_id(connection, session.token_id) if session.token_id else None
    return (token and token.invalid_reason(now)) or ("expired" if session.expires <= now else None)


def held_by(connection: Connection, principal_id: str) -> list[SshSession]:
    """The principal's sessions, newest first, ended ones too."""
    query = select(ssh_sessions).where(ssh_sessions.c.principal_id == principal_id)
    return rows(connection, SshSession, query.order_by(ssh_sessions.c.created.desc()))


def visible(connection: Connection, actor: Actor) -> list[SshSession]:
    """The sessions of every account that the actor manages, newest first, ended ones too."""
    holders = filter(actor.is_over, accounts.members(connection, actor))
    found = [session for account in holders for session in held_by(connection, account.id)]
    return sorted(found, key=lambda session: -session.created)


def revoke(connection: Connection, actor: Actor, username: str) -> SshSession:
    session = find(connection, username)
    holder = accounts.by_id(connection, session.principal_id) if session else None
    # A lore.json identity may hold a session and no account.
    if session is None or not (actor.is_over(holder) if holder else actor.account is None):
        raise NotFound("there is no such session")
    return end(connection, session)


def log_out(connection: Connection, username: str, logout_token: str) -> SshSession:
    return end(connection, authenticate(connection, username, logout_token))


def authenticate(connection: Connection, username: str, logout_token: str) -> SshSession:
    """The session whose logout token this is. Raises `Unauthenticated`."""
    session = find(connection, username)
    if session is None or not hmac.compare_digest(session.logout_hash, hash_secret(logout_token)):
        raise Unauthenticated("there is no session with this name and logout token")
    return session


def end(connection: Connection, session: SshSession) -> SshSession:
    """Revoke a session. Checks nobody's authority."""
    _revoke(connection, ssh_sessions.c.username == session.username)
    return session


def check(connection: Connection, principal: Principal) -> CredentialLimits:
    """The limits of the principal's session. Raises `Unauthenticated` if it has ended."""
    session = find(connection, principal.credential.id)
    reason = invalid_reason(connection, session) if session else "expired"
    if session is None or reason:
        raise Unauthenticated(f"the session is {reason}; log in again")
    return CredentialLimits(
        tuple(session.scopes),
        session.project_id,
        delegated=True,
        confined=session.token_id is not None,
        with_capabilities=False,
    )


def revoke_all(connection: Connection, principal_id: str) -> None:
    _revoke(connection, ssh_sessions.c.principal_id == principal_id)


def prune(connection: Connection, now: float) -> None:
    connection.execute(delete(ssh_sessions).where(ssh_sessions.c.expires < now - _KEPT_AFTER_END))


def describe(connection: Connection, session: SshSession) -> dict[str, Any]:
    """The session as the command line and the API print it."""
    project = projects.by_id(connection, session.project_id)
    return {
        "username": session.username,
        "login": session.principal_name,
        "agent": session.agent or None,
        "project": project and project.slug,
        "scopes": session.scopes,
        "fingerprint": session.fingerprint,
        "createdAt": timestamp(session.created),
        "expiresAt": timestamp(session.expires),
    }


def _revoke(connection: Connection, which: ColumnElement[bool]) -> None:
    change = update(ssh_sessions).where(which, ssh_sessions.c.revoked.is_(None))
    connection.execute(change.values(revoked=time.time()))


def _open(
    connection: Connection,
    principal_id: str,
    name: str,
    request: SessionRequest,
    granted: list[str],
    project: Project | None,
    token: stored_tokens.Token | None = None,
) -> NewSession:
    now, logout_token = time.time(), secrets.token_urlsafe(32)
    expires = now + min(request.lifetime, LONGEST_LIFETIME)
    session = SshSession(
        username=new_id("sess"),
        principal_id=principal_id,
        principal_name=name,
        fingerprint=request.fingerprint,
        scopes=granted,
        agent=request.agent,
        logout_hash=hash_secret(logout_token),
        created=now,
        expires=min(expires, token.expires) if token and token.expires else expires,
        project_id=project.id if project else None,
        token_id=token.id if token else None,
    )
    connection.execute(insert(ssh_sessions), asdict(session))
    return NewSession(session, logout_token)
