"""A caller's mounts, kept for as long as neither the rights nor the disk change them."""

import itertools
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence

from attrs import evolve, frozen

from openlore.access.policy.boundaries import Boundaries
from openlore.access.policy.docsets import AccessLevel, Docset, DocsetGrant, DocsetPath
from openlore.access.policy.layout import GrantedMount, Layout
from openlore.access.policy.model import Policy
from openlore.base.config.file_rules import FileRules
from openlore.vfs.gitignore import current_rules, known_rules
from openlore.vfs.source import below
from openlore.vfs.spec import FolderMount

# All the kept tables together hold about this many mounts.
_MOST_MOUNTS = 100_000
# A view of more host folders than this looks at their links and git's rules once a second.
_MOST_ROOTS_EACH_TIME = 16
_RECHECK_SECONDS = 1.0

_keys = itertools.count(1)

_Root = tuple[str, FileRules]
_Resolved = tuple[str, FileRules | None]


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


@frozen
class _Entry:
    table: MountTable
    #: Kept so that their ids stay theirs.
    holdings: tuple[DocsetGrant, ...]
    roots: list[_Root]
    #: What `roots` resolved to, and when.
    resolved: list[_Resolved]
    checked: float


@frozen
class _Shared:
    """What all the tables of one policy have in common, while the served folders stay put."""

    roots: list[str]
    docsets: list[Docset]
    boundaries: Boundaries


class MountTables:
    """Builds each table of one policy once. Any thread may use it."""

    def __init__(self, layout: Layout, policy: Policy) -> None:
        self.policy = policy
        self._layout = layout
        self._by_id: dict[int, _Entry] = {}
        self._by_value: dict[tuple[DocsetGrant, ...], _Entry] = {}
        self._size = 0
        self._latest: _Shared | None = None

    def known(self, holdings: tuple[DocsetGrant, ...]) -> MountTable | None:
        """What `get` gives, if that takes only a short look at the disk."""
        entry = self._by_id.get(id(holdings))
        if entry is None:
            return None
        if len(entry.roots) > _MOST_ROOTS_EACH_TIME:
            is_current = time.monotonic() < entry.checked + _RECHECK_SECONDS
        else:
            is_current = _resolved(entry.roots, known_rules) == entry.resolved
        return entry.table if is_current else None

    def get(self, holdings: tuple[DocsetGrant, ...]) -> MountTable:
        """The table for `holdings`, as the disk is now. It blocks if the table must be built."""
        if table := self.known(holdings):
            return table
        if self._size > _MOST_MOUNTS:
            self._by_id, self._by_value, self._size = {}, {}, 0
        places = (place for holding in holdings for place in holding.docset.places)
        served = ((each.store.root, each.rules) for each in places if not each.store.managed)
        roots = list(dict.fromkeys(served))
        checked, resolved = time.monotonic(), _resolved(roots, current_rules)
        earlier = self._by_value.get(holdings)
        if earlier and earlier.resolved == resolved:
            table = earlier.table
        else:
            self._latest = None if earlier else self._latest
            table = self._build(holdings)
        if id(holdings) not in self._by_id or not earlier or table is not earlier.table:
            self._size += 1 + len(table.folders)
        entry = _Entry(table, holdings, roots, resolved, checked)
        self._by_id[id(holdings)] = self._by_value[holdings] = entry
        return table

    def _build(self, holdings: tuple[DocsetGrant, ...]) -> MountTable:
        policy = self.policy
        known, shared = policy.docsets, self._shared()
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

    def _shared(self) -> _Shared:
        policy, folders = self.policy, (*self._layout.served, *self._layout.sources)
        roots = [os.path.realpath(place.store.root) for place in folders]
        shared = self._latest
        if shared is None or shared.roots != roots:
            docsets = list(policy.docsets.values())
            moved = Boundaries().with_paths(policy.displacement.moved_to)
            shared = _Shared(roots, docsets, moved.with_places(_places(docsets)))
            self._latest = shared
        return shared


def _places(docsets: Iterable[Docset]) -> Iterator[DocsetPath]:
    return (place for docset in docsets if docset.is_boundary for place in docset.places)


def _exposes(mount: GrantedMount, lost: str, level: AccessLevel | None) -> bool:
    """Whether `mount` could give more than `level` of access to the files of a lost folder."""
    is_wider = level is None or (mount.holding.writes and level is not AccessLevel.WRITE)
    return is_wider and bool(below(lost, mount.place.host_path))


def _resolved(
    roots: list[_Root], git_rules: Callable[[FileRules, str], FileRules | None]
) -> list[_Resolved]:
    real = ((os.path.realpath(root), rules) for root, rules in roots)
    return [(root, git_rules(rules, root)) for root, rules in real]
