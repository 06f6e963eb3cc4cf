"""What a caller's credential reaches in the workspace."""

from functools import cached_property

from attrs import frozen
from sqlalchemy import Connection

from openlore.access.accounts import accounts, projects
from openlore.access.accounts.model import DEFAULT, USER, Account, Project, Tenant
from openlore.access.credentials.scopes import CredentialLimits
from openlore.base.errors import Unauthenticated

_WITHOUT_ACCOUNT = CredentialLimits(("bootstrap:read",))


@frozen(eq=False)
class WorkspaceAccess:
    """A caller's account and projects, and its credential's limits. See `Rights.workspace`."""

    limits: CredentialLimits = _WITHOUT_ACCOUNT
    #: Both are None for a stranger, and for a lore.json identity that has joined no tenant.
    account: Account | None = None
    tenant: Tenant | None = None
    projects: tuple[Project, ...] = ()
    current: Project | None = None

    def allows(self, scope: str) -> bool:
        return self.limits.allows(scope)

    @property
    def delegated(self) -> bool:
        return self.limits.delegated

    @cached_property
    def readable(self) -> tuple[Project, ...]:
        """The projects whose files the caller reads."""
        return self.projects if self.allows("project:read") else ()

    @property
    def has_home(self) -> bool:
        is_user = self.account is not None and self.account.kind == USER
        return is_user and not self.limits.confined and self.allows("home:read")


def workspace_access(
    connection: Connection, account: Account | None, limits: CredentialLimits, user: str = ""
) -> WorkspaceAccess:
    """Read the account's projects. Raises `Unauthenticated` if a confined credential has none.

    `user`, the SSH user name, chooses the current project where the credential does not.
    """
    joined = projects.joined_by(connection, account.id) if account else []
    current = next((each for each in joined if each.id == limits.project_id), None)
    if limits.confined and current is None:
        raise Unauthenticated(
            "the token's project is archived, or its account is no longer a member"
        )
    if current is None and joined:
        current = min(joined, key=lambda each: (each.slug != user, each.slug != DEFAULT))
    if limits.confined or not limits.allows("projects:read"):
        joined = [current] if current else []
    return WorkspaceAccess(
        limits if account or limits.delegated else _WITHOUT_ACCOUNT,
        account,
        accounts.tenant_of(connection, account) if account else None,
        tuple(joined),
        current,
    )
