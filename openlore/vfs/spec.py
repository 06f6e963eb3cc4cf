"""A mount as plain values, so that the daemon can tell a worker what its caller may see."""

from typing import Any

from attrs import frozen

from openlore.base.config.settings import FileRules
from openlore.vfs.aliases import AliasSource
from openlore.vfs.folder import FolderSource
from openlore.vfs.source import Mount


@frozen
class FolderMount:
    """`subtree` of the host folder `root`, shown at the path `at`."""

    at: str
    root: str
    rules: FileRules
    subtree: str = ""
    excluded: tuple[str, ...] = ()
    writable: bool = False
    #: If set, this is only another path to that one.
    alias_of: str | None = None

    def open(self) -> Mount:
        if self.alias_of:
            return Mount(self.at, AliasSource(), alias_of=self.alias_of)
        source = FolderSource(self.root, self.rules, self.subtree, self.excluded)
        return Mount(self.at, source, self.writable)

    def to_json(self) -> list[Any]:
        rules = self.rules.to_json()
        return [
            self.at,
            self.root,
            rules,
            self.subtree,
            self.excluded,
            self.writable,
            self.alias_of,
        ]

    @classmethod
    def from_json(cls, values: list[Any]) -> "FolderMount":
        at, root, rules, subtree, excluded, *rest = values
        return cls(at, root, FileRules.from_json(rules), subtree, tuple(excluded), *rest)
