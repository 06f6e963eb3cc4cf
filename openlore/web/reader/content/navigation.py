"""The tree beside each page, with titles and in the manual's order, and a page's neighbours."""

import json
import math
from collections import Counter
from contextlib import suppress
from html import unescape
from typing import NamedTuple

from openlore.base.text import printable
from openlore.documents.formats import format_of
from openlore.documents.model import Link
from openlore.documents.text import read_text
from openlore.vfs.documents import LinkResolver
from openlore.vfs.path import VirtualPath
from openlore.vfs.source import below
from openlore.vfs.titles import index_among, is_page, read_title
from openlore.vfs.tree import Tree
from openlore.web.locations import page_url, quoted
from openlore.web.reader.content.html_pages import head_links, reading_order
from openlore.web.reader.content.links import link_pattern
from openlore.web.reader.content.listing import Json, entries, link_to
from openlore.web.reader.content.manual import Manual, manual_at

#: The most entries of one folder that the tree shows.
MAX_BRANCH = 100
# Positions in front matter count only in folders up to this size, since every page must be read.
_MAX_POSITIONED = 300
_POSITION_KEYS = ("sidebar_position", "nav_order", "weight", "order")
_MAX_FOLDERS_CROSSED = 20


class _Label(NamedTuple):
    title: str = ""
    position: float = math.inf


