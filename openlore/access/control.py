"""Identifies callers and computes their rights, the same way for every protocol."""

from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from functools import partial
from typing import Any, Protocol

from attrs import evolve, field, frozen

from openlore.access.audit import Audit, audit_folder
from openlore.access.credentials.public_keys import fingerprint
from openlore.access.credentials.scopes import UNLIMITED, CredentialLimits
from openlore.access.policy.docsets import AccessLevel, Rights
from openlore.access.policy.file import PolicyFile
from openlore.access.policy.layout import Layout
from openlore.access.policy.model import IDENTITY_PREFIX, Identity, Policy, open_policy
from openlore.access.policy.mounts import MountTable, MountTables
from openlore.access.principal import Caller, Credential, CredentialKind, Principal
from openlore.base.background import Background
from openlore.base.config.settings import Settings
from openlore.base.errors import Unauthenticated

_CACHED_RIGHTS = 1024


class CredentialChecker(Protocol):
    """Knows the credentials that are not in lore.json. `identify_…` gives None for a stranger."""

    #: Whether it can know a key, so that SSH must ask for one before it admits a guest.
    has_identities: bool

    async def identify_key(self, blob: bytes, user: str) -> Principal | None: ...

    async def identify_name(self, name: str) -> Principal | None: ...

    async def identify_token(self, token: str) -> Principal | None: ...

    async def check(self, principal: Principal) -> CredentialLimits:
        """The limits of the principal's credential. Raises `Unauthenticated` if it has ended."""


class GrantProvider:
    """A source of rights beside lore.json, such as memberships or ingested sources."""

    async def look_up(self, caller: Caller, limits: CredentialLimits) -> Hashable:
        """All that `grant` depends on. It is called for each operation, so it must be cheap."""
        return None

    def grant(self, rights: Rights, state: Any) -> Rights:
        """Add to the rights. The result is reused for as long as `look_up` gives an equal state.

        It runs in a thread.
        """
        raise NotImplementedError


@frozen(eq=False)
class _PolicyCache:
    """What has been worked out from one policy."""

    policy: Policy
    tables: MountTables
    rights: OrderedDict[Hashable, Rights] = field(factory=OrderedDict)

    def keep(self, key: Hashable, rights: Rights) -> Rights:
        """Add rights, unless there are some for `key` by now. Returns those that count."""
        rights = self.rights.setdefault(key, rights)
        if len(self.rights) > _CACHED_RIGHTS:
            self.rights.popitem(last=False)
        return rights


