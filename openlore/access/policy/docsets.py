"""Docsets, and the rights that a caller holds on them."""

import os
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING, Any

from attrs import evolve, frozen

from openlore.base.config.file_rules import FileRules
from openlore.base.config.settings import ConflictPolicy
from openlore.vfs.source import below, join

if TYPE_CHECKING:
    from openlore.access.accounts.workspace_access import WorkspaceAccess

DEFAULT_PUBLISH_SIZE = 2_621_440

_STRENGTHS = {"ro": 0, "publish": 1, "rw": 2}


class AccessLevel(Enum):
    """What a grant allows. The values are those of lore.json."""

    READ = "ro"
    #: Read everything; create and edit in the inbox; never delete.
    PUBLISH = "publish"
    WRITE = "rw"

    @property
    def strength(self) -> int:
        """Greater for a level that allows more."""
        return _STRENGTHS[self.value]


@frozen
class StorageRoot:
    """A folder of the host that holds files of docsets."""

    #: The journal names a file by this and its path inside: never by how one caller sees it.
    name: str
    root: str
    #: It lies under `data_dir`, where only we write.
    managed: bool = False
    #: No grant writes to it, as with an ingested source.
    readonly: bool = False


@frozen(cache_hash=True)
class DocsetPath:
    """A file or folder of a store, and where callers see it."""

    #: The absolute path at which callers see it.
    at: str
    store: StorageRoot
    #: Its path inside the store.
    subtree: str
    rules: FileRules

    @property
    def host_path(self) -> str:
        """Where it lies on the host. Never show it to a caller."""
        return os.path.join(self.store.root, self.subtree).rstrip("/") or "/"

    def inside(self, path: str, at: str | None = None) -> "DocsetPath":
        """The file or folder `path` inside this one, which callers see at `at` if that is given."""
        at = at or "/" + join(self.at[1:], path)
        return evolve(self, at=at, subtree=join(self.subtree, path))

    def real(self) -> "DocsetPath":
        """This place with its links resolved as they are now, since rules bind the real file."""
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
    """Changes at or below `path` wait for a holder of `capability`."""

    #: A glob for the path as callers see it.
    path: str
    capability: str


@frozen
class OkfRule:
    """Which of a docset's files must be in the Open Knowledge Format."""

    #: Globs for file names.
    patterns: tuple[str, ...] = ("*.md",)
    #: If false, a write that breaks the format is logged and let through.
    enforce: bool = True


@frozen(cache_hash=True)
class Docset:
    """A named set of paths with its own policy."""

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
    #: Its paths as lore.json names them, less mappings. One may stand for several places or none.
    paths: tuple[str, ...] = ()
    #: Further paths at which its first path appears.
    aliases: tuple[str, ...] = ()
    okf: OkfRule | None = None

    @property
    def path(self) -> str:
        """Where callers see its first place."""
        return self.places[0].at if self.places else "/"


@frozen(cache_hash=True)
class DocsetGrant:
    """A docset, and one caller's access to it."""

    docset: Docset
    grant: AccessLevel

    @property
    def writes(self) -> bool:
        """Whether the caller can change anything in the docset."""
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
    #: Whether lore.json or an account knows the principal. If neither does, it was removed.
    recognised: bool = False
    #: Server features that enable commands. Unlike capabilities, they satisfy no approval rule.
    features: frozenset[str] = frozenset()
    #: None on a server without workspaces.
    workspace: "WorkspaceAccess | None" = None
    #: The path of the ingested source that an agent should search first.
    default_source: str | None = None

    @cached_property
    def home(self) -> str | None:
        """The path that is $HOME."""
        homes = (each.docset for each in self.holdings if each.docset.name == self.home_docset)
        return next((docset.path for docset in homes), None)

    @cached_property
    def writes(self) -> bool:
        """Whether the caller can change anything outside /tmp."""
        return any(holding.writes for holding in self.holdings)

    @cached_property
    def enabled_commands(self) -> frozenset[str]:
        """The names that enable the commands that are declared with `needs`."""
        held = {capability.partition("@")[0] for capability in self.capabilities}
        names = (held | self.features) - {"write"}
        if not self.writes:
            return frozenset(names - {"spawn"})
        return frozenset({"write", *names})


def describe_docsets(rights: Rights) -> list[dict[str, Any]]:
    """The caller's docsets, sorted by name, as the plain values that commands are given."""
    return [
        {
            "name": holding.docset.name,
            "grant": holding.grant.value,
            "writes": holding.writes,
            "paths": [place.at for place in holding.docset.places] or list(holding.docset.paths),
            "home": holding.docset.name == rights.home_docset,
            "inbox": holding.docset.inbox,
            "aliases": list(holding.docset.aliases),
            "okf": list(holding.docset.okf.patterns) if holding.docset.okf else [],
        }
        for holding in sorted(rights.holdings, key=lambda holding: holding.docset.name)
    ]
