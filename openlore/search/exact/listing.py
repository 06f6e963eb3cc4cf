"""Directory listings from the exact index, for find."""

from __future__ import annotations

import bisect
from collections.abc import Callable, Iterator
from itertools import compress

from openlore.base.messages import Send
from openlore.search.coverage import path_in_folder
from openlore.search.exact.pack import Pack, pack_coverage
from openlore.search.segment import DIRECTORY
from openlore.vfs.path import VirtualPath
from openlore.vfs.source import Kind, join
from openlore.vfs.tree import Tree


class Listings:
    """Lists directories. Given `name_test`, it may omit a child if no name at or below it passes.

    Without `send`, every listing comes from the view.
    """

    def __init__(
        self, tree: Tree, send: Send | None, name_test: Callable[[str], object] | None = None
    ) -> None:
        self._coverage = pack_coverage(tree, send, links=True)
        self._name_test = name_test
        # For each pack, the range of entries that was tested last, and those that passed.
        self._tested: dict[Pack, tuple[int, int, list[int]]] = {}

    def children(self, directory: VirtualPath) -> list[VirtualPath]:
        """As `VirtualPath.children`."""
        if (spans := self._coverage.spans(directory)) is None:
            return directory.children()
        path = path_in_folder(directory)
        cut = len(path) + bool(path)
        kinds: dict[str, Kind] = {}
        for pack, start, end in spans:
            for entry in self._entries(pack, start + (pack.paths[start] == path), end):
                name, slash, _ = pack.paths[entry][cut:].partition("/")
                is_directory = slash or pack.kinds[entry] == DIRECTORY
                kinds[name] = Kind.DIRECTORY if is_directory else Kind.FILE
        tree, mount, base = directory.tree, directory.mount, directory.path.rstrip("/")
        return [
            VirtualPath(tree, f"{base}/{name}", kind, mount, join(directory.inner, name))
            for name, kind in kinds.items()
        ]

    def _entries(self, pack: Pack, start: int, end: int) -> Iterator[int]:
        """The entries of a range that pass the test, less those below one that is given."""
        if self._name_test is None:
            while start < end:
                yield start
                start = pack.ends[start]
            return
        low, high, passed = self._tested.get(pack, (0, 0, []))
        if not low <= start <= end <= high:
            passed = list(compress(range(start, end), map(self._name_test, pack.names[start:end])))
            self._tested[pack] = start, end, passed
        for entry in passed[bisect.bisect_left(passed, start) : bisect.bisect_left(passed, end)]:
            if entry >= start:
                yield entry
                start = pack.ends[entry]
