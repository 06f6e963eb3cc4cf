"""Where a document's links lead in the reader, and which documents link to a page."""

import posixpath
import re
import time
import unicodedata
from contextlib import suppress
from urllib.parse import quote

from openlore.base.text import printable
from openlore.documents.formats import TEXT_FORM_SUFFIX, format_of
from openlore.documents.model import Document, Link
from openlore.documents.text import read_text
from openlore.vfs.documents import LinkResolver, load
from openlore.vfs.path import VirtualPath
from openlore.vfs.titles import INDEX_STEMS, index_among, is_page
from openlore.vfs.tree import Tree
from openlore.web.locations import page_url, quoted, raw_url, unquoted
from openlore.web.reader.content.listing import Json

MAX_BACKLINKS = 50
_BACKLINK_SECONDS = 1.0
_MAX_LABELS = 60
_MAX_SCANNED = 1024 * 1024
_LABEL = re.compile(r"^ *\.\. _([\w.-]+): *$", re.M)
_ERE_SPECIAL = re.compile(r"[.\[\]{}()*+?^$|\\]")
# What stands around a page's name in the links of Markdown, HTML, Sphinx and AsciiDoc.
_BEFORE_NAME = r"""[(/<]|(href|src)=["']?|(doc|ref):`|\[\[|\]: *|(xref|link|image):+|^ +"""
_AFTER_NAME = r"""(\.[a-z]+)*/?([])>#"'?`|[]| +["'(]|\s*$)"""


def render(document: Document, tree: Tree, path: str) -> str:
    """The HTML of the document at `path`, with links that lead to the reader's pages."""
    resolver = LinkResolver(tree)

    def url_of(link: Link) -> str | None:
        if link.target.lower().startswith("data:"):
            is_image = link.kind == "image" and link.target.lower().startswith("data:image/")
            return link.target if is_image else None
        if link.is_external:
            # Loading an image from another host would tell that host who reads what.
            return None if link.kind == "image" else link.target
        target = resolver.resolve(path, link)
        if target is None:
            return _dead_url(path, link)
        if link.kind == "image":
            return None if target.path == path else raw_url(target.path)
        if target.path == path:
            return f"#{quoted(document.find_anchor(target.anchor) or target.anchor)}"
        fragment = f"#{quoted(target.anchor)}" if target.anchor else ""
        return page_url(target.path, tree.is_directory(target.path)) + fragment

    return document.html(url_of, lambda link: resolver.title_of(path, link))


def link_pattern(page: VirtualPath) -> str:
    """A regular expression for `grep -iE` that a document which links to `page` will match."""
    names = "|".join(_ERE_SPECIAL.sub(r"\\\g<0>", name) for name in _names_of(page))
    return f"({_BEFORE_NAME})({names}){_AFTER_NAME}"


def backlinks(tree: Tree, path: str, candidates: list[str]) -> Json:
    """Those of `candidates` that link to `path`. The nearest are read first, for a short time."""
    page, resolver = tree.lookup(path), LinkResolver(tree)
    targets = {page.path, page.path + TEXT_FORM_SUFFIX}
    if index_among([page]):
        targets.add(page.parent().path)
    names, labels = [name.casefold() for name in _names_of(page)], _labels_of(page)

    def leads_here(file: VirtualPath, link: Link) -> bool:
        # Resolving a label would read the whole manual, and a label is unique in it.
        if link.kind == "name":
            return link.role == "ref" and link.target in labels and file.mount is page.mount
        if not any(name in unquoted(link.target).casefold() for name in names):
            return False
        target = resolver.resolve(file.path, link)
        return target is not None and target.path in targets

    pending = [each for each in candidates if each not in targets and is_page(each)]
    pending.sort(key=lambda each: len(posixpath.commonprefix([each, path])))
    found: dict[str, Json] = {}
    deadline = time.process_time() + _BACKLINK_SECONDS
    while pending and len(found) < MAX_BACKLINKS and time.process_time() < deadline:
        with suppress(OSError):
            file = tree.lookup(pending.pop())
            document, file = load(file), file.original or file
            if any(leads_here(file, link) for link in document.links):
                title = printable(document.title or file.name)
                found[file.path] = {"title": title, "url": page_url(file.path)}
    pages = [found[each] | {"path": printable(each)} for each in sorted(found)]
    return {"pages": pages, "partial": bool(pending)}


def _names_of(page: VirtualPath) -> list[str]:
    """The ways in which the end of a link to `page` can be spelled, less any extensions."""
    stem = page.name.rpartition(".")[0].removesuffix(".rst") if page.isfile() else ""
    stems = [stem or page.name, *[page.parent().name] * (stem.lower() in INDEX_STEMS)]
    stems += [unicodedata.normalize(form, each) for each in stems for form in ("NFC", "NFD")]
    names = {form for each in stems for form in (each, quoted(each), each.replace("-", " "))}
    names |= {each.replace(" ", "%20") for each in stems}
    return sorted(name for name in {*names, *_labels_of(page)} if name and name.isprintable())


def _labels_of(page: VirtualPath) -> list[str]:
    with suppress(OSError):
        if format_of(page.name) == "rst" or page.name.endswith(".txt"):
            found = _LABEL.findall(read_text(page, _MAX_SCANNED)[0] or "")
            return [label.lower() for label in found[:_MAX_LABELS]]
    return []


def _dead_url(path: str, link: Link) -> str | None:
    """A plain link to a missing file leads to the page that says so. Others become plain text."""
    if link.kind != "url":
        return None
    written, mark, fragment = link.target.partition("#")
    target = posixpath.join(posixpath.dirname(path), unquoted(written.partition("?")[0]))
    return page_url("/" + posixpath.normpath(target).lstrip("/")) + mark + quote(fragment, "%")
