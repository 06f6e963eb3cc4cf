"""The document model over a tree: loading files, their includes, and where their links lead.

Everything is read through the tree, so nothing outside the caller's view can show.
"""

import errno
import posixpath
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from urllib.parse import unquote

from attrs import astuple, frozen

from openlore.base.messages import pack, unpack
from openlore.documents.errors import NotText
from openlore.documents.formats import TEXT_FORM_SUFFIX, format_of, parse_text
from openlore.documents.front_matter import MAX_SIZE, FrontMatter
from openlore.documents.model import Document, Label, Link
from openlore.documents.text import read_text, text_of
from openlore.vfs.errors import failure
from openlore.vfs.path import VirtualPath
from openlore.vfs.source import Kind
from openlore.vfs.tree import Tree

MAX_INCLUDED_SIZE = 4 * 1024 * 1024
#: The most files that are looked through for a wikilink's page or a cross-reference's name.
MAX_SEARCHED = 50_000
_PAGE_EXTENSIONS = (".md", ".mdx", ".rst", ".txt", ".rst.txt", ".adoc", ".html", ".ipynb")
_INDEXES = ("index.md", "index.mdx", "README.md", "index.rst", "index.txt", "index.html")
_SPHINX_ROOT_FILES = ("conf.py", "contents.rst", "contents.txt", "contents.rst.txt")
_ANY_OBJECT = ("obj", "any", "data", "const", "attr", "class", "func", "meth", "exc")

#: By host path: the size and time of a file, and its labels. It lasts as long as the worker.
_labels: dict[str, tuple[tuple[int, float], list[Label]]] = {}


def load(file: VirtualPath, expand_includes: bool = False) -> Document:
    """The document of a file, or of its text form if it has one. Its `name` is that one's path.

    Raises `OSError`, whose reason is the cause, also for a file that is binary or damaged.
    """
    file = file.follow()
    file = file.tree.text_form(file) or file
    if (text := text_of(file.getContent())) is None:
        raise failure(errno.EINVAL, str(NotText()))
    document = parse_text(file.path, text, is_converted=file.original is not None)
    return with_includes(document, file.tree) if expand_includes else document


def load_front_matter(file: VirtualPath) -> FrontMatter:
    """As `load(file).front_matter`, reading only the start. A binary file has none."""
    file = file.tree.text_form(file) or file
    text = read_text(file, MAX_SIZE)[0] or ""
    if text.startswith(("---", "+++")):
        return FrontMatter.of(text)
    return parse_text(file.name, text).front_matter


def with_includes(document: Document, tree: Tree) -> Document:
    """`document`, whose name is its path in `tree`, with the includes that the tree holds."""
    from openlore.documents.includes import expand

    return expand(document, partial(_read_included, tree))


def _read_included(tree: Tree, including: str, target: str) -> tuple[str, str] | None:
    """Tools count a target from the page, the manual or the project, so try each folder upward."""
    target = target.removeprefix("@site").removeprefix("@").lstrip("/")
    candidates = [f"{folder}/{target}" for folder in _folders_above(including)]
    # `docs/x.md`, counted from a project of which only `docs` is served, under whatever name.
    if "/" in target and not target.startswith(".") and (found := tree.mount_of(including)):
        first, _, rest = target.partition("/")
        if first in ("docs", "doc", "src", "source", "content"):
            candidates.append(f"{found[0].at}/{rest}")
    files = []
    for path in candidates:
        with suppress(OSError):
            if (file := tree.lookup(_normalised(path))).kind is Kind.FILE:
                files.append(file)
                # `docs/CHANGES.md` that includes `CHANGES.md` means the one above it.
                if file.path != including:
                    break
    try:
        text, is_cut = read_text(files[-1], MAX_INCLUDED_SIZE) if files else (None, False)
    except OSError:
        return None
    return None if text is None or is_cut else (files[-1].path, text)


