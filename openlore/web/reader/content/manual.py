"""A manual's own order of pages: the `nav` of mkdocs.yml, a SUMMARY.md, or Sphinx's toctrees."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from attrs import Factory, define

from openlore.documents.formats import parse_text
from openlore.documents.text import read_text
from openlore.vfs.path import VirtualPath
from openlore.vfs.source import below
from openlore.vfs.tree import Tree

_MAX_SIZE = 1024 * 1024
_MAX_DEPTH = 30
_SPHINX_SUFFIXES = (".rst", ".txt", ".md", ".rst.txt")
_SPHINX_ROOTS = ("contents", "index")
# The body of the directive, in reStructuredText and in MyST.
_TOCTREE = re.compile(
    r"^( *)\.\. toctree::.*\n((?:(?:\1[ \t].*)?\n)*)"
    r"|^ *[`:]{3,}\{toctree\}.*\n((?:(?! *[`:]{3}).*\n)*)",
    re.M,
)
_TITLED = re.compile(r"([^<]*)<([^<>]+)>")


@define(slots=False)
class Manual:
    """Pages in reading order, by path. They need not all exist."""

    #: For each page, the title that the manual gives it, or an empty one.
    pages: dict[str, str] = Factory(dict)
    #: The titles of the sections that stand for whole folders.
    folder_titles: dict[str, str] = Factory(dict)

    @cached_property
    def ranks(self) -> dict[str, int]:
        """The position of each page, and for each folder that of its first page."""
        ranks: dict[str, int] = {}
        for rank, path in enumerate(self.pages):
            while path and path not in ranks:
                ranks[path] = rank
                path = path.rpartition("/")[0]
        return ranks

    def title_of(self, path: str) -> str:
        return self.pages.get(path) or self.folder_titles.get(path, "")


def manual_at(folder: VirtualPath, near: str, beside: Sequence[str] = ()) -> Manual | None:
    """The manual whose table of contents lies in `folder`.

    Sphinx spreads its table over many pages, so only those that can matter to `near` are read.
    `beside` has the folder's name on the host, and the text of a mkdocs.yml beside it there.
    """
    if beside and (manual := _mkdocs(folder, beside[1], served_as=beside[0])):
        return manual
    for name in ("mkdocs.yml", "mkdocs.yaml"):
        if (text := _text(folder.child(name))) and (manual := _mkdocs(folder, text)):
            return manual
    if text := _text(folder.child("SUMMARY.md")):
        links = [link for link in parse_text("SUMMARY.md", text).links if link.kind == "url"]
        targets = (unquote(link.target.partition("#")[0]) for link in links if not link.is_external)
        if len(pages := {_joined(folder.path, target): "" for target in targets if target}) > 1:
            return Manual(pages)
    for stem in _SPHINX_ROOTS:
        if root := _sphinx_page(folder.tree, _joined(folder.path, stem)):
            manual = Manual({root.path: ""})
            _follow_toctrees(root, folder.path, near, manual, 0)
            if len(manual.pages) > 1:
                return manual
    return None


def _text(file: VirtualPath) -> str:
    try:
        return (read_text(file, _MAX_SIZE)[0] or "") if file.isfile() else ""
    except OSError:
        return ""


def _joined(folder: str, path: str) -> str:
    return "/" + posixpath.normpath(f"{folder}/{path}").lstrip("/")


def _mkdocs(folder: VirtualPath, text: str, served_as: str = "") -> Manual | None:
    from openlore.documents.yaml_values import BadYaml, read_yaml

    try:
        config = next(iter(read_yaml(text)), None)
    except BadYaml:
        return None
    if not isinstance(config, dict) or not isinstance(config.get("nav"), list):
        return None
    docs_dir = posixpath.normpath(str(config.get("docs_dir", "docs")))
    if served_as and docs_dir != served_as:
        return None
    root, manual = _joined(folder.path, docs_dir), Manual()
    root = root if folder.tree.is_directory(root) and not served_as else folder.path

    def add(item: Any, title: str) -> list[str]:
        if isinstance(item, str):
            manual.pages.setdefault(path := _joined(root, item), title)
            return [] if "://" in item else [path]
        pairs = item.items() if isinstance(item, dict) else [("", each) for each in item]
        paths = [path for name, each in pairs for path in add(each, name)]
        if title and paths:
            # An outer section comes later, and is the better name for a folder that both fill.
            manual.folder_titles[posixpath.commonpath(map(posixpath.dirname, paths))] = title
        return paths

    add(config["nav"], "")
    manual.folder_titles.pop(root, None)
    return manual


def _sphinx_page(tree: Tree, stem: str, likely: str = "") -> VirtualPath | None:
    for suffix in ("" if stem.endswith(_SPHINX_SUFFIXES) else likely or ".rst", *_SPHINX_SUFFIXES):
        with suppress(OSError):
            if (page := tree.lookup(stem + suffix)).isfile():
                return page
    return None


def _follow_toctrees(page: VirtualPath, root: str, near: str, manual: Manual, depth: int) -> None:
    for title, stem in _toctree_entries(page, root):
        child = _sphinx_page(page.tree, stem, posixpath.splitext(page.name)[1])
        if child is None or child.path in manual.pages:
            continue
        manual.pages[child.path] = title
        folder = posixpath.dirname(child.path)
        is_near = folder == posixpath.dirname(near) or below(
            near, posixpath.splitext(child.path)[0]
        )
        if depth < _MAX_DEPTH and (is_near or child.name.startswith("index.")):
            _follow_toctrees(child, root, near, manual, depth + 1)


def _toctree_entries(page: VirtualPath, root: str) -> Iterator[tuple[str, str]]:
    """The title and the path, less its extension, of each entry. Patterns are expanded."""
    if "toctree" not in (text := _text(page)):
        return
    for match in _TOCTREE.finditer(text + "\n"):
        for line in map(str.strip, (match[2] or match[3] or "").split("\n")):
            if not line or line.startswith(":") or "://" in line:
                continue
            titled = _TITLED.fullmatch(line)
            title, name = (titled[1].strip(), titled[2]) if titled else ("", line)
            stem = _joined(root if name.startswith("/") else posixpath.dirname(page.path), name)
            yield from ((title, each) for each in _expanded(page.tree, stem))


def _expanded(tree: Tree, pattern: str) -> list[str]:
    if "*" not in pattern:
        return [pattern]
    folder, name = posixpath.split(pattern)
    found = []
    for parent in _expanded(tree, folder):
        with suppress(OSError):
            names = tree.lookup(parent).listdir()
            found += [f"{parent}/{n}" for n in names if fnmatchcase(n.partition(".")[0], name)]
    return found
