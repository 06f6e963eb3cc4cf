"""Who may do what, as lore.json says it."""

from collections.abc import Mapping
from functools import cached_property
from typing import Literal

from attrs import field, frozen

from openlore.access.policy.docsets import AccessLevel, Docset, DocsetGrant, Rights
from openlore.access.policy.layout import Layout
from openlore.access.policy.roles import Role, granted_capabilities, granted_docsets

#: How the id of a principal from lore.json starts.
IDENTITY_PREFIX = "identity:"


@frozen
class WorkloadRule:
    """Which workload tokens act as an identity. All that is given must hold."""

    #: One of `oidc_issuers`, as it is spelled there.
    issuer: str
    scope: Literal["full", "read"]
    sub: str | None = None
    sub_prefix: str | None = None
    aud: str | None = None
    claims: Mapping[str, str] = field(factory=dict)
    #: The longest life of a token, in seconds.
    ttl: float | None = None


@frozen
class Identity:
    """A caller that lore.json names."""

    name: str
    #: The fingerprint of its public key.
    key: str | None = None
    #: All that applies to it: its named roles, its direct grants and its home.
    roles: tuple[Role, ...] = ()
    #: The names in its `roles` list.
    role_names: tuple[str, ...] = ()
    #: The docset that is its $HOME.
    home: str | None = None
    comment: str = ""
    match: tuple[WorkloadRule, ...] = ()

    @cached_property
    def grants(self) -> Mapping[str, AccessLevel]:
        """Its access level on each docset that it may read."""
        return granted_docsets(self.roles)

    @cached_property
    def capabilities(self) -> frozenset[str]:
        """The capabilities that its roles leave it."""
        return granted_capabilities(self.roles)


@frozen
class Displacement:
    """What has become of docsets' folders while the server runs."""

    #: Real host paths to which a docset's folder was moved. No other docset shows them.
    moved_to: tuple[str, ...] = ()
    #: Each docset whose folder is gone, with the real path where that was.
    lost: tuple[tuple[str, str], ...] = ()


@frozen
class Policy:
    """The docsets, and everybody's rights on them."""

    docsets: Mapping[str, Docset]
    #: The role of callers that are not among `identities`.
    guest: Role
    identities: Mapping[str, Identity] = field(factory=dict)
    allow_keyless: bool = True
    #: `allow` or `deny`: whether an SSH key that nobody knows enters as a guest.
    unknown_identity: str = "allow"
    default_cwd: str = "/"
    #: If false, a guest's every grant is cut down to reading.
    guests_write: bool = False
    #: The docsets that decide who reads each library source. None lets everybody read them all.
    library_docsets: Mapping[str, frozenset[str]] | None = None
    displacement: Displacement = Displacement()
    warnings: tuple[str, ...] = ()
    _rights: dict[str | None, Rights] = field(factory=dict, init=False, eq=False, repr=False)

    def rights_of(self, identity: Identity | None) -> Rights:
        """The rights of one of `identities`, or of a guest: the same object at every call."""
        name = identity.name if identity else None
        if name not in self._rights:
            self._rights[name] = self._identity_rights(identity) if identity else self._guests()
        return self._rights[name]

    def shows_library_source(self, rights: Rights, at: str) -> bool:
        """Whether the holder of `rights` may read the library source that is mounted at `at`."""
        if self.library_docsets is None:
            return True
        names = self.library_docsets.get(at, frozenset())
        return any(holding.docset.name in names for holding in rights.holdings)

    def _guests(self) -> Rights:
        grants = granted_docsets([self.guest])
        if not self.guests_write:
            grants = dict.fromkeys(grants, AccessLevel.READ)
        return Rights(self._holdings(grants), cwd=self.default_cwd)

    def _identity_rights(self, identity: Identity) -> Rights:
        return Rights(
            self._holdings(identity.grants),
            identity.capabilities,
            home_docset=identity.home,
            cwd=self.default_cwd,
            recognised=True,
        )

    def _holdings(self, grants: Mapping[str, AccessLevel]) -> tuple[DocsetGrant, ...]:
        return tuple(DocsetGrant(self.docsets[name], grant) for name, grant in grants.items())


def starting_directory(layout: Layout) -> str:
    """Where sessions start unless lore.json says otherwise."""
    settings = layout.settings
    return settings.default_cwd or (settings.mount if settings.docs else "/")


def open_policy(layout: Layout) -> Policy:
    """The policy without lore.json: all hold `rw` on all that is served, subject to `readonly`."""
    settings = layout.settings
    public = Docset(
        "public", layout.served, settings.readonly, conflict_policy=settings.write_conflict_policy
    )
    docsets = {"public": public} if layout.served else {}
    unknown = settings.unknown_identity or ("allow" if settings.allow_keyless else "deny")
    is_closed = not settings.allow_keyless and unknown == "deny" and not settings.signs_in
    return Policy(
        docsets,
        Role("there is no lore.json", dict.fromkeys(docsets, AccessLevel.WRITE)),
        allow_keyless=settings.allow_keyless,
        unknown_identity=unknown,
        default_cwd=starting_directory(layout),
        guests_write=not settings.readonly,
        warnings=("allow_keyless is false and there are no identities: nobody is admitted",)
        * is_closed,
    )
