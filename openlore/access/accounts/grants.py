"""Memberships and homes as rights."""

import time
from collections.abc import Hashable
from functools import cached_property

from attrs import define, evolve
from sqlalchemy import Connection

from openlore.access.accounts import accounts
from openlore.access.accounts.docsets import HOME, HOME_DOCSET, WorkspaceFolders, without
from openlore.access.accounts.model import DEFAULT
from openlore.access.accounts.workspace_access import WorkspaceAccess, workspace_access
from openlore.access.control import Access, GrantProvider
from openlore.access.credentials.scopes import CredentialLimits
from openlore.access.policy.docsets import AccessLevel, DocsetGrant, Rights
from openlore.access.policy.model import IDENTITY_PREFIX
from openlore.access.principal import Caller
from openlore.db.threads import ThreadedDatabase
from openlore.vfs.source import below

#: The feature that enables the workspace's commands.
WORKSPACE = "workspace"

_CACHED_CALLERS = 1024
#: Seconds between checks that a caller's folders are still on the disk.
_CHECK_FOLDERS_EVERY = 10


@define(eq=False)
class _Memberships:
    """One caller's workspace, as it was when `version` was read."""

    version: object
    workspace: WorkspaceAccess
    folders_checked: float = 0

    @cached_property
    def slugs(self) -> frozenset[str]:
        return frozenset(project.slug for project in self.workspace.projects)


_ANONYMOUS = _Memberships(None, WorkspaceAccess())


class AccountGrants(GrantProvider):
    """Grants an account its projects, its home and its capabilities.

    A caller's projects are read again only when its tenant's have changed, so an operation costs
    the same however many there are.
    """

    def __init__(self, access: Access, database: ThreadedDatabase) -> None:
        self._database = database
        self._settings = access.layout.settings
        self._folders = WorkspaceFolders(
            access.layout.managed, self._settings.write_conflict_policy
        )
        self._known: dict[Hashable, _Memberships] = {}
        access.features.add(WORKSPACE)

    async def look_up(self, caller: Caller, limits: CredentialLimits) -> _Memberships:
        if caller.principal is None:
            return _ANONYMOUS
        found = await self._cached(caller.principal.id, limits, "")
        # Clients choose user names freely, so only one that names a project gets its own entry.
        if not limits.delegated and caller.user in found.slugs:
            return await self._cached(caller.principal.id, limits, caller.user)
        return found

    def grant(self, rights: Rights, state: _Memberships) -> Rights:
        workspace, account = state.workspace, state.workspace.account
        if account is None:
            return evolve(rights, workspace=workspace)
        with_home = workspace.has_home and rights.home_docset is None
        shared = list(rights.holdings)
        if self._writes_served_folder(workspace):
            shared = [evolve(holding, grant=AccessLevel.WRITE) for holding in shared]
        if with_home:
            shared = [_outside_home(holding) for holding in shared]
        own = self._folders.grants(workspace, with_home)
        capabilities = account.capabilities if workspace.limits.with_capabilities else ()
        # Whether an identity of lore.json still exists is for that file to say.
        is_stored = not account.id.startswith(IDENTITY_PREFIX)
        return evolve(
            rights,
            workspace=workspace,
            holdings=(*(holding for holding in shared if holding.docset.places), *own),
            capabilities=rights.capabilities.union(capabilities),
            home_docset=HOME_DOCSET if with_home else rights.home_docset,
            cwd="/" if is_stored or workspace.delegated else rights.cwd,
            recognised=rights.recognised or is_stored,
        )

    async def _cached(self, principal_id: str, limits: CredentialLimits, user: str) -> _Memberships:
        key = (principal_id, limits, user)
        found = await self._database.read(self._refresh, self._known.get(key), *key)
        known = self._known.pop(key, None)
        # Two that were read side by side would each get rights and mounts of their own.
        found = self._known[key] = known if known and known.version == found.version else found
        if len(self._known) > _CACHED_CALLERS:
            del self._known[next(iter(self._known))]
        return found

    def _refresh(
        self,
        connection: Connection,
        known: _Memberships | None,
        principal_id: str,
        limits: CredentialLimits,
        user: str,
    ) -> _Memberships:
        account = accounts.by_id(connection, principal_id)
        version = account and (account, accounts.projects_version(connection, account.tenant_id))
        if known is None or known.version != version:
            known = _Memberships(version, workspace_access(connection, account, limits, user))
        if time.time() - known.folders_checked > _CHECK_FOLDERS_EVERY:
            self._folders.create(known.workspace)
            known.folders_checked = time.time()
        return known

    def _writes_served_folder(self, workspace: WorkspaceAccess) -> bool:
        """Without lore.json, `readonly: false` opens it to the people of the default tenant."""
        if self._settings.readonly or self._settings.auth_file or workspace.limits.confined:
            return False
        in_default = workspace.tenant is not None and workspace.tenant.slug == DEFAULT
        return in_default and workspace.allows("project:write")


def _outside_home(holding: DocsetGrant) -> DocsetGrant:
    places = holding.docset.places
    return without(holding, [place for place in places if below(place.at, HOME) is not None])
