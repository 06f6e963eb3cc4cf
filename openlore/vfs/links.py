"""Lists the links between the documents of a tree, and finds those that are broken."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache

from attrs import frozen

from openlore.documents.formats import format_of, is_binary_format
from openlore.documents.model import Document, Link
from openlore.vfs.documents import LinkResolver, load
from openlore.vfs.path import VirtualPath
from openlore.vfs.source import Kind, below
from openlore.vfs.tree import Tree

NO_FILE = "no such file"
NO_ANCHOR = "no such anchor"
_LARGEST_DOCUMENT = 8 << 20
_CACHED_DOCUMENTS = 256
_WITH_ANCHORS = ("markdown", "rst", "asciidoc")
#: A directive of mkdocstrings, mkdocs-click or autodoc, whose headings only a site's build has.
_GENERATOR = re.compile(r"^(::: +(\w+\.[\w.]+|mkdocs-\w+) *$| *\.\. auto\w+::)", re.MULTILINE)


@frozen
class FoundLink:
    """One link of a document, and where it leads."""

    document: str
    line: int
    #: The target as it is written.
    text: str
    #: The path that it leads to; None if it is external or leads nowhere.
    target: str | None
    anchor: str
    #: `NO_FILE`, `NO_ANCHOR`, or None if the link is fine or external.
    problem: str | None
    link: Link


class LinkFinder:
    """Reads documents and follows their links. It caches, so make one for each job."""

    def __init__(self, tree: Tree, on_error: Callable[[str, OSError], None] | None = None) -> None:
        """`on_error` is told of each document that cannot be read."""
        self._tree = tree
        self._on_error = on_error
        self._resolver = LinkResolver(tree)
        self._load = lru_cache(_CACHED_DOCUMENTS)(lambda path: load(tree.lookup(path)))

    def links(self, files: Iterable[VirtualPath], with_names: bool = True) -> Iterator[FoundLink]:
        """The links of the documents among `files`.

        Cross-references by name are left out unless `with_names`, and where they lead nowhere:
        most such names belong to another project's manual.
        """
        for file in filter(_is_document, files):
            try:
                links = self._document(file).links
            except OSError as error:
                if self._on_error:
                    self._on_error(file.path, error)
                continue
            for link in (link for link in links if with_names or link.kind != "name"):
                found = self.follow(file.path, link)
                if found.target or link.kind != "name":
                    yield found

    def follow(self, document: str, link: Link) -> FoundLink:
        """Where a link of the document at this path leads."""
        target = self._resolver.resolve(document, link)
        if target is None:
            problem = None if link.is_external else NO_FILE
            return FoundLink(document, link.line, link.target, None, "", problem, link)
        problem = NO_ANCHOR if self._lacks_anchor(target.path, target.anchor, link) else None
        return FoundLink(
            document, link.line, link.target, target.path, target.anchor, problem, link
        )

    def _document(self, file: VirtualPath) -> Document:
        if file.getsize() > _LARGEST_DOCUMENT:
            raise OSError(0, f"it is over {_LARGEST_DOCUMENT >> 20} MiB")
        document: Document = self._load(file.path)
        return document

    def _lacks_anchor(self, path: str, anchor: str, link: Link) -> bool:
        # Browsers know `#top` by themselves, and other formats have anchors that we cannot see.
        if link.kind == "name" or anchor in ("", "top") or format_of(path) not in _WITH_ANCHORS:
            return False
        with suppress(OSError):
            file = self._tree.lookup(path)
            document = self._document(file)
            if document.find_anchor(anchor) is None and not _GENERATOR.search(document.text):
                return load(file, expand_includes=True).find_anchor(anchor) is None
        return False


def links_below(tree: Tree, top: VirtualPath) -> Iterator[FoundLink]:
    """The links of all documents at or below `top`."""
    return LinkFinder(tree).links(top.walk())


def links_to(tree: Tree, path: str, top: VirtualPath) -> Iterator[FoundLink]:
    """The links at or below `top` that lead to `path`, or into it, from outside it."""
    return (link for link in links_below(tree, top) if leads_into(link, path))


def leads_into(link: FoundLink, path: str) -> bool:
    """Whether a link leads to `path` or below it, from a document elsewhere."""
    is_inside = link.target is not None and below(link.target, path) is not None
    return is_inside and below(link.document, path) is None


def _is_document(file: VirtualPath) -> bool:
    if file.kind is not Kind.FILE or file.original or is_binary_format(file.name):
        return False
    return format_of(file.name) != "text" or file.name.endswith(".txt")
