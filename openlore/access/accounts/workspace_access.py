"""What a caller's credential reaches in the workspace at this moment."""

from attrs import frozen
from sqlalchemy import Connection

from openlore.access.accounts import accounts, projects
from openlore.access.accounts.model import (
    BY_KEY,
    BY_SESSION,
    BY_TOKEN,
    DEFAULT,
    USER,
    Account,
    Project,
    Tenant,
)
from openlore.access.credentials import account_keys, project_tokens, scopes, ssh_sessions
from openlore.access.principal import Principal
from openlore.base.errors import Unauthenticated


@frozen
class WorkspaceAccess:
    """Found in `Rights.details["workspace"]`."""

    #: As they were granted. `allows` knows what they imply.
    scopes: tuple[str, ...] = ("bootstrap:read",)
    #: Both are None for a stranger, and for a lore.json identity that has joined no tenant.
    account: Account | None = None
    tenant: Tenant | None = None
    projects: tuple[Project, ...] = ()
    current: Project | None = None
    #: A token or a temporary session: an agent holds it, so it carries no capability.
    delegated: bool = False
    #: It comes from a token, and so reaches one project and nothing else of its principal's.
    confined: bool = False

    def allows(self, scope: str) -> bool:
        return scope in scopes.implied(self.scopes)

    @property
    def readable(self) -> tuple[Project, ...]:
        return self.projects if self.allows("project:read") else ()

    @property
    def has_home(self) -> bool:
        is_user = self.account is not None and self.account.kind == USER
        return is_user and not self.confined and self.allows("home:read")


@frozen
class _Limits:
    scopes: tuple[str, ...] = scopes.PERSON
    project_id: str | None = None
    delegated: bool = False
    confined: bool = False


def standing_of(connection: Connection, principal: Principal, user: str = "") -> WorkspaceAccess:
    """`user`, the SSH user name, may choose the current project. Raises `Unauthenticated`."""
    limits = _limits_of(connection, principal)
    account = accounts.by_id(connection, principal.id)
    joined = projects.joined_by(connection, principal.id) if account else []
    current = next((each for each in joined if each.id == limits.project_id), None)
    if limits.confined and current is None:
        raise Unauthenticated(
            "the token's project is archived, or its account is no longer a member"
        )
    if current is None:
        ranked = sorted(joined, key=lambda each: (each.slug != user, each.slug != DEFAULT))
        current = next(iter(ranked), None)
    if limits.confined or "projects:read" not in scopes.implied(limits.scopes):
        joined = [current] if current else []
    return WorkspaceAccess(
        limits.scopes if account or limits.delegated else WorkspaceAccess().scopes,
        account,
        accounts.tenant_of(connection, account) if account else None,
        tuple(joined),
        current,
        limits.delegated,
        limits.confined,
    )


def _limits_of(connection: Connection, principal: Principal) -> _Limits:
    kind, colon, name = principal.credential.partition(":")
    kind += colon
    if kind == BY_SESSION:
        session = ssh_sessions.find(connection, name)
        fault = ssh_sessions.fault(connection, session) if session else "expired"
        if session is None or fault:
            raise Unauthenticated(f"the session is {fault}; log in again")
        return _Limits(tuple(session.scopes), session.project_id, True, bool(session.token_id))
    if kind == BY_TOKEN and (held := project_tokens.by_id(connection, name)):
        return _Limits(tuple(held.scopes), held.project.id, True, True)
    if kind == BY_KEY:
        holder = account_keys.key_holder(connection, name)
        if holder is None or holder.id != principal.id:
            raise Unauthenticated(f"this key no longer belongs to '{principal.name}'")
    return _Limits()
