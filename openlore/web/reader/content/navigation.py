"""Listings: the tree beside each page, its filter, and the entries of a folder."""

import heapq
import re
from collections.abc import Iterator
from typing import Any

from openlore.base.text import printable
from openlore.vfs.source import Kind, below
from openlore.vfs.tree import Tree, VirtualPath
from openlore.vfs.view import SCRATCH
from openlore.web.locations import page_url, quoted

MAX_BRANCH = 300
MAX_MATCHES = 100

Json = dict[str, Any]


def entries(folder: VirtualPath) -> list[tuple[VirtualPath, VirtualPath]]:
    """Each entry with what it leads to: folders first, then in the order that people count."""
    found = []
    for node in folder.children():
        try:
            if node.path != SCRATCH:
                found.append((node, node.follow()))
        except OSError:
            continue
    return sorted(found, key=lambda pair: (not pair[1].is_directory, _natural(pair[0].name)))


def link_to(node: VirtualPath, is_directory: bool) -> Json:
    url = page_url(node.path, is_directory)
    return {"name": printable(node.name), "url": url, "folder": is_directory}


def files(tree: Tree) -> Iterator[VirtualPath]:
    return (node for node in tree.lookup("/").walk() if node.kind is Kind.FILE)


def branch(tree: Tree, folder: str, current: str | None = None) -> Json:
    """The entries of `folder`, unfolded along the way to `current`."""
    node = tree.lookup(folder)
    listed = entries(node)
    items = []
    for index, (entry, target) in enumerate(listed):
        on_the_way = current is not None and below(current, entry.path) is not None
        if index >= MAX_BRANCH and not on_the_way:
            continue
        item = link_to(entry, target.is_directory)
        item |= {"path": quoted(entry.path), "current": entry.path == current, "inside": None}
        if entry.is_directory and (on_the_way or (current is not None and len(listed) == 1)):
            item["inside"] = branch(tree, entry.path, current)
        items.append(item)
    return {"entries": items, "more": len(listed) - len(items), "url": page_url(node.path, True)}


def matching_files(tree: Tree, query: str) -> Json:
    """Files whose path holds every word; first those whose own name does."""
    words = query.casefold().split()
    found = [node for node in files(tree) if all(word in node.path.casefold() for word in words)]

    def rank(node: VirtualPath) -> tuple[int, int, str]:
        return sum(word not in node.name.casefold() for word in words), len(node.path), node.path

    items = [
        link_to(node, False) | {"parent": printable(node.path.rpartition("/")[0] or "/")}
        for node in heapq.nsmallest(MAX_MATCHES, found, key=rank)
    ]
    return {"entries": items, "more": len(found) - len(items)}


def _natural(name: str) -> str:
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), name.casefold())