def _folders_above(path: str) -> Iterator[str]:
    """The nearest first. The root is the empty string."""
    while path:
        path = path.rpartition("/")[0]
        yield path


def _normalised(path: str) -> str:
    return "/" + posixpath.normpath(path).lstrip("/")


@frozen
class Target:
    """Where a link leads."""

    path: str
    #: As the link has it, so the document may lack it: see `Document.find_anchor`.
    anchor: str = ""
    #: For a cross-reference, the title of the section that it names.
    title: str = ""


class LinkResolver:
    """Finds what links lead to. It remembers what it has read, so make one for each job."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._files: dict[str, list[VirtualPath]] = {}
        self._names: dict[str, dict[str, list[tuple[str, Label]]]] = {}
        self._pages: dict[str, dict[str, list[str]]] = {}
        self._roots: dict[str, str] = {}

    def resolve(self, document_path: str, link: Link) -> Target | None:
        """None if the link is external, or leads to nothing in the tree."""
        if link.is_external:
            return None
        if link.kind == "name":
            return self._named(document_path, link)
        written, _, anchor = link.target.partition("#")
        if link.kind in ("url", "image"):
            written, anchor = unquote(written.partition("?")[0]), unquote(anchor)
        if not written:
            return Target(document_path, anchor)
        path = self._located(document_path, written.strip(), link.kind == "doc")
        if path is None and link.kind == "wiki":
            path = self._page_named(document_path, written.strip())
        if link.kind == "wiki" and anchor:
            anchor = "-".join(anchor.lower().split())
        return None if path is None else Target(path, anchor)

    def title_of(self, document_path: str, link: Link) -> str | None:
        """The title of the section or page that a cross-reference names."""
        if (target := self.resolve(document_path, link)) is None:
            return None
        try:
            return target.title or load(self._tree.lookup(target.path)).title
        except OSError:
            return None

    def _located(self, document_path: str, written: str, is_page: bool) -> str | None:
        """Site generators count `/` from the manual's root, and drop or change the extension."""
        folder = posixpath.dirname(document_path)
        if written.startswith(("/", "@site/")):
            written = "/" + written.removeprefix("@site").lstrip("/")
            above = [*_folders_above(document_path)]
            # The tree's own paths come first, then the outermost folder that could be the root.
            paths = [f"{base}{written}" for base in reversed(above)]
            paths += [
                f"{base}/{assets}{written}" for base in above for assets in ("public", "static")
            ]
        else:
            # With "directory URLs" a page is served as a folder of its own name.
            as_folder = posixpath.splitext(document_path)[0]
            paths = [
                f"{folder}/{written}",
                *([f"{as_folder}/{written}"] * written.startswith("../")),
            ]
        for path in map(_normalised, paths):
            stem = path.removesuffix(".html").removesuffix(".md")
            pages = [stem + extension for extension in _PAGE_EXTENSIONS]
            if stem != path:
                pages += [f"{stem}/{index}" for index in _INDEXES]
            for candidate in (*pages, path) if is_page else (path, *pages):
                if self._tree.exists(candidate):
                    return candidate
        return None

    def _files_below(self, top: str) -> list[VirtualPath]:
        if top not in self._files:
            found = self._files[top] = []
            with suppress(OSError):
                for path in self._tree.lookup(top).walk():
                    if len(found) >= MAX_SEARCHED:
                        break
                    if path.kind is Kind.FILE and not path.original:
                        found.append(path)
        return self._files[top]

    def _top(self, document_path: str) -> str:
        """The outermost mount that holds the document."""
        folders = [folder or "/" for folder in _folders_above(document_path)]
        return next((at for at in reversed(folders) if at in self._tree.mounts), folders[0])

    def _page_named(self, document_path: str, name: str) -> str | None:
        """A wikilink names a page in any folder. The one nearest to the document wins."""
        top = self._top(document_path)
        if top not in self._pages:
            pages = self._pages[top] = {}
            for file in self._files_below(top):
                pages.setdefault(_page_key(file.name), []).append(file.path)
        ending = _page_key("/" + name)
        found = self._pages[top].get(ending.rpartition("/")[2], [])
        found = [path for path in found if _page_key(path).endswith(ending)]
        return max(found, key=partial(_nearness, document_path), default=None)

    def _named(self, document_path: str, link: Link) -> Target | None:
        name = link.target.lstrip(".")
        if link.role == "term":
            name = name.lower()
        elif link.role == "option":
            name = name.split(" ")[-1].partition("=")[0]
        ranked = []
        for path, label in self._labels_near(document_path).get(name.rpartition(".")[2], ()):
            is_exact, fits = label.name == name, _role_fits(link.role, label.kind)
            # A bare name that is not exact is most often another project's, such as `dict`.
            is_short = label.name.endswith(f".{name}") and (
                "." in link.target or path == document_path or label.kind in ("class", "exception")
            )
            if (is_exact and (fits or "." in name)) or (is_short and fits):
                rank = fits, is_exact, _nearness(document_path, path)
                ranked.append((rank, Target(path, label.anchor, label.title)))
        return max(ranked, key=lambda pair: pair[0])[1] if ranked else None

    def _labels_near(self, document_path: str) -> dict[str, list[tuple[str, Label]]]:
        """The labels of the manual that holds the document, by the last part of their names."""
        root = self._manual_root(document_path)
        if root not in self._names:
            names = self._names[root] = {}
            for file in self._files_below(root):
                if format_of(file.name) in ("rst", "markdown") or file.name.endswith(".txt"):
                    for label in _labels_of(file):
                        key = label.name.rpartition(".")[2]
                        names.setdefault(key, []).append((file.path, label))
        return self._names[root]

    def _manual_root(self, document_path: str) -> str:
        folder = posixpath.dirname(document_path)
        if folder not in self._roots:
            top = self._top(document_path)
            marked = (
                above
                for above in _folders_above(document_path)
                if len(above) > len(top)
                and any(self._tree.exists(f"{above}/{name}") for name in _SPHINX_ROOT_FILES)
            )
            self._roots[folder] = next(marked, top)
        return self._roots[folder]


