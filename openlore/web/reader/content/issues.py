"""A folder of issues: one Markdown file each, with a title and a status near its top."""

import re

from openlore.base.text import printable
from openlore.documents.formats import format_of, parse_text
from openlore.documents.text import read_text
from openlore.vfs.path import VirtualPath
from openlore.vfs.tree import Tree
from openlore.web.locations import page_url
from openlore.web.reader.content.listing import Json, entries

NO_STATUS = "no status"
_HEAD = 8 * 1024
# Also as a list item, in bold or as code, which is how people and agents vary it.
_STATUS = re.compile(r"^[-*> \t]*[_`]*status[*_`]*[ \t]*:[*_` \t]*([^\W_][\w \t-]*)", re.I | re.M)
_FENCED = re.compile(r"^(```|~~~).*?(?:^\1|\Z)", re.M | re.S)


def issues(tree: Tree, folder: str) -> list[Json]:
    """The issues in `folder` by name, and then those of its subfolders."""
    found, pending = [], [tree.lookup(folder)]
    while pending:
        for entry in entries(pending.pop(0)):
            if entry.is_directory:
                pending.append(entry)
            elif format_of(entry.name) == "markdown" and entry.name != "README.md":
                try:
                    issue = _issue(entry.follow())
                except OSError:
                    continue
                name = printable(entry.path.removeprefix(f"{folder}/"))
                found.append(issue | {"name": name, "url": page_url(entry.path)})
    return found


def _issue(node: VirtualPath) -> Json:
    document = parse_text(node.name, read_text(node, _HEAD)[0] or "")
    line = _STATUS.search(_FENCED.sub("", document.text[document.front_matter.length :]))
    title = document.title
    status = document.front_matter.get("status") or (line[1].partition(" - ")[0] if line else "")
    return {
        "title": printable(title[:200] or node.name),
        "status": printable(re.sub(r"[\s_]+", "-", status.strip(" \t_").lower())[:30]) or NO_STATUS,
        "changed": node.stat().mtime,
    }
