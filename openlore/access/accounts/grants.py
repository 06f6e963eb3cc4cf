"""Accounts as principals, and memberships as rights."""

from attrs import evolve
from sqlalchemy import Connection

from openlore.access.accounts import accounts
from openlore.access.accounts.docsets import HOME, HOME_DOCSET, Folders, without
from openlore.access.accounts.model import BY_KEY, BY_TOKEN, DEFAULT
from openlore.access.accounts.workspace_access import WorkspaceAccess, standing_of
from openlore.access.control import Access, Directory
from openlore.access.credentials import account_keys, project_tokens, ssh_sessions
from openlore.access.credentials.public_keys import fingerprint
from openlore.access.policy.docsets import AccessLevel, DocsetGrant, Rights
from openlore.access.policy.model import IDENTITY_PREFIX
from openlore.access.principal import Caller, Principal
from openlore.base.errors import Unauthenticated
from openlore.db.threads import ThreadedDatabase
from openlore.vfs.source import below

#: The key in `Rights.details`, and the ability that unlocks the workspace's commands.
WORKSPACE = "workspace"


def standing_in(rights: Rights) -> WorkspaceAccess | None:
    """None on a server without workspaces."""
    standing = rights.details.get(WORKSPACE)
    return standing if isinstance(standing, WorkspaceAccess) else None


class Accounts(Directory):
    has_identities = True

    def __init__(self, access: Access, database: ThreadedDatabase) -> None:
        self._access = access
        self._database = database
        self._settings = access.layout.settings
        self._folders = Folders(access.layout.managed, self._settings.write_conflict_policy)

    async def identify_key(self, blob: bytes, user: str) -> Principal | None:
        return await self._database.read(_key_holder, fingerprint(blob), user)

    async def identify_name(self, name: str) -> Principal | None:
        account = await self._database.read(accounts.by_name, name)
        return Principal(account.id, account.login, "name") if account else None

    async def amend(self, caller: Caller, rights: Rights) -> Rights:
        standing, own = WorkspaceAccess(), list[DocsetGrant]()
        if caller.principal:
            standing, own = await self._database.read(self._look_up, caller, rights)
        rights = self._cut_down(rights, standing)
        if standing.account:
            rights = self._with_account(rights, standing, own)
        return evolve(
            rights,
            capabilities=rights.capabilities | {WORKSPACE},
            details={**rights.details, WORKSPACE: standing},
        )

    def _look_up(
        self, connection: Connection, caller: Caller, rights: Rights
    ) -> tuple[WorkspaceAccess, list[DocsetGrant]]:
        assert caller.principal is not None
        standing = standing_of(connection, caller.principal, caller.user)
        own = self._folders.holdings(standing, standing.has_home and rights.home_docset is None)
        self._folders.make(own)
        return standing, own

    def _cut_down(self, rights: Rights, standing: WorkspaceAccess) -> Rights:
        """What the scopes leave of the rights that came from lore.json or the served folder."""
        if not standing.delegated:
            return rights
        policy = self._access.policy
        public = policy.rights_of(None).holdings
        reads = standing.allows("sources:read")
        if standing.confined or not reads:
            holdings = public if reads or policy.allow_keyless else ()
            return evolve(rights, holdings=holdings, capabilities=frozenset(), home_docset=None)
        kept = []
        for holding in rights.holdings:
            area = "home" if holding.docset.name == rights.home_docset else "project"
            if standing.allows(f"{area}:write"):
                kept.append(holding)
            elif area != "home" or standing.allows("home:read"):
                kept.append(evolve(holding, grant=AccessLevel.READ))
        return evolve(rights, holdings=tuple(kept), capabilities=frozenset())

    def _with_account(
        self, rights: Rights, standing: WorkspaceAccess, own: list[DocsetGrant]
    ) -> Rights:
        account, shared = standing.account, list(rights.holdings)
        assert account is not None
        if self._writes_served_folder(standing):
            shared = [evolve(holding, grant=AccessLevel.WRITE) for holding in shared]
        if any(holding.docset.name == HOME_DOCSET for holding in own):
            shared = [_outside_home(holding) for holding in shared]
            rights = evolve(rights, home_docset=HOME_DOCSET)
        if not standing.delegated:
            rights = evolve(rights, capabilities=rights.capabilities.union(account.capabilities))
        # Whether an identity of lore.json still exists is for that file to say.
        is_stored = not account.id.startswith(IDENTITY_PREFIX)
        return evolve(
            rights,
            holdings=(*(holding for holding in shared if holding.docset.places), *own),
            cwd="/" if is_stored or standing.delegated else rights.cwd,
            recognised=rights.recognised or is_stored,
        )

    def _writes_served_folder(self, standing: WorkspaceAccess) -> bool:
        """Without lore.json, `readonly: false` opens it to the people of the default tenant."""
        if self._settings.readonly or self._settings.auth_file or standing.confined:
            return False
        at_home = standing.tenant is not None and standing.tenant.slug == DEFAULT
        return at_home and standing.allows("project:write")


class NoAccounts(Directory):
    """With workspaces off, a project's token must not pass for one without limits."""

    def __init__(self, database: ThreadedDatabase) -> None:
        self._database = database

    async def amend(self, caller: Caller, rights: Rights) -> Rights:
        credential = caller.principal.credential if caller.principal else ""
        token_id = credential.removeprefix(BY_TOKEN)
        held = (
            None
            if token_id == credential
            else await self._database.read(project_tokens.by_id, token_id)
        )
        if held is not None:
            raise Unauthenticated("the token is for a project, and this server has workspaces off")
        return rights


def _key_holder(connection: Connection, key: str, user: str) -> Principal | None:
    """A session that has ended is still identified, so that `amend` can say why not."""
    session = ssh_sessions.find(connection, user)
    if session and session.fingerprint == key:
        return session.principal
    account = account_keys.key_holder(connection, key)
    return Principal(account.id, account.login, BY_KEY + key) if account else None


def _outside_home(holding: DocsetGrant) -> DocsetGrant:
    places = holding.docset.places
    return without(holding, [place for place in places if below(place.at, HOME) is not None])
