"""Tells the pages of a built manual, which the reader shows as documents, from other HTML."""

import re

from openlore.documents.text import read_text
from openlore.vfs.path import VirtualPath

_HEAD_SIZE = 32 * 1024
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


def is_manual_page(file: VirtualPath) -> bool:
    """Whether an HTML page names its neighbours, or was made by a documentation generator."""
    return bool(head_links(file)) or any(
        attributes.get("name", "").lower() == "generator"
        and _GENERATORS.search(attributes.get("content", ""))
        for _, attributes in _head_tags(file)
    )


def _head_tags(file: VirtualPath) -> list[tuple[str, dict[str, str]]]:
    text = read_text(file, _HEAD_SIZE)[0] or ""
    return [
        (tag.lower(), {name.lower(): "".join(value) for name, *value in _ATTRIBUTE.findall(rest)})
        for tag, rest in _TAG.findall(text)
    ]
