"""A folder of issues: one Markdown file each, with a title and a status near its top."""

import re

from openlore.base.text import printable
from openlore.documents.front_matter import split_front_matter
from openlore.documents.text import read_text
from openlore.vfs.tree import Tree, VirtualPath
from openlore.web.locations import page_url, suffix_of
from openlore.web.reader.content.navigation import Json, entries
from openlore.web.reader.content.page import MARKDOWN_SUFFIXES

NO_STATUS = "no status"
_HEAD = 8 * 1024
_TITLE = re.compile(r"^ {0,3}#{1,6}[ \t]+(.+)", re.M)
# Also as a list item, in bold or as code, which is how people and agents vary it.
_STATUS = re.compile(r"^[-*> \t]*[_`]*status[*_`]*[ \t]*:[*_` \t]*([^\W_][\w \t-]*)", re.I | re.M)
_FENCED = re.compile(r"^(```|~~~).*?(?:^\1|\Z)", re.M | re.S)


def issues(tree: Tree, folder: str) -> list[Json]:
    """In the order of their names, and then those of subfolders."""
    found, pending = [], [tree.lookup(folder)]
    while pending:
        for entry, target in entries(pending.pop(0)):
            if entry.is_directory:
                pending.append(entry)
            elif suffix_of(entry.name) in MARKDOWN_SUFFIXES and entry.name != "README.md":
                try:
                    issue = _issue(target)
                except OSError:
                    continue
                name = printable(entry.path.removeprefix(f"{folder}/"))
                found.append(issue | {"name": name, "url": page_url(entry.path)})
    return found


def _issue(node: VirtualPath) -> Json:
    facts, body = split_front_matter(read_text(node, _HEAD)[0] or "")
    fields = {name.lower(): value for name, value in facts}
    body = _FENCED.sub("", body)
    heading, line = _TITLE.search(body), _STATUS.search(body)
    title = fields.get("title") or (heading[1].rstrip(" \t#") if heading else "")
    status = fields.get("status") or (line[1].partition(" - ")[0] if line else "")
    return {
        "title": printable(title[:200] or node.name),
        "status": printable(re.sub(r"[\s_]+", "-", status.strip(" \t_").lower())[:30]) or NO_STATUS,
        "changed": node.stat().mtime,
    }
