"""What a command knows of the caller's docsets."""

from collections.abc import Iterator
from typing import Any

from openlore.commands.context import Context
from openlore.vfs import collections
from openlore.vfs.folder import FolderSource
from openlore.vfs.path import VirtualPath
from openlore.vfs.source import below

#: The key in `ServerInfo.extra` that is true if skills collections are on.
SKILLS_ENABLED = "skill_collections"


class CallerDocsets:
    """The caller's docsets, as `describe_docsets` gives them."""

    def __init__(self, context: Context) -> None:
        extra = context.host.facts.extra
        self.all: list[dict[str, Any]] = extra.get("docsets", [])
        self.has_collections = bool(extra.get(SKILLS_ENABLED))
        self._by_path = {path: docset for docset in self.all for path in docset["paths"]}

    def of(self, file: VirtualPath) -> dict[str, Any] | None:
        """The docset that holds `file`."""
        return self._by_path.get(file.mount.at) if file.mount else None

    def is_alias(self, path: str) -> bool:
        """Whether a clean path is an alias, or lies below one."""
        return any(below(path, alias) is not None for alias in self._aliases())

    def okf_patterns(self, file: VirtualPath) -> list[str]:
        """The names that must be OKF in the docset of `file`. Empty if it does not ask for that."""
        docset = self.of(file)
        return docset["okf"] if docset else []

    def collection_of(self, folder: VirtualPath) -> str | None:
        """The path of the skills collection at or above `folder`."""
        source = self._source(folder)
        inner = source and collections.collection_of(source, folder.inner)
        if inner is None or folder.mount is None:
            return None
        return f"{folder.mount.at.rstrip('/')}/{inner}" if inner else folder.mount.at

    def is_part_of_skill(self, file: VirtualPath) -> bool:
        """Whether `file` belongs to a skill in a collection, where OKF does not apply."""
        source = self._source(file)
        return source is not None and collections.is_part_of_skill(source, file.inner)

    def _source(self, file: VirtualPath) -> FolderSource | None:
        source = file.mount.source if file.mount and self.has_collections else None
        return source if isinstance(source, FolderSource) else None

    def _aliases(self) -> Iterator[str]:
        return (alias for docset in self.all for alias in docset["aliases"])
