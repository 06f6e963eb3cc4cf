"""Walks a directory for a search, taking from the index whatever it can speak for."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import compress

import attrs

from openlore.search.exact.pack import OTHER_FILE, TEXT, Pack
from openlore.search.exact.query import ANYTHING, Query
from openlore.search.exact.snapshot import Snapshots
from openlore.search.reports import Ask
from openlore.search.selection import Piece
from openlore.vfs.source import Kind, join
from openlore.vfs.tree import Node

_IS_FILE = bytes(kind in (TEXT, OTHER_FILE) for kind in range(256))

# Names are relative to the directory that is walked.


@attrs.define
class Unread:
    name: str
    node: Node


@attrs.define
class Packed:
    """A file of UTF-8 text without NULs. The pieces hold every line that can match."""

    name: str
    pieces: list[Piece]
    size: int


@attrs.define
class Misses:
    """Text files in which nothing can match."""

    names: list[str]


@attrs.define
class Trouble:
    """With no error, a link that leads back to `ancestor`."""

    name: str
    error: OSError | None
    ancestor: str = ""


Found = Unread | Packed | Misses | Trouble


class Scope:
    """Which files a walk visits. This one visits all."""

    #: False if `enters` and `takes` never refuse, which saves asking.
    selective = False
    #: `listed` is called for each directory that holds one of these names.
    notable: Sequence[str] = ()

    def enters(self, name: str) -> bool:
        return True

    def takes(self, name: str) -> bool:
        return True

    def listed(self, name: str, children: list[Node]) -> list[Node]:
        """The children, in the order in which to visit them."""
        return children


@attrs.frozen
class Wanted:
    """What a search needs of the files that the index covers."""

    query: Query = ANYTHING
    #: Each file that may match comes as one piece, as context needs.
    whole: bool = False
    misses: bool = False


#: For a listing: nothing can match, so every file that the index covers comes as a miss.
NAMES_ONLY = Wanted(Query(choices=((),)), misses=True)


class Walk:
    def __init__(self, scope: Scope, wanted: Wanted, ask: Ask, follow_links: bool) -> None:
        self._scope = scope
        self._wanted = wanted
        self._follow_links = follow_links
        self._snapshots = Snapshots(ask, follow_links, scope.notable)
        self._marks: dict[Pack, str] = {}
        self._entered = {"": True}

    def below(self, top: Node) -> Iterator[Found]:
        pending: list[tuple[str, Node, dict[str, str]]] = [("", top, {})]
        while pending:
            name, node, above = pending.pop()
            if node.path in above:
                yield Trouble(name, None, above[node.path])
            elif packed := self._snapshots.find(node):
                yield from self._from_pack(name, node, *packed)
            elif not node.is_directory:
                yield Unread(name, node)
            else:
                inside = {**above, node.path: name} if self._follow_links else above
                try:
                    children = self._children(name, node)
                except OSError as error:
                    yield Trouble(name, error)
                else:
                    pending += [(*child, inside) for child in reversed(children)]

    def _children(self, name: str, directory: Node) -> list[tuple[str, Node]]:
        found = []
        for child in self._scope.listed(name, directory.children()):
            child_name = join(name, child.name)
            node = child.follow() if self._follow_links else child
            if node.kind is Kind.DIRECTORY:
                if self._enters(child_name):
                    found.append((child_name, node))
            elif node.kind is Kind.FILE and self._scope.takes(child_name):
                found.append((child_name, node))
        return found

    def _enters(self, name: str) -> bool:
        known = self._entered
        if name not in known:
            missing = [name]
            while (parent := missing[-1].rpartition("/")[0]) not in known:
                missing.append(parent)
            for directory in reversed(missing):
                known[directory] = known[parent] and self._scope.enters(directory)
                parent = directory
        return known[name]

    def _in_scope(self, name: str) -> bool:
        return self._enters(name.rpartition("/")[0]) and self._scope.takes(name)

    def _from_pack(self, name: str, node: Node, pack: Pack, top: int) -> Iterator[Found]:
        wanted, paths, kinds = self._wanted, pack.paths, pack.kinds
        if pack not in self._marks:
            self._marks[pack] = pack.marks(wanted.query)
        marks = self._marks[pack]
        is_directory = node.is_directory
        cut = len(paths[top]) + bool(is_directory and paths[top])
        prefix = name + "/" if is_directory and name else name
        in_scope: Callable[[str], bool] | None = None
        if is_directory and self._scope.selective:
            in_scope = self._in_scope
        is_file = kinds[top : pack.ends[top]].translate(_IS_FILE) if wanted.misses else b""

        def misses(start: int, end: int) -> Misses:
            files = compress(paths[start:end], is_file[start - top : end - top])
            names = [prefix + path[cut:] for path in files] if prefix or cut else list(files)
            return Misses(list(filter(in_scope, names)) if in_scope else names)

        done = top
        for entry in pack.marked_entries(marks, top, pack.ends[top]):
            if wanted.misses and entry > done:
                yield misses(done, entry)
            done = entry + 1
            found = prefix + paths[entry][cut:]
            if in_scope and not in_scope(found):
                continue
            if kinds[entry] != TEXT:
                inner = paths[entry][cut:]
                path = f"{node.path.rstrip('/')}/{inner}"
                yield Unread(
                    found, Node(node.tree, path, Kind.FILE, node.mount, join(node.inner, inner))
                )
            elif wanted.whole:
                yield Packed(found, [(pack.text(entry), 0, 1)], pack.sizes[entry])
            else:
                yield Packed(found, pack.marked_pieces(marks, entry), pack.sizes[entry])
        if wanted.misses:
            yield misses(done, pack.ends[top])
