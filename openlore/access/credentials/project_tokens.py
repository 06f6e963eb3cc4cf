"""Bearer tokens that are limited to one project and some scopes."""

import secrets
import time
from collections.abc import Iterable

from attrs import frozen
from sqlalchemy import Connection, insert, select, update

from openlore.access.accounts import accounts, projects
from openlore.access.accounts.model import (
    MEMBER,
    SERVICE_ACCOUNT,
    Account,
    Actor,
    InvalidField,
    Project,
    checked_text,
    searchable,
)
from openlore.access.credentials import scopes
from openlore.access.credentials.scopes import UNLIMITED, CredentialLimits
from openlore.access.principal import Principal
from openlore.base.errors import Forbidden, NotFound, Refusal, StateConflict, Unauthenticated
from openlore.db import tokens
from openlore.db.account_schema import token_limits
from openlore.db.account_schema import tokens as tokens_table
from openlore.db.tokens import Token

GRANTABLE = tuple(scope for scope in scopes.ALL if scope not in scopes.HOME)


@frozen
class ProjectToken:
    """A bearer token, with the project and the scopes that limit it."""

    token: Token
    project: Project
    scopes: list[str]


def create(
    connection: Connection,
    actor: Actor,
    slug: str,
    wanted: Iterable[str] | None = None,
    login: str | None = None,
    label: str = "",
    lifetime: float | None = None,
) -> tuple[ProjectToken, str]:
    """A new token and its secret. Without `login`, a new service account holds it."""
    project = projects.managed(connection, actor, slug)
    if project.archived:
        raise StateConflict(f"the project '{slug}' is archived")
    try:
        granted = scopes.checked(scopes.TOKEN if wanted is None else wanted, GRANTABLE, "a token")
    except Refusal as refusal:
        raise InvalidField(str(refusal), "scope") from None
    label = checked_text(label, "a label", "label")
    if login is None:
        account = _service_account(connection, actor, project, label)
    else:
        account = accounts.named(connection, actor, login)
        actor.require_over(account)
        if projects.role_in(connection, project, account) is None:
            raise Forbidden(f"'{login}' is not a member of the project '{slug}'")
    token, secret = tokens.create(connection, account.id, account.login, label, lifetime)
    limits = {"token_id": token.id, "project_id": project.id, "scopes": granted}
    maker = {"maker_id": actor.account.id if actor.account else None}
    connection.execute(insert(token_limits), limits | maker)
    return ProjectToken(token, project, granted), secret


def limited(connection: Connection, token: Token | None) -> ProjectToken | None:
    """The token with its project and scopes; None if it has a lore.json identity's full rights."""
    if token is None:
        return None
    row = connection.execute(select(token_limits).filter_by(token_id=token.id)).first()
    project = projects.by_id(connection, row.project_id) if row else None
    return ProjectToken(token, project, row.scopes) if row and project else None


def by_id(connection: Connection, token_id: str) -> ProjectToken | None:
    return limited(connection, tokens.by_id(connection, searchable(token_id)))


def visible(connection: Connection, actor: Actor) -> list[ProjectToken]:
    """The actor's own tokens, and those of the projects that it manages."""
    known = (limited(connection, token) for token in tokens.all_tokens(connection))
    return [each for each in known if each and _may_handle(connection, actor, each)]


def revoke(connection: Connection, actor: Actor, token_id: str) -> ProjectToken:
    """Revoke a token, and with it the sessions that were made from it."""
    found = by_id(connection, token_id)
    if found is None or not _may_handle(connection, actor, found):
        raise NotFound("there is no such token")
    tokens.revoke(connection, token_id)
    return found


def check(connection: Connection, principal: Principal) -> CredentialLimits:
    """The limits of the principal's token, which has none if it is for a lore.json identity."""
    token = tokens.by_id(connection, principal.credential.id)
    if reason := token.invalid_reason(time.time()) if token else "unknown":
        raise Unauthenticated(f"the token is {reason}")
    row = connection.execute(
        select(token_limits).filter_by(token_id=principal.credential.id)
    ).first()
    if row is None:
        return UNLIMITED
    return CredentialLimits(
        tuple(row.scopes), row.project_id, delegated=True, confined=True, with_capabilities=False
    )


def revoke_all(connection: Connection, principal_id: str) -> None:
    """Revoke the tokens that act as the principal, and those that it made."""
    made = select(token_limits.c.token_id).where(token_limits.c.maker_id == principal_id)
    which = (tokens_table.c.principal_id == principal_id) | tokens_table.c.id.in_(made)
    change = update(tokens_table).where(which, tokens_table.c.revoked.is_(None))
    connection.execute(change.values(revoked=time.time()))


def _may_handle(connection: Connection, actor: Actor, held: ProjectToken) -> bool:
    if held.project.tenant_id != actor.tenant.id:
        return False
    own = actor.account is not None and actor.account.id == held.token.principal_id
    return own or projects.authority(connection, actor, held.project) != MEMBER


def _service_account(connection: Connection, actor: Actor, project: Project, label: str) -> Account:
    login = f"{project.slug[:48]}-bot-{secrets.token_hex(3)}"
    # Managing the project is authority enough for an account that reaches nothing else.
    account = accounts.add(connection, Actor(actor.tenant), login, label, kind=SERVICE_ACCOUNT)
    projects.join(connection, project, account)
    return account
