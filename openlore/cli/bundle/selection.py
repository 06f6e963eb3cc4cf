"""Which files go into a bundle: what some caller could see, less anything secret."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import attrs

from openlore.access.policy.docsets import AccessLevel, Docset, DocsetGrant
from openlore.access.policy.layout import Layout
from openlore.base.errors import ConfigError
from openlore.base.text import printable
from openlore.cli.bundle.contents import Tree
from openlore.vfs.folder import FolderSource
from openlore.vfs.source import Kind, below, join

Warn = Callable[[str], None]

# Left by any server that was once started inside the folder.
_STATE_FOLDERS = (".openlore", ".ssh")
# A whole PEM block, also inside a JSON string. An example that is cut short with dots is no key.
_PRIVATE_KEY = re.compile(
    rb"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"
    rb"(?:(?:\s|\\[rn])*+[A-Z][\w-]*+: [^\n\\]*+)*+"
    rb"(?:[\s\\>#]*+[A-Za-z0-9+/=]){60,}+[\s\\>#]*+-----END "
)


@attrs.frozen
class Selection:
    #: The real folder that each tree comes from.
    roots: list[Path]
    trees: list[Tree]


def select(layout: Layout, docsets: Iterable[Docset], output: Path, warn: Warn) -> Selection:
    """Choose the files that the server's filters, or a docset's, admit. Raises `ConfigError`."""
    roots = [Path(os.path.realpath(place.store.root)) for place in layout.served]
    trees = [Tree(place.at) for place in layout.served]
    links: set[tuple[int, str]] = set()
    holdings = [
        DocsetGrant(each, AccessLevel.READ) for each in (Docset("", layout.served), *docsets)
    ]
    mounts = {mount for holding in holdings for mount in layout.mounts([holding], ())}
    for number, (root, tree) in enumerate(zip(roots, trees, strict=True)):
        found: dict[str, Kind] = {}
        for mount in (each for each in mounts if Path(each.root) == root):
            found.update(
                _walk(FolderSource(mount.root, mount.rules, mount.subtree, mount.excluded))
            )
        for path, kind in sorted(found.items()):
            if kind is Kind.LINK:
                links.add((number, path))
            elif root / path != output:
                _add(tree, root, path, kind, warn)
    for number, path in sorted(links):
        if target := _find(os.path.realpath(roots[number] / path), roots, trees):
            trees[number].links[path] = target
    if not any(tree.files for tree in trees):
        raise ConfigError(f"nothing to bundle: no file in {roots[0]} passes the filters")
    return Selection(roots, trees)


def _walk(source: FolderSource) -> Iterator[tuple[str, Kind]]:
    """Each entry of `source`, and each folder above it, by its path from the served folder."""
    try:
        pending = [("", source.stat("").kind)]
    except OSError:
        return
    parent = source.subtree
    while parent:
        parent = parent.rpartition("/")[0]
        yield parent, Kind.DIRECTORY
    while pending:
        path, kind = pending.pop()
        yield join(source.subtree, path), kind
        if kind is Kind.DIRECTORY:
            try:
                kinds = source.list(path)
            except OSError as error:
                raise _unreadable(source.host_path(path), error) from None
            names = kinds.keys() - _STATE_FOLDERS
            pending += [(join(path, name), kinds[name]) for name in names]


def _add(tree: Tree, root: Path, path: str, kind: Kind, warn: Warn) -> None:
    real = root / path
    try:
        path.encode()
    except UnicodeEncodeError:
        raise ConfigError(f"cannot bundle {real!a}: its name is not UTF-8") from None
    try:
        if kind is Kind.DIRECTORY:
            tree.directories[path] = real.stat().st_mtime_ns
        elif holds_private_key(real.read_bytes()):
            warn(f"left out {printable(str(real))}: it holds a private key")
        else:
            tree.files[path] = real.stat().st_mtime_ns
    except OSError as error:
        raise _unreadable(str(real), error) from None


def holds_private_key(content: bytes) -> bool:
    return _PRIVATE_KEY.search(content) is not None


def _find(real: str, roots: Sequence[Path], trees: Sequence[Tree]) -> tuple[int, str] | None:
    for number, (root, tree) in enumerate(zip(roots, trees, strict=True)):
        path = below(real, str(root))
        if path is not None and (path in tree.files or path in tree.directories):
            return number, path
    return None


def _unreadable(path: str, error: OSError) -> ConfigError:
    return ConfigError(f"cannot read {printable(path)}: {error.strerror}")
