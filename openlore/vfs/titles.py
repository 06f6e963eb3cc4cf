"""A document's title and metadata from its first bytes, for lists of many files."""

import html
import re

from openlore.documents.formats import format_of, parse_text
from openlore.documents.front_matter import FrontMatter
from openlore.documents.text import read_text
from openlore.vfs.path import VirtualPath

#: Formats whose text is a page of prose. `.txt` files may be, too.
PROSE_FORMATS = ("markdown", "rst", "asciidoc")
#: The names, without extensions and in order of preference, of a page that introduces its folder.
INDEX_STEMS = ("index", "_index", "readme")

_HEAD_SIZES = (4096, 65536)
_LONGEST_TITLE = 200
_HTML_TITLE = re.compile(r"<title[^<>]{0,200}>([^<]{1,1000})</title", re.I)


def is_page(name: str) -> bool:
    """Whether a file of this name is a document for people, and not data, code or a picture."""
    return format_of(name) != "text" or name.lower().endswith(".txt")


def read_title(file: VirtualPath) -> tuple[str, FrontMatter]:
    """The title, which may be empty, and the front matter. It never raises or converts a file."""
    found = format_of(file.name)
    if file.original or not (found in (*PROSE_FORMATS, "html") or file.name.endswith(".txt")):
        return "", FrontMatter()
    title, front_matter = "", FrontMatter()
    for size in _HEAD_SIZES:
        try:
            text, is_cut = read_text(file, size)
        except OSError:
            break
        if found == "html":
            match = _HTML_TITLE.search(text or "")
            title = html.unescape(match[1]) if match else ""
        else:
            document = parse_text(file.name, text or "")
            title, front_matter = document.title, document.front_matter
        is_unclosed = (text or "").startswith(("---", "+++")) and not front_matter.length
        if not is_cut or (title and not is_unclosed):
            break
    return " ".join(title.split())[:_LONGEST_TITLE], front_matter


def index_among(entries: list[VirtualPath]) -> VirtualPath | None:
    """The page that introduces the folder with these entries."""
    pages = [
        (INDEX_STEMS.index(stem), format_of(entry.name) != "markdown", entry.name, entry)
        for entry in entries
        if (stem := entry.name.partition(".")[0].lower()) in INDEX_STEMS
        and not entry.is_directory
        and (format_of(entry.name) in (*PROSE_FORMATS, "html") or entry.name.endswith(".txt"))
    ]
    return min(pages, key=lambda page: page[:3])[3] if pages else None
