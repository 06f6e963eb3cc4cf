"""Docsets, and the rights that a caller holds on them."""

import os
from collections.abc import Mapping
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING

from attrs import evolve, field, frozen

from openlore.base.config.settings import ConflictPolicy, FileRules
from openlore.vfs.source import below, join

if TYPE_CHECKING:
    from openlore.access.accounts.workspace_access import WorkspaceAccess

DEFAULT_PUBLISH_SIZE = 2_621_440


class AccessLevel(Enum):
    READ = "ro"
    #: Read everything; create and edit in the inbox; never delete.
    PUBLISH = "publish"
    WRITE = "rw"

    @property
    def strength(self) -> int:
        return list(AccessLevel).index(self)


@frozen
class StorageRoot:
    """A folder of the host that holds files of docsets."""

    #: The journal names a file by this and its path inside: never by how one caller sees it.
    name: str
    root: str
    #: It lies under `data_dir`, where only we write.
    managed: bool = False


@frozen
class DocsetPath:
    """A file or folder of a store, and where callers see it."""

    at: str
    store: StorageRoot
    subtree: str
    rules: FileRules

    @property
    def host_path(self) -> str:
        return os.path.join(self.store.root, self.subtree).rstrip("/") or "/"

    def inside(self, path: str, at: str | None = None) -> "DocsetPath":
        at = at or "/" + join(self.at[1:], path)
        return evolve(self, at=at, subtree=join(self.subtree, path))

    def real(self) -> "DocsetPath":
        """With links resolved as they are now, since rules bind the real file."""
        if self.store.managed:
            return self
        root = os.path.realpath(self.store.root)
        if root == self.store.root and not self.subtree:
            return self
        store = evolve(self.store, root=root)
        subtree = below(os.path.realpath(self.host_path), store.root) if self.subtree else ""
        return evolve(self, store=store, subtree=self.subtree if subtree is None else subtree)


@frozen
class ApprovalRule:
    #: As callers see it: exact, with `*` inside a segment, or ending in `/**`.
    path: str
    capability: str


@frozen
class Docset:
    name: str
    places: tuple[DocsetPath, ...]
    readonly: bool = True
    #: An absolute path.
    inbox: str | None = None
    max_write_size: int = DEFAULT_PUBLISH_SIZE
    conflict_policy: ConflictPolicy = "hash"
    approval_rules: tuple[ApprovalRule, ...] = ()
    #: If false, it hides nothing from a docset that lies around it.
    is_boundary: bool = True

    @property
    def path(self) -> str:
        return self.places[0].at if self.places else "/"


@frozen
class DocsetGrant:
    docset: Docset
    grant: AccessLevel

    @property
    def writes(self) -> bool:
        if self.docset.readonly or self.grant is AccessLevel.READ:
            return False
        return self.grant is AccessLevel.WRITE or self.docset.inbox is not None


@frozen(eq=False)
class Rights:
    """All that one caller may do. Compared by identity, so that it can be a cache's key."""

    holdings: tuple[DocsetGrant, ...] = ()
    capabilities: frozenset[str] = frozenset()
    home_docset: str | None = None
    cwd: str = "/"
    #: Whether some directory knows the principal. If none does, it has been removed.
    recognised: bool = False
    #: What a directory wants its own feature to know, such as a session's project.
    details: Mapping[str, object] = field(factory=dict)
    #: Server features that enable commands. Unlike capabilities, they satisfy no approval rule.
    features: frozenset[str] = frozenset()
    #: None on a server without workspaces.
    workspace: "WorkspaceAccess | None" = None
    #: The path of the ingested source that an agent should search first.
    default_source: str | None = None

    @cached_property
    def home(self) -> str | None:
        homes = (each.docset for each in self.holdings if each.docset.name == self.home_docset)
        return next((docset.path for docset in homes), None)

    @cached_property
    def writes(self) -> bool:
        return any(holding.writes for holding in self.holdings)

    @cached_property
    def abilities(self) -> frozenset[str]:
        """What unlocks commands declared with `needs`."""
        held = {capability.partition("@")[0] for capability in self.capabilities}
        names = (held | self.features) - {"write"}
        if not self.writes:
            return frozenset(names - {"spawn"})
        return frozenset({"write", *names})
