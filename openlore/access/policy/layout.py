"""Where docsets lie on the host, and what a set of rights shows of them."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from attrs import frozen
from platformdirs import user_cache_path

from openlore.access.policy.docsets import DocsetGrant, DocsetPath, StorageRoot
from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError
from openlore.vfs.source import below
from openlore.vfs.spec import FolderMount

RESERVED = ("/tmp", "/dev", "/requests", "/jobs")


@frozen
class GrantedMount:
    """One place of a view, and the grant that puts it there."""

    holding: DocsetGrant
    place: DocsetPath
    folder: FolderMount


def managed_store(settings: Settings) -> StorageRoot:
    """Holds the docsets that lie outside every served folder, by their paths."""
    return StorageRoot("stored", os.path.realpath(settings.data_dir / "docsets"), managed=True)


class Layout:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.managed = managed_store(settings)
        self.served = tuple(self._served_places())
        # Indexes hold the text of every docset.
        private = (*settings.private_paths(), user_cache_path("openlore"))
        self._private = [os.path.realpath(path) for path in private]

    def places_at(self, path: str) -> list[DocsetPath]:
        """What a path of lore.json means: part of a served folder, all below it, or new space."""
        inner = [place for place in self.served if below(place.at, path)]
        for place in sorted(self.served, key=lambda place: len(place.at), reverse=True):
            if (relative := below(path, place.at)) is not None:
                return [place.inside(relative), *inner]
        if inner or path == "/":
            return inner
        return [DocsetPath(path, self.managed, path[1:], self.settings.files)]

    def shown(
        self, holdings: Sequence[DocsetGrant], boundaries: Iterable[DocsetPath]
    ) -> list[GrantedMount]:
        """`boundaries` are the places of all docsets: a grant never reaches into another."""
        fences = [place.real().host_path for place in boundaries] + self._private
        shown = {}
        # Of two docsets at one path, the stronger grant is the one that counts.
        for holding in sorted(holdings, key=lambda held: (held.writes, held.grant.strength)):
            for place in map(DocsetPath.real, holding.docset.places):
                if not self._is_private(place):
                    shown[place.at] = GrantedMount(
                        holding, place, _fenced(place, fences, holding.writes)
                    )
        return list(shown.values())

    def mounts(
        self, holdings: Sequence[DocsetGrant], boundaries: Iterable[DocsetPath]
    ) -> list[FolderMount]:
        return [each.folder for each in self.shown(holdings, boundaries)]

    def _is_private(self, place: DocsetPath) -> bool:
        if place.store.managed:
            return False
        return any(
            below(place.host_path, path) is not None and below(path, place.store.root)
            for path in self._private
        )

    def _served_places(self) -> Iterable[DocsetPath]:
        settings = self.settings
        if settings.docs is not None:
            yield self._served_place("docs", settings.mount, settings.docs)
        for each in settings.folders:
            yield self._served_place(each.store_name, f"/{each.name.strip('/')}", each.path)

    def _served_place(self, name: str, at: str, path: Path) -> DocsetPath:
        if not path.is_dir():
            reason = "it is not a folder" if path.exists() else "no such folder"
            raise ConfigError(f"cannot serve {path}: {reason}")
        if not os.access(path, os.R_OK | os.X_OK):
            raise ConfigError(f"cannot serve {path}: permission denied")
        if any(below(at, reserved) is not None for reserved in RESERVED):
            raise ConfigError(f"cannot serve {path} at {at}: that path is reserved")
        if path.resolve() == self.settings.data_dir.resolve():
            raise ConfigError(f"cannot serve {path}: it is the data_dir")
        return DocsetPath(at, StorageRoot(name, os.path.abspath(path)), "", self.settings.files)


def _fenced(place: DocsetPath, fences: Iterable[str], writable: bool) -> FolderMount:
    root, host_path = place.store.root, place.host_path
    excluded = {below(fence, root) or "" for fence in fences if below(fence, host_path)}
    return FolderMount(
        place.at, root, place.rules, place.subtree, tuple(sorted(excluded)), writable
    )
