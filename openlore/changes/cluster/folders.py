"""Which folders hold writable docsets, and what is in them."""

import os
import stat
from collections.abc import Iterator

from attrs import frozen

from openlore.access.policy.docsets import StorageRoot
from openlore.access.policy.file import load_policy
from openlore.access.policy.layout import Layout
from openlore.access.policy.model import open_policy
from openlore.base.config.settings import FileRules, Settings
from openlore.vfs.filters import filter_for
from openlore.vfs.folder import UNFILTERED
from openlore.vfs.source import below, join

Listing = Iterator[tuple[str, os.stat_result]]


@frozen
class Folder:
    store: StorageRoot
    #: A file counts if any of these admits it, since a docset may show more than the server does.
    rules: tuple[FileRules, ...] = (UNFILTERED,)
    #: Real paths that no view shows, such as the host key's.
    private: tuple[str, ...] = ()

    def host_path(self, path: str) -> str:
        return os.path.join(self.store.root, path)

    def walk(self, top: str = "") -> Listing:
        """Parents first. Links are listed and not followed."""
        try:
            names = sorted(os.listdir(self.host_path(top)))
        except (FileNotFoundError, NotADirectoryError):
            return
        for path in (join(top, name) for name in names):
            try:
                found = os.lstat(self.host_path(path))
            except FileNotFoundError:
                continue
            is_folder = stat.S_ISDIR(found.st_mode)
            if self._admits(path, is_folder or os.path.isdir(self.host_path(path))):
                yield path, found
                if is_folder:
                    yield from self.walk(path)

    def _admits(self, path: str, is_folder: bool) -> bool:
        shown = any(filter_for(rules).admits(path, is_folder) for rules in self.rules)
        return shown and self.host_path(path) not in self.private


def served_roots(settings: Settings) -> dict[str, str]:
    """The real path of each served folder, by its store's name."""
    roots = {each.store_name: each.path for each in settings.folders}
    named = {"docs": settings.docs, **roots} if settings.docs else roots
    return {name: os.path.realpath(path) for name, path in named.items()}


def outermost(roots: dict[str, str], name: str) -> str:
    """Served folders may overlap; the journal names a file by the one around the others."""
    around = [other for other, root in roots.items() if below(roots[name], root)]
    return min(around, key=lambda other: len(roots[other]), default=name)


def writable_folders(settings: Settings) -> list[Folder]:
    """The served folders that some docset can write to. Raises `ConfigError`."""
    layout, roots = Layout(settings), served_roots(settings)
    policy = load_policy(settings.auth_file, layout) if settings.auth_file else open_policy(layout)
    rules: dict[str, set[FileRules]] = {name: {settings.files} for name in roots}
    written = set()
    for docset in policy.docsets.values():
        for place in (place for place in docset.places if not place.store.managed):
            name = outermost(roots, place.store.name)
            rules[name].add(place.rules)
            if not docset.readonly:
                written.add(name)
    private = tuple(map(os.path.realpath, settings.private_paths()))
    return [
        Folder(StorageRoot(name, roots[name]), (*rules[name],), private) for name in sorted(written)
    ]
