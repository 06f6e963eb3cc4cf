"""Directory listings from the index, for find."""

from __future__ import annotations

import bisect
from collections.abc import Callable
from itertools import compress

from openlore.search.exact.coverage import Snapshots
from openlore.search.exact.pack import DIRECTORY, Pack
from openlore.search.reports import Ask
from openlore.vfs.source import Kind, join
from openlore.vfs.tree import VirtualPath


class Listings:
    """Given `sieve`, a child may be left out if no name at or below it passes."""

    def __init__(self, ask: Ask, sieve: Callable[[str], object] | None = None) -> None:
        self._snapshots = Snapshots(ask, links=True)
        self._sieve = sieve
        # The range of entries that was sieved last, and those that passed.
        self._sieved: tuple[Pack | None, int, int] = (None, 0, 0)
        self._passed: list[int] = []

    def children(self, directory: VirtualPath) -> list[VirtualPath]:
        """As `VirtualPath.children`."""
        if (packed := self._snapshots.find(directory)) is None:
            return directory.children()
        pack, top = packed
        tree, mount, base = directory.tree, directory.mount, directory.path.rstrip("/")
        nodes = []
        for entry in self._entries(pack, top):
            name = pack.names[entry]
            kind = Kind.DIRECTORY if pack.kinds[entry] == DIRECTORY else Kind.FILE
            nodes.append(
                VirtualPath(tree, f"{base}/{name}", kind, mount, join(directory.inner, name))
            )
        return nodes

    def _entries(self, pack: Pack, top: int) -> list[int]:
        ends, entries = pack.ends, []
        child, end = top + 1, ends[top]
        if self._sieve is None:
            while child < end:
                entries.append(child)
                child = ends[child]
            return entries
        sieved, low, high = self._sieved
        if sieved is not pack or not low <= top < high:
            self._sieved = (pack, top, end)
            self._passed = list(compress(range(top, end), map(self._sieve, pack.names[top:end])))
        passed = self._passed
        for wanted in passed[bisect.bisect(passed, top) : bisect.bisect_left(passed, end)]:
            while ends[child] <= wanted:
                child = ends[child]
            if not entries or entries[-1] != child:
                entries.append(child)
        return entries
