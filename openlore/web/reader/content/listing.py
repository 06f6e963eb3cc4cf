"""The entries of a folder, and the filter over all file names."""

import heapq
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from openlore.base.text import printable
from openlore.vfs.path import VirtualPath
from openlore.vfs.source import Kind
from openlore.vfs.tree import Tree
from openlore.vfs.view import SCRATCH
from openlore.web.locations import page_url

MAX_MATCHES = 100

Json = dict[str, Any]


def entries(folder: VirtualPath) -> list[VirtualPath]:
    """A folder's entries without text forms: folders first, then by name with numbers in order."""
    keyed = []
    for entry in folder.children():
        with suppress(OSError):
            if entry.path != SCRATCH and not entry.original:
                keyed.append((not entry.isdir(), _natural(entry.name), entry.name, entry))
    return [item[3] for item in sorted(keyed, key=lambda item: item[:3])]


def link_to(entry: VirtualPath) -> Json:
    """What a template needs to link to a file or a folder."""
    is_folder = entry.isdir()
    url = page_url(entry.path, is_folder)
    return {"name": printable(entry.name), "url": url, "folder": is_folder}


def files(tree: Tree) -> Iterator[VirtualPath]:
    """Every real file of the view."""
    found = tree.lookup("/").walk(lambda folder: folder.path != SCRATCH)
    return (file for file in found if file.kind is Kind.FILE and not file.original)


def crumbs(path: str) -> list[Json]:
    """Links to the folders above `path`, the outermost first."""
    parents = [path[:at] for at, char in enumerate(path) if char == "/"] if path != "/" else []
    return [
        {"name": printable(parent.rpartition("/")[2]) or "All files", "url": page_url(parent, True)}
        for parent in parents
    ]


def matching_files(tree: Tree, query: str) -> Json:
    """Files whose path holds every word; first those whose own name does."""
    words = _folded(query).split()
    found = [file for file in files(tree) if all(word in _folded(file.path) for word in words)]

    def rank(file: VirtualPath) -> tuple[int, int, str]:
        return sum(word not in _folded(file.name) for word in words), len(file.path), file.path

    items = [
        link_to(file) | {"parent": printable(file.path.rpartition("/")[0] or "/")}
        for file in heapq.nsmallest(MAX_MATCHES, found, key=rank)
    ]
    return {"entries": items, "more": len(found) - len(items)}


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def _natural(name: str) -> str:
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), name.casefold())
