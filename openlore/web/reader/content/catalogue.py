"""/llms.txt: the documents of a view as a Markdown list of links, in llmstxt.org's format."""

import re

from openlore.base.text import printable
from openlore.documents.front_matter import split_front_matter
from openlore.documents.text import read_text
from openlore.vfs.tree import Tree, VirtualPath
from openlore.web.locations import IMAGE_TYPES, raw_url, suffix_of
from openlore.web.reader.content.navigation import files
from openlore.web.reader.content.page import MARKDOWN_SUFFIXES

MAX_LISTED = 5000
_HEAD_SIZE = 4096
_NOT_DOCUMENTS = {*IMAGE_TYPES, "css", "js", "mjs", "wasm"}
_TITLE = re.compile(r"^# +(.+)", re.M)
_FENCED = re.compile(r"^(```|~~~).*?(?:^\1|\Z)", re.M | re.S)


def llms_text(tree: Tree, base_url: str, introduction: str) -> str:
    documents = [node for node in files(tree) if suffix_of(node.path) not in _NOT_DOCUMENTS]
    folders: dict[str, list[str]] = {}
    for node in documents[:MAX_LISTED]:
        title, summary = _title_and_summary(node)
        line = f"- [{_inline(title)}]({base_url}{raw_url(node.path)})"
        lines = folders.setdefault(node.path.rpartition("/")[0] or "/", [])
        lines.append(f"{line}: {_inline(summary)}" if summary else line)
    parts = ["# OpenLore", f"> {introduction}"]
    if len(documents) > MAX_LISTED:
        parts.append(f"These are the first {MAX_LISTED} of {len(documents)} documents.")
    for folder in sorted(folders):
        parts += [f"## {_inline(folder)}", "\n".join(folders[folder])]
    return "\n\n".join(parts) + "\n"


def _title_and_summary(node: VirtualPath) -> tuple[str, str]:
    if suffix_of(node.path) not in MARKDOWN_SUFFIXES:
        return node.name, ""
    try:
        text, _ = read_text(node, _HEAD_SIZE)
    except OSError:
        return node.name, ""
    facts, body = split_front_matter(text or "")
    fields = dict(facts)
    heading = _TITLE.search(_FENCED.sub("", body))
    title = fields.get("title") or (heading and heading[1].rstrip("# ")) or node.name
    return title, fields.get("description") or fields.get("summary") or ""


def _inline(text: str) -> str:
    """On one line, and unable to end the link that it is in."""
    return re.sub(r"[\\\[\]<>]", r"\\\g<0>", printable(" ".join(text.split())[:300]))