class Access:
    """The server's access control. Features add themselves to it before the server starts.

    The `identify_…` methods give None for a stranger. Call them only with verified proof. Given a
    reactor, it loads policies and works out rights and mounts in threads, as they can be large.
    """

    def __init__(self, settings: Settings, reactor: Any = None) -> None:
        self.layout = Layout(settings)
        self._background = Background(reactor)
        #: None on a server that keeps no state.
        self.credentials: CredentialChecker | None = None
        self.providers: list[GrantProvider] = []
        #: Pure functions that take rights away, whichever provider gave them.
        self.restrictions: list[Callable[[Rights], Rights]] = []
        #: Awaited before each operation, as for a replica to catch up. They may raise `OSError`.
        self.waits: list[Callable[[Caller, Rights], Awaitable[None]]] = []
        #: Features that are on, each of which enables commands for every caller.
        self.features: set[str] = set()
        self._open = open_policy(self.layout)
        self._open_with_accounts = evolve(
            self._open, guests_write=settings.anonymous_writes and not settings.readonly
        )
        self._file = settings.auth_file and PolicyFile(settings.auth_file, self.layout)
        self._cache = _PolicyCache(self.policy, MountTables(self.layout, self.policy))
        self.audit = Audit()
        if settings.keeps_state:
            folder = audit_folder(settings.data_dir)
            self.audit = Audit(folder, settings.audit.file_size, settings.audit.files)

    @property
    def policy(self) -> Policy:
        """The policy as of the latest `current_policy`, which `rights` calls too."""
        if self._file:
            return self._file.latest
        return self._open_with_accounts if self._has_accounts else self._open

    async def current_policy(self) -> Policy:
        """What lore.json says now, or the policy of a server without one."""
        if self._file and not self._file.is_surely_current():
            await self._background.run("policy", self._file.refresh)
        return self.policy

    @property
    def allow_keyless(self) -> bool:
        return self.policy.allow_keyless

    @property
    def unknown_identity(self) -> str:
        """`allow` or `deny`: whether a key that nobody knows enters as an anonymous caller."""
        return self.policy.unknown_identity

    @property
    def has_identities(self) -> bool:
        return self._has_accounts or bool(self.policy.identities)

    @property
    def _has_accounts(self) -> bool:
        return self.credentials is not None and self.credentials.has_identities

    async def identify_key(self, blob: bytes, user: str = "") -> Principal | None:
        """The holder of an SSH key. `blob` is its wire form, and `user` the SSH user name."""
        key = fingerprint(blob)
        for identity in (await self.current_policy()).identities.values():
            if identity.key == key:
                return _principal(identity, Credential.of(CredentialKind.KEY, key))
        return await self.credentials.identify_key(blob, user) if self.credentials else None

    async def identify_name(self, name: str) -> Principal | None:
        """The principal that a trusted party names, as an SSH certificate does."""
        if identity := (await self.current_policy()).identities.get(name):
            return _principal(identity, Credential.of(CredentialKind.NAME))
        return await self.credentials.identify_name(name) if self.credentials else None

    async def identify_token(self, token: str) -> Principal | None:
        """The holder of a bearer token. May raise `Unauthenticated` for one that has expired."""
        return await self.credentials.identify_token(token) if self.credentials else None

    async def rights(self, caller: Caller) -> Rights:
        """The caller's rights at this moment. Raises `Unauthenticated`.

        The steps are: check the credential, grant, restrict, wait. While nothing has changed the
        same object is returned, so what is derived from it can be cached by its identity.
        """
        try:
            limits = await self._check_credential(caller.principal)
            states = [await provider.look_up(caller, limits) for provider in self.providers]
            await self.current_policy()
            cache = self._current_cache()
            name = _identity_name(cache.policy, caller)
            key = (name, limits, *states)
            if rights := cache.rights.get(key):
                cache.rights.move_to_end(key)
            else:
                compute = partial(self._compute_rights, cache.policy, name, limits, *states)
                rights = cache.keep(key, await self._background.run((cache, key), compute))
            if caller.principal and not rights.recognised:
                raise Unauthenticated(f"the identity '{caller.name}' no longer exists")
        except Unauthenticated as denial:
            self.audit.record("denial", caller, reason=str(denial))
            raise
        for wait in self.waits:
            await wait(caller, rights)
        return rights

    async def current_mounts(self, rights: Rights) -> MountTable:
        """The holder's mounts. Ask for each operation, since they also depend on the disk."""
        tables = self._current_cache().tables
        if table := tables.known(rights.holdings):
            return table
        return await self._background.run((tables, rights), partial(tables.get, rights.holdings))

    def mount_table(self, rights: Rights) -> MountTable:
        """As `current_mounts`, for a thread. It may block."""
        return self._current_cache().tables.get(rights.holdings)

    def _current_cache(self) -> _PolicyCache:
        cache, policy = self._cache, self.policy
        if cache.policy is not policy:
            cache = self._cache = _PolicyCache(policy, MountTables(self.layout, policy))
        return cache

    async def _check_credential(self, principal: Principal | None) -> CredentialLimits:
        if principal is None or self.credentials is None:
            return UNLIMITED
        return await self.credentials.check(principal)

    def _compute_rights(
        self, policy: Policy, name: str | None, limits: CredentialLimits, *states: Any
    ) -> Rights:
        rights = policy.rights_of(None if name is None else policy.identities[name])
        rights = evolve(_within_limits(rights, limits, policy), features=frozenset(self.features))
        for provider, state in zip(self.providers, states, strict=True):
            rights = provider.grant(rights, state)
        for restrict in self.restrictions:
            rights = restrict(rights)
        return rights


def _identity_name(policy: Policy, caller: Caller) -> str | None:
    """The caller's name in lore.json, if it has one. Raises if the policy does not admit it."""
    principal = caller.principal
    if principal is None:
        # With keyless off, SSH still admits an unknown key unless that is denied too.
        by_key = caller.door in ("ssh", "sftp") and policy.unknown_identity == "allow"
        if not (policy.allow_keyless or by_key or caller.door == "library"):
            raise Unauthenticated("this server does not admit anonymous callers")
        return None
    if not principal.id.startswith(IDENTITY_PREFIX):
        return None
    identity = policy.identities.get(principal.id.removeprefix(IDENTITY_PREFIX))
    credential = principal.credential
    if identity and credential.kind is CredentialKind.KEY and credential.id != identity.key:
        raise Unauthenticated(f"this key no longer belongs to '{identity.name}'")
    return identity.name if identity else None


def _within_limits(rights: Rights, limits: CredentialLimits, policy: Policy) -> Rights:
    """What a credential's limits leave of the rights that the policy gives."""
    if not limits.with_capabilities:
        rights = evolve(rights, capabilities=frozenset())
    if not limits.delegated:
        return rights
    reads_shared = limits.allows("sources:read")
    if limits.confined or not reads_shared:
        public = policy.rights_of(None).holdings if reads_shared or policy.allow_keyless else ()
        holdings = tuple(evolve(holding, grant=AccessLevel.READ) for holding in public)
        return evolve(rights, holdings=holdings, home_docset=None)
    kept = []
    for holding in rights.holdings:
        area = "home" if holding.docset.name == rights.home_docset else "project"
        if limits.allows(f"{area}:write"):
            kept.append(holding)
        elif area != "home" or limits.allows("home:read"):
            kept.append(evolve(holding, grant=AccessLevel.READ))
    return evolve(rights, holdings=tuple(kept))


def _principal(identity: Identity, credential: Credential) -> Principal:
    return Principal(IDENTITY_PREFIX + identity.name, identity.name, credential)
