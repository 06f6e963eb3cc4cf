"""Everything on the page of one file or folder."""

import csv
import json
import re
import time
from contextlib import suppress
from typing import Any

from openlore.base.text import printable
from openlore.documents import sheet
from openlore.documents.formats import format_of, parse_text
from openlore.documents.highlight import highlight_lines, language_of
from openlore.documents.model import Document
from openlore.documents.text import read_text
from openlore.vfs.documents import restore_labels, saved_labels, with_includes
from openlore.vfs.errors import describe, not_found
from openlore.vfs.path import VirtualPath
from openlore.vfs.titles import PROSE_FORMATS, index_among
from openlore.vfs.tree import Tree
from openlore.web.locations import IMAGE_TYPES, page_url, suffix_of
from openlore.web.marks import with_marks
from openlore.web.reader.content.html_pages import is_manual_page
from openlore.web.reader.content.links import render
from openlore.web.reader.content.listing import Json, crumbs, entries, link_to
from openlore.web.reader.content.navigation import Navigation
from openlore.web.reader.content.notebooks import with_pictures

MAX_SHOWN = 1024 * 1024
MAX_LINES = 20_000
MAX_OUTLINE = 300
PAGE_SIZE = 500
_CUT = "This file is long, so only its start is shown."
# Fields for a site generator, which tell a reader nothing.
_LAYOUT_FIELDS = re.compile(
    r"sidebar.*|pagination_.*|hide.*|toc.*|slug|layout|template|weight|order|nav_order|outline"
)
_JSON_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|\{\s*\}|\[\s*\]|[{}\[\],:]|[^\s{}\[\],:"]+')


def describe_page(
    tree: Tree,
    path: str,
    show: str = "",
    page_number: int = 1,
    hit: tuple[list[str], int, int] | None = None,
) -> Json:
    """What the page of `path` shows. `kind` picks the template; only `html` fields are markup.

    `show` is `source` for numbered lines, `original` to run an HTML page, or empty. `hit` has the
    words and the first and last line of a search hit, which are marked.
    """
    shown = tree.lookup(path)
    file = shown.original or shown
    if not (file.isfile() or file.isdir()):
        raise not_found()
    page: Json = {
        "path": file.path,
        "name": printable(file.name) or "All files",
        "title": None,
        "notice": None,
        "url": page_url(file.path, file.is_directory),
        "crumbs": crumbs(file.path),
        "writable": bool(file.mount and file.mount.writable),
        "has_source": False,
        "has_includes": False,
        "original": None,
        "shows_original": shown.original is None,
        **_size_and_date(file),
    }
    if file.is_directory:
        return page | _folder(file, page_number)
    page |= _text_form(shown, show) if shown.original else _file(file, show)
    if hit and "html" in page:
        page["html"] = with_marks(page["html"], *hit)
    return page


def describe_with_labels(tree: Tree, labels: bytes, *arguments: Any) -> tuple[Json, bytes | None]:
    """`describe_page`, given the cross-reference labels that an earlier call found.

    Also gives the labels if they have changed. Reading those of a manual takes long enough for the
    worker to be retired, so the daemon keeps them.
    """
    if labels:
        restore_labels(labels)
    page, now = describe_page(tree, *arguments), saved_labels()
    return page, None if now == labels else now


def source_html(name: str, text: str) -> str:
    """Highlighted lines, each with a link to itself."""
    lines = highlight_lines(text, language_of(name.rpartition("/")[2]))
    return "".join(
        f'<span class="line" id="L{n}"><a href="#L{n}" data-number="{n}" tabindex="-1" '
        f'aria-hidden="true"></a>{line}\n</span>'
        for n, line in enumerate(lines[:MAX_LINES], 1)
    )


def _size_and_date(entry: VirtualPath) -> Json:
    stat = entry.follow().stat()
    is_date = 0 < stat.mtime < 2**37
    date = time.strftime("%Y-%m-%d", time.gmtime(stat.mtime)) if is_date else ""
    return {"size": None if entry.isdir() else stat.size, "date": date}


def _folder(folder: VirtualPath, page_number: int) -> Json:
    listed, navigation = entries(folder), Navigation(folder.tree, folder.path)
    page_count = max(1, -(-len(listed) // PAGE_SIZE))
    page_number = min(max(page_number, 1), page_count)
    rows = []
    for entry in listed[(page_number - 1) * PAGE_SIZE :][:PAGE_SIZE]:
        with suppress(OSError):
            rows.append(
                link_to(entry) | {"title": navigation.title(entry), **_size_and_date(entry)}
            )
    page = {"kind": "folder", "rows": rows, "page_number": page_number, "page_count": page_count}
    introduction: Json = {}
    with suppress(OSError):
        if index := index_among(listed):
            introduction = _file(index.follow(), "")
    is_shown = introduction.get("kind") == "document" and not introduction["notice"]
    return page | {"readme": introduction["html"] if is_shown else None}


def _file(file: VirtualPath, show: str) -> Json:
    suffix, is_html = suffix_of(file.path), format_of(file.name) == "html"
    if show != "source":
        if suffix in IMAGE_TYPES:
            return {"kind": "image", "has_source": suffix == "svg"}
        if is_html and (show == "original" or not is_manual_page(file)):
            return {"kind": "artifact", "docset": file.mount and file.mount.at, "has_source": True}
        if form := file.tree.text_form(file):
            return _text_form(form, show)
    text, is_cut = read_text(file, MAX_SHOWN)
    if text is None:
        return {"kind": "binary"}
    if not text:
        return {"kind": "empty"}
    page: Json = {"notice": _CUT if is_cut else None}
    if show == "source":
        return page | _source(file, text)
    if suffix in ("csv", "tsv"):
        return page | _sheet(file, text, is_cut) | {"has_source": True}
    if suffix == "json" and (indented := _indented_json(text)):
        return page | _source(file, indented) | {"kind": "json", "has_source": True}
    document = parse_text(file.path, text)
    if document.format not in PROSE_FORMATS:
        return page | _source(file, text)
    return page | _document(with_includes(document, file.tree), file) | {"has_source": True}


def _text_form(form: VirtualPath, show: str) -> Json:
    """The page of an HTML, PDF, Office, notebook or OpenAPI file, made from its Markdown."""
    assert form.original is not None
    found = format_of(form.original.name)
    page: Json = {"original": found, "has_source": found in ("html", "notebook", "text")}
    try:
        text, is_cut = read_text(form, MAX_SHOWN)
    except OSError as error:
        notice = f"The text of this file cannot be read: {describe(error)}."
        return page | {"kind": "binary", "notice": notice}
    page["notice"] = _CUT if is_cut else None
    if show == "source":
        return page | _source(form, text or "")
    if found == "notebook":
        text = with_pictures(text or "", form.original)
    document = parse_text(form.path, text or "", is_converted=True)
    return page | _document(document, form.original) | {"facts": []}


def _document(document: Document, file: VirtualPath) -> Json:
    facts = document.front_matter.facts()
    has_heading = any(s.level == 1 or s.title == document.title for s in document.sections[:1])
    facts = [fact for fact in facts if has_heading or fact[0].lower() != "title"]
    return {
        "kind": "document",
        "title": document.title,
        "heading": "" if has_heading else document.front_matter.get("title"),
        "facts": [fact for fact in facts if not _LAYOUT_FIELDS.fullmatch(fact[0])],
        "html": render(document, file.tree, file.path),
        "outline": _outline(document),
        "has_includes": document.origins is not None,
    }


def _outline(document: Document) -> list[Json]:
    """Three levels of headings, without a lone title above them."""
    # A reference page can have hundreds of definitions, but in OpenAPI they are the operations.
    is_api = document.is_converted and format_of(document.name.removesuffix(".md")) == "text"
    headings = [section for section in document.sections if is_api or not section.is_definition]
    if headings and all(other.level > headings[0].level for other in headings[1:]):
        headings = headings[1:]
    top = min((heading.level for heading in headings), default=0)
    return [
        {"depth": heading.level - top, "text": heading.title, "anchor": heading.anchor}
        for heading in headings
        if heading.level - top < 3 and heading.title
    ][:MAX_OUTLINE]


def _sheet(file: VirtualPath, text: str, cut: bool) -> Json:
    try:
        html, rows_left = sheet.render(text, tabs=suffix_of(file.path) == "tsv", partial=cut)
    except csv.Error as error:
        return _source(file, text) | {"notice": f"This file cannot be read as a table: {error}."}
    notice = {"notice": f"Only the first {sheet.MAX_ROWS:,} rows are shown."} if rows_left else {}
    return {"kind": "sheet", "html": html, **notice}


def _source(file: VirtualPath, text: str) -> Json:
    page = {"kind": "source", "html": source_html(file.name, text)}
    is_cut = text.removesuffix("\n").count("\n") >= MAX_LINES
    return page | ({"notice": f"Only the first {MAX_LINES:,} lines are shown."} if is_cut else {})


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
