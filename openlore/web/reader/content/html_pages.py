"""What the head of an HTML page tells: whether it belongs to a manual, and its place there."""

import re
from contextlib import suppress
from urllib.parse import unquote

from openlore.documents.formats import format_of
from openlore.vfs.path import VirtualPath

_HEAD_SIZES = (4096, 32 * 1024)
_MAX_CHAINED = 3000
_TAG = re.compile(r"<(link|meta)\b([^<>]{1,2000})>", re.I)
_ATTRIBUTE = re.compile(r"""\s([\w-]{1,20})=(?:"([^"]*)"|'([^']*)'|([^\s"']+))""")
_GENERATORS = re.compile(
    r"docbook|docutils|sphinx|mkdocs|docusaurus|vitepress|vuepress|asciidoctor|antora|makeinfo"
    r"|texi2|mdbook|gitbook|starlight|rustdoc|javadoc|doxygen",
    re.I,
)


def head_links(file: VirtualPath) -> dict[str, str]:
    """The `prev` and `next` URLs that an HTML page declares, as written."""
    found = {}
    for tag, attributes in _head_tags(file):
        relation = attributes.get("rel", "").lower().replace("previous", "prev")
        if tag == "link" and relation in ("prev", "next") and attributes.get("href"):
            found[relation] = attributes["href"]
    return found


def reading_order(entries: list[VirtualPath], index: VirtualPath | None) -> dict[str, int]:
    """The position of each HTML page that a chain of `next` links reaches from the index page."""
    pages = {entry.name: entry for entry in entries if format_of(entry.name) == "html"}
    ranks: dict[str, int] = {}
    page = index and pages.pop(index.name, None)
    with suppress(OSError):
        while page and len(ranks) < _MAX_CHAINED:
            ranks[page.path] = len(ranks)
            page = pages.pop(unquote(head_links(page).get("next", "").partition("#")[0]), None)
    return ranks


def is_manual_page(file: VirtualPath) -> bool:
    """Whether an HTML page names its neighbours, or was made by a documentation generator."""
    return bool(head_links(file)) or any(
        attributes.get("name", "").lower() == "generator"
        and _GENERATORS.search(attributes.get("content", ""))
        for _, attributes in _head_tags(file)
    )


def _head_tags(file: VirtualPath) -> list[tuple[str, dict[str, str]]]:
    for size in _HEAD_SIZES:
        with file.open() as reader:
            text = reader.read(size).decode("utf-8", "replace")
        if "</head>" in text:
            break
    return [
        (tag.lower(), {name.lower(): "".join(value) for name, *value in _ATTRIBUTE.findall(rest)})
        for tag, rest in _TAG.findall(text)
    ]
