"""Which parts of a view a pack can speak for, at this moment.

A pack stands in only for a directory below which nothing is special: no change since the build,
no other mount, nothing hidden from this caller. All else is left to the view itself, so the index
can be neither stale nor wider than the caller's rights.
"""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Iterable

import attrs

from openlore.search.exact.pack import (
    CLOSED,
    DIRECTORY,
    FILE_NAME,
    LINK,
    TEXT,
    BrokenPack,
    Pack,
    stamp_of,
)
from openlore.search.reports import Ask
from openlore.vfs.folder import FolderSource
from openlore.vfs.source import below, join
from openlore.vfs.tree import Mount, VirtualPath

KIND = "exact"

# By folder, so that a replaced pack is let go of.
_open_packs: dict[str, tuple[str, Pack]] = {}


def _open_pack(root: str, directory: str) -> Pack:
    if root not in _open_packs or _open_packs[root][0] != directory:
        _open_packs[root] = directory, Pack(os.path.join(directory, FILE_NAME))
    return _open_packs[root][1]


def _loosely(path: str) -> str:
    """Some disks ignore case and the form of accents."""
    return path.lower() if path.isascii() else unicodedata.normalize("NFC", path).casefold()


def ancestors(path: str) -> Iterable[str]:
    while path:
        path = path.rpartition("/")[0]
        yield path


@attrs.frozen
class IndexCoverage:
    """A pack, seen through one mount. Paths here are those of the pack."""

    pack: Pack
    subtree: str
    #: Nothing at or below these paths can be taken from the pack. All are `_loosely` spelled.
    changed: frozenset[str]
    #: The directories above them, which must be listed afresh.
    disturbed: frozenset[str]
    #: False if changes may have gone unnoticed, so that each file needs a `stat`.
    watched: bool

    def entry(self, node: VirtualPath) -> int | None:
        """The entry that can stand for a text file, or for a directory and all that is below it."""
        path = join(self.subtree, node.inner)
        loose = _loosely(path)
        if self.changed and not self.changed.isdisjoint((loose, *ancestors(loose))):
            return None
        if node.is_directory and (not self.watched or loose in self.disturbed):
            return None
        entry = self.pack.entry(path)
        if entry is None or self.pack.kinds[entry] != (DIRECTORY if node.is_directory else TEXT):
            return None
        return entry if self.watched or self._is_unchanged(node, entry) else None

    def _is_unchanged(self, node: VirtualPath, entry: int) -> bool:
        try:
            return stamp_of(os.lstat(node.host_path or "")) == self.pack.stamps[entry]
        except OSError:
            return False


class Snapshots:
    """The snapshots of one command, each asked for when it is first needed.

    A directory that holds a link (with `links`) or one of the `notable` names is never packed over.
    """

    def __init__(self, ask: Ask, links: bool = False, notable: Iterable[str] = ()) -> None:
        self._ask = ask
        self._links = links
        self._notable = notable
        self._known: dict[str, IndexCoverage | None] = {}

    def find(self, node: VirtualPath) -> tuple[Pack, int] | None:
        # A hook on reads must see each one.
        if node.mount is None or node.tree.before_read:
            return None
        if node.mount.at not in self._known:
            self._known[node.mount.at] = self._take(node.mount, node.tree.mounts)
        snapshot = self._known[node.mount.at]
        entry = snapshot.entry(node) if snapshot else None
        return None if snapshot is None or entry is None else (snapshot.pack, entry)

    def _take(self, mount: Mount, mount_points: Iterable[str]) -> IndexCoverage | None:
        source = mount.source
        if type(source) is not FolderSource or (report := self._ask(KIND, source)) is None:
            return None
        try:
            pack = _open_pack(source.root.path, report.directory)
        except (OSError, BrokenPack):
            return None
        left_out = set(pack.header["excluded"])
        inner_mounts = filter(None, (below(at, mount.at) for at in mount_points))
        changed = [
            *report.changed,
            *left_out.symmetric_difference(source.excluded),
            *(join(source.subtree, inner) for inner in inner_mounts),
            *pack.paths_of_kind(CLOSED),
            *(pack.paths_of_kind(LINK) if self._links else ()),
        ]
        special = [*changed, *(p for name in self._notable for p in pack.paths_named(name))]
        return IndexCoverage(
            pack,
            source.subtree,
            changed=frozenset(map(_loosely, changed)),
            disturbed=frozenset(above for path in special for above in ancestors(_loosely(path))),
            watched=report.watched,
        )
