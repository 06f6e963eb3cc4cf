"""A caller's mounts, kept for as long as neither the rights nor the disk change them."""

import itertools
import os
import time
from collections.abc import Sequence

from attrs import define, evolve, frozen

from openlore.access.policy.docsets import AccessLevel, Docset, DocsetGrant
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


class MountTables:
    """Builds each table once. Call `get` for every operation; it checks the disk cheaply."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._policy: Policy | None = None
        self._by_id: dict[int, _Entry] = {}
        self._by_value: dict[tuple[DocsetGrant, ...], _Entry] = {}
        self._size = 0

    def get(self, policy: Policy, holdings: tuple[DocsetGrant, ...]) -> MountTable:
        """The table for `holdings`. It is found quickest if they are the same object as before."""
        if policy is not self._policy or self._size > _MOST_MOUNTS:
            self._policy, self._by_id, self._by_value, self._size = policy, {}, {}, 0
        entry = self._by_id.get(id(holdings)) or self._by_value.get(holdings)
        if entry and _is_current(entry):
            return entry.table
        if entry:
            del self._by_id[id(entry.holdings)]
        places = (place for holding in holdings for place in holding.docset.places)
        roots = list({(each.store.root, each.rules) for each in places if not each.store.managed})
        resolved = _resolved(roots)
        entry = _Entry(self._build(policy, holdings), holdings, roots, resolved, time.monotonic())
        self._by_id[id(holdings)] = self._by_value[holdings] = entry
        self._size += 1 + len(entry.table.docsets) + len(entry.table.folders)
        return entry.table

    def _build(self, policy: Policy, holdings: tuple[DocsetGrant, ...]) -> MountTable:
        known = policy.docsets
        held = (holding.docset for holding in holdings)
        docsets = [*known.values(), *(each for each in held if known.get(each.name) is not each)]
        boundaries = (place for each in docsets if each.is_boundary for place in each.places)
        granted = self._layout.shown(holdings, boundaries, policy.displacement.moved_to)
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
