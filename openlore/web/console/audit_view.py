"""Which parts of the audit log one viewer may know of.

A command line or a query can hold anything that its author sees. It is therefore shown only for the
viewer's own agents, for tokens of the viewer's projects and, to whoever manages the server, for
anonymous callers. Of anybody else in the tenant, the viewer learns only which files of their own
view were read and written.
"""

from collections.abc import Collection
from functools import cache
from typing import Any

from attrs import frozen
from sqlalchemy import Connection, select

from openlore.access.accounts import accounts
from openlore.access.accounts.docsets import HOME
from openlore.access.accounts.model import DEFAULT, MEMBER, USER, Actor
from openlore.access.accounts.workspace_access import WorkspaceAccess
from openlore.access.credentials import project_tokens, ssh_sessions
from openlore.access.credentials.links import ADMIN
from openlore.access.policy.model import IDENTITY_PREFIX
from openlore.access.principal import Credential, CredentialKind
from openlore.base.text import timestamp
from openlore.changes.paths import PathResolver
from openlore.db.account_schema import removed_accounts
from openlore.vfs.source import below

AuditEntry = dict[str, Any]


@frozen
class VisibleParts:
    """What the viewer may know of one entry."""

    #: The files of the viewer's own view that it read or wrote.
    paths: list[str]
    #: Whether its command line and its queries may be shown.
    shows_text: bool
    #: Whether its author's account or identity has since been removed.
    by_removed: bool


@frozen
class _Author:
    #: When it joined the viewer's tenant; None for a guest of the default tenant.
    joined: str | None = None
    is_removed: bool = False


class AuditView:
    """Applies the rule for one viewer. Use it in one thread, within one transaction."""

    def __init__(
        self, connection: Connection, resolver: PathResolver, identities: Collection[str]
    ) -> None:
        """`identities` are the names in lore.json."""
        assert resolver.caller.principal is not None
        self._connection = connection
        self._resolver = resolver
        self._identities = identities
        self._id = resolver.caller.principal.id
        self._has_tenants = resolver.rights.workspace is not None
        workspace = resolver.rights.workspace or WorkspaceAccess()
        self._projects = {project.id for project in workspace.readable}
        self._readmes = {f"{project.root}/README.md" for project in workspace.readable}
        # Whoever has no account counts as a guest of the default tenant.
        self._in_default = workspace.tenant is None or workspace.tenant.slug == DEFAULT
        manages = workspace.account is not None and workspace.account.role != MEMBER
        is_admin = manages or ADMIN in resolver.rights.capabilities
        self._manages_server = self._in_default and is_admin
        self._members = _members(connection, workspace)
        self._author = cache(self._find_author)
        self._is_project_token = cache(self._is_token_of_own_project)
        self._sees = cache(self._is_in_view)

    def parts(self, entry: AuditEntry) -> VisibleParts | None:
        """None if the viewer may not know of the entry's author at all."""
        principal = entry["principal"]
        paths = [entry["path"]] if "path" in entry else entry.get("read", [])
        if principal == self._id:
            return VisibleParts(list(filter(self._sees, paths)), True, False)
        author = self._author(principal)
        if author is None:
            return None
        # Each tenant has its own /projects, and each account its own /home.
        was_member = author.joined is not None and entry["time"][:19] >= author.joined[:19]
        private = (HOME,) if was_member or not self._has_tenants else (HOME, "/projects")
        shared = (path for path in paths if all(below(path, top) is None for top in private))
        shows_text = (
            self._is_project_token(entry["credential"]) if principal else self._manages_server
        )
        return VisibleParts(list(filter(self._sees, shared)), shows_text, author.is_removed)

    def redacted(self, entry: AuditEntry) -> AuditEntry | None:
        """The entry's reads, searches and missing paths, as far as the viewer may know them."""
        parts = self.parts(entry)
        if parts is None:
            return None
        typed = {key: entry.get(key, ()) for key in ("searches", "missing") if parts.shows_text}
        return {"read": parts.paths, **typed}

    def _find_author(self, principal: str | None) -> _Author | None:
        if principal in self._members:
            return self._members[principal]
        if principal is None:
            return _Author() if self._in_default else None
        in_other_tenant = self._has_tenants and accounts.by_id(self._connection, principal)
        if in_other_tenant or not (self._in_default and principal.startswith(IDENTITY_PREFIX)):
            return None
        return _Author(is_removed=principal.removeprefix(IDENTITY_PREFIX) not in self._identities)

    def _is_token_of_own_project(self, text: str) -> bool:
        credential = Credential(text)
        token_id = credential.id if credential.kind is CredentialKind.TOKEN else None
        if credential.kind is CredentialKind.SSH_SESSION:
            session = ssh_sessions.find(self._connection, credential.id)
            token_id = session.token_id if session else None
        held = project_tokens.by_id(self._connection, token_id) if token_id else None
        return held is not None and held.project.id in self._projects

    def _is_in_view(self, path: str) -> bool:
        """True also for a file that has since been removed."""
        if path in self._readmes:
            return True
        try:
            target = self._resolver.locate(path)
        except (OSError, ValueError):
            return False
        is_folder = self._resolver.view.is_directory(path)
        is_found = self._resolver.find(target.file) is not None
        return is_found and target.source.admits(target.inner, is_folder)


def _members(connection: Connection, workspace: WorkspaceAccess) -> dict[str | None, _Author]:
    """The present and former accounts of the viewer's tenant that it may know of, by ID."""
    if workspace.tenant is None:
        return {}
    actor, members = Actor(workspace.tenant, workspace.account), dict[str | None, _Author]()
    for row in connection.execute(select(removed_accounts).filter_by(tenant_id=actor.tenant.id)):
        # A removed identity may since have joined another tenant, with other files at these paths.
        if (row.kind == USER or actor.manages) and not row.id.startswith(IDENTITY_PREFIX):
            members[row.id] = _Author(timestamp(row.created), is_removed=True)
    for account in accounts.members(connection, actor):
        members[account.id] = _Author(timestamp(account.created))
    return members