def _labels_of(file: VirtualPath) -> list[Label]:
    try:
        stat, host_path = file.stat(), file.host_path
        version, labels = _labels.get(host_path or "", (None, []))
        if version != (stat.size, stat.mtime):
            labels = load(file).labels if stat.size <= MAX_INCLUDED_SIZE else []
            if host_path and len(_labels) < MAX_SEARCHED:
                _labels[host_path] = (stat.size, stat.mtime), labels
    except OSError:
        return []
    return labels


def saved_labels() -> bytes:
    """What this process knows of files' labels, for `restore_labels` in another worker."""
    return pack([(path, *version, [*map(astuple, x)]) for path, (version, x) in _labels.items()])


def restore_labels(saved: bytes) -> None:
    """Adds to what this process knows. Each entry is checked against its file before use."""
    for path, size, mtime, labels in unpack(saved):
        if path not in _labels:
            _labels[path] = (size, mtime), [Label(*each) for each in labels]


def _role_fits(role: str, kind: str) -> bool:
    """Roles abbreviate their directives: `meth` for `method`, `ttag` for `templatetag`."""
    if role in ("ref", "keyword", "term") or kind in ("ref", "term"):
        return role in (kind, "any") or (role, kind) == ("keyword", "ref")
    letters = iter(kind)
    is_python = kind in (
        "class",
        "exception",
        "function",
        "method",
        "attribute",
        "data",
        "property",
    )
    return all(letter in letters for letter in role) or (role in _ANY_OBJECT and is_python)


def _page_key(name: str) -> str:
    return name.casefold().removesuffix(TEXT_FORM_SUFFIX).removesuffix(".mdx").replace(" ", "-")


def _nearness(document_path: str, path: str) -> tuple[int, int]:
    return len(posixpath.commonprefix([document_path, path])), -path.count("/")
