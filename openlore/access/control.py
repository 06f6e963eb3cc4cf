"""The one policy that binds every door."""

from collections.abc import Sequence

from attrs import evolve

from openlore.access.audit import Audit, audit_folder
from openlore.access.credentials.public_keys import fingerprint
from openlore.access.policy.docsets import Docset, Rights
from openlore.access.policy.file import PolicyFile
from openlore.access.policy.layout import GrantedMount, Layout
from openlore.access.policy.model import IDENTITY_PREFIX, Identity, Policy, open_policy
from openlore.access.principal import Caller, Principal
from openlore.base.config.settings import Settings
from openlore.base.errors import Unauthenticated
from openlore.vfs.spec import FolderMount


class Directory:
    """A further source of principals or rights, beside lore.json. Override what applies."""

    #: Whether it can know a key, so that SSH must ask for one before letting strangers in.
    has_identities = False

    async def identify_key(self, blob: bytes, user: str) -> Principal | None:
        return None

    async def identify_name(self, name: str) -> Principal | None:
        return None

    async def identify_token(self, token: str) -> Principal | None:
        return None

    async def amend(self, caller: Caller, rights: Rights) -> Rights:
        """Add to the rights or cut them down; raise `Unauthenticated` for a revoked credential."""
        return rights


class Access:
    """The `identify_` methods give None for a stranger. Call them only with verified proof."""

    def __init__(self, settings: Settings) -> None:
        self.layout = Layout(settings)
        self.directories: list[Directory] = []
        self._open = open_policy(self.layout)
        self._file = settings.auth_file and PolicyFile(settings.auth_file, self.layout)
        self.audit = Audit()
        if settings.keeps_state:
            folder = audit_folder(settings.data_dir)
            self.audit = Audit(folder, settings.audit.file_size, settings.audit.files)

    @property
    def policy(self) -> Policy:
        if self._file:
            return self._file.current()
        if any(directory.has_identities for directory in self.directories):
            return evolve(self._open, strangers_write=False)
        return self._open

    @property
    def allow_keyless(self) -> bool:
        return self.policy.allow_keyless

    @property
    def unknown_identity(self) -> str:
        """`allow` or `deny`: whether a key that nobody knows enters as an anonymous caller."""
        return self.policy.unknown_identity

    @property
    def has_identities(self) -> bool:
        stored = any(directory.has_identities for directory in self.directories)
        return stored or bool(self.policy.identities)

    async def identify_key(self, blob: bytes, user: str = "") -> Principal | None:
        """`blob` is the key's SSH wire form. `user` is the SSH user name."""
        key = fingerprint(blob)
        for identity in self.policy.identities.values():
            if identity.key == key:
                return _principal(identity, f"key:{key}")
        for directory in self.directories:
            if principal := await directory.identify_key(blob, user):
                return principal
        return None

    async def identify_name(self, name: str) -> Principal | None:
        """For a name that a trusted party vouches for, such as a certificate's principal."""
        if identity := self.policy.identities.get(name):
            return _principal(identity, "name")
        for directory in self.directories:
            if principal := await directory.identify_name(name):
                return principal
        return None

    async def identify_token(self, token: str) -> Principal | None:
        for directory in self.directories:
            if principal := await directory.identify_token(token):
                return principal
        return None

    async def rights(self, caller: Caller) -> Rights:
        """As they are at this moment. Raises `Unauthenticated`."""
        try:
            rights = self.policy.rights_of(self._identity_of(caller))
            for directory in self.directories:
                rights = await directory.amend(caller, rights)
            if caller.principal and not rights.recognised:
                raise Unauthenticated(f"the identity '{caller.name}' no longer exists")
        except Unauthenticated as denial:
            self.audit.record("denial", caller, reason=str(denial))
            raise
        return rights

    def docsets(self, rights: Rights) -> Sequence[Docset]:
        """Every docset whose boundary and rules bind the holder of `rights`."""
        known = self.policy.docsets
        held = [holding.docset for holding in rights.holdings]
        return [*known.values(), *(each for each in held if known.get(each.name) is not each)]

    def shown(self, rights: Rights) -> list[GrantedMount]:
        fencing = (docset for docset in self.docsets(rights) if docset.is_boundary)
        boundaries = (place for docset in fencing for place in docset.places)
        return self.layout.shown(rights.holdings, boundaries)

    def mounts(self, rights: Rights) -> list[FolderMount]:
        return [each.folder for each in self.shown(rights)]

    def _identity_of(self, caller: Caller) -> Identity | None:
        policy, principal = self.policy, caller.principal
        if principal is None:
            # With keyless off, SSH still admits an unknown key unless that is denied too.
            by_key = caller.door in ("ssh", "sftp") and policy.unknown_identity == "allow"
            if not (policy.allow_keyless or by_key or caller.door == "library"):
                raise Unauthenticated("this server does not admit anonymous callers")
            return None
        if not principal.id.startswith(IDENTITY_PREFIX):
            return None
        identity = policy.identities.get(principal.id.removeprefix(IDENTITY_PREFIX))
        kind, _, key = principal.credential.partition(":")
        if identity and kind == "key" and key != identity.key:
            raise Unauthenticated(f"this key no longer belongs to '{identity.name}'")
        return identity


def _principal(identity: Identity, credential: str) -> Principal:
    return Principal(IDENTITY_PREFIX + identity.name, identity.name, credential)
