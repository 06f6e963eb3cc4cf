"""A mount as plain values, so that the daemon can tell a worker what its caller may see."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from attrs import frozen

from openlore.base.config.file_rules import FileRules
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

    def open(self, like: FolderSource | None = None) -> Mount:
        """`like` is as for `FolderSource`."""
        if self.alias_of:
            return Mount(self.at, AliasSource(), alias_of=self.alias_of)
        source = FolderSource(self.root, self.rules, self.subtree, self.excluded, like)
        return Mount(self.at, source, self.writable)

    def to_json(self, write_rules: Callable[[FileRules], Any] = FileRules.to_json) -> list[Any]:
        rules = write_rules(self.rules)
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
    def from_json(
        cls, values: list[Any], read_rules: Callable[[Any], FileRules] = FileRules.from_json
    ) -> "FolderMount":
        at, root, rules, subtree, excluded, *rest = values
        return cls(at, root, read_rules(rules), subtree, tuple(excluded), *rest)


def open_mounts(mounts: Iterable[FolderMount]) -> list[Mount]:
    """Open many mounts. Those of one folder share what their filter reads of the disk."""
    first: dict[tuple[str, FileRules], FolderSource] = {}
    opened = []
    for each in mounts:
        opened.append(mount := each.open(first.get((each.root, each.rules))))
        if isinstance(mount.source, FolderSource):
            first.setdefault((each.root, each.rules), mount.source)
    return opened


def mounts_to_json(mounts: Sequence[FolderMount]) -> list[Any]:
    """Many mounts as plain values. Most have the same rules, which are given once."""
    numbers = {rules: at for at, rules in enumerate(dict.fromkeys(each.rules for each in mounts))}
    rows = [each.to_json(numbers.__getitem__) for each in mounts]
    return [[rules.to_json() for rules in numbers], rows]


def mounts_from_json(values: list[Any]) -> list[FolderMount]:
    """The reverse of `mounts_to_json`."""
    rules = list(map(FileRules.from_json, values[0]))
    return [FolderMount.from_json(row, rules.__getitem__) for row in values[1]]
