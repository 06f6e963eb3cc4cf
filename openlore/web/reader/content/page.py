"""Everything on the page of one file or folder."""

import csv
import json
import re
import time

from openlore.base.text import printable
from openlore.documents.front_matter import split_front_matter
from openlore.documents.text import read_text
from openlore.vfs.errors import not_found
from openlore.vfs.source import Kind
from openlore.vfs.tree import Tree, VirtualPath
from openlore.web.locations import IMAGE_TYPES, page_url, suffix_of
from openlore.web.reader.content import markdown, sheet
from openlore.web.reader.content.highlight import highlight_lines, language_of
from openlore.web.reader.content.links import Relinker
from openlore.web.reader.content.navigation import Json, branch, entries, link_to

MAX_SHOWN = 1024 * 1024
MAX_LINES = 20_000
PAGE_SIZE = 500
MARKDOWN_SUFFIXES = ("md", "markdown", "mdx")
_INTRODUCTIONS = ("readme.md", "readme.markdown", "index.md")
_JSON_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|\{\s*\}|\[\s*\]|[{}\[\],:]|[^\s{}\[\],:"]+')


def describe_page(tree: Tree, path: str, as_source: bool, page_number: int) -> Json:
    """`kind` names the template that shows the rest. Only `html` is markup; all else is text."""
    node = tree.lookup(path)
    if node.kind not in (Kind.FILE, Kind.DIRECTORY):
        raise not_found()
    page: Json = {
        "path": node.path,
        "name": printable(node.name) or "All files",
        "title": None,
        "notice": None,
        "url": page_url(node.path, node.is_directory),
        "crumbs": _crumbs(node.path),
        "tree": branch(tree, "/", node.path),
        "has_source": suffix_of(node.path)
        in (*MARKDOWN_SUFFIXES, "html", "htm", "csv", "tsv", "svg"),
        **_size_and_date(node),
    }
    return page | (_folder(node, page_number) if node.is_directory else _file(node, as_source))


def _crumbs(path: str) -> list[Json]:
    parents = [path[:at] for at, char in enumerate(path) if char == "/"] if path != "/" else []
    return [
        {"name": printable(parent.rpartition("/")[2]) or "All files", "url": page_url(parent, True)}
        for parent in parents
    ]


def _size_and_date(node: VirtualPath) -> Json:
    stat = node.stat()
    date = time.strftime("%Y-%m-%d", time.gmtime(stat.mtime)) if stat.mtime else ""
    return {"size": None if node.is_directory else stat.size, "date": date}


def _folder(node: VirtualPath, page_number: int) -> Json:
    listed = entries(node)
    page_count = max(1, -(-len(listed) // PAGE_SIZE))
    page_number = min(max(page_number, 1), page_count)
    rows = []
    for entry, target in listed[(page_number - 1) * PAGE_SIZE :][:PAGE_SIZE]:
        try:
            rows.append(link_to(entry, target.is_directory) | _size_and_date(target))
        except OSError:
            continue
    by_name = {entry.name.lower(): target for entry, target in listed if not target.is_directory}
    readme = next((by_name[name] for name in _INTRODUCTIONS if name in by_name), None)
    return {
        "kind": "folder",
        "rows": rows,
        "page_number": page_number,
        "page_count": page_count,
        "readme": readme and _introduction(readme),
    }


def _introduction(node: VirtualPath) -> str | None:
    try:
        text, cut = read_text(node, MAX_SHOWN)
    except OSError:
        return None
    return None if not text or cut else str(_markdown(node, text)["html"])


def _file(node: VirtualPath, as_source: bool) -> Json:
    suffix = suffix_of(node.path)
    if not as_source and suffix in IMAGE_TYPES:
        return {"kind": "image"}
    if not as_source and suffix in ("html", "htm"):
        return {"kind": "artifact", "docset": node.mount and node.mount.at}
    text, cut = read_text(node, MAX_SHOWN)
    if text is None or suffix == "pdf":
        return {"kind": "binary", "is_pdf": suffix == "pdf"}
    if not text:
        return {"kind": "empty"}
    page: Json = {"notice": "This file is long, so only its start is shown." if cut else None}
    if as_source:
        return page | _source(node, text)
    if suffix in MARKDOWN_SUFFIXES:
        return page | _markdown(node, text)
    if suffix in ("csv", "tsv"):
        return page | _sheet(node, text, cut)
    if suffix == "json" and (indented := _indented_json(text)):
        return page | _source(node, indented) | {"kind": "json", "has_source": True}
    return page | _source(node, text)


def _markdown(node: VirtualPath, text: str) -> Json:
    facts, body = split_front_matter(text)
    first_line = text.count("\n") - body.count("\n") + 1
    rendered = markdown.render(body, Relinker(node.tree, node.path), first_line)
    heading = next((heading.text for heading in rendered.headings if heading.level == 1), None)
    return {
        "kind": "markdown",
        "title": dict(facts).get("title") or heading,
        "facts": facts,
        "html": rendered.html,
        "outline": rendered.outline(),
    }


def _sheet(node: VirtualPath, text: str, cut: bool) -> Json:
    try:
        html, rows_left = sheet.render(text, tabs=suffix_of(node.path) == "tsv", partial=cut)
    except csv.Error as error:
        return _source(node, text) | {"notice": f"This file cannot be read as a table: {error}."}
    notice = {"notice": f"Only the first {sheet.MAX_ROWS:,} rows are shown."} if rows_left else {}
    return {"kind": "sheet", "html": html, **notice}


def _source(node: VirtualPath, text: str) -> Json:
    lines = highlight_lines(text, language_of(node.name))
    html = "".join(
        f'<span class="line" id="L{n}"><a href="#L{n}" data-number="{n}" tabindex="-1" '
        f'aria-hidden="true"></a>{line}\n</span>'
        for n, line in enumerate(lines[:MAX_LINES], 1)
    )
    notice = f"Only the first {MAX_LINES:,} lines are shown."
    return {"kind": "source", "html": html, **({"notice": notice} if lines[MAX_LINES:] else {})}


def _indented_json(text: str) -> str | None:
    """Lay out JSON that was saved on one line. Going by tokens keeps every digit and key."""
    if "\n" in text.strip() or len(text) <= 100:
        return None
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return None
    pieces, depth = [], 0
    for token in _JSON_TOKEN.findall(text):
        depth += (token in ("{", "[")) - (token in ("}", "]"))
        margin = "\n" + "  " * min(depth, 40)
        if token in ("{", "[", ","):
            pieces.append(token + margin)
        elif token in ("}", "]"):
            pieces.append(margin + token)
        else:
            pieces.append(": " if token == ":" else token)
    return "".join(pieces)
