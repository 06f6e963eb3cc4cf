"""Finds the served folders that hold writable docsets, and lists what is in them."""

import os
import stat
from collections.abc import Iterator

from attrs import frozen

from openlore.access.policy.docsets import StorageRoot
from openlore.access.policy.file import load_policy
from openlore.access.policy.layout import Layout
from openlore.access.policy.model import Policy, open_policy
from openlore.base.config.file_rules import FileRules
from openlore.base.config.settings import Settings
from openlore.vfs.collections import with_markers
from openlore.vfs.filters import Filter
from openlore.vfs.folder import UNFILTERED
from openlore.vfs.gitignore import current_rules
from openlore.vfs.source import below, join

Listing = Iterator[tuple[str, os.stat_result]]


@frozen
class Folder:
    """A store's folder, with the filters that decide which of its files count."""

    store: StorageRoot
    #: A file counts if any of these admits it, since a docset may show more than the server does.
    rules: tuple[FileRules, ...] = (UNFILTERED,)
    #: Real paths that no view shows, such as the host key's.
    private: tuple[str, ...] = ()

    def host_path(self, path: str) -> str:
        return os.path.join(self.store.root, path)

    def walk(self) -> Listing:
        """The path and `lstat` of all that counts, parents first. Links are not followed."""
        root = self.store.root
        rules = (with_markers(current_rules(each, root)) for each in self.rules)
        return self._walk("", [Filter(each, root) for each in rules])

    def _walk(self, top: str, filters: list[Filter]) -> Listing:
        try:
            names = sorted(os.listdir(self.host_path(top)))
        except (FileNotFoundError, NotADirectoryError):
            return
        for path in (join(top, name) for name in names):
            host_path = self.host_path(path)
            try:
                found = os.lstat(host_path)
            except FileNotFoundError:
                continue
            is_folder = stat.S_ISDIR(found.st_mode)
            as_folder = is_folder or (stat.S_ISLNK(found.st_mode) and os.path.isdir(host_path))
            is_shown = any(each.reason(path, as_folder) is None for each in filters)
            if is_shown and host_path not in self.private:
                yield path, found
                if is_folder:
                    yield from self._walk(path, filters)


def served_roots(settings: Settings) -> dict[str, str]:
    """The real path of each served folder, by its store's name."""
    roots = {each.store_name: each.path for each in settings.folders}
    named = {"docs": settings.docs, **roots} if settings.docs else roots
    return {name: os.path.realpath(path) for name, path in named.items()}


def outermost(roots: dict[str, str], name: str) -> str:
    """The served folder around the one named, by which the journal names their files."""
    around = [other for other, root in roots.items() if below(roots[name], root)]
    return min(around, key=lambda other: len(roots[other]), default=name)


def writable_folders(settings: Settings) -> list[Folder]:
    """The served folders that some docset can write to. Raises `ConfigError`."""
    policy, roots = policy_of(settings), served_roots(settings)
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


def docset_tops(settings: Settings, store: str) -> dict[str, bool]:
    """The top of each docset in a served folder, and whether any caller may write there."""
    policy, roots = policy_of(settings), served_roots(settings)
    rights = map(policy.rights_of, (None, *policy.identities.values()))
    written = {held.docset.name for each in rights for held in each.holdings if held.writes}
    tops: dict[str, bool] = {}
    for docset in policy.docsets.values():
        for place in (place for place in docset.places if place.store.name in roots):
            host_path = os.path.join(roots[place.store.name], place.subtree).rstrip("/")
            if (top := below(host_path, roots[store])) is not None:
                tops[top] = tops.get(top, False) or docset.name in written
    return tops


def policy_of(settings: Settings) -> Policy:
    """What lore.json says, or the policy of a server without one. Raises `ConfigError`."""
    layout = Layout(settings)
    return load_policy(settings.auth_file, layout) if settings.auth_file else open_policy(layout)
