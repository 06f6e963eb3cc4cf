"""Finds the files of a search in the caller's view, and what an index can say for them.

An index stands in for a directory only if nothing below it is special: no change since the build,
no other mount, nothing hidden from this caller. All else is left to the view itself.
"""

import hashlib
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import attrs
import numpy

from openlore.search.exact.coverage import ancestors
from openlore.search.exact.pack import stamp_of
from openlore.search.ranked import KIND
from openlore.search.ranked.index import Index, Mask, Shard
from openlore.search.ranked.pools import IndexedPool, Pool, UnindexedFiles
from openlore.search.ranked.profile import LARGEST_FILE, FileTerms, is_ranked, profile_of
from openlore.search.reports import Ask
from openlore.vfs.folder import FolderSource, fold
from openlore.vfs.source import Kind, below, join
from openlore.vfs.tree import Mount, Tree, VirtualPath

#: How much text one search reads for want of an index.
MOST_UNINDEXED = 128 * 1024 * 1024
_MOST_REMEMBERED = 32 * 1024 * 1024

# By folder, so that a replaced build is let go of.
_open_indexes: dict[str, tuple[str, Index]] = {}


class _Profiles:
    """Those of unindexed files, by name and content, so that none can be out of date."""

    def __init__(self) -> None:
        self._known: dict[tuple[str, bytes], FileTerms | None] = {}
        self._size = 0

    def of(self, name: str, content: bytes) -> FileTerms | None:
        key = name, hashlib.sha256(content).digest()
        if key not in self._known:
            if self._size > _MOST_REMEMBERED:
                self._known, self._size = {}, 0
            self._known[key] = profile_of(name, content)
            self._size += len(content) + 1000
        return self._known[key]


_profiles = _Profiles()


@attrs.frozen
class _Cover:
    """An index, seen through one mount."""

    index: Index
    mount: Mount
    subtree: str
    #: Nothing at or below these paths can be taken from the index. They are folded.
    changed: frozenset[str]
    #: The directories above them, which must be listed afresh.
    disturbed: frozenset[str]
    #: False if each file needs a look of its own.
    trusted: bool
    chosen: dict[Shard, Mask]

    def take(self, node: VirtualPath) -> bool:
        """Choose the node, with all below it, if the index can speak for it."""
        path = join(self.subtree, node.inner)
        folded = fold(path)
        if self.changed and not self.changed.isdisjoint((folded, *ancestors(folded))):
            return False
        if node.is_directory:
            ranges = {shard: shard.below(path) for shard in self.chosen}
            # Nothing there may mean that the disk has another spelling of its name.
            is_known = any(shard.paths[part][:1] for shard, part in ranges.items())
            if not (self.trusted and is_known) or folded in self.disturbed:
                return False
            for shard, part in ranges.items():
                self.chosen[shard][part] = shard.is_current[part]
            return True
        if (found := self.index.find(path)) is None:
            return False
        shard, number = found
        if not self.trusted and stamp_of(os.lstat(node.host_path or "")) != shard.stamps[number]:
            return False
        self.chosen[shard][number] = True
        return True


class FileCollector:
    """Reading files stops after `seconds`; `left_out` then counts those that were not read."""

    def __init__(self, tree: Tree, ask: Ask, seconds: float) -> None:
        self._tree = tree
        self._ask = ask
        self._deadline = time.monotonic() + seconds
        self._covers: dict[str, _Cover | None] = {}
        self._loose: dict[str, tuple[str, VirtualPath, FileTerms]] = {}
        self._bytes_read = 0
        self.left_out = 0

    def add(self, top: VirtualPath, skip: str | None = None) -> None:
        """Links below `top` are not followed, and what cannot be read is passed over."""
        pending = [top]
        while pending:
            node = pending.pop()
            with suppress(OSError):
                if node.is_directory and node.path != skip:
                    cover = self._cover(node)
                    if not (cover and cover.take(node)):
                        pending += reversed(node.children())
                elif node.kind is Kind.FILE and is_ranked(node.name):
                    self._add_file(node)

    def pools(self) -> list[Pool]:
        places: dict[Shard, list[tuple[str, Mount, Mask]]] = {}
        for cover in filter(None, self._covers.values()):
            for shard, mask in cover.chosen.items():
                places.setdefault(shard, []).append((cover.subtree, cover.mount, mask))
        pools: list[Pool] = [IndexedPool(self._tree, *each) for each in places.items()]
        pools.append(UnindexedFiles(list(self._loose.values())))
        return [pool for pool in pools if pool.size]

    def _add_file(self, node: VirtualPath) -> None:
        assert node.mount is not None
        hook, cover = node.tree.before_read, self._cover(node)
        if hook:
            # Ranking a file reads it, even if only from the index.
            hook("readfile", node.path)
        if cover and cover.take(node):
            return
        if self._bytes_read > MOST_UNINDEXED or time.monotonic() > self._deadline:
            self.left_out += 1
            return
        source = node.mount.source
        with source.open(node.inner) as reader:
            content = b"" if (reader.size or 0) > LARGEST_FILE else reader.read_all()
        self._bytes_read += len(content)
        if profile := _profiles.of(node.name, content):
            order = join(source.subtree, node.inner) if isinstance(source, FolderSource) else ""
            # Two mounts may show one file.
            self._loose.setdefault(node.host_path or node.path, (order, node, profile))

    def _cover(self, node: VirtualPath) -> _Cover | None:
        if node.mount is None:
            return None
        if node.mount.at not in self._covers:
            is_hooked = node.tree.before_read is not None
            self._covers[node.mount.at] = self._new_cover(node.mount, node.tree.mounts, is_hooked)
        return self._covers[node.mount.at]

    def _new_cover(self, mount: Mount, mounts: Iterable[str], is_hooked: bool) -> _Cover | None:
        source = mount.source
        if type(source) is not FolderSource or (report := self._ask(KIND, source)) is None:
            return None
        if (index := _open(source.root.path, report.directory)) is None:
            return None
        inner_mounts = filter(None, (below(at, mount.at) for at in mounts))
        special = [
            *report.changed,
            *index.unread,
            *set(index.excluded).symmetric_difference(source.excluded),
            *(join(source.subtree, inner) for inner in inner_mounts),
        ]
        changed = frozenset(map(fold, special))
        return _Cover(
            index,
            mount,
            source.subtree,
            changed,
            disturbed=frozenset(above for path in changed for above in ancestors(path)),
            trusted=report.watched and not is_hooked,
            chosen={shard: numpy.zeros(len(shard.paths), bool) for shard in index.shards},
        )


def _open(root: str, directory: str) -> Index | None:
    if root not in _open_indexes or _open_indexes[root][0] != directory:
        if (index := Index.open(Path(directory))) is None:
            return None
        _open_indexes[root] = directory, index
    return _open_indexes[root][1]
