"""A caller's mounts, kept for as long as neither the rights nor the disk change them."""

import itertools
import os
import time
from collections.abc import Iterable, Iterator, Sequence

from attrs import define, evolve, frozen

from openlore.access.policy.boundaries import Boundaries
from openlore.access.policy.docsets import AccessLevel, Docset, DocsetGrant, DocsetPath
from openlore.access.policy.layout import GrantedMount, Layout
from openlore.access.policy.model import Policy
from openlore.base.config.file_rules import FileRules
from openlore.vfs.gitignore import current_rules
from openlore.vfs.source import below
from openlore.vfs.spec import FolderMount

# All the kept tables together hold about this many mounts.
_MOST_MOUNTS = 100_000
# A view of more host folders than this looks at their links and git's rules once a second.
_MOST_ROOTS_EACH_TIME = 16
_RECHECK_SECONDS = 1.0

_keys = itertools.count(1)

_Root = tuple[str, FileRules]


@frozen(eq=False)
class MountTable:
    """All that one set of grants shows. Never change its lists."""

    #: Unique to this table, so that what is derived from it can be cached.
    key: int
    granted: list[GrantedMount]
    #: The mounts of `granted`, then their aliases.
    folders: list[FolderMount]
    #: Every docset whose boundary and rules bind the caller.
    docsets: Sequence[Docset]


@define
class _Entry:
    table: MountTable
    #: Kept so that their ids stay theirs.
    holdings: tuple[DocsetGrant, ...]
    roots: list[_Root]
    #: What `roots` resolved to, and when.
    resolved: list[_Root]
    checked: float


@frozen
class _Shared:
    """What all the tables of one policy have in common, while the served folders stay put."""

    policy: Policy
    roots: list[str]
    docsets: list[Docset]
    boundaries: Boundaries


class MountTables:
    """Builds each table once. Call `get` for every operation; it checks the disk cheaply."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._policy: Policy | None = None
        self._by_id: dict[int, _Entry] = {}
        self._by_value: dict[tuple[DocsetGrant, ...], _Entry] = {}
        self._size = 0
        self._latest: _Shared | None = None

    def get(self, policy: Policy, holdings: tuple[DocsetGrant, ...]) -> MountTable:
        """The table for `holdings`. It is found quickest if they are the same object as before."""
        if policy is not self._policy or self._size > _MOST_MOUNTS:
            self._policy, self._by_id, self._by_value, self._size = policy, {}, {}, 0
        entry = self._by_id.get(id(holdings)) or self._by_value.get(holdings)
        if entry and _is_current(entry):
            return entry.table
        if entry:
            del self._by_id[id(entry.holdings)]
            self._latest = None
        places = (place for holding in holdings for place in holding.docset.places)
        roots = list({(each.store.root, each.rules) for each in places if not each.store.managed})
        resolved = _resolved(roots)
        entry = _Entry(self._build(policy, holdings), holdings, roots, resolved, time.monotonic())
        self._by_id[id(holdings)] = self._by_value[holdings] = entry
        self._size += 1 + len(entry.table.folders)
        return entry.table

    def _build(self, policy: Policy, holdings: tuple[DocsetGrant, ...]) -> MountTable:
        known, shared = policy.docsets, self._shared(policy)
        held = (holding.docset for holding in holdings)
        further = [each for each in held if known.get(each.name) is not each]
        docsets = [*shared.docsets, *further] if further else shared.docsets
        granted = self._layout.shown(holdings, shared.boundaries.with_places(_places(further)))
        levels = {holding.docset.name: holding.grant for holding in holdings}
        for name, host_path in policy.displacement.lost:
            granted = [each for each in granted if not _exposes(each, host_path, levels.get(name))]
        aliases = [
            evolve(each.folder, at=alias, writable=False, alias_of=each.place.at)
            for each in granted
            for alias in each.holding.docset.aliases
            if each.place.at == each.holding.docset.path
        ]
        folders = [*(each.folder for each in granted), *aliases]
        return MountTable(next(_keys), granted, folders, docsets)

    def _shared(self, policy: Policy) -> _Shared:
        folders = (*self._layout.served, *self._layout.sources)
        roots = [os.path.realpath(place.store.root) for place in folders]
        shared = self._latest
        if shared is None or shared.policy is not policy or shared.roots != roots:
            docsets = list(policy.docsets.values())
            moved = Boundaries().with_paths(policy.displacement.moved_to)
            shared = _Shared(policy, roots, docsets, moved.with_places(_places(docsets)))
            self._latest = shared
        return shared


def _places(docsets: Iterable[Docset]) -> Iterator[DocsetPath]:
    return (place for docset in docsets if docset.is_boundary for place in docset.places)


def _exposes(mount: GrantedMount, lost: str, level: AccessLevel | None) -> bool:
    """Whether `mount` could give more than `level` of access to the files of a lost folder."""
    is_wider = level is None or (mount.holding.writes and level is not AccessLevel.WRITE)
    return is_wider and bool(below(lost, mount.place.host_path))


def _is_current(entry: _Entry) -> bool:
    now = time.monotonic()
    if len(entry.roots) > _MOST_ROOTS_EACH_TIME and now < entry.checked + _RECHECK_SECONDS:
        return True
    entry.checked = now
    return _resolved(entry.roots) == entry.resolved


def _resolved(roots: list[_Root]) -> list[_Root]:
    real = ((os.path.realpath(root), rules) for root, rules in roots)
    return [(root, current_rules(rules, root)) for root, rules in real]
