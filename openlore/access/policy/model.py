"""Who may do what, as lore.json says it."""

from collections.abc import Mapping

from attrs import field, frozen

from openlore.access.policy.docsets import AccessLevel, Docset, DocsetGrant, Rights
from openlore.access.policy.layout import Layout

IDENTITY_PREFIX = "identity:"


@frozen
class Identity:
    name: str
    #: The fingerprint of its public key.
    key: str | None = None
    grants: Mapping[str, AccessLevel] = field(factory=dict)
    home: str | None = None
    capabilities: frozenset[str] = frozenset()
    comment: str = ""


@frozen
class Policy:
    docsets: Mapping[str, Docset]
    #: The grants of callers that are not among `identities`.
    default: Mapping[str, AccessLevel]
    identities: Mapping[str, Identity] = field(factory=dict)
    allow_keyless: bool = True
    unknown_identity: str = "allow"
    default_cwd: str = "/"
    #: Only a server with no accounts of any kind lets strangers write.
    strangers_write: bool = False
    warnings: tuple[str, ...] = ()

    def rights_of(self, identity: Identity | None) -> Rights:
        if identity is None:
            grants = {
                name: grant if self.strangers_write else AccessLevel.READ
                for name, grant in self.default.items()
            }
            return Rights(self._holdings(grants), cwd=self.default_cwd)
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
    settings = layout.settings
    return settings.default_cwd or (settings.mount if settings.docs else "/")


def open_policy(layout: Layout) -> Policy:
    """Without lore.json, everyone holds `rw` on all that is served, subject to `readonly`."""
    settings = layout.settings
    public = Docset(
        "public", layout.served, settings.readonly, conflict_policy=settings.write_conflict_policy
    )
    docsets = {"public": public} if layout.served else {}
    return Policy(
        docsets,
        dict.fromkeys(docsets, AccessLevel.WRITE),
        allow_keyless=settings.allow_keyless,
        default_cwd=starting_directory(layout),
        strangers_write=not settings.readonly,
    )
