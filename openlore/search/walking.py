"""Walks a directory for a search, taking from the index whatever that covers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from openlore.base.messages import Send
from openlore.documents.formats import is_binary_format
from openlore.search.catalogue import Span
from openlore.search.exact.pack import Pack, pack_coverage
from openlore.search.exact.subtree import SubtreeReader
from openlore.search.found import Found, SearchNeeds, Unread, WalkError
from openlore.vfs.path import VirtualPath
from openlore.vfs.source import Kind, join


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

    def listed(self, name: str, children: list[VirtualPath]) -> list[VirtualPath]:
        """The children, in the order in which to visit them."""
        return children


class Walk:
    """Gives the files below a directory, in order. Without `send`, the index is not used."""

    def __init__(
        self, scope: Scope, wanted: SearchNeeds, send: Send | None, follow_links: bool
    ) -> None:
        self._scope = scope
        self._wanted = wanted
        self._follow_links = follow_links
        self._send = send
        self._marks: dict[Pack, str] = {}
        self._entered = {"": True}
        #: The names of the PDF and Office files whose text forms the view does not list.
        self.passed_over: list[str] = []

    def below(self, top: VirtualPath) -> Iterator[Found]:
        coverage = pack_coverage(top.tree, self._send, self._follow_links, self._scope.notable)
        pending: list[tuple[str, VirtualPath, dict[str, str]]] = [("", top, {})]
        while pending:
            name, node, above = pending.pop()
            if node.path in above:
                yield WalkError(name, None, above[node.path])
            elif spans := coverage.spans(node):
                for span in spans:
                    yield from self._from_pack(name, node, span)
            elif not node.is_directory:
                yield Unread(name, node)
            else:
                inside = {**above, node.path: name} if self._follow_links else above
                try:
                    children = self._children(name, node)
                except OSError as error:
                    yield WalkError(name, error)
                else:
                    pending += [(*child, inside) for child in reversed(children)]

    def _children(self, name: str, directory: VirtualPath) -> list[tuple[str, VirtualPath]]:
        found = []
        for child in self._scope.listed(name, directory.children()):
            child_name = join(name, child.name)
            node = child.follow() if self._follow_links else child
            if node.kind is Kind.DIRECTORY:
                if self._enters(child_name):
                    found.append((child_name, node))
            elif node.kind is Kind.FILE and self._scope.takes(child_name):
                found.append((child_name, node))
                if node.mount and node.mount.writable and is_binary_format(child.name):
                    self.passed_over.append(child_name)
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

    def _from_pack(self, name: str, node: VirtualPath, span: Span[Pack]) -> Iterator[Found]:
        pack = span[0]
        if pack not in self._marks:
            self._marks[pack] = pack.marks(self._wanted.query)
        in_scope = self._in_scope if node.is_directory and self._scope.selective else None
        reader = SubtreeReader(span, self._marks[pack], name, node, in_scope)
        return (reader.batches if self._wanted.batches else reader.files)(self._wanted)