class Navigation:
    """Orders and names the entries of folders. It remembers what it reads: make one for each job.

    `near` is the path that the viewer is at. `mkdocs` is as `project_files.mkdocs_files` gives it.
    """

    def __init__(self, tree: Tree, near: str, mkdocs: Json | None = None) -> None:
        self._near = near
        self._mkdocs = mkdocs or {}
        # With a read hook, every file that is opened runs a program.
        self._may_read = tree.before_read is None
        self._manuals: dict[str, Manual | None] = {}
        self._labels: dict[str, _Label] = {}
        self._ordered: dict[str, list[VirtualPath]] = {}

    def title(self, entry: VirtualPath) -> str:
        """The title of a page or a folder; empty if it has none."""
        manual = self._manual(entry.parent())
        is_mounted = entry.path in entry.tree.mounts and entry.is_directory
        named = manual and manual.title_of(entry.path)
        return "" if is_mounted else printable(named or self._label(entry).title)

    def ordered(self, folder: VirtualPath) -> list[VirtualPath]:
        """A folder's entries: in the manual's order, then by stated position, then by name."""
        if folder.path not in self._ordered:
            found, manual = entries(folder), self._manual(folder)
            ranks, index = manual.ranks if manual else {}, index_among(found)
            ranks = ranks or (reading_order(found, index) if self._may_read else {})
            is_small = len(found) <= _MAX_POSITIONED

            def key(entry: VirtualPath) -> tuple[float, float]:
                if entry is index or entry.path in ranks:
                    return (-1 if entry is index else ranks[entry.path]), 0
                return math.inf, self._label(entry).position if is_small else math.inf

            self._ordered[folder.path] = sorted(found, key=key)
        return self._ordered[folder.path]

    def branch(self, folder: VirtualPath, current: str | None) -> Json:
        """The entries of `folder`, unfolded along the way to `current`."""
        listed = self.ordered(folder)
        on_the_way = [bool(current) and below(current or "", e.path) is not None for e in listed]
        at = on_the_way.index(True) if True in on_the_way else 0
        start = max(0, min(at - MAX_BRANCH // 2, len(listed) - MAX_BRANCH))
        items = []
        for entry, is_above in [*zip(listed, on_the_way, strict=True)][start : start + MAX_BRANCH]:
            item = link_to(entry) | {"path": quoted(entry.path), "current": entry.path == current}
            item |= {"title": self.title(entry) or item["name"], "inside": None}
            if entry.is_directory and (is_above or (current is not None and len(listed) == 1)):
                with suppress(OSError):
                    item["inside"] = self.branch(entry, current)
            items.append(item)
        repeats = Counter(item["title"] for item in items)
        for item in items:
            if repeats[item["title"]] > 1 and item["title"] != item["name"]:
                item["title"] += f" ({item['name']})"
        more = len(listed) - len(items)
        return {"entries": items, "more": more, "url": page_url(folder.path, True)}

    def neighbour(self, page: VirtualPath, step: int) -> VirtualPath | None:
        """The page after `page` if `step` is 1, or before it if -1."""
        if format_of(page.name) == "html" and (links := head_links(page)):
            url = links.get("next" if step == 1 else "prev")
            target = url and LinkResolver(page.tree).resolve(page.path, Link("url", unescape(url)))
            return page.tree.lookup(target.path) if target else None
        manual = self._manual(page.parent())
        if manual and page.path in manual.pages:
            paths = list(manual.pages)[::step]
            later = (path for path in paths[paths.index(page.path) + 1 :] if page.tree.exists(path))
            return next(map(page.tree.lookup, later), None)
        return self._next_in_tree(page, step)

    def _next_in_tree(self, page: VirtualPath, step: int) -> VirtualPath | None:
        here, crossed = page, 0
        while here.path not in page.tree.mounts and here.path != "/":
            siblings = self.ordered(here.parent())[::step]
            pending = siblings[siblings.index(here) + 1 :][::-1] if here in siblings else []
            while pending and crossed < _MAX_FOLDERS_CROSSED:
                if (entry := pending.pop()).is_directory:
                    crossed += 1
                    pending += self.ordered(entry)[::-step]
                elif is_page(entry.name):
                    return entry
            if pending:
                break
            here = here.parent()
        return None

    def _manual(self, folder: VirtualPath) -> Manual | None:
        """The outermost manual that has pages in `folder`."""
        if folder.path not in self._manuals:
            outer = self._manual(folder.parent()) if folder.path != "/" else None
            if outer is None or folder.path not in outer.ranks:
                beside = self._mkdocs.get(folder.path, ())
                outer = manual_at(folder, self._near, beside) if self._may_read else None
            self._manuals[folder.path] = outer
        return self._manuals[folder.path]

    def _label(self, entry: VirtualPath) -> _Label:
        if entry.path not in self._labels:
            self._labels[entry.path] = _Label()
            with suppress(OSError):
                if self._may_read:
                    read = _folder_label if entry.isdir() else _file_label
                    self._labels[entry.path] = read(entry)
        return self._labels[entry.path]


def branch(tree: Tree, folder: str, current: str | None = None, mkdocs: Json | None = None) -> Json:
    """The entries of `folder` for the sidebar, unfolded along the way to `current`."""
    return Navigation(tree, current or folder, mkdocs).branch(tree.lookup(folder), current)


def surroundings(tree: Tree, path: str, mkdocs: Json | None = None) -> Json:
    """The whole sidebar of a page, its neighbours, and the pattern of a link to it."""
    page = tree.lookup(path)
    page = page.original or page
    navigation = Navigation(tree, page.path, mkdocs)
    found: Json = {"tree": navigation.branch(tree.lookup("/"), page.path), "pattern": None}
    for name, step in (("previous", -1), ("next", 1)):
        found[name] = None
        with suppress(OSError):
            if page.isfile() and is_page(page.name) and (other := navigation.neighbour(page, step)):
                found[name] = link_to(other) | {"title": navigation.title(other)}
    if tree.before_read is None and page.path != "/":
        found["pattern"] = link_pattern(page)
    return found


def _file_label(file: VirtualPath) -> _Label:
    title, front_matter = read_title(file)
    positions = (_number(front_matter.get(key)) for key in _POSITION_KEYS)
    return _Label(front_matter.get("sidebar_label") or title, min(positions))


def _folder_label(folder: VirtualPath) -> _Label:
    """From Docusaurus's `_category_.json`, or else from an index page. A README names no folder."""
    if (category := folder.child("_category_.json")).exists():
        with suppress(ValueError, AttributeError, RecursionError):
            fields = json.loads(read_text(category, 65536)[0] or "")
            return _Label(str(fields.get("label", "")), _number(str(fields.get("position"))))
    names = ("index.md", "index.mdx", "_index.md", "index.rst", "index.txt", "index.rst.txt")
    index = next((file for file in map(folder.child, names) if file.exists()), None)
    return _file_label(index) if index else _Label()


def _number(text: str) -> float:
    try:
        return number if math.isfinite(number := float(text)) else math.inf
    except ValueError:
        return math.inf
